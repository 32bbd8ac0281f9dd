/* Statistics of an array of values, from one pass, and the choices of format and scale that follow from them.
 */
#ifndef MOPLA_ACCESSOR_VALUE_STATS_H
#define MOPLA_ACCESSOR_VALUE_STATS_H

#include "core/context.h"

typedef struct value_stats {
    double lowest, highest;  /* of the finite values and zero */
    double least_magnitude;  /* of the non-zero values; infinite if there are none */
    uint64_t bits;           /* the bitwise OR of the values */
    int64_t first_nonfinite; /* INT64_MAX if there is none */
} value_stats;

MOPLA_INLINE value_stats stats_empty(void)
{
    const value_stats empty = {0, 0, INFINITY, 0, INT64_MAX};
    return empty;
}

MOPLA_INLINE void stats_merge(value_stats *s, const value_stats *other)
{
    s->lowest = other->lowest < s->lowest ? other->lowest : s->lowest;
    s->highest = other->highest > s->highest ? other->highest : s->highest;
    s->least_magnitude =
        other->least_magnitude < s->least_magnitude ? other->least_magnitude : s->least_magnitude;
    s->bits |= other->bits;
    s->first_nonfinite =
        other->first_nonfinite < s->first_nonfinite ? other->first_nonfinite : s->first_nonfinite;
}

MOPLA_INLINE void stats_add(value_stats *s, int64_t i, double value)
{
    value_stats one = {value, value, value == 0 ? INFINITY : fabs(value), mopla_codec_bits_of(value),
                       INT64_MAX};
    if (!isfinite(value)) {
        one = stats_empty();
        one.first_nonfinite = i;
    }
    stats_merge(s, &one);
}

static inline double stats_magnitude(const value_stats *s)
{
    return fmax(s->highest, -s->lowest);
}

static inline bool stats_is_finite(const value_stats *s)
{
    return s->first_nonfinite == INT64_MAX;
}

value_stats stats_on_host(const mopla_context *ctx, int64_t n, const double *values);
mopla_status stats_on_device(mopla_context *ctx, int64_t n, const double *values, value_stats *result);

/* Merge the statistics of all processes. The values must be finite. Collective. */
void stats_allreduce(mopla_context *ctx, value_stats *s);

/* The power of two that makes the most of the format's range; 1 where that does as well. */
double stats_scale(const value_stats *s, mopla_format format);

/* Whether all the values can be packed at this scale without overflow, and whether without any loss. */
bool stats_fits(const value_stats *s, mopla_format format, double scale);
bool stats_is_exact(const value_stats *s, mopla_format format);

/* The narrowest exact format among those that the big kernels are specialised for. */
mopla_format stats_exact_format(const value_stats *s);

/* Whether the leading planes of a segmented array (of seg16 or seg32 planes) would all be finite. */
bool stats_heads_fit(const value_stats *s, mopla_format plane_format);

#endif
