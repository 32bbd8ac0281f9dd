/* Eight doubles at a time, on the instruction set that the file is compiled for.
 *
 * Each set's header supplies the type `vec` and, as vec_...: splat, load, store, add, mul, fma (a b + c),
 * has_nan, splice (the last `turn` lanes from b), gather (from eight offsets), widen (eight codes of a
 * format, unscaled) and add_digits (one more plane of a segmented array). Loads need no alignment. The x86
 * sets also have their own operations on halves and triples. For register.h, each gives the size and the
 * number of its registers, and their FMA. */
#ifndef MOPLA_ACCESSOR_SIMD_SIMD_H
#define MOPLA_ACCESSOR_SIMD_SIMD_H

#include "accessor/view.h"

/* Decode eight codes one by one, for formats that an instruction set has no faster way to widen. */
MOPLA_INLINE void decode_lanes(mopla_format format, const void *codes, double lanes[LANES])
{
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = mopla_decode(format, mopla_load_code(format, codes, lane));
}

#if defined(ISA_AVX512)
#include "accessor/simd/avx512.h"
#elif defined(ISA_AVX2)
#include "accessor/simd/avx2.h"
#elif defined(ISA_NEON)
#include "accessor/simd/neon.h"
#else
#include "accessor/simd/portable.h"
#endif

MOPLA_INLINE const char *code_address(mopla_format format, const void *data, int64_t i)
{
    return (const char *)data + i * mopla_codec_bytes(format);
}

MOPLA_INLINE vec vec_read_known(mopla_format format, int planes, const mopla_view *view, int64_t i)
{
    vec value = vec_widen(format, code_address(format, view->data, i));
    if (mopla_codec_is_scaled(format))
        return vec_mul(value, vec_splat(view->scale));
    for (int plane = 1; plane < planes; plane++)
        value = vec_add_digits(value, format, plane,
                               code_address(format, view->data, plane * view->plane_stride + i));
    return value;
}

/* vec_read for any format. It is out of line so that the kernels' copies for uncommon formats stay small. */
__attribute__((noinline, unused)) static vec vec_read_any(const mopla_view *view, int64_t i)
{
    vec value;
    DISPATCH(view, value = vec_read_known, view, i);
    return value;
}

/* Values i to i + 7 of a view: mopla_load, with the same bits. format and planes are as dispatched. */
MOPLA_INLINE vec vec_read(mopla_format format, int planes, const mopla_view *view, int64_t i)
{
    return format == FORMAT_AT_RUN_TIME ? vec_read_any(view, i) : vec_read_known(format, planes, view, i);
}

/* A set may widen 32-bit heads faster into a mixed order of lanes, in which a long sum can stay until its
 * end. */
#ifndef ACCESSOR_MIXES

MOPLA_INLINE vec vec_widen_mixed(const void *heads)
{
    return vec_widen(MOPLA_SEG32, heads);
}

MOPLA_INLINE vec vec_unmix(vec a)
{
    return a;
}
#endif

/* The first LANES - turn codes from `low`, and the others from the same lanes of `high`. */
#define RETURN_SPLICED(type, use)                                                   \
    do {                                                                            \
        static const type from_low[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};   \
        type __attribute__((vector_size(LANES * sizeof(type)))) first, codes, mask; \
        memcpy(&first, low, sizeof first);                                          \
        memcpy(&codes, high, sizeof codes);                                         \
        memcpy(&mask, from_low + turn, sizeof mask);                                \
        codes ^= (codes ^ first) & mask;                                            \
        return use;                                                                 \
    } while (0)

MOPLA_INLINE vec vec_widen_spliced(mopla_format format, bool mixed, const void *low, const void *high,
                                   int turn)
{
    (void)mixed;
#ifdef ACCESSOR_MIXES
    if (format == MOPLA_SEG32)
        return vec_splice_heads(mixed, low, high, turn);
#endif
    if (mopla_codec_bytes(format) == 2)
        RETURN_SPLICED(int16_t, vec_widen(format, &codes));
    if (mopla_codec_bytes(format) == 4)
        RETURN_SPLICED(int32_t, vec_widen(format, &codes));
    return vec_splice(vec_load(low), vec_load(high), turn);
}

/* vec_read of LANES - turn values from `low`, and of the other lanes from `high`. */
MOPLA_INLINE vec vec_read_spliced(mopla_format format, int planes, const mopla_view *view, int64_t low,
                                  int64_t high, int turn)
{
    if (format == FORMAT_AT_RUN_TIME || format == MOPLA_SEG48 || planes > 1)
        return vec_splice(vec_read(format, planes, view, low), vec_read(format, planes, view, high), turn);
    const vec value = vec_widen_spliced(format, false, code_address(format, view->data, low),
                                        code_address(format, view->data, high), turn);
    return mopla_codec_is_scaled(format) ? vec_mul(value, vec_splat(view->scale)) : value;
}

/* Codes at[0] to at[7] of an array, unscaled. Building them in a register avoids a load that must wait for
 * eight stores. */
MOPLA_INLINE vec vec_gather_codes(mopla_format format, const void *data, const int32_t *at)
{
    const uint16_t *h = data;
    const uint32_t *w = data;
    int64_t i[LANES];
    double lanes[LANES];
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES; lane += 2) { /* loads are scarcer than shifts */
        uint64_t pair;
        memcpy(&pair, at + lane, sizeof pair);
        i[lane] = (uint32_t)pair;
        i[lane + 1] = (int64_t)(pair >> 32);
    }
    if (format == MOPLA_FP64)
        return vec_gather(data, i);
    if (mopla_codec_bytes(format) == 2) {
        const uint16_t codes __attribute__((vector_size(2 * LANES))) = {h[i[0]], h[i[1]], h[i[2]], h[i[3]],
                                                                        h[i[4]], h[i[5]], h[i[6]], h[i[7]]};
        return vec_widen(format, &codes);
    }
    if (mopla_codec_bytes(format) == 4) {
        const uint32_t codes __attribute__((vector_size(4 * LANES))) = {w[i[0]], w[i[1]], w[i[2]], w[i[3]],
                                                                        w[i[4]], w[i[5]], w[i[6]], w[i[7]]};
        return vec_widen(format, &codes);
    }
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++) { /* six bytes, and two of the next code that are shifted out */
        uint64_t code;
        memcpy(&code, h + 3 * i[lane], sizeof code);
        lanes[lane] = mopla_decode(format, code);
    }
    return vec_gather(lanes, (const int64_t[]){0, 1, 2, 3, 4, 5, 6, 7});
}

/* x[at[l]] = a[l]. Where offsets repeat, the lowest lane's value stays. */
MOPLA_INLINE void vec_scatter(double *x, const int64_t at[LANES], vec a)
{
    double lanes[LANES];
    vec_store(lanes, a);
    for (int lane = LANES - 1; lane >= 0; lane--)
        x[at[lane]] = lanes[lane];
}

#ifndef ACCESSOR_HAS_HALVES

/* Lane l of members[k] is x[3 l + k]. */
MOPLA_INLINE void vec_load_triples(bool mixed, const double *x, vec members[3])
{
    (void)mixed;
    for (int k = 0; k < 3; k++)
        members[k] = vec_gather(x + k, (const int64_t[]){0, 3, 6, 9, 12, 15, 18, 21});
}

/* Lane l of members[k] is x[at[l] + k]. */
MOPLA_INLINE void vec_gather_pairs(const double *x, const int64_t at[LANES], vec members[2])
{
    members[0] = vec_gather(x, at);
    members[1] = vec_gather(x + 1, at);
}

/* Four doubles from each place. */
MOPLA_INLINE vec vec_load_halves(const double *low, const double *high)
{
    const double lanes[LANES] = {low[0], low[1], low[2], low[3], high[0], high[1], high[2], high[3]};
    return vec_load(lanes);
}

MOPLA_INLINE vec vec_splat_halves(double low, double high)
{
    const double lanes[LANES] = {low, low, low, low, high, high, high, high};
    return vec_load(lanes);
}

/* Add the halves to two places, which may overlap. */
MOPLA_INLINE void vec_add_halves_to(double *low, double *high, vec a)
{
    double lanes[LANES];
    vec_store(lanes, a);
    for (int lane = 0; lane < 4; lane++)
        low[lane] += lanes[lane];
    for (int lane = 0; lane < 4; lane++)
        high[lane] += lanes[4 + lane];
}

/* The sums of the four vectors' low halves, and then of their high ones. */
MOPLA_INLINE vec vec_sum_halves(const vec a[4])
{
    double lanes[LANES], sums[LANES];
    for (int k = 0; k < 4; k++) {
        vec_store(lanes, a[k]);
        sums[k] = (lanes[0] + lanes[1]) + (lanes[2] + lanes[3]);
        sums[4 + k] = (lanes[4] + lanes[5]) + (lanes[6] + lanes[7]);
    }
    return vec_load(sums);
}

#endif

/* x[at[l]] += a[l]. Offsets may repeat. */
MOPLA_INLINE void vec_scatter_add(double *x, const int64_t at[LANES], vec a)
{
    double lanes[LANES];
    vec_store(lanes, a);
#pragma GCC unroll 8
    for (int lane = 0; lane < LANES; lane++)
        x[at[lane]] += lanes[lane];
}

/* The sum of the lanes, in the same order on every instruction set. */
MOPLA_INLINE double vec_sum(vec a)
{
    double v[LANES];
    vec_store(v, a);
    return ((v[0] + v[4]) + (v[2] + v[6])) + ((v[1] + v[5]) + (v[3] + v[7]));
}

#endif
