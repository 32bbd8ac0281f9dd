/* The back end's kernels for block-Jacobi. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_KERNELS_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_KERNELS_H

#include "core/context.h"
#include "solvers/precond/block_jacobi/packed_blocks.h"

typedef struct jacobi_kernels {
    /* Scale and invert each block in place, and choose its format. */
    void (*invert_blocks)(mopla_context *ctx, const dense_blocks *blocks, mopla_format storage,
                          double accuracy);
    void (*pack_blocks)(mopla_context *ctx, const dense_blocks *from, const packed_blocks *to);
    void (*blocks_cg_update_residual)(mopla_context *ctx, const packed_blocks *M, const residual_update *d);
    void (*blocks_apply)(mopla_context *ctx, const packed_blocks *M, const double *r, double *z);
} jacobi_kernels;

#endif
