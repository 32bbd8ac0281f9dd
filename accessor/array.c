#include "accessor/array.h"

#include <inttypes.h>

#include "accessor/kernels.h"
#include "core/memory.h"

mopla_status check_format(mopla_context *ctx, mopla_format format)
{
    return mopla_format_name(format) ? MOPLA_OK : INVALID(ctx, "%d is not a format", (int)format);
}

mopla_status check_floating_format(mopla_context *ctx, const char *user, mopla_format format)
{
    PASS(check_format(ctx, format));
    if (format != MOPLA_AUTO && mopla_codec_exponent_bits(format) == 0)
        return INVALID(ctx, "%s needs a floating format, and %s is fixed-point", user,
                       mopla_format_name(format));
    return MOPLA_OK;
}

mopla_status plan_packing(mopla_context *ctx, const value_stats *s, int64_t n, mopla_format format,
                          double scale, mopla_view *view)
{
    const char *name = mopla_format_name(format);
    int exponent;
    if (scale == 0)
        scale = stats_scale(s, format);
    if (frexp(scale, &exponent) != 0.5)
        return INVALID(ctx, "the scale %g is not a power of two", scale);
    if (scale != 1 && !mopla_codec_is_scaled(format))
        return INVALID(ctx, "%s has the range of a double and takes no scale", name);
    if (!stats_is_finite(s) && mopla_codec_exponent_bits(format) == 0)
        return FAILURE(ctx, MOPLA_OVERFLOW, "value %" PRId64 " is not finite, which %s cannot hold",
                       s->first_nonfinite + 1, name);
    if (!stats_fits(s, format, scale))
        return FAILURE(ctx, MOPLA_OVERFLOW, "values from %g to %g overflow %s at scale %g", s->lowest,
                       s->highest, name, scale);
    *view = view_packed(format, n, scale);
    return MOPLA_OK;
}

static mopla_status stats_of_input(mopla_context *ctx, int64_t n, const double *values, mopla_array **array,
                                   value_stats *s)
{
    if (array)
        *array = NULL;
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!array || n < 0 || (!values && n > 0))
        return INVALID(ctx, "an array needs a length of 0 or more, its values and a place for its handle");
    PASS(CHECK_ON_DEVICE(ctx, "values", n, values));
    return stats_on_device(ctx, n, values, s);
}

static mopla_status create(mopla_array draft, const double *values, mopla_array **array)
{
    mopla_context *ctx = draft.ctx;
    mopla_status status;
    char *data = NULL;
    TRY(DEVICE_NEW(ctx, view_bytes(&draft.view), &data));
    draft.view.data = data;
    ctx->backend->arrays->pack(ctx, draft.length, values, &draft.view);
    TRY(ctx->backend->memory->wait(ctx));
    TRY(HOST_NEW(ctx, 1, array));
    **array = draft;
    context_retain(ctx);
    data = NULL;
done:
    device_release(ctx, data);
    return status;
}

mopla_status mopla_array_pack(mopla_context *ctx, int64_t n, const double *values, mopla_format format,
                              double scale, mopla_array **array)
{
    value_stats s;
    mopla_view view;
    PASS(stats_of_input(ctx, n, values, array, &s));
    PASS(check_format(ctx, format));
    if (format == MOPLA_AUTO && scale != 0)
        return INVALID(ctx, "a scale needs a named format");
    PASS(plan_packing(ctx, &s, n, format == MOPLA_AUTO ? stats_exact_format(&s) : format, scale, &view));
    return create((mopla_array){ctx, n, view, false}, values, array);
}

mopla_status mopla_array_segment(mopla_context *ctx, int64_t n, const double *values, int segments,
                                 mopla_array **array)
{
    value_stats s;
    PASS(stats_of_input(ctx, n, values, array, &s));
    if (segments != 2 && segments != 4)
        return INVALID(ctx, "an array has 2 or 4 segments, not %d", segments);
    const mopla_view view = view_segmented(segments, n);
    return create((mopla_array){ctx, n, view, !stats_heads_fit(&s, view.format)}, values, array);
}

void mopla_array_destroy(mopla_array *array)
{
    if (!array)
        return;
    mopla_context *ctx = array->ctx;
    device_release(ctx, array->view.data);
    host_release(ctx, array);
    mopla_context_destroy(ctx);
}

int64_t mopla_array_length(const mopla_array *array)
{
    return array ? array->length : 0;
}

int64_t mopla_array_bytes(const mopla_array *array)
{
    return array ? view_bytes(&array->view) : 0;
}

mopla_status mopla_array_get_view(const mopla_array *array, mopla_format reading, mopla_view *view)
{
    if (!array)
        return MOPLA_INVALID_INPUT;
    PASS(check_format(array->ctx, reading));
    mopla_view narrow = array->view;
    if (reading != MOPLA_AUTO && !view_narrow_to(&narrow, reading))
        return INVALID(array->ctx, "an array of %d %s plane(s) cannot be read as %s", array->view.planes,
                       mopla_format_name(array->view.format), mopla_format_name(reading));
    return sized_write(array->ctx, "mopla_view", array->full_width_only ? &array->view : &narrow, view);
}

mopla_status mopla_array_unpack(const mopla_array *array, mopla_format reading, double *values)
{
    mopla_view view = MOPLA_VIEW_INIT;
    PASS(mopla_array_get_view(array, reading, &view));
    mopla_context *ctx = array->ctx;
    if (!values && array->length > 0)
        return INVALID(ctx, "there is nowhere to unpack to: values is NULL");
    PASS(CHECK_ON_DEVICE(ctx, "values", array->length, values));
    ctx->backend->arrays->unpack(ctx, array->length, &view, values);
    return ctx->backend->memory->wait(ctx);
}
