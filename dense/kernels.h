/* The back end's kernels for a packed dense matrix. */
#ifndef MOPLA_DENSE_KERNELS_H
#define MOPLA_DENSE_KERNELS_H

#include "core/context.h"

typedef struct gemv_shape {
    bool transposed;
    int64_t rows, cols, leading;
} gemv_shape;

typedef struct dense_kernels {
    /* p->dot is not used. */
    void (*gemv)(mopla_context *ctx, const gemv_shape *shape, const mopla_view *A, const product *p);
} dense_kernels;

#endif
