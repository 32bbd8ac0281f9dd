#include "accessor/survey.h"

#include <float.h>

#include "accessor/kernels.h"
#include "core/parallel.h"

typedef struct survey_job {
    const double *values;
    survey *partial;
} survey_job;

static void survey_task(const void *data, parallel_task *task)
{
    const survey_job *job = data;
    survey s = survey_empty();
    for (int64_t i = task->begin; i < task->end; i++)
        survey_add(&s, i, job->values[i]);
    job->partial[task->index] = s;
}

survey survey_host(const mopla_context *ctx, int64_t n, const double *values)
{
    survey partial[MAX_TASKS], s = survey_empty();
    const int tasks = parallel_for(ctx, n, 8192, survey_task, &(survey_job){values, partial});
    for (int t = 0; t < tasks; t++)
        survey_merge(&s, &partial[t]);
    return s;
}

mopla_status survey_device(mopla_context *ctx, int64_t n, const double *values, survey *result)
{
    _Static_assert(sizeof(survey) <= CONTEXT_SCALARS * sizeof(double), "a survey fits the context's scalars");
    ctx->backend->arrays->survey(ctx, n, values, (survey *)ctx->scalars);
    return ctx->backend->memory->download(ctx, ctx->scalars, result, sizeof *result);
}

/* Magnitudes are in the order of their bits. */
void survey_together(mopla_context *ctx, survey *s)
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

bool survey_fits(const survey *s, mopla_format format, double scale)
{
    if (!survey_is_finite(s) && mopla_codec_exponent_bits(format) == 0)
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

double survey_scale(const survey *s, mopla_format format)
{
    const double magnitude = survey_magnitude(s);
    if (!mopla_codec_is_scaled(format) || magnitude == 0)
        return 1;
    const bool fixed = mopla_codec_exponent_bits(format) == 0;
    if (!fixed && survey_fits(s, format, 1) && ilogb(s->least_magnitude) >= 1 - top_exponent(format))
        return 1;
    const int top = fixed ? mopla_codec_fraction_bits(format) - 1 : top_exponent(format);
    const double scale = fmax(ldexp(1, ilogb(magnitude) - top), DBL_TRUE_MIN);
    return survey_fits(s, format, scale) ? scale : 2 * scale;
}

bool survey_is_exact(const survey *s, mopla_format format)
{
    if (format == MOPLA_FP64)
        return true;
    const uint64_t dropped = ((uint64_t)1 << (52 - mopla_codec_fraction_bits(format))) - 1;
    if (mopla_codec_exponent_bits(format) == 0 || !survey_is_finite(s) || (s->bits & dropped))
        return false;
    return !mopla_codec_is_scaled(format) || survey_magnitude(s) == 0 ||
           s->least_magnitude / survey_scale(s, format) >= ldexp(1, 1 - top_exponent(format));
}

mopla_format survey_exact_format(const survey *s)
{
    static const mopla_format candidates[] = {MOPLA_FP16, MOPLA_BF16, MOPLA_FP32, MOPLA_SEG32};
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++)
        if (survey_is_exact(s, candidates[i]))
            return candidates[i];
    return MOPLA_FP64;
}

bool survey_heads_fit(const survey *s, mopla_format plane_format)
{
    return survey_is_finite(s) &&
           isfinite(mopla_decode(plane_format, mopla_encode_segment(plane_format, 0, survey_magnitude(s))));
}
