#include "tests/support/support.h"

static mopla_array *pack(int64_t n, const double *values, mopla_format format, double scale)
{
    mopla_array *array;
    OK(mopla_array_pack(ctx, n, on_device(n, values), format, scale, &array));
    return keep_array(array);
}

static mopla_array *segment(int64_t n, const double *values, int segments)
{
    mopla_array *array;
    OK(mopla_array_segment(ctx, n, on_device(n, values), segments, &array));
    return keep_array(array);
}

static double *unpack(const mopla_array *array, mopla_format reading)
{
    const int64_t n = mopla_array_length(array);
    double *values = on_device(n, filled(n, 0));
    OK(mopla_array_unpack(array, reading, values));
    return on_host(n, values);
}

/* Every back end is held to the scalar codec, and so to every other. */
START_TEST(every_16_bit_pattern_has_the_bits_of_the_scalar_codec)
{
    const mopla_format format = (mopla_format)_i;
    const int shift = mopla_format_bits(format) - 16;
    const int64_t n = 0x10000 + 5;
    double *values = scratch(n, sizeof *values);
    for (int64_t i = 0; i < n; i++)
        values[i] = mopla_decode(format, (uint64_t)(i & 0xffff) << shift |
                                             (shift ? random_bits() >> (64 - shift) : 0));
    const double *read = unpack(pack(n, values, format, 1), MOPLA_AUTO);
    for (int64_t i = 0; i < n; i++)
        EXPECT(isnan(values[i]) ? isnan(read[i]) : same_bits(read[i], values[i]), "%a came back as %a",
               values[i], read[i]);
}

START_TEST(data_of_any_magnitude_keeps_the_formats_accuracy)
{
    const mopla_format format = (mopla_format)_i;
    const int64_t n = 5003;
    for (int exponent = -1000; exponent <= 1000; exponent += 250) {
        double *values = random_values(n);
        for (int64_t i = 0; i < n; i++)
            values[i] = ldexp(values[i] + copysign(0.5, values[i]), exponent);
        const mopla_array *array = pack(n, values, format, 0);
        mopla_view view = MOPLA_VIEW_INIT;
        OK(mopla_array_get_view(array, MOPLA_AUTO, &view));
        const double *read = unpack(array, format);
        for (int64_t i = 0; i < n; i++) {
            const double size = format >= MOPLA_FIXED16 ? ldexp(1.5, exponent) : fabs(values[i]);
            EXPECT(fabs(read[i] - values[i]) <= mopla_format_roundoff(format) * size, "%a as %a", values[i],
                   read[i]);
            EXPECT(read[i] == mopla_decode(format, mopla_encode(format, values[i] / view.scale)) * view.scale,
                   "%a", values[i]);
        }
        ck_assert_int_le(mopla_array_bytes(array), (n + 40) * mopla_format_bits(format) / 8);
    }
}

START_TEST(segments_give_back_any_double_exactly)
{
    /* Every pattern of digits at the edges of carrying, then random bits. */
    static const uint64_t edges[] = {0, 1, 0x7fef, 0x7ff0, 0x7fff, 0x8000, 0x8001, 0xffff};
    const int64_t n = 200003;
    double *values = scratch(n, sizeof *values);
    for (int64_t i = 0; i < n; i++)
        values[i] = mopla_codec_double_of(i < 4096 ? edges[i & 7] << 48 | edges[i >> 3 & 7] << 32 |
                                                         edges[i >> 6 & 7] << 16 | edges[i >> 9]
                                                   : random_bits());
    const double *read = unpack(segment(n, values, 2 * _i), MOPLA_FP64);
    for (int64_t i = 0; i < n; i++)
        EXPECT(same_bits(read[i], values[i]), "%a came back as %a", values[i], read[i]);
}

START_TEST(leading_segments_are_rounded_without_bias)
{
    static const struct {
        int segments;
        mopla_format reading;
    } cases[] = {{2, MOPLA_SEG32}, {4, MOPLA_SEG16}, {4, MOPLA_SEG32}, {4, MOPLA_SEG48}};
    const int64_t n = 10007;
    const double roundoff = mopla_format_roundoff(cases[_i].reading);
    double *values = random_values(n), drift = 0;
    for (int64_t i = 0; i < n; i++)
        values[i] = 1.5 + values[i] / 2;
    values[0] = 1 + roundoff;
    const double *read = unpack(segment(n, values, cases[_i].segments), cases[_i].reading);
    for (int64_t i = 0; i < n; i++) {
        EXPECT(fabs(read[i] - values[i]) <= roundoff * (1 + 0x1p-15), "%a as %a", values[i], read[i]);
        EXPECT(read[i] == mopla_decode(cases[_i].reading, mopla_encode(cases[_i].reading, read[i])), "%a",
               read[i]);
        drift += read[i] - values[i];
    }
    ck_assert(read[0] == 1 + 2 * roundoff);
    ck_assert(fabs(drift) < 5 * roundoff * sqrt(n / 3.0));
}

START_TEST(data_whose_head_would_overflow_is_read_at_full_width)
{
    const double *read = unpack(segment(2, VECTOR(-DBL_MAX, 0.1), 2 * _i), MOPLA_SEG32);
    ck_assert(read[0] == -DBL_MAX && read[1] == 0.1);
}

START_TEST(overflow_and_bad_requests_are_reported)
{
    mopla_array *array;
    const double *large = on_device(2, VECTOR(1, 65520));
    FAILS(mopla_array_pack(ctx, 2, large, MOPLA_FP16, 1, &array), MOPLA_OVERFLOW, "65520");
    FAILS(mopla_array_pack(ctx, 2, large, MOPLA_FIXED16, 1, &array), MOPLA_OVERFLOW, "fixed16");
    FAILS(mopla_array_pack(ctx, 2, large, MOPLA_FP16, 3, &array), MOPLA_INVALID_INPUT, "power of two");
    FAILS(mopla_array_pack(ctx, 2, large, MOPLA_SEG16, 2, &array), MOPLA_INVALID_INPUT, "no scale");
    FAILS(mopla_array_pack(ctx, 2, on_device(2, VECTOR(1, NAN)), MOPLA_FIXED32, 0, &array), MOPLA_OVERFLOW,
          "value 2");
    for (int format = MOPLA_FP32; format < FORMATS_END; format++)
        FAILS(mopla_array_pack(ctx, 1, on_device(1, VECTOR(DBL_MAX)), (mopla_format)format, 0, &array),
              MOPLA_OVERFLOW, "overflow");
    FAILS(mopla_array_segment(ctx, 2, large, 3, &array), MOPLA_INVALID_INPUT, "2 or 4");
    FAILS(mopla_array_get_view(segment(1, VECTOR(1), 2), MOPLA_SEG16, NULL), MOPLA_INVALID_INPUT,
          "cannot be read as seg16");
    ck_assert(unpack(pack(2, VECTOR(1, 65520), MOPLA_FP16, 0), MOPLA_AUTO)[1] == 65536);
}

START_TEST(automatic_packing_is_exact_and_narrow)
{
    static const struct {
        double values[2];
        mopla_format format;
    } cases[] = {{{6, -1}, MOPLA_FP16},
                 {{0x3p400, 0x1p390}, MOPLA_FP16},
                 {{0x1p60, 0x1p-60}, MOPLA_BF16},
                 {{1 + 0x1p-23, 0}, MOPLA_FP32},
                 {{0x1p600, 0x1p-600}, MOPLA_SEG32},
                 {{0.1, 1}, MOPLA_FP64},
                 {{DBL_TRUE_MIN, 1}, MOPLA_FP64},
                 {{0x1p-1030, 0x3p-1030}, MOPLA_FP16},
                 {{0, -0.0}, MOPLA_FP16}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const double *read = unpack(pack(2, cases[i].values, MOPLA_AUTO, 0), cases[i].format);
        ck_assert(same_bits(read[0], cases[i].values[0]) && same_bits(read[1], cases[i].values[1]));
    }
}

TEST_FILE(kernels, array)
{
    tcase_add_loop_test(tests, every_16_bit_pattern_has_the_bits_of_the_scalar_codec, FIRST_FORMAT,
                        FORMATS_END);
    tcase_add_loop_test(tests, data_of_any_magnitude_keeps_the_formats_accuracy, FIRST_FORMAT, FORMATS_END);
    tcase_add_loop_test(tests, segments_give_back_any_double_exactly, 1, 3);
    tcase_add_loop_test(tests, leading_segments_are_rounded_without_bias, 0, 4);
    tcase_add_loop_test(tests, data_whose_head_would_overflow_is_read_at_full_width, 1, 3);
    tcase_add_test(tests, overflow_and_bad_requests_are_reported);
    tcase_add_test(tests, automatic_packing_is_exact_and_narrow);
}
