/* The back end's kernels for packed arrays. */
#ifndef MOPLA_ACCESSOR_KERNELS_H
#define MOPLA_ACCESSOR_KERNELS_H

#include "accessor/value_stats.h"

typedef struct arrays_kernels {
    void (*value_stats)(mopla_context *ctx, int64_t n, const double *x, value_stats *result);
    void (*pack)(mopla_context *ctx, int64_t n, const double *x, const mopla_view *to);
    void (*unpack)(mopla_context *ctx, int64_t n, const mopla_view *from, double *x);
} arrays_kernels;

#endif
