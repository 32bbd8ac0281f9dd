#include "accessor/plan/choice.h"

#include <float.h>

#include "accessor/array.h"

static const double negligible_share = 1e-6;

/* Of one width, the cheapest to convert comes first. */
static const mopla_format narrowest_first[] = {MOPLA_FIXED16, MOPLA_FP16,    MOPLA_BF16,  MOPLA_SEG16,
                                               MOPLA_FP32,    MOPLA_FIXED32, MOPLA_SEG32, MOPLA_SEG48};

/* A range, and the error allowed in it. */
typedef struct demand {
    double lowest, highest, least_magnitude, magnitude;
    double relative, absolute;
} demand;

static demand demand_of(const mopla_plan_entry *e, double lowest, double highest)
{
    demand d = {lowest,
                highest,
                fmax(0, fmax(lowest, -highest)),
                fmax(highest, -lowest),
                fmax(e->tolerance, 0),
                e->absolute_tolerance};
    if (isnan(d.absolute))
        d.absolute = d.least_magnitude > 0 ? 0 : d.relative * d.magnitude * negligible_share;
    return d;
}

static value_stats stats_of(const demand *d, mopla_format format)
{
    value_stats s = stats_empty();
    s.lowest = fmin(d->lowest, 0);
    s.highest = fmax(d->highest, 0);
    /* Smaller values may be subnormal. */
    s.least_magnitude = fmax(fmax(d->least_magnitude, d->absolute / mopla_format_roundoff(format)), DBL_MIN);
    return s;
}

/* A fixed format errs by half its step. A floating one errs by its roundoff, and by half the step of its
 * subnormals, which in a format with a double's range is below any normal double. */
static bool is_accurate(const demand *d, mopla_format format, double scale)
{
    const double roundoff = mopla_format_roundoff(format);
    const double half_step = mopla_codec_is_scaled(format) ? mopla_decode(format, 1) * scale / 2 : 0;
    return format == MOPLA_FP64 ||
           (half_step <= fmax(d->relative * d->least_magnitude, d->absolute) &&
            (format_is_fixed(format) || roundoff <= d->relative || roundoff * d->magnitude <= d->absolute));
}

static double largest_value(mopla_format format, double scale)
{
    const int exponent_bits = mopla_codec_exponent_bits(format),
              fraction_bits = mopla_codec_fraction_bits(format);
    const uint64_t past_it = (uint64_t)(exponent_bits > 0 ? (1 << exponent_bits) - 1 : 1) << fraction_bits;
    return fmin(mopla_decode(format, past_it - 1) * scale, DBL_MAX / (mopla_codec_is_scaled(format) ? 2 : 1));
}

static double rounded(mopla_format format, double scale, double value)
{
    return mopla_decode(format, mopla_encode(format, value / scale)) * scale;
}

typedef enum verdict { SUITS, OVERFLOWS, TOO_COARSE } verdict;

/* Without a range it takes all that the format can hold. */
static verdict try_format(const mopla_plan_entry *e, mopla_format format, encoding *result)
{
    double scale = e->scale != 0 ? e->scale : 1;
    const double largest = largest_value(format, scale);
    const demand d =
        entry_has_range(e) ? demand_of(e, e->lowest, e->highest) : demand_of(e, -largest, largest);
    const value_stats s = stats_of(&d, format);
    if (e->scale == 0 && entry_has_range(e))
        scale = fmax(stats_scale(&s, format), DBL_MIN);
    /* A stored value can be copied, though it was rounded to just outside the range. */
    *result = (encoding){format, scale, fmin(d.lowest, rounded(format, scale, d.lowest)),
                         fmax(d.highest, rounded(format, scale, d.highest))};
    return !stats_fits(&s, format, scale)                              ? OVERFLOWS
           : entry_has_tolerance(e) && !is_accurate(&d, format, scale) ? TOO_COARSE
                                                                       : SUITS;
}

static mopla_status take_named(mopla_context *ctx, const mopla_plan_entry *e, encoding *chosen)
{
    const char *name = mopla_format_name(e->format);
    if (format_is_fixed(e->format) && !entry_has_range(e) && e->scale == 0)
        return INVALID(ctx, "%s needs a range, or the position of its point", name);
    const verdict v = try_format(e, e->format, chosen);
    if (v == OVERFLOWS)
        return INVALID(ctx, "the range %g to %g does not fit %s at scale %g", e->lowest, e->highest, name,
                       chosen->scale);
    if (v == TOO_COARSE)
        return INVALID(ctx, "%s%s cannot meet the tolerance: drop one of them", name,
                       e->scale != 0 ? " at this scale" : "");
    const double least = fmax(e->lowest, -e->highest);
    if (!format_is_fixed(e->format) && !entry_has_tolerance(e) && least > 0 &&
        rounded(e->format, chosen->scale, least) == 0)
        return INVALID(ctx, "the range %g to %g is too wide for %s, which would store its small end as 0",
                       e->lowest, e->highest, name);
    return MOPLA_OK;
}

mopla_status encoding_choose(mopla_context *ctx, const mopla_plan_entry *e, encoding *chosen)
{
    if (e->format != MOPLA_AUTO)
        return take_named(ctx, e, chosen);
    for (size_t i = 0; entry_has_tolerance(e) && i < sizeof narrowest_first / sizeof *narrowest_first; i++)
        if ((entry_has_range(e) || !mopla_codec_is_scaled(narrowest_first[i])) &&
            try_format(e, narrowest_first[i], chosen) == SUITS)
            return MOPLA_OK;
    try_format(e, MOPLA_FP64, chosen);
    return MOPLA_OK;
}

mopla_status entry_check(mopla_context *ctx, const mopla_plan_entry *e)
{
    int exponent;
    encoding unused;
    PASS(check_format(ctx, e->format));
    if (!(isnan(e->lowest) && isnan(e->highest)) &&
        !(isfinite(e->lowest) && isfinite(e->highest) && e->lowest <= e->highest))
        return INVALID(ctx, "the range is %g to %g, but must be finite, with the lowest first", e->lowest,
                       e->highest);
    if (e->tolerance < 0 || e->tolerance >= 1)
        return INVALID(ctx, "the tolerance is %g, but is relative: from 0 to below 1, such as 1e-3",
                       e->tolerance);
    if (e->absolute_tolerance < 0 || isinf(e->absolute_tolerance))
        return INVALID(ctx, "the absolute tolerance is %g, but must be finite and not negative",
                       e->absolute_tolerance);
    if (e->scale != 0 && (frexp(e->scale, &exponent) != 0.5 || !isnormal(e->scale)))
        return INVALID(ctx, "the scale %g is not a power of two, from 2^-1022 up", e->scale);
    if (e->scale != 0 && e->format == MOPLA_AUTO)
        return INVALID(ctx, "a scale or a point needs a named format");
    if (e->scale != 0 && e->scale != 1 && !mopla_codec_is_scaled(e->format))
        return INVALID(ctx, "%s has the range of a double and takes no scale", mopla_format_name(e->format));
    return entry_has_range(e) ? encoding_choose(ctx, e, &unused) : MOPLA_OK;
}
