/* Tiny inputs on which other libraries have gone wrong. */
#include "tests/support/support.h"

START_TEST(unsorted_columns)
{
    const mopla_csr csr = mopla_csr_from_int32(2, 2, (const int32_t[]){0, 2, 4},
                                               (const int32_t[]){1, 0, 0, 1}, VECTOR(1, 4, 1, 3));
    mopla_operator *A = packed(&csr, MOPLA_AUTO);
    double x[2] = {0};
    OK(solved(A, blocks_of(A, 0, MOPLA_AUTO), NULL, VECTOR(1, 2), x).status);
    ck_assert_double_eq_tol(x[0], 1.0 / 11, 1e-10);
    ck_assert_double_eq_tol(x[1], 7.0 / 11, 1e-10);
}

START_TEST(storage_does_not_leak_into_arithmetic)
{
    ck_assert(applied_narrow(packed(from_dense(1, 2, VECTOR(1, 1)), (mopla_format)_i),
                             VECTOR(1, 0x1p-30))[0] == 1 + 0x1p-30);
}

START_TEST(zero_times_nan)
{
    double *y = on_device(2, VECTOR(NAN, NAN));
    OK(mopla_apply(packed(SQUARE(2, 1, 0, 0, 1), MOPLA_AUTO), 1, on_device(2, VECTOR(1, 2)), 0, y));
    EXPECT_SAME(on_host(2, y), VECTOR(1, 2), 2);
}

START_TEST(misaligned_vectors)
{
    const int n = _i ? 67 : 3;
    matrix *identity = matrix_new(n, n, n);
    for (int i = 0; i < n; i++)
        matrix_add(identity, i, i, 1);
    const double *x = random_values(n + 1);
    double *y = on_device(n + 1, filled(n + 1, 0));
    OK(mopla_apply(packed(matrix_done(identity), MOPLA_AUTO), 1, on_device(n + 1, x) + 1, 0, y + 1));
    EXPECT_SAME(on_host(n, y + 1), x + 1, n);
}

START_TEST(range_is_not_lost_in_narrowing)
{
    mopla_operator *A =
        packed(SQUARE(4, 1e8, 0, 0, 0, 0, 1e8, 0, 0, 0, 0, 1e-6, 0, 0, 0, 0, 1e-6), MOPLA_AUTO);
    const double roundoff =
        mopla_format_roundoff(_i == MOPLA_AUTO ? MOPLA_FP16 : (mopla_format)_i) + 2 * DBL_EPSILON;
    for (int max_block = 1; max_block <= 2; max_block++) {
        const double *z = applied(blocks_of(A, max_block, (mopla_format)_i), VECTOR(1, 1, 1, 1));
        for (int i = 0; i < 4; i++)
            ck_assert_double_eq_tol(z[i] / (i < 2 ? 1e-8 : 1e6), 1, roundoff);
    }
}

START_TEST(zero_diagonal)
{
    mopla_operator *A = packed(SQUARE(2, 0, 1, 1, 2), MOPLA_AUTO), *M;
    FAILS(mopla_jacobi_create(A, &M), MOPLA_SINGULAR, "row 1 ");
    M = blocks_of(A, 2, MOPLA_AUTO);
    const double *first = applied(M, VECTOR(1, 0)), *second = applied(M, VECTOR(0, 1));
    ck_assert(first[0] == -2 && first[1] == 1 && second[0] == 1 && second[1] == 0);
}

START_TEST(no_false_convergence_on_a_rounded_matrix)
{
    double x = 0;
    const outcome result = solved(packed(SQUARE(1, 1.0 / 3), (mopla_format)_i), NULL, NULL, VECTOR(1), &x);
    OK(result.status);
    ck_assert(result.report.matrix_formats == 1u << _i);
    ck_assert_double_eq_tol(x, 3, 3e-10);
}

START_TEST(the_norm_is_not_the_preconditioned_one)
{
    mopla_operator *A = packed(SQUARE(2, 1, 0, 0, 1e10), MOPLA_AUTO);
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.rtol = 1e-8;
    double x[2] = {1, 0};
    const outcome result = solved(A, blocks_of(A, 1, MOPLA_AUTO), &options, VECTOR(1, 1), x);
    OK(result.status);
    ck_assert(result.report.iterations > 0 && x[0] == 1);
    ck_assert_double_eq_tol(x[1], 1e-10, 2e-18);
}

START_TEST(zero_over_zero)
{
    mopla_operator *A = packed(SQUARE(2, 2, 0, 0, 3), MOPLA_AUTO);
    double x[2] = {5, 7};
    outcome result = solved(A, NULL, NULL, VECTOR(0, 0), x);
    ck_assert(result.status == MOPLA_OK && result.report.iterations == 0 && x[0] == 0 && x[1] == 0);
    ck_assert(result.report.relative_residual == 0);
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.rtol = 0;
    x[0] = x[1] = 1;
    result = solved(A, NULL, &options, VECTOR(2, 3), x);
    ck_assert(result.status == MOPLA_OK && x[0] == 1 && x[1] == 1);
}

START_TEST(preconditions_are_checked)
{
    double x[2] = {0};
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    FAILS(solved(packed(SQUARE(2, 2, 1, 0.5, 2), MOPLA_AUTO), NULL, &cg, VECTOR(1, 1), x).status,
          MOPLA_NOT_SYMMETRIC, "not symmetric");
    mopla_operator *A = packed(SQUARE(2, 1, -2, -2, 1), MOPLA_AUTO);
    const outcome result = solved(A, _i ? blocks_of(A, 1, MOPLA_AUTO) : NULL, &cg, VECTOR(1, 1), x);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "not positive definite");
    ck_assert(result.report.stop == MOPLA_STOP_BREAKDOWN && x[0] == 0 && x[1] == 0);
}

TEST_FILE(kernels, cases)
{
    tcase_add_test(tests, unsorted_columns);
    tcase_add_loop_test(tests, storage_does_not_leak_into_arithmetic, FIRST_FORMAT, FORMATS_END);
    tcase_add_test(tests, zero_times_nan);
    tcase_add_loop_test(tests, misaligned_vectors, 0, 2);
    tcase_add_loop_test(tests, range_is_not_lost_in_narrowing, MOPLA_AUTO, FORMATS_END);
    tcase_add_test(tests, zero_diagonal);
    tcase_add_loop_test(tests, no_false_convergence_on_a_rounded_matrix, FIRST_FORMAT, FORMATS_END);
    tcase_add_test(tests, the_norm_is_not_the_preconditioned_one);
    tcase_add_test(tests, zero_over_zero);
    tcase_add_loop_test(tests, preconditions_are_checked, 0, 2);
}
