#include "tests/support/support.h"

START_TEST(every_layout_multiplies_in_fp64_in_every_format)
{
    const mopla_csr *csr = pattern(_i);
    const double *x = random_values(csr->cols);
    for (int format = FIRST_FORMAT; format < FORMATS_END; format++) {
        mopla_operator *A = packed(csr, (mopla_format)format);
        expect_product(csr, x, applied(A, x), 0);
        expect_product(decoded(csr, (mopla_format)format), x, applied_narrow(A, x), 0);
    }
    expect_product(csr, x, applied_narrow(packed_as_if_large(csr), x), mopla_format_roundoff(MOPLA_SEG32));
}

START_TEST(automatic_heads_keep_the_row_sums_of_a_laplacian)
{
    const mopla_csr *csr = generated(_i ? "diffusion:12" : "unstructured:1500");
    const double *ones = filled(csr->rows, 1);
    mopla_operator *A = packed_as_if_large(csr);
    const double roundoff = pow(mopla_format_roundoff(MOPLA_SEG32), 2);
    expect_product(csr, ones, applied_narrow(A, ones), roundoff);
    mopla_csr changed = *csr;
    double *values = filled(row_begin(csr, csr->rows), 0);
    for (int64_t e = 0; e < row_begin(csr, csr->rows); e++)
        values[e] = 1.7 * csr->value[e];
    changed.value = values;
    OK(mopla_sparse_replace_values(A, &changed));
    expect_product(&changed, ones, applied_narrow(A, ones), roundoff);
}

START_TEST(alpha_and_beta_scale_each_row_once)
{
    const mopla_csr *csr = pattern(_i);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const double *x = random_values(csr->cols), *y = random_values(csr->rows), *product = applied(A, x);
    double *device_y = on_device(csr->rows, y);
    OK(mopla_apply(A, -2, on_device(csr->cols, x), 0.5, device_y));
    const double *result = on_host(csr->rows, device_y);
    for (int64_t row = 0; row < csr->rows; row++)
        EXPECT(result[row] == 0.5 * y[row] - 2 * product[row], "row %d", (int)row);
}

START_TEST(padding_does_not_spread_nan_or_infinity)
{
    const mopla_csr *csr = pattern(_i);
    double *x = random_values(csr->cols);
    for (int64_t j = 0; j < csr->cols; j += 1 + (int64_t)(random_bits() % 300))
        x[j] = j % 2 ? NAN : INFINITY;
    const double *y = applied(packed(csr, MOPLA_AUTO), x), *expected = reference_product(csr, x, false);
    for (int64_t row = 0; row < csr->rows; row++)
        EXPECT(isnan(expected[row]) ? isnan(y[row])
                                    : y[row] == expected[row] || fabs(y[row] - expected[row]) < 1e-12,
               "row %d: %g, not %g", (int)row, y[row], expected[row]);
}

START_TEST(values_are_replaced_in_place_of_the_old)
{
    const mopla_csr *csr = pattern(_i);
    mopla_csr changed = *csr;
    changed.value = filled(row_begin(csr, csr->rows), 1);
    mopla_operator *A = packed_as_if_large(&changed);
    ck_assert(info_of(A).formats == 1 << MOPLA_FP16);
    OK(mopla_sparse_replace_values(A, csr));
    const double *x = random_values(csr->cols);
    expect_product(csr, x, applied(A, x), 0);
}

START_TEST(a_failed_replacement_changes_nothing)
{
    mopla_operator *A = packed(SQUARE(2, 2, 0, 0, 3), MOPLA_AUTO);
    FAILS(mopla_sparse_replace_values(A, SQUARE(2, 5, 0, 1, 5)), MOPLA_INVALID_INPUT, "row 2, column 1");
    FAILS(mopla_sparse_replace_values(A, SQUARE(2, 5, 0, 0, NAN)), MOPLA_INVALID_INPUT, "NaN");
    FAILS(mopla_sparse_replace_values(A, SQUARE(1, 5)), MOPLA_INVALID_INPUT, "1 x 1");
    const double *y = applied(A, VECTOR(1, 1));
    ck_assert(y[0] == 2 && y[1] == 3);
}

static double bytes_per_entry(const mopla_operator *A)
{
    return (double)info_of(A).bytes / (double)info_of(A).entries;
}

START_TEST(indices_shrink_and_segments_add_nothing)
{
    if (skips_long_run())
        return;
    const mopla_csr *diffusion = generated("diffusion:30");
    ck_assert_double_lt(bytes_per_entry(packed_as_if_large(diffusion)), 9);
    ck_assert_double_lt(bytes_per_entry(packed_as_if_large(generated("elasticity:15"))), 9);
    ck_assert_double_lt(bytes_per_entry(packed_as_if_large(generated("unstructured:20000"))), 11);
    ck_assert_double_lt(bytes_per_entry(packed(generated("poisson:32"), MOPLA_AUTO)), 3.5);
    const int64_t plain = info_of(packed(diffusion, MOPLA_FP64)).bytes;
    ck_assert_int_eq(info_of(packed(diffusion, MOPLA_SEG16)).bytes, plain);
    ck_assert_int_gt(info_of(packed(diffusion, MOPLA_FP16)).bytes,
                     plain + 2 * row_begin(diffusion, diffusion->rows));
}

START_TEST(a_long_row_does_not_pad_its_neighbours)
{
    const int64_t n = 400, cols = 50000;
    const double *values = random_values(cols);
    matrix *A = matrix_new(n, cols, n + 2 * cols);
    for (int64_t row = 0; row < n; row++)
        for (int64_t j = 0; j < (row % 200 == 7 ? cols : 1); j++)
            matrix_add(A, row, row % 200 == 7 ? j : row, values[j]);
    ck_assert_double_lt(bytes_per_entry(packed(matrix_done(A), MOPLA_FP64)), 10.5);
}

START_TEST(several_columns_are_multiplied_at_their_strides)
{
    double *Y = on_device(6, VECTOR(0, 0, 9, 0, 0, 9));
    OK(mopla_apply_columns(packed(SQUARE(2, 1, 2, 3, 4), MOPLA_AUTO), 2, 1, on_device(4, VECTOR(1, 0, 0, 1)),
                           2, 0, Y, 3));
    EXPECT_SAME(on_host(6, Y), VECTOR(1, 3, 9, 2, 4, 9), 6);
}

TEST_FILE(kernels, product)
{
    tcase_add_loop_test(tests, every_layout_multiplies_in_fp64_in_every_format, 0, PATTERNS);
    tcase_add_loop_test(tests, automatic_heads_keep_the_row_sums_of_a_laplacian, 0, 2);
    tcase_add_loop_test(tests, alpha_and_beta_scale_each_row_once, 0, PATTERNS);
    tcase_add_loop_test(tests, padding_does_not_spread_nan_or_infinity, 0, PATTERNS);
    tcase_add_loop_test(tests, values_are_replaced_in_place_of_the_old, 0, PATTERNS);
    tcase_add_test(tests, a_failed_replacement_changes_nothing);
    tcase_add_test(tests, indices_shrink_and_segments_add_nothing);
    tcase_add_test(tests, a_long_row_does_not_pad_its_neighbours);
    tcase_add_test(tests, several_columns_are_multiplied_at_their_strides);
}
