/* The back end's kernels for Jacobi relaxation. */
#ifndef MOPLA_SOLVERS_PRECOND_SMOOTHER_KERNELS_H
#define MOPLA_SOLVERS_PRECOND_SMOOTHER_KERNELS_H

#include "core/context.h"
#include "solvers/precond/smoother/jacobi_step.h"

typedef struct smoother_kernels {
    /* A Jacobi step on a block of rows. Each slice reads its own `planes` of the values, unless that is NULL.
     * This and widen_slices add to their sums unless the block is the first. */
    void (*relax)(mopla_context *ctx, const sliced *rows, const mopla_view *values, const uint8_t *planes,
                  const jacobi_step *step);
    void (*widen_slices)(mopla_context *ctx, const sliced *rows, uint8_t *planes, const widening *w);
    /* A Jacobi step whose `next` comes in as A x. Given a list of rows, it is on those, and adds to its sums.
     */
    void (*relax_from_product)(mopla_context *ctx, int64_t n, const int32_t *rows, const jacobi_step *step);
} smoother_kernels;

#endif
