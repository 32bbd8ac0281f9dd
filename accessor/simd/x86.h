/* What AVX2 and AVX-512 share. Each has defined `vec`, vec_join and vec_half. */
#ifndef MOPLA_ACCESSOR_SIMD_X86_H
#define MOPLA_ACCESSOR_SIMD_X86_H

#define ACCESSOR_HAS_HALVES

MOPLA_INLINE vec vec_load_halves(const double *low, const double *high)
{
    return vec_join(_mm256_loadu_pd(low), _mm256_loadu_pd(high));
}

MOPLA_INLINE void vec_gather_pairs(const double *x, const int64_t at[LANES], vec members[2])
{
    const __m256d a = _mm256_loadu2_m128d(x + at[2], x + at[0]),
                  b = _mm256_loadu2_m128d(x + at[3], x + at[1]),
                  c = _mm256_loadu2_m128d(x + at[6], x + at[4]),
                  d = _mm256_loadu2_m128d(x + at[7], x + at[5]);
    members[0] = vec_join(_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d));
    members[1] = vec_join(_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d));
}

MOPLA_INLINE vec vec_splat_halves(double low, double high)
{
    return vec_join(_mm256_set1_pd(low), _mm256_set1_pd(high));
}

MOPLA_INLINE void vec_add_halves_to(double *low, double *high, vec a)
{
    _mm256_storeu_pd(low, _mm256_add_pd(_mm256_loadu_pd(low), vec_half(a, 0)));
    _mm256_storeu_pd(high, _mm256_add_pd(_mm256_loadu_pd(high), vec_half(a, 1)));
}

MOPLA_INLINE __m256d sum_each_half(const vec a[4], int half)
{
    const __m256d first = _mm256_hadd_pd(vec_half(a[0], half), vec_half(a[1], half)),
                  second = _mm256_hadd_pd(vec_half(a[2], half), vec_half(a[3], half));
    return _mm256_add_pd(_mm256_blend_pd(first, second, 12), _mm256_permute2f128_pd(first, second, 0x21));
}

MOPLA_INLINE vec vec_sum_halves(const vec a[4])
{
    return vec_join(sum_each_half(a, 0), sum_each_half(a, 1));
}

/* Codes 4 half to 4 half + 3 of seg48, from two loads that stay within their 24 bytes. */
MOPLA_INLINE __m256d widen_four_seg48(const void *codes, int half)
{
    const char *bytes = (const char *)codes + 24 * half;
    const __m256i loaded = _mm256_loadu2_m128i((const __m128i *)(bytes + 8), (const __m128i *)bytes);
    const __m256i places = _mm256_setr_epi8(-1, -1, 0, 1, 2, 3, 4, 5, -1, -1, 6, 7, 8, 9, 10, 11, -1, -1, 4,
                                            5, 6, 7, 8, 9, -1, -1, 10, 11, 12, 13, 14, 15);
    return _mm256_castsi256_pd(_mm256_shuffle_epi8(loaded, places));
}

#endif
