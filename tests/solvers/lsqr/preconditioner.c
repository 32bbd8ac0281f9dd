/* Preconditioned LSQR: its iterations, and that it still finds the shortest solution. */
#include "tests/support/support.h"

static mopla_lsqr_options scaled(mopla_scaling scale)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = scale;
    return options;
}

static double distance(int64_t n, const double *x, const double *y)
{
    double sum = 0;
    for (int64_t j = 0; j < n; j++)
        sum = hypot(sum, x[j] - y[j]);
    return sum;
}

/* Plain LSQR stays in the range of A', so it gives the nearest solution to its start. The search for a
 * shorter one leaves under 1e-6 of x. Returns the share of the plain iterations that the default took. */
static double expect_shortest(const mopla_csr *csr, const double *b, const double *x0, mopla_scaling ended)
{
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    mopla_lsqr_options plain = scaled(MOPLA_SCALING_NONE);
    const int64_t plain_iterations = lsqr_from(A, plain, b, x0).report.iterations;
    plain.atol = 1e-13;
    const lsqr_outcome result = lsqr_from(A, lsqr_defaults(), b, x0), reference = lsqr_from(A, plain, b, x0);
    OK(reference.status);
    OK(result.status);
    expect_least_squares(csr, lsqr_defaults(), b, result);
    ck_assert_int_eq(result.report.scale, ended);
    ck_assert_double_le(distance(csr->cols, result.x, reference.x), 2e-6 * reference.report.solution_norm);
    const lsqr_outcome other = lsqr_from(A, scaled(MOPLA_SCALING_BLOCKS), b, x0);
    ck_assert_double_gt(distance(csr->cols, other.x, reference.x), 1e-3 * reference.report.solution_norm);
    return (double)result.report.iterations / (double)plain_iterations;
}

/* Adjacent triples that share no row are all of A' A, and a dense row is added to them exactly. */
START_TEST(blocks_and_a_long_row_are_solved_at_once)
{
    enum { BLOCKS = 12, N = 3 * BLOCKS, M = 8 * BLOCKS + 1 };
    double *dense = random_values(M * N);
    for (int k = 0; k < (M - 1) * N; k++)
        dense[k] *= k / N / 8 == k % N / 3 ? pow(10, k % 5) : 0;
    const mopla_csr *csr = from_dense(M, N, dense);
    const double *b = random_values(M);
    mopla_lsqr_options options = scaled(MOPLA_SCALING_BLOCKS);
    options.damp = _i % 2;
    const lsqr_outcome result = lsqr_from(
        _i / 2 ? wrapped_matrix(csr_on_device(csr, 32, 64, 1)) : packed(csr, MOPLA_AUTO), options, b, NULL);
    OK(result.status);
    ck_assert_int_le(result.report.iterations, 3); /* the factor has seven digits */
    const long double *solution = dense_solution(csr, options.damp, b);
    for (int j = 0; j < N; j++)
        EXPECT_NEAR(result.x[j], (double)solution[j * (2 * N + 1) + 2 * N],
                    1e-8 * result.report.solution_norm);
}

START_TEST(gaia_takes_few_iterations_in_any_format)
{
    if (skips_very_long_run())
        return;
    const char *problem = "gaia:200";
    const double *b = gaia_rhs(problem);
    const lsqr_outcome result =
        lsqr_from(gaia_runs(problem, _i ? MOPLA_FP32 : MOPLA_AUTO), lsqr_defaults(), b, NULL);
    OK(result.status);
    expect_least_squares(generated(problem), lsqr_defaults(), b, result);
    ck_assert(result.report.scale == MOPLA_SCALING_BLOCKS && result.report.solved_at <= 20 &&
              result.report.iterations <= 32);
}

/* The constraints are faint, heavy, or absent, which leaves a null vector. */
START_TEST(gaia_is_solved_however_firmly_it_is_held)
{
    if (skips_very_long_run())
        return;
    const mopla_csr *usual = generated("gaia:200");
    double *factors = filled(usual->rows, 1), *b = gaia_rhs("gaia:200");
    for (int64_t row = usual->rows - 9; row < usual->rows; row++)
        b[row] *= factors[row] = VECTOR(1e-3, 100, 0)[_i];
    const mopla_csr *csr = with_rows_times(usual, factors);
    if (_i == 2) {
        ck_assert_double_le(expect_shortest(csr, b, NULL, MOPLA_SCALING_BLOCKS), 0.2);
        return;
    }
    const lsqr_outcome result = lsqr_from(packed(csr, MOPLA_AUTO), lsqr_defaults(), b, NULL);
    OK(result.status);
    expect_least_squares(csr, lsqr_defaults(), b, result);
    ck_assert_int_eq(result.report.scale, MOPLA_SCALING_BLOCKS);
    double *known = filled(csr->cols, 0);
    OK(mopla_problem_solution(ctx, "gaia:200", 0, csr->cols, known));
    ck_assert_double_le(distance(csr->cols, result.x, known),
                        0.01 * sqrt((double)csr->cols)); /* the noise of one row */
}

/* With one null vector, from zero and from a start; with three; and with too many, which sends it back. */
START_TEST(fixed_effects_get_their_shortest_solution)
{
    if (_i != 1 && skips_very_long_run())
        return;
    const mopla_csr *csr = fixed_effects(on_slow_gpu() ? 1000 : 4000, 300, (int[]){0, 0, 2, 20}[_i]);
    double *b = random_values(csr->rows);
    for (int64_t row = 0; row < csr->rows; row++)
        b[row] += 3;
    const double share = expect_shortest(csr, b, _i == 1 ? random_values(csr->cols) : NULL,
                                         _i == 3 ? MOPLA_SCALING_NONE : MOPLA_SCALING_BLOCKS);
    ck_assert_double_le(share, _i == 3 ? 2 : 1);
}

/* Straight rays from a few sources to one side of a square, which leave much of it poorly covered. */
static const mopla_csr *rays(int side, int count)
{
    const int steps = 4 * side;
    const double *sources = random_values(20), *ends = random_values(2 * count);
    double *dense = filled(count * side * side, 0);
    for (int ray = 0; ray < count; ray++) {
        const double x = 0.5 + sources[ray % 10] / 2, y = 0.7 + 0.3 * sources[10 + ray % 10];
        const double dx = 0.5 + ends[2 * ray] / 2 - x, dy = 0.15 + 0.15 * ends[2 * ray + 1] - y;
        for (int k = 0; k < steps; k++) {
            const double t = (k + 0.5) / steps;
            dense[(ray * side + (int)((y + t * dy) * side)) * side + (int)((x + t * dx) * side)] +=
                hypot(dx, dy) / steps;
        }
    }
    return from_dense(count, side * side, dense);
}

START_TEST(tomography_gets_its_shortest_solution)
{
    if (skips_very_long_run())
        return;
    const mopla_csr *csr = rays(24, 1500);
    double *b = reference_product(csr, filled(csr->cols, 1), false), *noise = random_values(csr->rows);
    for (int64_t row = 0; row < csr->rows; row++)
        b[row] += 1e-3 * noise[row];
    ck_assert_double_le(expect_shortest(csr, b, NULL, MOPLA_SCALING_NONE), 1.5);
}

/* Damping too faint to show in the residuals still picks the shortest solution. */
START_TEST(damping_keeps_its_meaning)
{
    mopla_csr with_empty_column = *fixed_effects(1000, 300, 0);
    const mopla_csr *csr = &with_empty_column;
    with_empty_column.cols++;
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    double *b = random_values(csr->rows);
    for (int64_t row = 0; row < csr->rows; row++)
        b[row] += 3;
    mopla_lsqr_options options = lsqr_defaults(), plain = scaled(MOPLA_SCALING_NONE);
    options.damp = _i ? 1e-7 : 0.3;
    plain.damp = _i ? 0 : options.damp;
    const lsqr_outcome result = lsqr_from(A, options, b, NULL), reference = lsqr_from(A, plain, b, NULL);
    OK(result.status);
    ck_assert(result.report.scale == MOPLA_SCALING_BLOCKS && (result.report.solved_at >= 0) == _i);
    ck_assert_double_le(distance(csr->cols, result.x, reference.x), 2e-6 * reference.report.solution_norm);
}

/* 150 sparse columns whose norms are up to spread^2 apart, and a last one that is 7 times the fourth, but for
 * `gap`. */
static const mopla_csr *with_twin_column(double spread, double gap)
{
    enum { M = 1500, N = 151 };
    double *dense = random_values(M * N);
    for (int k = 0; k < M * N; k++) {
        const int j = k % N;
        dense[k] = j == N - 1           ? 7 * dense[k - j + 3] * (1 + gap * dense[k])
                   : random_bits() % 25 ? 0
                                        : dense[k] * pow(spread, cos(j - 3));
    }
    return from_dense(M, N, dense);
}

/* The shortest solution has the twins' unknowns in the ratio of their columns. */
START_TEST(a_twin_among_unlike_columns_costs_one_more_solve)
{
    if (skips_very_long_run())
        return;
    const mopla_csr *csr = with_twin_column(VECTOR(10, 100, 1e4)[_i], 0);
    const lsqr_outcome result =
        lsqr_from(packed(csr, MOPLA_AUTO), lsqr_defaults(), random_values(csr->rows), NULL);
    OK(result.status);
    ck_assert(result.report.scale == MOPLA_SCALING_BLOCKS && result.report.iterations < 200);
    EXPECT_NEAR(result.x[150], 7 * result.x[3], 8e-6 * result.report.solution_norm);
}

START_TEST(a_near_twin_is_resolved_at_a_loose_tolerance)
{
    if (skips_very_long_run())
        return;
    const mopla_csr *csr = with_twin_column(10, 1e-4);
    const double *b = random_values(csr->rows);
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = options.btol = 1e-6;
    const lsqr_outcome result = lsqr_from(packed(csr, MOPLA_AUTO), options, b, NULL);
    OK(result.status);
    EXPECT_NEAR(result.x[3] / (double)dense_solution(csr, 0, b)[3 * 303 + 302], 1, 1e-4);
}

/* In the search, and after it has given way to plain LSQR. The solution that was found is kept. */
START_TEST(a_limit_within_the_search_is_no_success)
{
    if (_i && skips_very_long_run())
        return;
    const mopla_csr *csr = fixed_effects(1000, 300, 20 * _i);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const double *b = random_values(csr->rows);
    mopla_lsqr_options options = lsqr_defaults();
    const mopla_lsqr_report whole = lsqr_from(A, options, b, NULL).report;
    options.max_iterations =
        _i ? whole.iterations - lsqr_from(A, scaled(MOPLA_SCALING_NONE), b, NULL).report.iterations + 5
           : whole.solved_at + 3;
    const lsqr_outcome result = lsqr_from(A, options, b, NULL);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "not yet known to be the shortest");
    expect_least_squares(csr, options, b, result);
}

START_TEST(the_callers_preconditioner_is_used_or_refused)
{
    enum { M = 30, N = 10 };
    double *dense = random_values(M * N), *inverse = filled(N * N, 0);
    for (int k = 0; k < M * N; k++)
        dense[k] *= pow(2, k % N);
    const mopla_csr *csr = from_dense(M, N, dense);
    const double *b = random_values(M);
    const long double *solution = dense_solution(csr, 0, b);
    for (int k = 0; k < N * N; k++)
        inverse[k] = (_i == 2 ? -1 : 1e6) * (double)solution[k / N * (2 * N + 1) + N + k % N];
    mopla_lsqr_options options = lsqr_defaults();
    options.preconditioner = packed(from_dense(N, N, inverse), MOPLA_AUTO);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const lsqr_outcome result = lsqr_from(_i == 1 ? as_functions(A) : A, options, b, NULL);
    if (_i == 2) {
        FAILS(result.status, MOPLA_NOT_DEFINITE, "preconditioner");
        options.preconditioner = A;
        FAILS(mopla_lsqr_set_options(result.lsqr, &options), MOPLA_INVALID_INPUT, "30 x 10, but x has 10");
        return;
    }
    OK(result.status);
    ck_assert(result.report.solved_at == 1 && result.report.iterations <= 3);
    for (int j = 0; j < N; j++)
        EXPECT_NEAR(result.x[j], (double)solution[j * (2 * N + 1) + 2 * N], 1e-12);
}

TEST_FILE(kernels, lsqr_preconditioner)
{
    tcase_add_loop_test(tests, blocks_and_a_long_row_are_solved_at_once, 0, 4);
    tcase_add_loop_test(tests, gaia_takes_few_iterations_in_any_format, 0, 2);
    tcase_add_loop_test(tests, gaia_is_solved_however_firmly_it_is_held, 0, 3);
    tcase_add_loop_test(tests, fixed_effects_get_their_shortest_solution, 0, 4);
    tcase_add_test(tests, tomography_gets_its_shortest_solution);
    tcase_add_loop_test(tests, damping_keeps_its_meaning, 0, 2);
    tcase_add_loop_test(tests, a_twin_among_unlike_columns_costs_one_more_solve, 0, 3);
    tcase_add_test(tests, a_near_twin_is_resolved_at_a_loose_tolerance);
    tcase_add_loop_test(tests, a_limit_within_the_search_is_no_success, 0, 2);
    tcase_add_loop_test(tests, the_callers_preconditioner_is_used_or_refused, 0, 3);
}
