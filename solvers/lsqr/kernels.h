/* The back end's kernels for LSQR's columns. */
#ifndef MOPLA_SOLVERS_LSQR_KERNELS_H
#define MOPLA_SOLVERS_LSQR_KERNELS_H

#include "core/context.h"
#include "solvers/lsqr/columns.h"

typedef struct lsqr_kernels {
    /* LSQR's work between two fused products. */
    void (*pass_columns)(mopla_context *ctx, int64_t n, const column_pass *pass, double *sums);
} lsqr_kernels;

#endif
