/* Rounding packed values to another format, in back-end memory. */
#ifndef MOPLA_ACCESSOR_ROUND_H
#define MOPLA_ACCESSOR_ROUND_H

#include "accessor/view.h"
#include "core/context.h"

/* In which to make values that will be rounded to `named`. Automatic storage starts in fp32. */
static inline mopla_format format_to_round_from(mopla_format named)
{
    return named == MOPLA_AUTO || named == MOPLA_FP32 ? MOPLA_FP32 : MOPLA_FP64;
}

/* Make a copy of `count` values of one plane, which the caller frees. `largest` is their greatest magnitude.
 */
mopla_status view_round(mopla_context *ctx, const mopla_view *values, int64_t count, double largest,
                        mopla_format format, mopla_view *rounded);

#endif
