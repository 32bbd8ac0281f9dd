#include "accessor/value_stats.h"

#include <float.h>

#include "accessor/kernels.h"
#include "core/parallel.h"

typedef struct stats_job {
    const double *values;
    value_stats *partial;
} stats_job;

static void stats_task(const void *data, parallel_task *task)
{
    const stats_job *job = data;
    value_stats s = stats_empty();
    for (int64_t i = task->begin; i < task->end; i++)
        stats_add(&s, i, job->values[i]);
    job->partial[task->index] = s;
}

value_stats stats_on_host(const mopla_context *ctx, int64_t n, const double *values)
{
    value_stats partial[MAX_TASKS], s = stats_empty();
    const int tasks = parallel_for(ctx, n, 8192, stats_task, &(stats_job){values, partial});
    for (int t = 0; t < tasks; t++)
        stats_merge(&s, &partial[t]);
    return s;
}

mopla_status stats_on_device(mopla_context *ctx, int64_t n, const double *values, value_stats *result)
{
    _Static_assert(sizeof(value_stats) <= CONTEXT_SCALARS * sizeof(double),
                   "the statistics fit the context's scalars");
    ctx->backend->arrays->value_stats(ctx, n, values, (value_stats *)ctx->scalars);
    return ctx->backend->memory->download(ctx, ctx->scalars, result, sizeof *result);
}

/* Magnitudes are in the order of their bits. */
void stats_allreduce(mopla_context *ctx, value_stats *s)
{
    int64_t bounds[] = {(int64_t)mopla_codec_bits_of(fabs(s->lowest)),
                        (int64_t)mopla_codec_bits_of(fabs(s->highest)),
                        -(int64_t)mopla_codec_bits_of(s->least_magnitude)};
    ctx->communicator->allreduce(ctx, REDUCE_MAX, bounds, 3);
    s->lowest = 0 - mopla_codec_double_of((uint64_t)bounds[0]);
    s->highest = mopla_codec_double_of((uint64_t)bounds[1]);
    s->least_magnitude = mopla_codec_double_of((uint64_t)-bounds[2]);
    s->bits = (uint64_t)context_allreduce(ctx, REDUCE_OR, (int64_t)s->bits);
}

bool stats_fits(const value_stats *s, mopla_format format, double scale)
{
    if (!stats_is_finite(s) && mopla_codec_exponent_bits(format) == 0)
        return false;
    /* Rounding is monotonic, so the extremes decide. */
    const double extremes[] = {s->lowest / scale, s->highest / scale};
    for (int i = 0; i < 2; i++)
        if (!mopla_codec_holds(format, extremes[i]) ||
            !isfinite(mopla_decode(format, mopla_encode(format, extremes[i])) * scale))
            return false;
    return true;
}

/* The exponent of a floating format's largest numbers; its normal ones go down to 1 less this. */
static int top_exponent(mopla_format format)
{
    return (1 << (mopla_codec_exponent_bits(format) - 1)) - 1;
}

double stats_scale(const value_stats *s, mopla_format format)
{
    const double magnitude = stats_magnitude(s);
    if (!mopla_codec_is_scaled(format) || magnitude == 0)
        return 1;
    const bool fixed = mopla_codec_exponent_bits(format) == 0;
    if (!fixed && stats_fits(s, format, 1) && s->least_magnitude >= ldexp(1, 1 - top_exponent(format)))
        return 1;
    const int top = fixed ? mopla_codec_fraction_bits(format) - 1 : top_exponent(format);
    const double scale = fmax(ldexp(1, ilogb(magnitude) - top), DBL_TRUE_MIN);
    return stats_fits(s, format, scale) ? scale : 2 * scale;
}

bool stats_is_exact(const value_stats *s, mopla_format format)
{
    if (format == MOPLA_FP64)
        return true;
    const uint64_t dropped = ((uint64_t)1 << (52 - mopla_codec_fraction_bits(format))) - 1;
    if (mopla_codec_exponent_bits(format) == 0 || !stats_is_finite(s) || (s->bits & dropped))
        return false;
    return !mopla_codec_is_scaled(format) || stats_magnitude(s) == 0 ||
           s->least_magnitude / stats_scale(s, format) >= ldexp(1, 1 - top_exponent(format));
}

mopla_format stats_exact_format(const value_stats *s)
{
    static const mopla_format candidates[] = {MOPLA_FP16, MOPLA_BF16, MOPLA_FP32, MOPLA_SEG32};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
        if (stats_is_exact(s, candidates[i]))
            return candidates[i];
    return MOPLA_FP64;
}

bool stats_heads_fit(const value_stats *s, mopla_format plane_format)
{
    return stats_is_finite(s) &&
           isfinite(mopla_decode(plane_format, mopla_encode_segment(plane_format, 0, stats_magnitude(s))));
}
