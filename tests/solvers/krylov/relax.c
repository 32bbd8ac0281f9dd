/* Jacobi relaxation, and the smoother. */
#include "tests/support/support.h"

static double *reference_sweeps(const mopla_csr *csr, const double *b, int sweeps, double omega)
{
    double *x = filled(csr->rows, 0);
    for (int sweep = 0; sweep < sweeps; sweep++) {
        const double *image = reference_product(csr, x, false);
        for (int64_t row = 0; row < csr->rows; row++)
            for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++)
                x[row] += column_at(csr, e) == row ? omega * (b[row] - image[row]) / csr->value[e] : 0;
    }
    return x;
}

static mopla_operator *smoother_of(mopla_operator *A, int sweeps, double omega)
{
    mopla_operator *M;
    OK(mopla_smoother_create(A, sweeps, omega, &M));
    return keep_operator(M);
}

/* A full first row, which is folded, above a diagonal. */
static const mopla_csr *arrow(int64_t n)
{
    matrix *A = matrix_new(n, n, 3 * n);
    for (int64_t column = 0; column < n; column++)
        matrix_add(A, 0, column, column == 0 ? 3.1 : 1 / (double)(n + column));
    for (int64_t row = 1; row < n; row++) {
        matrix_add(A, row, 0, 0.7);
        matrix_add(A, row, row, 1.3);
    }
    return matrix_done(A);
}

START_TEST(the_smoother_makes_plain_sweeps_on_every_layout)
{
    const char *const problems[] = {"transport:10", "elasticity:3", "unstructured:300"};
    const mopla_csr *csr = _i / 3 < 3 ? generated(problems[_i / 3]) : arrow(1500);
    mopla_operator *A = _i % 3 == 0   ? packed(csr, MOPLA_FP64)
                        : _i % 3 == 1 ? wrapped_matrix(csr_on_device(csr, 32, 32, 0))
                                      : packed_as_if_large(csr);
    const int sweeps = 2 + _i % 2;
    const double *b = random_values(csr->rows), *expected = reference_sweeps(csr, b, sweeps, 0.6),
                 *found = applied(smoother_of(A, sweeps, 0.6), b);
    const double tolerance = 128 * (_i % 3 == 2 ? mopla_format_roundoff(MOPLA_SEG32) / 16 : DBL_EPSILON) *
                             norm_of(csr->rows, expected);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT_NEAR(found[i], expected[i], tolerance);
}

/* A Laplacian's narrow product has a shift, which makes up for what each row lost in rounding. */
START_TEST(the_smoother_sweeps_with_the_narrow_product_and_the_exact_diagonal)
{
    const int n = 2000;
    const double *w = random_values(n + 1), *b = random_values(n);
    double *first = filled(n, 0);
    matrix *L = matrix_new(n, n, 3 * n);
    for (int i = 0; i < n; i++) {
        if (i > 0)
            matrix_add(L, i, i - 1, -2 - w[i]);
        matrix_add(L, i, i, 4 + w[i] + w[i + 1]);
        if (i + 1 < n)
            matrix_add(L, i, i + 1, -2 - w[i + 1]);
        first[i] = 0.7 * b[i] / (4 + w[i] + w[i + 1]);
    }
    mopla_operator *A = packed_as_if_large(matrix_done(L));
    const double *image = applied_narrow(A, first), *found = applied(smoother_of(A, 2, 0.7), b);
    for (int i = 0; i < n; i++) /* all terms are below 2 */
        EXPECT_NEAR(found[i], first[i] + 0.7 * (b[i] - image[i]) / (4 + w[i] + w[i + 1]), 16 * DBL_EPSILON);
}

START_TEST(the_smoother_follows_new_values_and_preconditions_cg)
{
    mopla_operator *A = packed(SQUARE(2, 2, 1, 1, 2), MOPLA_AUTO), *M = smoother_of(A, 1, 1);
    OK(mopla_sparse_replace_values(A, SQUARE(2, 4, 1, 1, 8)));
    EXPECT_SAME(applied(M, VECTOR(1, 1)), VECTOR(0.25, 0.125), 2);
    const mopla_csr *csr = generated("poisson:6");
    A = packed(csr, MOPLA_AUTO);
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    ck_assert_int_lt(expect_solved(csr, A, smoother_of(A, 4, 0.8), cg).iterations,
                     expect_solved(csr, A, NULL, cg).iterations * 2 / 3);
}

START_TEST(segments_cost_at_most_a_tenth_more_sweeps)
{
    const mopla_format storages[] = {MOPLA_AUTO, MOPLA_SEG16, MOPLA_SEG32, MOPLA_SEG48, MOPLA_FP32};
    const mopla_csr *csr = generated(on_slow_gpu() ? "transport:4" : "transport:14");
    const mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    const mopla_report wide = expect_solved(csr, packed(csr, MOPLA_FP64), NULL, options),
                       narrow = expect_solved(csr, _i ? packed(csr, storages[_i]) : packed_as_if_large(csr),
                                              NULL, options);
    ck_assert_int_le(narrow.iterations, wide.iterations * 11 / 10);
    ck_assert(narrow.matrix_formats >> (_i ? storages[_i] : MOPLA_SEG32) & 1 && narrow.widened_at < 0);
}

/* Pairs of rows (1 c; c 1), of which only the last converges slowly: five bits would round its c to 1. */
START_TEST(only_the_slices_that_need_it_widen)
{
    enum { ROWS = 400 };
    matrix *built = matrix_new(ROWS, ROWS, 2 * ROWS);
    for (int64_t row = 0; row < ROWS; row++)
        for (int64_t column = row & ~1; column <= (row | 1); column++)
            matrix_add(built, row, column, column == row ? 1 : row < ROWS - 2 ? 0.125 : -0.987);
    const mopla_csr *csr = matrix_done(built);
    mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    options.rtol = on_slow_gpu() ? 1e-4 : 1e-10;
    const mopla_report wide = expect_solved(csr, packed(csr, MOPLA_FP64), NULL, options),
                       narrow = expect_solved(csr, packed(csr, MOPLA_SEG16), NULL, options);
    ck_assert(narrow.matrix_formats >> MOPLA_SEG32 & 1 && narrow.widened_at < 0);
    ck_assert_int_le(narrow.iterations, wide.iterations * 11 / 10);
}

START_TEST(divergence_is_reported_promptly_and_leaves_x_alone)
{
    const double c = _i < 2 ? 2.1 : 1e200;
    const mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    double x[2] = {0};
    const outcome result = solved(packed(SQUARE(2, 1, c, c, 1), _i % 2 ? MOPLA_SEG16 : MOPLA_FP64), NULL,
                                  &options, VECTOR(1, 2), x);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "diverged");
    ck_assert(result.report.stop == MOPLA_STOP_DIVERGED && result.report.iterations <= 50 && x[0] == 0 &&
              x[1] == 0);
}

START_TEST(bad_scaling_is_not_taken_for_divergence)
{
    const mopla_csr *csr = _i ? SQUARE(3, 1, 0, 0, 0x1p30, 0x1p30, 0, 0, 0x1p60, 0x1p60)
                              : SQUARE(3, 1, 0, 0, 1, 0x1p-30, 0, 0, 0x1p-30, 0x1p-60);
    const mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    OK(solved(packed(csr, MOPLA_AUTO), NULL, &options, VECTOR(1, 0, 0), filled(3, 0)).status);
}

START_TEST(an_oscillation_stagnates_unless_it_is_damped)
{
    mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    mopla_operator *A = packed(SQUARE(2, 1, 1, -1, 1), MOPLA_AUTO);
    const outcome result = solved(A, NULL, &options, VECTOR(1, 2), filled(2, 0));
    ck_assert(result.report.stop == MOPLA_STOP_STAGNATED && result.report.iterations < 1100);
    options.omega = 0.5;
    OK(solved(A, NULL, &options, VECTOR(1, 2), filled(2, 0)).status);
}

START_TEST(bad_arguments_are_named)
{
    mopla_operator *A = packed(SQUARE(2, 1, 1, 1, 0), MOPLA_AUTO), *good = packed(SQUARE(1, 2), MOPLA_AUTO),
                   *M;
    mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    mopla_solver *solver;
    FAILS(mopla_solver_create(A, NULL, &options, &solver), MOPLA_SINGULAR, "row 2 is zero");
    FAILS(mopla_smoother_create(A, 1, 1, &M), MOPLA_SINGULAR, "row 2 is zero");
    FAILS(mopla_solver_create(good, good, &options, &solver), MOPLA_INVALID_INPUT, "no preconditioner");
    FAILS(mopla_solver_create(as_functions(good), NULL, &options, &solver), MOPLA_INVALID_INPUT,
          "sparse matrix");
    FAILS(mopla_smoother_create(good, 0, 1, &M), MOPLA_INVALID_INPUT, "not 0");
    options.omega = 2;
    FAILS(mopla_solver_create(good, NULL, &options, &solver), MOPLA_INVALID_INPUT, "omega is 2");
}

/* The first rises 1e8-fold before it falls, and the second stands still for n sweeps. */
START_TEST(convection_is_not_taken_for_divergence_or_stagnation)
{
    const int64_t n = _i == 0 ? 100 : on_slow_gpu() ? 20 : 1500;
    matrix *A = matrix_new(n, n, 3 * n);
    for (int64_t row = 0; row < n; row++)
        for (int64_t column = row - (row > 0); column <= row + (row < n - 1); column++)
            matrix_add(A, row, column, (_i ? VECTOR(-1, 1, 0) : VECTOR(-2.2, 2, 0.2))[column - row + 1]);
    const mopla_csr *csr = matrix_done(A);
    const mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    OK(solved(packed(csr, MOPLA_AUTO), NULL, &options, reference_product(csr, filled(n, 1), false),
              filled(n, 0))
           .status);
}

TEST_FILE(kernels, relax)
{
    tcase_add_loop_test(tests, convection_is_not_taken_for_divergence_or_stagnation, 0, 2);
    tcase_add_loop_test(tests, the_smoother_makes_plain_sweeps_on_every_layout, 0, 12);
    tcase_add_test(tests, the_smoother_sweeps_with_the_narrow_product_and_the_exact_diagonal);
    tcase_add_test(tests, the_smoother_follows_new_values_and_preconditions_cg);
    tcase_add_loop_test(tests, segments_cost_at_most_a_tenth_more_sweeps, 0, 5);
    tcase_add_test(tests, only_the_slices_that_need_it_widen);
    tcase_add_loop_test(tests, divergence_is_reported_promptly_and_leaves_x_alone, 0, 4);
    tcase_add_loop_test(tests, bad_scaling_is_not_taken_for_divergence, 0, 2);
    tcase_add_test(tests, an_oscillation_stagnates_unless_it_is_damped);
    tcase_add_test(tests, bad_arguments_are_named);
}
