/* The sparse LU factors of a matrix that is all on one process, from KLU (Davis and Palamadai Natarajan
 * 2010). They are made and applied on the host, in FP64. */
#ifndef MOPLA_SOLVERS_PRECOND_DIRECT_DIRECT_H
#define MOPLA_SOLVERS_PRECOND_DIRECT_DIRECT_H

#include "sparse/reader/form.h"

typedef struct direct_factors direct_factors;

/* What factoring is expected to take. */
typedef struct direct_estimate {
    double flops, entries, bytes;
} direct_estimate;

/* Match, scale and order A. The caller releases *factors, even after a failure. */
mopla_status direct_analyse(mopla_operator *A, const matrix_form *form, direct_factors **factors,
                            direct_estimate *estimate);

/* MOPLA_SINGULAR if A is singular to working precision. */
mopla_status direct_factor(mopla_context *ctx, direct_factors *factors);

/* x = A^-1 b, in back-end memory. */
mopla_status direct_apply(mopla_context *ctx, direct_factors *factors, const double *b, double *x);
void direct_describe(const direct_factors *factors, mopla_operator_info *info);
void direct_release(mopla_context *ctx, direct_factors *factors);

#endif
