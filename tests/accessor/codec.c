#include "tests/support/support.h"

static const mopla_format floating_16[] = {MOPLA_FP16, MOPLA_BF16, MOPLA_SEG16};

/* The value of a code by the textbook formula, with no bit tricks. */
static double by_definition(mopla_format format, uint64_t code)
{
    const int exponent_bits = mopla_codec_exponent_bits(format),
              fraction_bits = mopla_codec_fraction_bits(format);
    const int top = (1 << exponent_bits) - 1, exponent = (int)(code >> fraction_bits) & top;
    const double fraction = ldexp((double)(code & ((1ull << fraction_bits) - 1)), -fraction_bits);
    const double sign = code >> (exponent_bits + fraction_bits) ? -1 : 1;
    if (exponent == top)
        return fraction == 0 ? sign * INFINITY : NAN;
    return sign * (exponent ? ldexp(1 + fraction, exponent - top / 2) : ldexp(fraction, 1 - top / 2));
}

static void expect_code(mopla_format format, double value, uint64_t code)
{
    const uint64_t sign = 1ull << (mopla_format_bits(format) - 1);
    EXPECT(mopla_encode(format, value) == code && mopla_encode(format, -value) == (code | sign),
           "%s of %a is %llx, not %llx", mopla_format_name(format), value,
           (unsigned long long)mopla_encode(format, value), (unsigned long long)code);
}

/* A finite positive code, the tie above it, and the doubles on either side of that tie. */
static void expect_rounding_above(mopla_format format, uint64_t code)
{
    const double value = by_definition(format, code), above = by_definition(format, code + 1);
    const double tie = value + (isinf(above) ? value - by_definition(format, code - 1) : above - value) / 2;
    EXPECT(same_bits(mopla_decode(format, code), value), "%s code %llx", mopla_format_name(format),
           (unsigned long long)code);
    expect_code(format, value, code);
    expect_code(format, nextafter(tie, 0), code);
    expect_code(format, tie, code + (code & 1));
    expect_code(format, nextafter(tie, INFINITY), code + 1);
}

START_TEST(every_16_bit_pattern_decodes_by_definition_and_rounds_to_nearest_even)
{
    const mopla_format format = floating_16[_i];
    for (uint64_t code = 0; code < 0x10000; code++) {
        const double value = by_definition(format, code), decoded = mopla_decode(format, code);
        EXPECT(isnan(value) ? isnan(decoded) : same_bits(value, decoded), "code %x", (unsigned)code);
        if (code < 0x8000 && isfinite(value))
            expect_rounding_above(format, code);
    }
}

START_TEST(wider_formats_round_to_nearest_even_from_subnormals_to_overflow)
{
    const mopla_format format = (mopla_format[]){MOPLA_FP32, MOPLA_SEG32, MOPLA_SEG48}[_i];
    const uint64_t infinity = mopla_encode(format, INFINITY),
                   normal = 1ull << mopla_codec_fraction_bits(format);
    for (uint64_t k = 0; k < 100000; k++) {
        expect_rounding_above(format, k);
        expect_rounding_above(format, normal - 50000 + k);
        expect_rounding_above(format, infinity - 1 - k);
        expect_rounding_above(format, random_bits() % infinity);
    }
}

START_TEST(fp32_agrees_with_the_compilers_conversion)
{
    for (int k = 0; k < 1000000; k++) {
        const double value = ldexp((double)(random_bits() >> 11), (int)(random_bits() % 290) - 216);
        const double expected = value < 0x1.ffffffp127 ? (double)(float)value : INFINITY;
        EXPECT(mopla_decode(MOPLA_FP32, mopla_encode(MOPLA_FP32, value)) == expected, "%a", value);
    }
}

START_TEST(floating_formats_keep_nan_infinity_and_signed_zero)
{
    const mopla_format format = (mopla_format)_i;
    const double faint_nan = mopla_codec_double_of(0x7ff0000000000001),
                 full_nan = mopla_codec_double_of(UINT64_MAX);
    ck_assert(isnan(mopla_decode(format, mopla_encode(format, faint_nan))));
    ck_assert(isnan(mopla_decode(format, mopla_encode(format, full_nan))));
    ck_assert(mopla_decode(format, mopla_encode(format, -INFINITY)) == -INFINITY);
    ck_assert(same_bits(mopla_decode(format, mopla_encode(format, -0.0)), -0.0));
    ck_assert(mopla_codec_holds(format, DBL_MAX) == (format == MOPLA_FP64));
    ck_assert(mopla_decode(format, mopla_encode(format, DBL_TRUE_MIN)) ==
              (format == MOPLA_FP64 ? DBL_TRUE_MIN : 0));
}

START_TEST(fixed_formats_round_to_even_and_tell_overflow)
{
    for (int whole = -32768; whole < 32767; whole++) {
        EXPECT(mopla_decode(MOPLA_FIXED16, (uint16_t)whole) == whole, "%d", whole);
        EXPECT(mopla_encode(MOPLA_FIXED16, whole + 0.499) == (uint16_t)whole, "%d", whole);
        EXPECT(mopla_encode(MOPLA_FIXED16, whole + 0.5) == (uint16_t)(whole + (whole & 1)), "%d", whole);
    }
    ck_assert(mopla_codec_holds(MOPLA_FIXED16, 32767.4) && !mopla_codec_holds(MOPLA_FIXED16, 32767.5));
    ck_assert(mopla_codec_holds(MOPLA_FIXED32, -2147483648.5) &&
              !mopla_codec_holds(MOPLA_FIXED32, -2147483649.0));
    ck_assert(!mopla_codec_holds(MOPLA_FIXED32, NAN) && !mopla_codec_holds(MOPLA_FIXED32, INFINITY));
    ck_assert(mopla_decode(MOPLA_FIXED32, mopla_encode(MOPLA_FIXED32, 1e300)) == INT32_MAX);
}

START_TEST(formats_are_found_by_name)
{
    mopla_format format;
    ck_assert(mopla_format_parse("Seg48", &format) == MOPLA_OK && format == MOPLA_SEG48);
    ck_assert(mopla_format_parse("fp8", &format) == MOPLA_INVALID_INPUT);
    ck_assert_ptr_null(mopla_format_name((mopla_format)FORMATS_END));
    ck_assert(mopla_format_roundoff(MOPLA_FP16) == 0x1p-11 && mopla_format_bits(MOPLA_SEG48) == 48);
}

TEST_FILE(host, codec)
{
    tcase_add_loop_test(tests, every_16_bit_pattern_decodes_by_definition_and_rounds_to_nearest_even, 0, 3);
    tcase_add_loop_test(tests, wider_formats_round_to_nearest_even_from_subnormals_to_overflow, 0, 3);
    tcase_add_test(tests, fp32_agrees_with_the_compilers_conversion);
    tcase_add_loop_test(tests, floating_formats_keep_nan_infinity_and_signed_zero, MOPLA_FP64, MOPLA_FIXED16);
    tcase_add_test(tests, fixed_formats_round_to_even_and_tell_overflow);
    tcase_add_test(tests, formats_are_found_by_name);
}
