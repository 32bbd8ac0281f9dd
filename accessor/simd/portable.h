/* The reference for accessor/simd/simd.h, in plain C. Its fma rounds twice: a library call would be far
 * slower. */
#ifndef MOPLA_ACCESSOR_SIMD_PORTABLE_H
#define MOPLA_ACCESSOR_SIMD_PORTABLE_H

enum { REGISTER_BYTES = 16, REGISTERS = 16 };
#define FMA_OF_DOUBLES(a, b, c) ((a) * (b) + (c))
#define FMA_OF_FLOATS FMA_OF_DOUBLES

/* Two doubles fill a register on most processors. Elsewhere the compiler takes them one at a time. Loops over
 * an array of eight would take twice as long to compile. */
typedef double double_pair __attribute__((vector_size(2 * sizeof(double))));

typedef struct vec {
    double_pair first, second, third, fourth;
} vec;

MOPLA_INLINE vec vec_splat(double a)
{
    return (vec){{a, a}, {a, a}, {a, a}, {a, a}};
}

MOPLA_INLINE vec vec_load(const double *x)
{
    return (vec){{x[0], x[1]}, {x[2], x[3]}, {x[4], x[5]}, {x[6], x[7]}};
}

MOPLA_INLINE void vec_store(double *x, vec a)
{
    memcpy(x, &a.first, sizeof a.first);
    memcpy(x + 2, &a.second, sizeof a.second);
    memcpy(x + 4, &a.third, sizeof a.third);
    memcpy(x + 6, &a.fourth, sizeof a.fourth);
}

MOPLA_INLINE vec vec_add(vec a, vec b)
{
    return (vec){a.first + b.first, a.second + b.second, a.third + b.third, a.fourth + b.fourth};
}

MOPLA_INLINE vec vec_mul(vec a, vec b)
{
    return (vec){a.first * b.first, a.second * b.second, a.third * b.third, a.fourth * b.fourth};
}

MOPLA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return vec_add(vec_mul(a, b), c);
}

MOPLA_INLINE bool vec_has_nan(vec a)
{
    double lanes[LANES];
    vec_store(lanes, a);
    bool found = false;
    for (int i = 0; i < LANES; i++)
        found |= isnan(lanes[i]) != 0;
    return found;
}

MOPLA_INLINE vec vec_splice(vec a, vec b, int turn)
{
    double lanes[LANES], others[LANES];
    vec_store(lanes, a);
    vec_store(others, b);
    for (int i = 0; i < LANES; i++)
        lanes[i] = i + turn < LANES ? lanes[i] : others[i];
    return vec_load(lanes);
}

MOPLA_INLINE vec vec_gather(const double *x, const int64_t at[LANES])
{
    return (vec){{x[at[0]], x[at[1]]}, {x[at[2]], x[at[3]]}, {x[at[4]], x[at[5]]}, {x[at[6]], x[at[7]]}};
}

MOPLA_INLINE vec vec_widen(mopla_format format, const void *codes)
{
    double lanes[LANES];
    decode_lanes(format, codes, lanes);
    return vec_load(lanes);
}

MOPLA_INLINE vec vec_add_digits(vec a, mopla_format format, int plane, const void *digits)
{
    const int bits = format == MOPLA_SEG32 ? 32 : 16;
    double lanes[LANES];
    vec_store(lanes, a);
    for (int i = 0; i < LANES; i++)
        lanes[i] = mopla_codec_double_of(
            mopla_codec_bits_of(lanes[i]) +
            (uint64_t)((int64_t)(mopla_load_code(format, digits, i) << (64 - bits)) >> (bits * plane)));
    return vec_load(lanes);
}

#endif
