/* Packed and segmented arrays, as the rest of the library sees them. */
#ifndef MOPLA_ACCESSOR_ARRAY_H
#define MOPLA_ACCESSOR_ARRAY_H

#include "accessor/value_stats.h"
#include "accessor/view.h"

struct mopla_array {
    mopla_context *ctx;
    int64_t length;
    mopla_view view;
    bool full_width_only;
};

mopla_status check_format(mopla_context *ctx, mopla_format format);
/* Also accepts auto. */
mopla_status check_floating_format(mopla_context *ctx, const char *user, mopla_format format);

/* The layout for packing values with these statistics, or MOPLA_OVERFLOW. If `scale` is 0, one is chosen. */
mopla_status plan_packing(mopla_context *ctx, const value_stats *s, int64_t n, mopla_format format,
                          double scale, mopla_view *view);

#endif
