/* Least-squares problems whose units could fool the stopping rules. */
#include "tests/support/support.h"

static lsqr_outcome by_default(int form, const mopla_csr *csr, const double *b)
{
    mopla_lsqr_options options = lsqr_defaults();
    mopla_operator *A = packed(csr, form == 1 ? MOPLA_FP32 : MOPLA_AUTO);
    lsqr_outcome result = {.report = MOPLA_LSQR_REPORT_INIT};
    double *x = on_device(csr->cols, filled(csr->cols, 0));
    OK(mopla_lsqr_create(form == 2 ? as_functions(A) : A, &options, &result.lsqr));
    result.status = mopla_lsqr_solve(keep_lsqr(result.lsqr), on_device(csr->rows, b), x, &result.report);
    result.x = on_host(csr->cols, x);
    return result;
}

/* The scaled condition number is 3e4, and the rule leaves that times atol. */
START_TEST(a_column_of_seconds_since_1970_does_not_hide_the_intercept)
{
    double rows[10];
    for (int k = 0; k < 5; k++) {
        rows[2 * k] = 1;
        rows[2 * k + 1] = 1.7e9 + 86400 * k;
    }
    const lsqr_outcome result = by_default(_i, from_dense(5, 2, rows), VECTOR(10, 12, 13, 16, 17.5));
    OK(result.status);
    const double slope = 1.9 / 86400, intercept = 9.9 - 1.7e9 * slope;
    EXPECT_NEAR(result.x[0] / intercept, 1, 3e-6);
    EXPECT_NEAR(result.x[1] / slope, 1, 3e-6);
    ck_assert(result.report.scale == MOPLA_SCALING_COLUMNS);
}

START_TEST(a_light_column_or_row_is_not_left_at_zero)
{
    const double weight = _i / 3 ? 1e11 : 1;
    const lsqr_outcome result =
        by_default(_i % 3, SQUARE(3, 1e11, 0, 0, 0, 1, 0, 0, 0, 1e11), VECTOR(weight, 1, weight));
    OK(result.status);
    EXPECT_NEAR(result.x[1], 1, 1e-8);
    EXPECT_NEAR(result.x[2] * 1e11 / weight, 1, 1e-8);
}

START_TEST(a_huge_row_does_not_hide_the_others_from_lsqr)
{
    const lsqr_outcome result =
        by_default(_i, SQUARE(3, 1e30, -1, 0, -1, 2, -1, 0, -1, 1), VECTOR(1e30, 0, 0));
    OK(result.status);
    for (int j = 0; j < 3; j++)
        EXPECT_NEAR(result.x[j], 1, 1e-8);
}

/* x + y = 0 at a weight of 1e13, beside x = 1, y = 2 and x - y = 3. Both rules hold at x = y = 0. */
START_TEST(a_heavy_constraint_is_solved_or_named)
{
    const lsqr_outcome result =
        by_default(_i, from_dense(4, 2, VECTOR(1e13, 1e13, 1, 0, 0, 1, 1, -1)), VECTOR(0, 1, 2, 3));
    if (result.status == MOPLA_OK)
        EXPECT_NEAR(result.x[0], 5.0 / 6, 1e-6);
    else
        FAILS(result.status, MOPLA_NOT_CONVERGED, "the rows differ in size by");
}

START_TEST(columns_in_like_units_keep_the_shortest_solution)
{
    const lsqr_outcome result =
        by_default(0, from_dense(3, 2, VECTOR(1, 100, 2, 200, 1, 100)), VECTOR(1, 2, _i ? 1 : 7));
    OK(result.status);
    EXPECT_NEAR(result.x[0] * 10001, _i ? 1 : 2, 1e-9);
    EXPECT_NEAR(result.x[1] * 10001, _i ? 100 : 200, 1e-7);
}

START_TEST(squared_years_are_fitted_at_a_loose_tolerance)
{
    const double unit = pow(10, _i);
    double rows[30];
    for (int k = 0; k < 30; k++)
        rows[k] = pow((2015 + (int)(k / 3)) / unit, k % 3);
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = options.btol = 1e-6;
    const lsqr_outcome result = lsqr_from(packed(from_dense(10, 3, rows), MOPLA_AUTO), options,
                                          VECTOR(3, 5, 4, 8, 9, 13, 15, 21, 24, 30), NULL);
    OK(result.status);
    /* The orthogonal quadratic is 6, 2, -1, -3, -4, -4, -3, -1, 2, 6. The scaled condition number is 2e6. */
    EXPECT_NEAR(result.x[2] / (unit * unit), 74.0 / 132 / 2, 1e-3);
}

/* The shortest solution is A' y for some y, so two columns that are multiples have x in the same ratio. */
START_TEST(one_small_column_does_not_cost_a_wide_matrix_its_shortest_solution)
{
    const int m = 20, n = 60;
    double *rows = random_values(m * n);
    for (int i = 0; i < m; i++)
        rows[i * n] = 1e-4 * rows[i * n + 1];
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = options.btol = 1e-6;
    const lsqr_outcome result =
        lsqr_from(packed(from_dense(m, n, rows), MOPLA_AUTO), options, random_values(m), NULL);
    OK(result.status);
    EXPECT_NEAR(result.x[0], 1e-4 * result.x[1], 1e-14);
}

START_TEST(equations_in_unlike_units_go_on_from_a_checkpoint)
{
    const int n = 30;
    matrix *T = matrix_new(n, n, 3 * n);
    for (int i = 0; i < n; i++)
        for (int j = i > 0 ? i - 1 : 0; j <= i + 1 && j < n; j++)
            matrix_add(T, i, j, (i % 3 ? 1 : 1e-12) * (i == j ? 3 : -1));
    const mopla_csr *csr = matrix_done(T);
    const double *b = reference_product(csr, filled(n, 1), false);
    mopla_lsqr_options options = lsqr_defaults();
    options.max_iterations = 5;
    const lsqr_outcome begun = lsqr_from(packed(csr, MOPLA_AUTO), options, b, NULL);
    ck_assert(begun.report.stop == MOPLA_STOP_LIMIT && begun.report.iterations == 5);
    OK(mopla_lsqr_save(begun.lsqr, "state"));
    double *x = on_device(n, filled(n, NAN));
    OK(mopla_lsqr_set_options(begun.lsqr, NULL));
    OK(mopla_lsqr_resume(begun.lsqr, "state", on_device(n, b), x, NULL));
    for (int j = 0; j < n; j++)
        EXPECT_NEAR(on_host(n, x)[j], 1, 1e-8);
}

TEST_FILE(kernels, lsqr_rules)
{
    tcase_add_loop_test(tests, a_column_of_seconds_since_1970_does_not_hide_the_intercept, 0, 3);
    tcase_add_loop_test(tests, a_light_column_or_row_is_not_left_at_zero, 0, 6);
    tcase_add_loop_test(tests, a_huge_row_does_not_hide_the_others_from_lsqr, 0, 3);
    tcase_add_loop_test(tests, a_heavy_constraint_is_solved_or_named, 0, 3);
    tcase_add_loop_test(tests, columns_in_like_units_keep_the_shortest_solution, 0, 2);
    tcase_add_loop_test(tests, squared_years_are_fitted_at_a_loose_tolerance, 0, 5);
    tcase_add_test(tests, one_small_column_does_not_cost_a_wide_matrix_its_shortest_solution);
    tcase_add_test(tests, equations_in_unlike_units_go_on_from_a_checkpoint);
}
