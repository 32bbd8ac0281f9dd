/* accessor/simd/simd.h on AVX2, with FMA and F16C: two registers to a vector. */
#ifndef MOPLA_ACCESSOR_SIMD_AVX2_H
#define MOPLA_ACCESSOR_SIMD_AVX2_H

#include <immintrin.h>

enum { REGISTER_BYTES = 32, REGISTERS = 16 };
#define FMA_OF_DOUBLES _mm256_fmadd_pd
#define FMA_OF_FLOATS _mm256_fmadd_ps

typedef struct vec {
    __m256d low, high;
} vec;

MOPLA_INLINE vec vec_join(__m256d low, __m256d high)
{
    return (vec){low, high};
}

MOPLA_INLINE __m256d vec_half(vec a, int half)
{
    return half ? a.high : a.low;
}

#include "accessor/simd/x86.h"

MOPLA_INLINE vec vec_splat(double a)
{
    return (vec){_mm256_set1_pd(a), _mm256_set1_pd(a)};
}

MOPLA_INLINE vec vec_load(const double *x)
{
    return (vec){_mm256_loadu_pd(x), _mm256_loadu_pd(x + 4)};
}

MOPLA_INLINE void vec_store(double *x, vec a)
{
    _mm256_storeu_pd(x, a.low);
    _mm256_storeu_pd(x + 4, a.high);
}

MOPLA_INLINE vec vec_add(vec a, vec b)
{
    return (vec){_mm256_add_pd(a.low, b.low), _mm256_add_pd(a.high, b.high)};
}

MOPLA_INLINE vec vec_mul(vec a, vec b)
{
    return (vec){_mm256_mul_pd(a.low, b.low), _mm256_mul_pd(a.high, b.high)};
}

MOPLA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return (vec){_mm256_fmadd_pd(a.low, b.low, c.low), _mm256_fmadd_pd(a.high, b.high, c.high)};
}

MOPLA_INLINE bool vec_has_nan(vec a)
{
    return _mm256_movemask_pd(_mm256_cmp_pd(a.low, a.high, _CMP_UNORD_Q)) != 0;
}

MOPLA_INLINE vec vec_splice(vec a, vec b, int turn)
{
    static const double from_a[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const vec mask = vec_load(from_a + turn);
    return (vec){_mm256_blendv_pd(b.low, a.low, mask.low), _mm256_blendv_pd(b.high, a.high, mask.high)};
}

/* Scalar loads: the gather instruction is microcoded on AMD's cores and on Intel's patched ones. */
MOPLA_INLINE vec vec_gather(const double *x, const int64_t at[LANES])
{
    return (vec){_mm256_setr_pd(x[at[0]], x[at[1]], x[at[2]], x[at[3]]),
                 _mm256_setr_pd(x[at[4]], x[at[5]], x[at[6]], x[at[7]])};
}

MOPLA_INLINE __m128i load_four_codes(mopla_format format, const void *codes, int half)
{
    if (mopla_codec_bytes(format) == 2)
        return _mm_loadl_epi64((const __m128i *)((const char *)codes + 8 * half));
    return _mm_loadu_si128((const __m128i *)((const char *)codes + 16 * half));
}

MOPLA_INLINE __m256d widen_four(mopla_format format, __m128i codes)
{
    switch (format) {
    case MOPLA_FP32:
        return _mm256_cvtps_pd(_mm_castsi128_ps(codes));
    case MOPLA_FP16:
        return _mm256_cvtps_pd(_mm_cvtph_ps(codes));
    case MOPLA_BF16:
        return _mm256_cvtps_pd(_mm_castsi128_ps(_mm_unpacklo_epi16(_mm_setzero_si128(), codes)));
    case MOPLA_SEG16:
        return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_cvtepu16_epi64(codes), 48));
    case MOPLA_SEG32:
        return _mm256_castsi256_pd(_mm256_slli_epi64(_mm256_cvtepu32_epi64(codes), 32));
    case MOPLA_FIXED16:
        return _mm256_cvtepi32_pd(_mm_cvtepi16_epi32(codes));
    default:
        return _mm256_cvtepi32_pd(codes);
    }
}

MOPLA_INLINE vec place_heads(__m256i codes)
{
    return (vec){_mm256_castsi256_pd(_mm256_unpacklo_epi32(_mm256_setzero_si256(), codes)),
                 _mm256_castsi256_pd(_mm256_unpackhi_epi32(_mm256_setzero_si256(), codes))};
}

/* Shuffles within 128 bits are the cheap ones, and they leave the lanes as 0, 1, 4, 5, 2, 3, 6, 7. */
#define ACCESSOR_MIXES

MOPLA_INLINE vec vec_widen_mixed(const void *heads)
{
    return place_heads(_mm256_loadu_si256(heads));
}

MOPLA_INLINE vec vec_splice_heads(bool mixed, const void *low, const void *high, int turn)
{
    static const float from_low[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    const __m256i codes = _mm256_castps_si256(
        _mm256_blendv_ps(_mm256_loadu_ps(high), _mm256_loadu_ps(low), _mm256_loadu_ps(from_low + turn)));
    return place_heads(mixed ? codes : _mm256_permute4x64_epi64(codes, 0xd8));
}

MOPLA_INLINE vec vec_unmix(vec a)
{
    return (vec){_mm256_permute2f128_pd(a.low, a.high, 0x20), _mm256_permute2f128_pd(a.low, a.high, 0x31)};
}

/* Two triples from each place. */
MOPLA_INLINE void load_four_triples(const double *low, const double *high, __m256d members[3])
{
    const __m256d a = _mm256_loadu2_m128d(high, low), b = _mm256_loadu2_m128d(high + 2, low + 2),
                  c = _mm256_loadu2_m128d(high + 4, low + 4);
    members[0] = _mm256_blend_pd(a, b, 10);
    members[1] = _mm256_shuffle_pd(a, c, 5);
    members[2] = _mm256_blend_pd(b, c, 10);
}

MOPLA_INLINE void vec_load_triples(bool mixed, const double *x, vec members[3])
{
    __m256d low[3], high[3];
    load_four_triples(x, x + (mixed ? 12 : 6), low);
    load_four_triples(x + (mixed ? 6 : 12), x + 18, high);
    for (int k = 0; k < 3; k++)
        members[k] = (vec){low[k], high[k]};
}

MOPLA_INLINE vec vec_widen(mopla_format format, const void *codes)
{
    double lanes[LANES];
    switch (format) {
    case MOPLA_FP64:
        return vec_load(codes);
    case MOPLA_SEG48:
        return (vec){widen_four_seg48(codes, 0), widen_four_seg48(codes, 1)};
    case MOPLA_FP32:
    case MOPLA_FP16:
    case MOPLA_BF16:
    case MOPLA_SEG16:
    case MOPLA_SEG32:
    case MOPLA_FIXED16:
    case MOPLA_FIXED32:
        return (vec){widen_four(format, load_four_codes(format, codes, 0)),
                     widen_four(format, load_four_codes(format, codes, 1))};
    default:
        decode_lanes(format, codes, lanes);
        return vec_load(lanes);
    }
}

MOPLA_INLINE __m256d add_four_digits(__m256d a, mopla_format format, int plane, __m128i digits)
{
    const __m256i placed = format == MOPLA_SEG32
                               ? _mm256_cvtepi32_epi64(digits)
                               : _mm256_slli_epi64(_mm256_cvtepi16_epi64(digits), 48 - 16 * plane);
    return _mm256_castsi256_pd(_mm256_add_epi64(_mm256_castpd_si256(a), placed));
}

MOPLA_INLINE vec vec_add_digits(vec a, mopla_format format, int plane, const void *digits)
{
    return (vec){add_four_digits(a.low, format, plane, load_four_codes(format, digits, 0)),
                 add_four_digits(a.high, format, plane, load_four_codes(format, digits, 1))};
}

#endif
