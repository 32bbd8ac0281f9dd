/* An orthonormal basis Z of vectors that a symmetric A maps to zero. Collective, except for the release. */
#ifndef MOPLA_SOLVERS_KRYLOV_NULL_SPACE_H
#define MOPLA_SOLVERS_KRYLOV_NULL_SPACE_H

#include <mopla/solver.h>

#include "sparse/reader/form.h"

typedef struct null_space {
    mopla_null_space kind;
    int64_t count, revision; /* revision: of A, when the basis was found or checked */
    matrix_part Z, Zt;       /* this process's rows of Z, and their transpose */
    double *coefficients;
} null_space;

/* Make the basis of space->kind for A. `vectors` are the caller's, in its own numbering. `work` is four
 * vectors. */
mopla_status null_space_create(mopla_operator *A, const matrix_form *form, int64_t columns,
                               const double *vectors, double *const work[4], null_space *space);

/* Refuse a basis that A does not map to zero. */
mopla_status null_space_check(mopla_operator *A, const null_space *space, double *const work[4]);

/* x -= Z Z' x. */
void null_space_remove(mopla_context *ctx, const null_space *space, double *x);

/* Keeps the kind. */
void null_space_release(mopla_context *ctx, null_space *space);

#endif
