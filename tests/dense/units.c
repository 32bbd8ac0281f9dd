/* The units of equations and unknowns change no answer and no verdict; and a singular matrix is a failure. */
#include "tests/support/systems.h"

static mopla_cholesky_options tiles_of_kind(int kind, int64_t size)
{
    mopla_cholesky_options options =
        kind == 2 ? compressing_at(1e-9, size) : factoring_at(1e-9, kind == 0 ? 0 : size);
    options.arithmetic = kind == 1 ? MOPLA_ARITHMETIC_MIXED : MOPLA_ARITHMETIC_FP64;
    return options;
}

START_TEST(a_huge_diagonal_entry_drops_no_tile)
{
    expect_held_chain(tiles_of_kind(_i, 64));
}

START_TEST(one_variables_unit_costs_the_others_nothing)
{
    if (_i > 0 && skips_long_run())
        return;
    expect_covariance_with_unit(_i % 2 ? 1e6 : 1e8, tiles_of_kind(_i, 152));
}

START_TEST(a_singular_matrix_is_a_failure)
{
    expect_no_solution((mopla_arithmetic)(_i % 2), _i / 2 * 2);
}

START_TEST(a_sparse_matrix_in_odd_units_is_not_taken_for_singular)
{
    expect_chain_in_odd_units(lu_with((mopla_arithmetic)_i, 8));
}

/* Powers of two round nothing, so each call's result is the unscaled one's, scaled. */
START_TEST(the_calls_on_a_scaled_factor_are_for_the_callers_matrix)
{
    enum { N = 21, COLUMNS = 3, LEADING = N + 2, ENTRIES = LEADING * COLUMNS };
    const double *even = entries_of(covariance_of(scattered_sites(N, 2, false), matern(1, 0.1, 0.5, 0))),
                 *x = random_values(ENTRIES);
    double *A = filled(N * N, 0), *weighted = filled(ENTRIES, 0), units[LEADING], logs = 0;
    for (int i = 0; i < LEADING; i++) {
        units[i] = i < N ? ldexp(1, 200 * (i % 5 - 2)) : 1;
        logs += 2 * log(units[i]);
    }
    for (int k = 0; k < N * N; k++)
        A[k] = even[k] * units[k % N] * units[k / N];
    mopla_operator *L[2];
    OK(cholesky_solved(N, even, x, factoring_at(0, 8), &L[0]).status);
    OK(cholesky_solved(N, A, x, factoring_at(0, 8), &L[1]).status);
    EXPECT_NEAR(report_of(L[1]).log_determinant, report_of(L[0]).log_determinant + logs,
                N * DBL_EPSILON * N * 800);

    const bool solves = _i / 2, transposed = _i % 2;
    const int before = solves == transposed ? 0
                       : solves             ? 1
                                            : -1,
              after = solves != transposed ? 0
                      : solves             ? -1
                                           : 1;
    const double *results[2];
    for (int k = 0; k < ENTRIES; k++)
        weighted[k] = x[k] * pow(units[k % LEADING], before);
    for (int scaled = 0; scaled < 2; scaled++) {
        double *X = on_device(ENTRIES, scaled ? weighted : x), *Y = on_device(ENTRIES, x);
        OK(solves ? mopla_cholesky_solve_triangle(L[scaled], transposed, COLUMNS, X, LEADING)
                  : mopla_cholesky_multiply(L[scaled], transposed, COLUMNS, X, LEADING, Y, LEADING));
        results[scaled] = on_host(ENTRIES, solves ? X : Y);
    }
    for (int k = 0; k < ENTRIES; k++)
        EXPECT_NEAR(results[1][k], results[0][k] * pow(units[k % LEADING], after), 0);
}

/* Only every third variable counts in A's norm. */
START_TEST(the_bound_and_its_estimate_still_hold_for_the_callers_matrix)
{
    enum { N = 120 };
    double *A =
        entries_of(covariance_of(in_good_order(scattered_sites(N, 2, false)), matern(1, 0.1, 0.5, 0)));
    for (int k = 0; k < N * N; k++)
        A[k] *= (k % N % 3 ? 1 : 1e5) * (k / N % 3 ? 1 : 1e5);
    mopla_operator *dense;
    OK(mopla_symmetric_wrap(ctx, N, A, N, &dense));
    mopla_operator *L = factored(keep_operator(dense), factoring_at(1e-5, 24));
    const double error = backward_error(A, L);
    ck_assert(info_of(L).rounded && error <= 1e-5);
    EXPECT_NEAR(report_of(L).backward_error, error, error / 2);
}

/* T(n), the chain, has ||A|| = 4, and the middle row of its inverse sums to (n + 1)^2 / 8. The estimate's
 * signs are at least 7/8 in size, and a narrow factor's check leaves a residual of 2^-9. */
START_TEST(the_estimate_is_close_and_needs_no_right_hand_side)
{
    enum { N = 41 };
    double *entries = filled(N * N, 0);
    for (int k = 0; k < N * N; k++) {
        const int i = k % N, j = k / N;
        entries[k] = ldexp(i == j ? 2 : -(abs(i - j) == 1), _i < 2 ? 40 * (i % 3 + j % 3) : 40 * (j % 3));
    }
    mopla_operator *A, *F;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    mopla_lu_options options = lu_with(MOPLA_ARITHMETIC_FP64, 8);
    options.storage = _i == 3 ? MOPLA_FP16 : MOPLA_FP64;
    OK((_i < 2 ? mopla_symmetric_wrap : mopla_dense_wrap)(ctx, N, entries, N, &A));
    if (_i < 2)
        F = factored(A, factoring_at(_i * 1e-3, 8));
    else
        OK(mopla_lu_create(A, &options, &F));
    OK(mopla_refine(keep_operator(A), _i < 2 ? F : keep_operator(F), NULL, 0, NULL, N, NULL, N, &report));
    const double share = report.condition_estimate / ((N + 1) * (N + 1) / 2.0);
    EXPECT(share >= 7.0 / 8 - 0x1p-9 && share <= 1 + 0x1p-9, "the estimate is %g of the truth", share);
    ck_assert(info_of(F).rounded == _i % 2);
}

/* No pivot is small, but the inverse doubles from column to column. */
START_TEST(the_caller_may_move_the_limit_or_skip_the_estimate)
{
    enum { N = 70 };
    double *entries = filled(N * N, 0), *b = filled(N, 0), *x = on_device(N, b);
    for (int k = 0; k < N * N; k++)
        b[k % N] += entries[k] = k % N == k / N ? 1 : -(k % N < k / N);
    mopla_operator *A, *F;
    mopla_refine_options options = MOPLA_REFINE_OPTIONS_INIT;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    OK(mopla_dense_wrap(ctx, N, entries, N, &A));
    OK(mopla_lu_create(keep_operator(A), NULL, &F));
    b = on_device(N, b);
    FAILS(mopla_refine(A, keep_operator(F), &options, 1, b, N, x, N, &report), MOPLA_SINGULAR,
          "condition number is about");
    ck_assert(report.condition_estimate > 0x1p69 && report.backward_error == 0 && on_host(N, x)[0] == 1);
    options.max_condition = 1e30;
    OK(mopla_refine(A, F, &options, 1, b, N, x, N, &report));
    options.max_condition = INFINITY;
    OK(mopla_refine(A, F, &options, 1, b, N, x, N, &report));
    ck_assert(report.condition_estimate == 0);
    options.max_condition = NAN;
    FAILS(mopla_refine(A, F, &options, 1, b, N, x, N, &report), MOPLA_INVALID_INPUT, "max_condition");
}

/* The first unknown is so large, in the caller's units and in the equilibrated ones, that every norm passes
 * at once. */
START_TEST(a_large_unknown_does_not_hide_the_others_equations)
{
    enum { N = 9 };
    double *A = filled(N * N, 0), *b = filled(N, 0);
    for (int k = 0; k < N * N; k++) {
        const int i = k % N, j = k / N;
        A[k] = i == j ? 4 : i > 0 && j > 0 ? -(abs(i - j) == 1) : 0;
        b[i] += A[k] * (j > 0 ? 1.0 / j : 1e25);
    }
    const lu_outcome result = _i ? lu_solved(N, A, b, lu_with(MOPLA_ARITHMETIC_MIXED, 2))
                                 : cholesky_solved(N, A, b, factoring_at(1e-6, 2), NULL);
    OK(result.status);
    for (int j = 1; j < N; j++) /* the condition number is below 3 */
        EXPECT_NEAR(result.x[j], 1.0 / j, 2 * (N + 2) * DBL_EPSILON * 3);
    ck_assert(result.report.refinement == MOPLA_REFINEMENT_CLASSICAL && result.report.steps > 0);
}

TEST_FILE(dense, dense_units)
{
    tcase_add_loop_test(tests, a_huge_diagonal_entry_drops_no_tile, 0, 3);
    tcase_add_loop_test(tests, one_variables_unit_costs_the_others_nothing, 0, 4);
    tcase_add_loop_test(tests, a_singular_matrix_is_a_failure, 0, 4);
    tcase_add_loop_test(tests, a_sparse_matrix_in_odd_units_is_not_taken_for_singular, 0, 2);
    tcase_add_loop_test(tests, the_calls_on_a_scaled_factor_are_for_the_callers_matrix, 0, 4);
    tcase_add_test(tests, the_bound_and_its_estimate_still_hold_for_the_callers_matrix);
    tcase_add_loop_test(tests, the_estimate_is_close_and_needs_no_right_hand_side, 0, 4);
    tcase_add_test(tests, the_caller_may_move_the_limit_or_skip_the_estimate);
    tcase_add_loop_test(tests, a_large_unknown_does_not_hide_the_others_equations, 0, 2);
}
