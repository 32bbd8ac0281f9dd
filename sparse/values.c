#include "sparse/values.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "accessor/kernels.h"
#include "accessor/plan/plan.h"
#include "core/memory.h"

static matrix_values format_in_segments(const value_stats *s, mopla_format reading)
{
    matrix_values value_format = {.exact = view_segmented(reading == MOPLA_SEG32 ? 2 : 4, 0)};
    value_format.narrow = value_format.exact;
    if (stats_heads_fit(s, value_format.exact.format))
        view_narrow_to(&value_format.narrow, reading);
    return value_format;
}

mopla_status values_choose_format(mopla_context *ctx, const mopla_sparse_options *options,
                                  const value_stats *s, int64_t entries, matrix_values *value_format)
{
    PASS(plan_check_matrix(ctx, s));
    const bool automatic = options->storage == MOPLA_AUTO;
    const mopla_format format = automatic ? stats_exact_format(s) : options->storage;
    const bool alone = options->discard_exact || stats_is_exact(s, format);
    if (automatic && format == MOPLA_FP64 && entries * (int64_t)sizeof(double) >= options->cache_bytes) {
        *value_format = format_in_segments(s, MOPLA_SEG32);
    } else if (!alone && !mopla_codec_is_scaled(format)) {
        *value_format = format_in_segments(s, format);
    } else {
        *value_format = (matrix_values){.copied = !alone, .rounded = alone && !stats_is_exact(s, format)};
        PASS(plan_packing(ctx, s, 0, format, 0, &value_format->narrow));
        value_format->exact = alone ? value_format->narrow : view_packed(MOPLA_FP64, 0, 1);
    }
    return MOPLA_OK;
}

matrix_values values_sized_for(const matrix_values *value_format, int64_t count)
{
    matrix_values values = *value_format;
    values.exact.plane_stride = values.narrow.plane_stride = view_packed(MOPLA_FP64, count, 1).plane_stride;
    return values;
}

void values_release(mopla_context *ctx, matrix_values *values)
{
    device_release(ctx, values->exact.data);
    device_release(ctx, values->copied ? values->narrow.data : NULL);
    *values = (matrix_values){0};
}

static mopla_status pack_array(mopla_context *ctx, int64_t count, const double *array, mopla_view *view)
{
    if (!(view->data = host_allocate(ctx, view_bytes(view), 1)))
        return MOPLA_OUT_OF_MEMORY;
    ctx->host->arrays->pack(ctx, count, array, view);
    return move_to_device(ctx, view_bytes(view), &view->data);
}

mopla_status values_pack_array(mopla_context *ctx, const matrix_values *value_format, int64_t count,
                               const double *array, matrix_values *values)
{
    *values = values_sized_for(value_format, count);
    PASS(pack_array(ctx, count, array, &values->exact));
    if (values->copied)
        return pack_array(ctx, count, array, &values->narrow);
    values->narrow.data = values->exact.data;
    return MOPLA_OK;
}

static bool same_encoding(const mopla_view *a, const mopla_view *b)
{
    return a->format == b->format && a->planes == b->planes && a->scale == b->scale;
}

static mopla_status repack_view(mopla_context *ctx, int64_t count, const double *wide, mopla_view *view)
{
    view->data = device_allocate(ctx, view_bytes(view), 1);
    if (!view->data)
        return MOPLA_OUT_OF_MEMORY;
    ctx->backend->arrays->pack(ctx, count, wide, view);
    return MOPLA_OK;
}

mopla_status values_convert(mopla_context *ctx, const matrix_values *value_format, int64_t count,
                            matrix_values *values)
{
    values->rounded = value_format->rounded;
    if (same_encoding(&value_format->exact, &values->exact) &&
        same_encoding(&value_format->narrow, &values->narrow))
        return MOPLA_OK;
    mopla_status status;
    matrix_values other = values_sized_for(value_format, count);
    double *wide = NULL;
    TRY(DEVICE_NEW(ctx, count, &wide));
    ctx->backend->arrays->unpack(ctx, count, &values->exact, wide);
    TRY(repack_view(ctx, count, wide, &other.exact));
    if (other.copied)
        TRY(repack_view(ctx, count, wide, &other.narrow));
    else
        other.narrow.data = other.exact.data;
    const matrix_values converted = other;
    other = *values;
    *values = converted;
done:
    device_release(ctx, wide);
    values_release(ctx, &other);
    return status;
}
