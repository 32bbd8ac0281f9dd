/* Rounding packed values to another format, in back-end memory. */
#ifndef MOPLA_ACCESSOR_ROUND_H
#define MOPLA_ACCESSOR_ROUND_H

#include "accessor/view.h"
#include "core/context.h"

/* Make a copy of `count` values of one plane, which the caller frees. `largest` is their greatest magnitude.
 */
mopla_status view_round(mopla_context *ctx, const mopla_view *values, int64_t count, double largest,
                        mopla_format format, mopla_view *rounded);

#endif
