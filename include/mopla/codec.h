/** The bits of every format, as C11, C++ and CUDA, for Mopla's kernels and for yours.
 *
 *  * Give these functions a constant format and each compiles to a few instructions. They need no library.
 *  Arrays are little-endian. Names that start with mopla_codec_ serve the others, and are not part of the
 *  API. */
#ifndef MOPLA_CODEC_H
#define MOPLA_CODEC_H

#include <math.h>
#include <string.h>

#include <mopla/array.h>
#include <mopla/buffer.h>

#ifdef __CUDACC__
#define MOPLA_INLINE static __host__ __device__ __forceinline__
#elif defined(__OPTIMIZE__)
#define MOPLA_INLINE static inline __attribute__((always_inline))
#else /* nothing would prune the other formats' branches, and the copies take gigabytes to compile */
#define MOPLA_INLINE static inline
#endif

#define MOPLA_WIDTH_IF(format, ID, name, bits, exponent, fraction) +((format) == MOPLA_##ID) * (bits)
#define MOPLA_EXPONENT_IF(format, ID, name, bits, exponent, fraction) +((format) == MOPLA_##ID) * (exponent)
#define MOPLA_FRACTION_IF(format, ID, name, bits, exponent, fraction) +((format) == MOPLA_##ID) * (fraction)

MOPLA_INLINE int mopla_codec_bytes(mopla_format format)
{
    return (0 MOPLA_FORMAT_LIST(MOPLA_WIDTH_IF, format)) / 8;
}

MOPLA_INLINE int mopla_codec_exponent_bits(mopla_format format)
{
    return 0 MOPLA_FORMAT_LIST(MOPLA_EXPONENT_IF, format);
}

MOPLA_INLINE int mopla_codec_fraction_bits(mopla_format format)
{
    return 0 MOPLA_FORMAT_LIST(MOPLA_FRACTION_IF, format);
}

/** Formats with less range than a double are stored divided by a power of two. */
MOPLA_INLINE bool mopla_codec_is_scaled(mopla_format format)
{
    return mopla_codec_exponent_bits(format) < 11;
}

MOPLA_INLINE uint64_t mopla_codec_bits_of(double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

MOPLA_INLINE double mopla_codec_double_of(uint64_t bits)
{
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/** bits / 2^shift, to nearest with ties to even; 0 < shift < 64 and bits < 2^63. */
MOPLA_INLINE uint64_t mopla_codec_round_off(uint64_t bits, int shift)
{
    return (bits + ((uint64_t)1 << (shift - 1)) - 1 + ((bits >> shift) & 1)) >> shift;
}

/** Round once into an IEEE-style format, in integers, so that no rounding or flushing mode matters. */
MOPLA_INLINE uint64_t mopla_codec_encode_floating(int exponent_bits, int fraction_bits, double value)
{
    const uint64_t one = 1, magnitude = mopla_codec_bits_of(value) & ~(one << 63);
    const uint64_t sign = mopla_codec_bits_of(value) >> 63 << (exponent_bits + fraction_bits);
    const uint64_t infinity = ((one << exponent_bits) - 1) << fraction_bits;
    const int rebias = 1024 - (1 << (exponent_bits - 1)), exponent = (int)(magnitude >> 52) - rebias;
    if (magnitude > (uint64_t)0x7ff << 52)
        return sign | infinity | one << (fraction_bits - 1);
    if (exponent > 0 || rebias == 0) {
        const uint64_t code = mopla_codec_round_off(magnitude - ((uint64_t)rebias << 52), 52 - fraction_bits);
        return sign | (code < infinity ? code : infinity);
    }
    const int shift = 53 - fraction_bits - exponent;
    return shift > 53 ? sign
                      : sign | mopla_codec_round_off((magnitude & ((one << 52) - 1)) | one << 52, shift);
}

/** Without a branch: a subnormal is read as if it had a leading 1, which is then taken off. */
MOPLA_INLINE double mopla_codec_decode_half(uint64_t code)
{
    const uint64_t sign = (code & 0x8000) << 48, magnitude = code & 0x7fff;
    const uint64_t leading = (int64_t)magnitude < 0x400 ? (uint64_t)(1023 - 14) << 52 : 0;
    const uint64_t rebias =
        (int64_t)magnitude < 0x7c00 ? (uint64_t)(1023 - 15) << 52 : (uint64_t)(2047 - 31) << 52;
    const double value = mopla_codec_double_of((magnitude << 42) + (leading ? leading : rebias));
    return mopla_codec_double_of(sign | mopla_codec_bits_of(fabs(value - mopla_codec_double_of(leading))));
}

MOPLA_INLINE double mopla_codec_decode_single(uint64_t code)
{
    const uint32_t bits = (uint32_t)code;
    float value;
    memcpy(&value, &bits, sizeof value);
    return (double)value;
}

/** The code nearest to value, ties to even. Past its range a floating format gives an infinity and a fixed
 *  one its limit (0 for NaN); mopla_codec_holds tells. */
MOPLA_INLINE uint64_t mopla_encode(mopla_format format, double value)
{
    const int exponent_bits = mopla_codec_exponent_bits(format);
    const int fraction_bits = mopla_codec_fraction_bits(format);
    if (format == MOPLA_FP64)
        return mopla_codec_bits_of(value);
    if (exponent_bits > 0)
        return mopla_codec_encode_floating(exponent_bits, fraction_bits, value);
    const double limit = (double)((int64_t)1 << fraction_bits);
    const double number = isnan(value) ? 0 : value;
    const double whole = number + 6755399441055744.0; /* 1.5 2^52: the last bits are the rounded integer */
    const uint64_t code = number < -limit      ? (uint64_t)1 << fraction_bits
                          : number > limit - 1 ? ((uint64_t)1 << fraction_bits) - 1
                                               : mopla_codec_bits_of(whole);
    return code & (((uint64_t)2 << fraction_bits) - 1);
}

/** The value of a code, exactly. */
MOPLA_INLINE double mopla_decode(mopla_format format, uint64_t code)
{
    switch (format) {
    case MOPLA_FP32:
        return mopla_codec_decode_single(code);
    case MOPLA_BF16:
        return mopla_codec_decode_single(code << 16);
    case MOPLA_FP16:
        return mopla_codec_decode_half(code);
    case MOPLA_FIXED16:
        return (double)(int16_t)code;
    case MOPLA_FIXED32:
        return (double)(int32_t)code;
    default:
        return mopla_codec_double_of(code << (52 - mopla_codec_fraction_bits(format)));
    }
}

/** Whether value is packed without overflow. Floating formats hold NaN and infinity; fixed ones do not. */
MOPLA_INLINE bool mopla_codec_holds(mopla_format format, double value)
{
    const double stored = mopla_decode(format, mopla_encode(format, value));
    if (mopla_codec_exponent_bits(format) == 0)
        return stored == rint(value);
    return isfinite(stored) || !isfinite(value);
}

/** Code i of an array, which is aligned to its codes (to 2 bytes for seg48). */
MOPLA_INLINE uint64_t mopla_load_code(mopla_format format, const void *data, int64_t i)
{
    const uint16_t *words = (const uint16_t *)data;
    switch (mopla_codec_bytes(format)) {
    case 2:
        return words[i];
    case 4:
        return ((const uint32_t *)data)[i];
    case 6:
        return words[3 * i] | (uint64_t)words[3 * i + 1] << 16 | (uint64_t)words[3 * i + 2] << 32;
    default:
        return mopla_codec_bits_of(((const double *)data)[i]);
    }
}

MOPLA_INLINE void mopla_store_code(mopla_format format, void *data, int64_t i, uint64_t code)
{
    uint16_t *words = (uint16_t *)data;
    switch (mopla_codec_bytes(format)) {
    case 2:
        words[i] = (uint16_t)code;
        break;
    case 4:
        ((uint32_t *)data)[i] = (uint32_t)code;
        break;
    case 6:
        for (int word = 0; word < 3; word++)
            words[3 * i + word] = (uint16_t)(code >> 16 * word);
        break;
    default:
        ((double *)data)[i] = mopla_codec_double_of(code);
    }
}

/** A segmented array writes a double's 64 bits as digits, one per plane, of which all but the first are
 *  signed. Leading planes then sum to a rounded value (ties away from zero), and all of them to the double.
 *  This adds half a unit to each signed digit, for planes of MOPLA_SEG32 or MOPLA_SEG16. */
MOPLA_INLINE uint64_t mopla_codec_segment_bias(mopla_format format)
{
    return format == MOPLA_SEG32 ? 0x80000000u : 0x800080008000u;
}

/** The code of value in one plane of a segmented array. */
MOPLA_INLINE uint64_t mopla_encode_segment(mopla_format format, int plane, double value)
{
    const int bits = 8 * mopla_codec_bytes(format);
    const uint64_t bias = mopla_codec_segment_bias(format);
    return ((mopla_codec_bits_of(value) + bias) ^ bias) << (bits * plane) >> (64 - bits);
}

/** Value i of a view. format and planes are the view's own; they are arguments so that they can be
 *  constants. */
MOPLA_INLINE double mopla_load(mopla_format format, int planes, const mopla_view *view, int64_t i)
{
    const double head = mopla_decode(format, mopla_load_code(format, view->data, i));
    if (mopla_codec_is_scaled(format))
        return head * view->scale;
    const int bits = 8 * mopla_codec_bytes(format);
    uint64_t sum = mopla_codec_bits_of(head);
    for (int plane = 1; plane < planes; plane++) {
        const uint64_t digit = mopla_load_code(format, view->data, plane * view->plane_stride + i);
        sum += (uint64_t)((int64_t)(digit << (64 - bits)) >> (bits * plane));
    }
    return mopla_codec_double_of(sum);
}

/** Set value i of a view of a whole array, that is, of all its planes. */
MOPLA_INLINE void mopla_store(mopla_format format, int planes, const mopla_view *view, int64_t i,
                              double value)
{
    if (planes == 1) {
        const double scaled = mopla_codec_is_scaled(format) ? value / view->scale : value;
        mopla_store_code(format, view->data, i, mopla_encode(format, scaled));
        return;
    }
    for (int plane = 0; plane < planes; plane++)
        mopla_store_code(format, view->data, plane * view->plane_stride + i,
                         mopla_encode_segment(format, plane, value));
}

/* The rest is for the buffers of buffer.h. Each function switches on the format, which may vary. */

#define MOPLA_CASE_CALLING(call, ID, name, bits, exponent, fraction) \
    case MOPLA_##ID:                                                 \
        call(MOPLA_##ID);                                            \
        break;
/** Run call(FORMAT), a macro, with the constant that equals `format`. */
#define MOPLA_SWITCH(format, call)                  \
    switch (format) {                               \
        MOPLA_FORMAT_LIST(MOPLA_CASE_CALLING, call) \
    default:                                        \
        break;                                      \
    }

/** The next few serve mopla_put, and are not for direct use.
 *
 *  An integer above 0 that rises with the value. NaN's is the greatest. */
MOPLA_INLINE uint64_t mopla_codec_order(double value)
{
    const uint64_t bits = mopla_codec_bits_of(value), sign = (uint64_t)1 << 63;
    return (bits & sign) && !isnan(value) ? ~bits : bits | sign;
}

MOPLA_INLINE void mopla_codec_raise(uint64_t *mark, uint64_t order)
{
#ifdef __CUDA_ARCH__
    atomicMax((unsigned long long *)mark, (unsigned long long)order);
#else
    uint64_t old = __atomic_load_n(mark, __ATOMIC_RELAXED);
    while (old < order &&
           !__atomic_compare_exchange_n(mark, &old, order, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
#endif
}

MOPLA_INLINE bool mopla_codec_accepts(const mopla_buffer_view *view, double value)
{
    return (value >= view->lowest) & (value <= view->highest);
}

/** Leave a mark, for mopla_plan_check or a recording, unless the value is in the planned range. */
MOPLA_INLINE void mopla_codec_note(const mopla_buffer_view *view, double value)
{
    if (!mopla_codec_accepts(view, value)) {
        mopla_codec_raise(&view->marks[0], mopla_codec_order(-value));
        mopla_codec_raise(&view->marks[1], mopla_codec_order(value));
    }
}

/** mopla_encode without a branch, for a finite value that the format holds. An addition does the rounding, at
 *  the last place of a power of two or of 1.5 2^52. */
MOPLA_INLINE uint64_t mopla_codec_encode_held(mopla_format format, double value)
{
    const int exponent_bits = mopla_codec_exponent_bits(format),
              fraction_bits = mopla_codec_fraction_bits(format), shift = 52 - fraction_bits;
    const uint64_t bits = mopla_codec_bits_of(value), exponent = bits & (uint64_t)0x7ff << 52;
    if (format == MOPLA_FP64)
        return bits;
    if (format == MOPLA_FP32) {
        const float single = (float)value;
        uint32_t code;
        memcpy(&code, &single, sizeof code);
        return code;
    }
    if (exponent_bits == 0)
        return mopla_codec_bits_of(value + 6755399441055744.0);
    if (exponent_bits == 11)
        return mopla_codec_round_off(bits, shift);
    const int64_t least = (int64_t)(1025 - (1 << (exponent_bits - 1))) << 52;
    const uint64_t binade = (uint64_t)((int64_t)exponent > least ? (int64_t)exponent : least);
    const uint64_t power = binade + ((uint64_t)shift << 52);
    const uint64_t steps = mopla_codec_bits_of(fabs(value) + mopla_codec_double_of(power)) - power;
    return bits >> 63 << (exponent_bits + fraction_bits) | (((binade - (uint64_t)least) >> shift) + steps);
}

/** Value i over the view's scale. `format` is the view's own, as the constant that MOPLA_SWITCH gives. */
MOPLA_INLINE double mopla_get_unscaled(mopla_format format, const mopla_buffer_view *view, int64_t i)
{
    return mopla_decode(format, mopla_load_code(format, view->data, i));
}

MOPLA_INLINE void mopla_codec_get(mopla_format format, mopla_buffer_view view, int64_t first, int64_t count,
                                  double *values)
{
    for (int64_t k = 0; k < count; k++)
        values[k] = mopla_get_unscaled(format, &view, first + k) * view.scale;
}

MOPLA_INLINE void mopla_codec_put(mopla_format format, mopla_buffer_view view, int64_t first, int64_t count,
                                  const double *values)
{
    int64_t accepted = 0;
    for (int64_t k = 0; k < count; k++) {
        const double value = values[k];
        accepted += mopla_codec_accepts(&view, value);
        mopla_store_code(format, view.data, first + k,
                         mopla_codec_encode_held(format, value * view.inverse_scale));
    }
    for (int64_t k = 0; k < count && accepted < count; k++) {
        mopla_codec_note(&view, values[k]);
        mopla_store_code(format, view.data, first + k, mopla_encode(format, values[k] * view.inverse_scale));
    }
}

/** `count` values from `first`: in `room`, or where they lie if they are FP64. On a CPU the loops of this and
 *  the next function vectorise at -O3, and so are much faster than a value at a time. */
MOPLA_INLINE const double *mopla_get_span(const mopla_buffer_view *view, int64_t first, int64_t count,
                                          double *room)
{
    if (view->format == MOPLA_FP64)
        return (const double *)view->data + first;
#define MOPLA_GET_AS(format) mopla_codec_get(format, *view, first, count, room)
    MOPLA_SWITCH(view->format, MOPLA_GET_AS);
    return room;
}

/** Round and store them. Any number of threads can write different values of a buffer at once. */
MOPLA_INLINE void mopla_put_span(const mopla_buffer_view *view, int64_t first, int64_t count,
                                 const double *values)
{
#define MOPLA_PUT_AS(format) mopla_codec_put(format, *view, first, count, values)
    MOPLA_SWITCH(view->format, MOPLA_PUT_AS);
}

MOPLA_INLINE double mopla_get(const mopla_buffer_view *view, int64_t i)
{
    double value = 0;
#define MOPLA_GET_ONE_AS(format) mopla_codec_get(format, *view, i, 1, &value)
    MOPLA_SWITCH(view->format, MOPLA_GET_ONE_AS);
    return value;
}

MOPLA_INLINE void mopla_put(const mopla_buffer_view *view, int64_t i, double value)
{
    mopla_put_span(view, i, 1, &value);
}

#endif
