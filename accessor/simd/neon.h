/* accessor/simd/simd.h on 64-bit Arm: four registers to a vector. */
#ifndef MOPLA_ACCESSOR_SIMD_NEON_H
#define MOPLA_ACCESSOR_SIMD_NEON_H

#include <arm_neon.h>

enum { REGISTER_BYTES = 16, REGISTERS = 32 };
#define FMA_OF_DOUBLES(a, b, c) vfmaq_f64(c, a, b)
#define FMA_OF_FLOATS(a, b, c) vfmaq_f32(c, a, b)

typedef struct vec {
    float64x2_t pair[4];
} vec;

/* The vector whose pair i is the expression. */
#define RETURN_PAIRS(expression)                                                       \
    vec result;                                                                        \
    _Pragma("GCC unroll 4") for (int i = 0; i < 4; i++) result.pair[i] = (expression); \
    return result

MOPLA_INLINE vec vec_splat(double a)
{
    RETURN_PAIRS(vdupq_n_f64(a));
}

MOPLA_INLINE vec vec_load(const double *x)
{
    RETURN_PAIRS(vld1q_f64(x + 2 * i));
}

MOPLA_INLINE void vec_store(double *x, vec a)
{
    for (int i = 0; i < 4; i++)
        vst1q_f64(x + 2 * i, a.pair[i]);
}

MOPLA_INLINE vec vec_add(vec a, vec b)
{
    RETURN_PAIRS(vaddq_f64(a.pair[i], b.pair[i]));
}

MOPLA_INLINE vec vec_mul(vec a, vec b)
{
    RETURN_PAIRS(vmulq_f64(a.pair[i], b.pair[i]));
}

MOPLA_INLINE vec vec_fma(vec a, vec b, vec c)
{
    RETURN_PAIRS(vfmaq_f64(c.pair[i], a.pair[i], b.pair[i]));
}

/* Whether any lane is NaN, which FMAX propagates. */
MOPLA_INLINE bool vec_has_nan(vec a)
{
    return isnan(vmaxvq_f64(vmaxq_f64(vmaxq_f64(a.pair[0], a.pair[1]), vmaxq_f64(a.pair[2], a.pair[3]))));
}

MOPLA_INLINE vec vec_splice(vec a, vec b, int turn)
{
    static const int64_t from_a[2 * LANES] = {-1, -1, -1, -1, -1, -1, -1, -1};
    RETURN_PAIRS(vbslq_f64(vreinterpretq_u64_s64(vld1q_s64(from_a + turn + 2 * i)), a.pair[i], b.pair[i]));
}

MOPLA_INLINE vec vec_gather(const double *x, const int64_t at[LANES])
{
    RETURN_PAIRS(vcombine_f64(vld1_f64(x + at[2 * i]), vld1_f64(x + at[2 * i + 1])));
}

/* Pair i of eight 16- or 32-bit codes, sign-extended. */
MOPLA_INLINE int64x2_t load_signed_pair(mopla_format format, const void *codes, int i)
{
    const int32x4_t four = mopla_codec_bytes(format) == 2
                               ? vmovl_s16(vld1_s16((const int16_t *)codes + i / 2 * 4))
                               : vld1q_s32((const int32_t *)codes + i / 2 * 4);
    return i % 2 ? vmovl_high_s32(four) : vmovl_s32(vget_low_s32(four));
}

/* Pair i of eight fp32, fp16 or bf16 codes. */
MOPLA_INLINE float64x2_t load_floating_pair(mopla_format format, const void *codes, int i)
{
    const uint16_t *words = (const uint16_t *)codes + i / 2 * 4;
    const float32x4_t four = format == MOPLA_FP32
                                 ? vreinterpretq_f32_u32(vld1q_u32((const uint32_t *)codes + i / 2 * 4))
                             : format == MOPLA_FP16 ? vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(words)))
                                                    : vreinterpretq_f32_u32(vshll_n_u16(vld1_u16(words), 16));
    return i % 2 ? vcvt_high_f64_f32(four) : vcvt_f64_f32(vget_low_f32(four));
}

MOPLA_INLINE int64x2_t place_digits(mopla_format format, int plane, const void *digits, int i)
{
    const int bits = format == MOPLA_SEG32 ? 32 : 16;
    return vshlq_s64(load_signed_pair(format, digits, i), vdupq_n_s64(64 - bits * (plane + 1)));
}

MOPLA_INLINE float64x2_t widen_pair(mopla_format format, const void *codes, int i)
{
    double lanes[LANES];
    switch (format) {
    case MOPLA_FP64:
        return vld1q_f64((const double *)codes + 2 * i);
    case MOPLA_FP32:
    case MOPLA_FP16:
    case MOPLA_BF16:
        return load_floating_pair(format, codes, i);
    case MOPLA_SEG16:
    case MOPLA_SEG32:
        return vreinterpretq_f64_s64(place_digits(format, 0, codes, i));
    case MOPLA_FIXED16:
    case MOPLA_FIXED32:
        return vcvtq_f64_s64(load_signed_pair(format, codes, i));
    default:
        decode_lanes(format, codes, lanes);
        return vld1q_f64(lanes + 2 * i);
    }
}

MOPLA_INLINE vec vec_widen(mopla_format format, const void *codes)
{
    RETURN_PAIRS(widen_pair(format, codes, i));
}

MOPLA_INLINE vec vec_add_digits(vec a, mopla_format format, int plane, const void *digits)
{
    RETURN_PAIRS(vreinterpretq_f64_u64(vaddq_u64(
        vreinterpretq_u64_f64(a.pair[i]), vreinterpretq_u64_s64(place_digits(format, plane, digits, i)))));
}

#endif
