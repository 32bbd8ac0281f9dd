/* What one pass over some values finds out, and the choices of format and scale that follow from it. */
#ifndef MOPLA_ACCESSOR_SURVEY_H
#define MOPLA_ACCESSOR_SURVEY_H

#include "core/context.h"

typedef struct survey {
    double lowest, highest;  /* of the finite values and zero */
    double least_magnitude;  /* of the non-zero values; infinite if there are none */
    uint64_t bits;           /* the union of their bit patterns */
    int64_t first_nonfinite; /* INT64_MAX if there is none */
} survey;

MOPLA_INLINE survey survey_empty(void)
{
    const survey empty = {0, 0, INFINITY, 0, INT64_MAX};
    return empty;
}

MOPLA_INLINE void survey_merge(survey *s, const survey *other)
{
    s->lowest = other->lowest < s->lowest ? other->lowest : s->lowest;
    s->highest = other->highest > s->highest ? other->highest : s->highest;
    s->least_magnitude =
        other->least_magnitude < s->least_magnitude ? other->least_magnitude : s->least_magnitude;
    s->bits |= other->bits;
    s->first_nonfinite =
        other->first_nonfinite < s->first_nonfinite ? other->first_nonfinite : s->first_nonfinite;
}

MOPLA_INLINE void survey_add(survey *s, int64_t i, double value)
{
    survey one = {value, value, value == 0 ? INFINITY : fabs(value), mopla_codec_bits_of(value), INT64_MAX};
    if (!isfinite(value)) {
        one = survey_empty();
        one.first_nonfinite = i;
    }
    survey_merge(s, &one);
}

static inline double survey_magnitude(const survey *s)
{
    return fmax(s->highest, -s->lowest);
}

static inline bool survey_is_finite(const survey *s)
{
    return s->first_nonfinite == INT64_MAX;
}

survey survey_host(const mopla_context *ctx, int64_t n, const double *values);
mopla_status survey_device(mopla_context *ctx, int64_t n, const double *values, survey *result);

/* Merge the surveys of all processes, whose values are finite. */
void survey_together(mopla_context *ctx, survey *s);

/* The power of two that makes the most of the format's range; 1 where that does as well. */
double survey_scale(const survey *s, mopla_format format);

/* Whether all the values can be packed at this scale without overflow, and whether without any loss. */
bool survey_fits(const survey *s, mopla_format format, double scale);
bool survey_is_exact(const survey *s, mopla_format format);

/* The narrowest exact format among those that the big kernels are specialised for. */
mopla_format survey_exact_format(const survey *s);

/* Whether the leading planes of a segmented array (of seg16 or seg32 planes) would all be finite. */
bool survey_heads_fit(const survey *s, mopla_format plane_format);

#endif
