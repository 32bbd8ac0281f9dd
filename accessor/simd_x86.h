/* What AVX2 and AVX-512 share. */
#ifndef MOPLA_ACCESSOR_SIMD_X86_H
#define MOPLA_ACCESSOR_SIMD_X86_H

#include <immintrin.h>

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
