/* The QR factorisation behind a geostatistical mean. */
#include "solvers/geostat/model/regression.h"

#include "tests/support/support.h"

/* The columns 1, t and t^2, at t = 0 to n - 1. */
static regression parabola(int64_t n)
{
    const regression r = {n, 3, .Q = scratch(3 * n, sizeof(double))};
    for (int64_t t = 0; t < n; t++)
        for (int k = 0; k < 3; k++)
            r.Q[t + k * n] = pow((double)t, k);
    return r;
}

START_TEST(a_fit_leaves_what_is_orthogonal_to_the_columns)
{
    regression r = parabola(4);
    const double cubic[] = {-1, 3, -3, 1}, tolerance = 64 * 20 * DBL_EPSILON; /* the condition number is 19 */
    double y[4], coefficients[3];
    for (int t = 0; t < 4; t++)
        y[t] = 2 - 3 * t + 0.5 * t * t + cubic[t];
    ck_assert_int_eq(regression_factor(&r), -1);
    const double squares = regression_solve(&r, y, coefficients);
    EXPECT_NEAR(squares, 20, tolerance);
    EXPECT_NEAR(coefficients[0], 2, tolerance);
    EXPECT_NEAR(coefficients[1], -3, tolerance);
    EXPECT_NEAR(coefficients[2], 0.5, tolerance);

    double first_row[] = {1, 0, 0}; /* its leverage is 1 - 1/20 */
    regression_whiten(&r, first_row);
    EXPECT_NEAR(host_dot(3, first_row, first_row), 0.95, tolerance);
}
END_TEST

START_TEST(the_first_dependent_column_is_named)
{
    regression short_one = parabola(2), repeated = parabola(5);
    ck_assert_int_eq(regression_factor(&short_one), 2);
    memcpy(repeated.Q + 5, repeated.Q, 5 * sizeof(double));
    ck_assert_int_eq(regression_factor(&repeated), 1);
}
END_TEST

TEST_FILE(unit, regression)
{
    tcase_add_test(tests, a_fit_leaves_what_is_orthogonal_to_the_columns);
    tcase_add_test(tests, the_first_dependent_column_is_named);
}
