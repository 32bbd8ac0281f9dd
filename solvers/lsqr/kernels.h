/* The back end's kernels for LSQR's columns. */
#ifndef MOPLA_SOLVERS_LSQR_KERNELS_H
#define MOPLA_SOLVERS_LSQR_KERNELS_H

#include "core/context.h"
#include "solvers/lsqr/band/kernels.h"
#include "solvers/lsqr/columns.h"

typedef struct lsqr_kernels {
    /* LSQR's work between two fused products. */
    void (*pass_columns)(mopla_context *ctx, int64_t n, const column_pass *pass, double *sums);
    /* Add A' W A X to the sums, for LANES columns that are interleaved in both, and parts that are not tiled.
     * `roots` may be NULL. The entry is NULL where single products are as quick. */
    void (*multiply_normal)(mopla_context *ctx, const stored_rows *A, const double *roots, const double *X,
                            const walk_sums *Y);
} lsqr_kernels;

#endif
