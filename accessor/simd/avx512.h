/* accessor/simd/simd.h on AVX-512F, with F16C. */
#ifndef MOPLA_ACCESSOR_SIMD_AVX512_H
#define MOPLA_ACCESSOR_SIMD_AVX512_H

#include <immintrin.h>

enum { REGISTER_BYTES = 64, REGISTERS = 32 };
#define FMA_OF_DOUBLES _mm512_fmadd_pd
#define FMA_OF_FLOATS _mm512_fmadd_ps

typedef __m512d vec;

MOPLA_INLINE vec vec_join(__m256d low, __m256d high)
{
    return _mm512_insertf64x4(_mm512_castpd256_pd512(low), high, 1);
}

MOPLA_INLINE __m256d vec_half(vec a, int half)
{
    return half ? _mm512_extractf64x4_pd(a, 1) : _mm512_castpd512_pd256(a);
}

#include "accessor/simd/x86.h"

MOPLA_INLINE vec vec_splat(double a)
{
    return _mm512_set1_pd(a);
}

MOPLA_INLINE vec vec_load(const double *x)
{
    return _mm512_loadu_pd(x);
}

MOPLA_INLINE void vec_store(double *x, vec a)
{
    _mm512_storeu_pd(x, a);
}

MOPLA_INLINE vec vec_add(vec a, vec b)
{
    return _mm512_add_pd(a, b);
}

MOPLA_INLINE vec vec_mul(vec a, vec b)
{
    return _mm512_mul_pd(a, b);
}

MOPLA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    return _mm512_fmadd_pd(a, b, c);
}

MOPLA_INLINE bool vec_has_nan(vec a)
{
    return _mm512_cmp_pd_mask(a, a, _CMP_UNORD_Q) != 0;
}

MOPLA_INLINE vec vec_splice(vec a, vec b, int turn)
{
    return _mm512_mask_blend_pd((__mmask8)(0xff >> turn), b, a);
}

MOPLA_INLINE vec vec_gather(const double *x, const int64_t at[LANES])
{
    return _mm512_set_pd(x[at[7]], x[at[6]], x[at[5]], x[at[4]], x[at[3]], x[at[2]], x[at[1]], x[at[0]]);
}

MOPLA_INLINE void vec_load_triples(bool mixed, const double *x, vec members[3])
{
    (void)mixed;
    for (int k = 0; k < 3; k++) {
        const __m512i at =
            _mm512_add_epi64(_mm512_setr_epi64(0, 3, 6, 9, 12, 15, 18, 21), _mm512_set1_epi64(k));
        members[k] = _mm512_mask_permutexvar_pd(_mm512_permutex2var_pd(vec_load(x), at, vec_load(x + 8)),
                                                k == 0 ? 0xc0 : 0xe0, at, vec_load(x + 16));
    }
}

MOPLA_INLINE __m128i load_16_bit_codes(const void *codes)
{
    return _mm_loadu_si128((const __m128i *)codes);
}

MOPLA_INLINE __m256i load_32_bit_codes(const void *codes)
{
    return _mm256_loadu_si256((const __m256i *)codes);
}

MOPLA_INLINE vec vec_widen(mopla_format format, const void *codes)
{
    double lanes[LANES];
    switch (format) {
    case MOPLA_FP64:
        return vec_load(codes);
    case MOPLA_SEG48:
        return vec_join(widen_four_seg48(codes, 0), widen_four_seg48(codes, 1));
    case MOPLA_FP32:
        return _mm512_cvtps_pd(_mm256_castsi256_ps(load_32_bit_codes(codes)));
    case MOPLA_FP16:
        return _mm512_cvtps_pd(_mm256_cvtph_ps(load_16_bit_codes(codes)));
    case MOPLA_BF16:
        return _mm512_cvtps_pd(
            _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_cvtepu16_epi32(load_16_bit_codes(codes)), 16)));
    case MOPLA_SEG16:
        return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_cvtepu16_epi64(load_16_bit_codes(codes)), 48));
    case MOPLA_SEG32:
        return _mm512_castsi512_pd(_mm512_slli_epi64(_mm512_cvtepu32_epi64(load_32_bit_codes(codes)), 32));
    case MOPLA_FIXED16:
        return _mm512_cvtepi32_pd(_mm256_cvtepi16_epi32(load_16_bit_codes(codes)));
    case MOPLA_FIXED32:
        return _mm512_cvtepi32_pd(load_32_bit_codes(codes));
    default:
        decode_lanes(format, codes, lanes);
        return vec_load(lanes);
    }
}

MOPLA_INLINE vec vec_add_digits(vec a, mopla_format format, int plane, const void *digits)
{
    const __m512i placed = format == MOPLA_SEG32
                               ? _mm512_cvtepi32_epi64(load_32_bit_codes(digits))
                               : _mm512_sll_epi64(_mm512_cvtepi16_epi64(load_16_bit_codes(digits)),
                                                  _mm_cvtsi32_si128(48 - 16 * plane));
    return _mm512_castsi512_pd(_mm512_add_epi64(_mm512_castpd_si512(a), placed));
}

#endif
