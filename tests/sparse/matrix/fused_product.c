/* Products with the transpose, and the fused product as LSQR's first steps show it. */
#include "tests/support/support.h"

START_TEST(every_layout_has_a_transpose_on_any_threads)
{
    const mopla_csr *csr = pattern(_i), *T = transposed(csr);
    const double *u = random_values(csr->rows);
    for (int threads = on_gpu() ? 5 : 1; threads <= 5; threads += 2) {
        use_threads(threads);
        mopla_operator *const forms[] = {packed_as_if_large(csr),
                                         wrapped_matrix(csr_on_device(csr, 64, threads == 3 ? 64 : 32, 1))};
        for (int form = 0; form < 2; form++) {
            const double *image = applied_transposed(forms[form], u);
            expect_product(T, u, image, 0);
            if (!on_gpu())
                EXPECT_SAME(applied_transposed(forms[form], u), image, csr->cols);
        }
    }
}

/* Two steps use both halves of a sweep. Functions take the two products apart. */
START_TEST(the_fused_product_is_the_two_products_in_every_format)
{
    const mopla_csr *csr = pattern(_i);
    const double *b = random_values(csr->rows);
    mopla_lsqr_options options = lsqr_defaults();
    options.max_iterations = 2;
    for (int format = FIRST_FORMAT + (on_slow_gpu() ? _i % 9 : 0); format < FORMATS_END;
         format += on_slow_gpu() ? 9 : 1) {
        mopla_sparse_options rounded = storing_as((mopla_format)format);
        rounded.discard_exact = true;
        mopla_operator *A;
        OK(mopla_sparse_create(ctx, csr, &rounded, &A));
        const lsqr_outcome fused = lsqr_from(keep_operator(A), options, b, NULL),
                           apart = lsqr_from(as_functions(A), options, b, NULL);
        const double size = norm_of(csr->cols, apart.x);
        for (int64_t j = 0; j < csr->cols; j++)
            EXPECT_NEAR(fused.x[j], apart.x[j], (double)csr->rows * DBL_EPSILON * size);
    }
    expect_least_squares(csr, options, b,
                         lsqr_from(wrapped_matrix(csr_on_device(csr, 32, 32, 0)), options, b, NULL));
}

START_TEST(padding_does_not_spread_a_nan_into_the_image)
{
    const mopla_csr *csr = pattern(_i);
    double *u = random_values(csr->rows);
    for (int64_t row = 0; row < csr->rows; row += 37)
        u[row] = row % 2 ? NAN : INFINITY;
    const double *image = applied_transposed(packed(csr, MOPLA_AUTO), u),
                 *expected = reference_product(transposed(csr), u, false);
    for (int64_t j = 0; j < csr->cols; j++)
        EXPECT(isfinite(expected[j]) ? fabs(image[j] - expected[j]) < 1e-9 : !isfinite(image[j]), "column %d",
               (int)j);
}

START_TEST(alpha_and_beta_scale_the_transposed_product)
{
    mopla_operator *A = packed(from_dense(3, 2, VECTOR(1, 2, 3, 4, 5, 6)), MOPLA_AUTO);
    double *y = on_device(2, VECTOR(10, 20));
    OK(mopla_apply_transposed(_i ? as_functions(A) : A, -2, on_device(3, VECTOR(1, 0, 1)), 0.5, y));
    EXPECT_SAME(on_host(2, y), VECTOR(-7, -6), 2);
}

START_TEST(a_dense_symmetric_matrix_is_its_own_transpose_and_a_preconditioner_has_none)
{
    mopla_operator *A;
    const double entries[] = {4, 1, 1, 3};
    OK(mopla_symmetric_wrap(ctx, 2, entries, 2, &A));
    EXPECT_SAME(applied_transposed(keep_operator(A), VECTOR(1, 2)), VECTOR(6, 7), 2);
    mopla_operator *M = blocks_of(packed(SQUARE(2, 4, 1, 1, 3), MOPLA_AUTO), 1, MOPLA_AUTO);
    double *x = on_device(4, filled(4, 1));
    mopla_lsqr *lsqr;
    FAILS(mopla_apply_transposed(M, 1, x, 0, x + 2), MOPLA_INVALID_INPUT, "no transpose");
    FAILS(mopla_lsqr_create(M, NULL, &lsqr), MOPLA_INVALID_INPUT, "no transpose");
    FAILS(mopla_apply_transposed(A, 1, x, 0, x + 1), MOPLA_INVALID_INPUT, "overlap");
}

TEST_FILE(kernels, fused_product)
{
    tcase_add_loop_test(tests, every_layout_has_a_transpose_on_any_threads, 0, PATTERNS);
    tcase_add_loop_test(tests, the_fused_product_is_the_two_products_in_every_format, 0, PATTERNS);
    tcase_add_loop_test(tests, padding_does_not_spread_a_nan_into_the_image, 0, PATTERNS);
    tcase_add_loop_test(tests, alpha_and_beta_scale_the_transposed_product, 0, 2);
    tcase_add_test(tests, a_dense_symmetric_matrix_is_its_own_transpose_and_a_preconditioner_has_none);
}
