/* The back end's kernels for GMRES's packed basis. */
#ifndef MOPLA_SOLVERS_KRYLOV_KERNELS_H
#define MOPLA_SOLVERS_KRYLOV_KERNELS_H

#include "core/context.h"
#include "solvers/krylov/packed_columns.h"

typedef struct krylov_kernels {
    void (*project)(mopla_context *ctx, const packed_columns *V, const projection *p);
    void (*combine)(mopla_context *ctx, const packed_columns *V, const column_mix *c);
} krylov_kernels;

#endif
