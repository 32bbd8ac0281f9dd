/* The back end's kernels for the weights of equations. */
#ifndef MOPLA_SOLVERS_KERNELS_H
#define MOPLA_SOLVERS_KERNELS_H

#include "core/context.h"
#include "solvers/weight_pass.h"

typedef struct weights_kernels {
    /* sum may be NULL. */
    void (*pass_weights)(mopla_context *ctx, int64_t n, const weight_pass *pass, double *sum);
} weights_kernels;

#endif
