/* The rules that choose a tile's format, its class of arithmetic and its scale. */
#include "dense/tile/precision.h"

static const struct {
    mopla_format operands, sums;
    double roundoff;
} classes[CLASSES] = {
    [MOPLA_CLASS_FP64] = {MOPLA_FP64, MOPLA_FP64, 0},
    [MOPLA_CLASS_FP32] = {MOPLA_FP32, MOPLA_FP32, 0x1p-24},
    [MOPLA_CLASS_FP16_FP32] = {MOPLA_FP16, MOPLA_FP32, 0x1p-11},
    [MOPLA_CLASS_FP16] = {MOPLA_FP16, MOPLA_FP16, 0x1p-7}, /* a sum of hundreds of terms rounds many times */
};

mopla_format format_within(double size, double allowed)
{
    static const mopla_format narrowest_first[] = {MOPLA_FP16, MOPLA_FP32, MOPLA_SEG48};
    if (size <= allowed)
        return TILE_DROPPED;
    for (size_t i = 0; i < sizeof narrowest_first / sizeof *narrowest_first; i++)
        if (size * mopla_format_roundoff(narrowest_first[i]) <= allowed)
            return narrowest_first[i];
    return MOPLA_FP64;
}

mopla_class class_within(double size, double allowed, mopla_class narrowest)
{
    mopla_class arithmetic = narrowest;
    while (arithmetic != MOPLA_CLASS_FP64 && !(size * classes[arithmetic].roundoff < allowed))
        arithmetic--;
    return arithmetic;
}

double class_roundoff(mopla_class arithmetic)
{
    return classes[arithmetic].roundoff;
}

mopla_format class_operands(mopla_class arithmetic)
{
    return classes[arithmetic].operands;
}

mopla_format class_sums(mopla_class arithmetic)
{
    return classes[arithmetic].sums;
}

/* Bring the norm to [2^top, 2^(top + 1)). */
static double scale_to(int top, mopla_format format, double norm)
{
    return mopla_codec_is_scaled(format) && norm > 0 ? ldexp(1, (int)max64(ilogb(norm) - top, -1022)) : 1;
}

/* The product of two operands then fits fp16, and what they lose to subnormals is far below its roundoff. */
double operand_scale(mopla_format format, double norm)
{
    return scale_to(6, format, norm);
}

double sums_scale(mopla_format format, double norm)
{
    return scale_to(13, format, norm);
}

mopla_format travel_format(mopla_format stored, const int64_t readers[CLASSES])
{
    mopla_format best = stored;
    int64_t served = 0, most_saved = 0;
    for (int arithmetic = CLASSES - 1; arithmetic > MOPLA_CLASS_FP64; arithmetic--) {
        const mopla_format format = classes[arithmetic].operands;
        served += readers[arithmetic];
        const int64_t saved = served * (mopla_codec_bytes(stored) - mopla_codec_bytes(format));
        if (saved > most_saved) {
            most_saved = saved;
            best = format;
        }
    }
    return best;
}
