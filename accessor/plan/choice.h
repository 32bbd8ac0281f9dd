/* From a range and a tolerance to a format. */
#ifndef MOPLA_ACCESSOR_PLAN_CHOICE_H
#define MOPLA_ACCESSOR_PLAN_CHOICE_H

#include <mopla/plan.h>

#include "core/context.h"

typedef struct encoding {
    mopla_format format;
    double scale;
    /* The values that it accepts: the declared range, with its ends rounded to the format. */
    double lowest, highest;
} encoding;

static inline bool entry_has_range(const mopla_plan_entry *e)
{
    return !isnan(e->lowest);
}

static inline bool entry_has_tolerance(const mopla_plan_entry *e)
{
    return !isnan(e->tolerance) || !isnan(e->absolute_tolerance);
}

static inline bool entry_has_precision(const mopla_plan_entry *e)
{
    return e->format != MOPLA_AUTO || entry_has_tolerance(e);
}

static inline bool format_is_fixed(mopla_format format)
{
    return format != MOPLA_AUTO && mopla_codec_exponent_bits(format) == 0;
}

/* Check each field of an entry, and that a named format can hold the range to the tolerance. */
mopla_status entry_check(mopla_context *ctx, const mopla_plan_entry *e);

/* Choose the encoding for a checked entry. This can fail only if the entry names a format. */
mopla_status encoding_choose(mopla_context *ctx, const mopla_plan_entry *e, encoding *chosen);

#endif
