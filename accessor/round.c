#include "accessor/round.h"

#include "accessor/kernels.h"
#include "core/memory.h"

enum { ROUNDED_AT_ONCE = 1 << 18 };

static mopla_view view_from(mopla_view view, int64_t first)
{
    view.data = (char *)view.data + first * mopla_codec_bytes(view.format);
    return view;
}

mopla_status view_round(mopla_context *ctx, const mopla_view *values, int64_t count, double largest,
                        mopla_format format, mopla_view *rounded)
{
    mopla_status status;
    const value_stats range = {-largest, largest, 0, UINT64_MAX, INT64_MAX};
    double *wide = NULL;
    *rounded = view_packed(format, count, stats_scale(&range, format));
    TRY(DEVICE_NEW(ctx, min64(count, ROUNDED_AT_ONCE), &wide));
    if (!(rounded->data = device_allocate(ctx, view_bytes(rounded), 1)))
        TRY(MOPLA_OUT_OF_MEMORY);
    for (int64_t first = 0; first < count; first += ROUNDED_AT_ONCE) {
        const mopla_view from = view_from(*values, first), to = view_from(*rounded, first);
        ctx->backend->arrays->unpack(ctx, min64(count - first, ROUNDED_AT_ONCE), &from, wide);
        ctx->backend->arrays->pack(ctx, min64(count - first, ROUNDED_AT_ONCE), wide, &to);
    }
done:
    device_release(ctx, wide);
    return status;
}
