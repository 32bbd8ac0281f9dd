/* A matrix that is symmetric but for its fixed rows. Once x meets those rows' equations the residual is zero
 * there. If the search directions are kept so too, A acts as its symmetric part, and CG or MINRES applies
 * with no copy of it. */
#ifndef MOPLA_SOLVERS_KRYLOV_LIFTING_H
#define MOPLA_SOLVERS_KRYLOV_LIFTING_H

#include "sparse/reader/form.h"

/* In back-end memory. It has no rows unless the form lifts. */
typedef struct lifting {
    int64_t count, with_diagonal; /* the rows that have a diagonal entry come first */
    int32_t *rows;
    double *values; /* two for each row */
} lifting;

mopla_status lifting_create(const mopla_operator *A, const matrix_form *form, lifting *l);
void lifting_release(mopla_context *ctx, lifting *l);

/* x += residual / diagonal, in the fixed rows that have one. `work` is a vector. */
void lifting_correct(const mopla_operator *A, const lifting *l, const double *residual, double *work,
                     double *x);

/* Set x to zero in the fixed rows. */
void lifting_clear(mopla_context *ctx, const lifting *l, double *x);

#endif
