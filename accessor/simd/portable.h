/* The reference for accessor/simd/simd.h, in plain C. Its fma rounds twice: a library call would be far
 * slower. */
#ifndef MOPLA_ACCESSOR_SIMD_PORTABLE_H
#define MOPLA_ACCESSOR_SIMD_PORTABLE_H

typedef struct vec {
    double lane[LANES];
} vec;

/* The vector whose lane i is the expression. */
#define RETURN_LANES(expression)       \
    vec result;                        \
    for (int i = 0; i < LANES; i++)    \
        result.lane[i] = (expression); \
    return result

MOPLA_INLINE vec vec_splat(double a)
{
    RETURN_LANES(a);
}

MOPLA_INLINE vec vec_load(const double *x)
{
    RETURN_LANES(x[i]);
}

MOPLA_INLINE void vec_store(double *x, vec a)
{
    for (int i = 0; i < LANES; i++)
        x[i] = a.lane[i];
}

MOPLA_INLINE vec vec_add(vec a, vec b)
{
    RETURN_LANES(a.lane[i] + b.lane[i]);
}

MOPLA_INLINE vec vec_mul(vec a, vec b)
{
    RETURN_LANES(a.lane[i] * b.lane[i]);
}

MOPLA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    RETURN_LANES(a.lane[i] * b.lane[i] + c.lane[i]);
}

MOPLA_INLINE bool vec_has_nan(vec a)
{
    bool found = false;
    for (int i = 0; i < LANES; i++)
        found |= isnan(a.lane[i]) != 0;
    return found;
}

MOPLA_INLINE vec vec_splice(vec a, vec b, int turn)
{
    RETURN_LANES(i + turn < LANES ? a.lane[i] : b.lane[i]);
}

MOPLA_INLINE vec vec_gather(const double *x, const int64_t at[LANES])
{
    RETURN_LANES(x[at[i]]);
}

MOPLA_INLINE vec vec_widen(mopla_format format, const void *codes)
{
    vec result;
    decode_lanes(format, codes, result.lane);
    return result;
}

MOPLA_INLINE vec vec_add_digits(vec a, mopla_format format, int plane, const void *digits)
{
    const int bits = format == MOPLA_SEG32 ? 32 : 16;
    RETURN_LANES(mopla_codec_double_of(
        mopla_codec_bits_of(a.lane[i]) +
        (uint64_t)((int64_t)(mopla_load_code(format, digits, i) << (64 - bits)) >> (bits * plane))));
}

#endif
