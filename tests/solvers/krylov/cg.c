#include "tests/support/support.h"

static const char *const problems[] = {"diffusion:17", "elasticity:11", "unstructured:6000"};

/* A chain of random springs; `ground` ties its first node down. Its condition number is about n^2. */
static const mopla_csr *chain(int64_t n, double ground)
{
    matrix *A = matrix_new(n, n, 3 * n);
    const double *noise = random_values(n);
    for (int64_t i = 0; i < n; i++) {
        const double left = i > 0 ? 2 + noise[i - 1] : 0, right = i < n - 1 ? 2 + noise[i] : 0;
        if (i > 0)
            matrix_add(A, i, i - 1, -left);
        matrix_add(A, i, i, left + right + (i == 0 ? ground : 0));
        if (i < n - 1)
            matrix_add(A, i, i + 1, -right);
    }
    return matrix_done(A);
}

START_TEST(heads_reach_the_exact_answer_with_the_same_bits_on_any_threads)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = generated(problems[_i]);
    const double *b = random_values(csr->rows), *first = NULL;
    for (int threads = 1; threads <= 3; threads++) {
        use_threads(threads);
        mopla_operator *A = packed_as_if_large(csr);
        double *x = filled(csr->rows, 0);
        const outcome result = solved(A, blocks_of(A, 0, MOPLA_AUTO), NULL, b, x);
        OK(result.status);
        ck_assert(result.report.matrix_formats == 1 << MOPLA_SEG32 && result.report.widened_at == -1);
        ck_assert_double_le(result.report.relative_residual, 1e-10);
        ck_assert_double_eq_tol(true_residual(csr, b, x), result.report.relative_residual, 1e-12);
        first = first ? first : x;
        EXPECT_SAME(x, first, csr->rows);
    }
}

START_TEST(success_is_true_in_every_named_format)
{
    const mopla_csr *csr = generated("diffusion:4");
    const double *b = random_values(csr->rows);
    double *x = filled(csr->rows, 0);
    mopla_operator *A = packed(csr, (mopla_format)_i);
    const outcome result = solved(A, blocks_of(A, 4, (mopla_format)_i), NULL, b, x);
    if (_i == MOPLA_SEG16 && result.status != MOPLA_OK) /* five bits may not keep this matrix definite */
        FAILS(result.status, MOPLA_NOT_CONVERGED, "too narrow");
    else
        ck_assert(result.status == MOPLA_OK && true_residual(csr, b, x) <= 1.01e-10);
    ck_assert(result.report.matrix_formats == 1u << _i && !result.report.rounded_matrix);
}

START_TEST(automatic_storage_widens_where_a_named_format_fails)
{
    /* Definite by 2^-30, and singular in its heads. */
    const mopla_csr *csr = SQUARE(2, 1 + 0x1p-30, -1, -1, 1 + 0x1p-30);
    double x[2] = {0};
    FAILS(solved(packed(csr, MOPLA_SEG32), NULL, NULL, VECTOR(1, 1), x).status, MOPLA_NOT_CONVERGED,
          "seg32, which may be too narrow");
    const outcome result = solved(packed_as_if_large(csr), NULL, NULL, VECTOR(1, 1), x);
    ck_assert(result.status == MOPLA_OK && result.report.widened_at == 0 && x[0] == 0x1p30);
}

START_TEST(automatic_storage_widens_early_on_an_ill_conditioned_matrix)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = chain(2000, 1);
    const double *b = reference_product(csr, random_values(2000), false);
    const outcome wide = solved(packed(csr, MOPLA_FP64), NULL, NULL, b, filled(2000, 0));
    const outcome automatic = solved(packed_as_if_large(csr), NULL, NULL, b, filled(2000, 0));
    ck_assert(wide.status == MOPLA_OK && automatic.status == MOPLA_OK && automatic.report.widened_at > 0);
    ck_assert(automatic.report.matrix_formats == (1 << MOPLA_SEG32 | 1 << MOPLA_FP64));
    ck_assert_int_lt(automatic.report.widened_at, wide.report.iterations / 3);
    ck_assert_double_le(automatic.report.iterations - automatic.report.widened_at,
                        1.05 * (double)wide.report.iterations);
}

START_TEST(a_rounded_matrix_says_so)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    options.storage = MOPLA_FP16;
    options.discard_exact = true;
    mopla_operator *A;
    OK(mopla_sparse_create(ctx, SQUARE(1, 1.0 / 3), &options, &A));
    double x = 0;
    const outcome result = solved(keep_operator(A), NULL, NULL, VECTOR(1), &x);
    ck_assert(result.status == MOPLA_OK && result.report.rounded_matrix &&
              info_of(A).formats == 1 << MOPLA_FP16);
    ck_assert_double_eq_tol(x, 4096.0 / 1365, 1e-9);
}

START_TEST(an_unreachable_tolerance_stagnates_at_the_floor)
{
    const mopla_csr *csr = generated("diffusion:6");
    const double *b = random_values(csr->rows);
    double *x = filled(csr->rows, 0);
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.rtol = 0;
    mopla_operator *A = _i ? packed_as_if_large(csr) : packed(csr, MOPLA_FP64);
    const outcome result = solved(A, blocks_of(A, 1, MOPLA_AUTO), &options, b, x);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "stagnated");
    ck_assert_int_lt(result.report.iterations, 500);
    ck_assert_double_le(true_residual(csr, b, x), DBL_EPSILON * result.report.condition_estimate);
}

START_TEST(an_inconsistent_singular_system_ends_early_and_no_worse)
{
    const mopla_csr *csr = chain(300, 0);
    const double *b = random_values(300);
    double *x = filled(300, 0);
    const outcome result = solved(packed(csr, MOPLA_AUTO), NULL, NULL, b, x);
    ck_assert_int_eq(result.status, MOPLA_NOT_CONVERGED);
    ck_assert_int_lt(result.report.iterations, 5000);
    ck_assert_double_le(true_residual(csr, b, x), 1);
}

START_TEST(a_long_plateau_is_not_stagnation)
{
    if (skips_long_run())
        return;
    const int n = 150;
    matrix *diagonal = matrix_new(n, n, n);
    for (int i = 0; i < n; i++)
        matrix_add(diagonal, i, i, pow(10, 11.0 * i / (n - 1)));
    const mopla_csr *csr = matrix_done(diagonal);
    OK(solved(_i ? packed_as_if_large(csr) : packed(csr, MOPLA_FP64), NULL, NULL, filled(n, 1), filled(n, 0))
           .status);
}

START_TEST(options_can_be_set_without_macros_and_between_solves)
{
    const mopla_csr *csr = generated("poisson:8");
    mopla_solver_options options;
    mopla_solver_options_init(&options, sizeof options);
    options.rtol = 1e-3;
    mopla_solver *solver;
    mopla_report report = {.size = sizeof report};
    double *b = on_device(csr->rows, random_values(csr->rows)),
           *x = on_device(csr->rows, filled(csr->rows, 0));
    OK(mopla_solver_create(packed(csr, MOPLA_AUTO), NULL, &options, &solver));
    OK(mopla_solve(solver, b, x, &report));
    ck_assert(report.relative_residual <= 1e-3 && report.relative_residual > 1e-10);
    OK(mopla_solver_set_options(solver, NULL));
    OK(mopla_solve(solver, b, x, &report));
    ck_assert(report.relative_residual <= 1e-10);
    mopla_solver_destroy(solver);
}

START_TEST(any_scale_of_the_right_hand_side_takes_the_same_steps)
{
    const mopla_csr *csr = generated("diffusion:5");
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = blocks_of(A, 0, MOPLA_AUTO);
    const int exponent = _i ? 900 : -900;
    double *b = random_values(csr->rows), *x = filled(csr->rows, 0), *scaled = filled(csr->rows, 0);
    OK(solved(A, M, NULL, b, x).status);
    for (int64_t i = 0; i < csr->rows; i++)
        b[i] = ldexp(b[i], exponent);
    OK(solved(A, M, NULL, b, scaled).status);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT(scaled[i] == ldexp(x[i], exponent), "entry %d", (int)i);
}

START_TEST(a_wild_starting_vector_is_overcome)
{
    const mopla_csr *csr = generated("poisson:4");
    const double *b = random_values(csr->rows);
    double *x = filled(csr->rows, 1e100);
    OK(solved(packed(csr, MOPLA_AUTO), NULL, NULL, b, x).status);
    ck_assert_double_le(true_residual(csr, b, x), 1.01e-10);
}

START_TEST(the_condition_estimate_is_close_from_below)
{
    const double angle = M_PI / 13, condition = (1 + cos(angle)) / (1 - cos(angle));
    const outcome result =
        solved(packed(generated("poisson:12"), MOPLA_AUTO), NULL, NULL, random_values(1728), filled(1728, 0));
    ck_assert_double_le(result.report.condition_estimate, condition * (1 + 1e-12));
    ck_assert_double_ge(result.report.condition_estimate, 0.7 * condition);
}

typedef struct watcher {
    int64_t cancel_at, steps, checks;
} watcher;

static int watch(void *user, const mopla_progress *progress)
{
    watcher *w = user;
    ++*(progress->checked ? &w->checks : &w->steps);
    EXPECT(progress->iteration == w->steps && progress->format == MOPLA_FP16, "iteration %d",
           (int)progress->iteration);
    return progress->iteration == w->cancel_at;
}

START_TEST(the_monitor_sees_every_step_and_can_cancel)
{
    const mopla_csr *csr = generated("poisson:12");
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const double *b = random_values(csr->rows);
    double *x = filled(csr->rows, 0);
    watcher w = {.cancel_at = 9};
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.monitor = watch;
    options.monitor_user = &w;
    outcome result = solved(A, NULL, &options, b, x);
    FAILS(result.status, MOPLA_CANCELLED, on_gpu() ? "cancelled after" : "cancelled after 9");
    ck_assert(w.steps == 9 && result.report.iterations >= 9 && result.report.iterations <= 9 + 7);
    ck_assert_double_eq_tol(result.report.relative_residual, true_residual(csr, b, x), 1e-14);
    w = (watcher){.cancel_at = -1};
    result = solved(A, NULL, &options, b, x);
    ck_assert(result.status == MOPLA_OK && w.steps == result.report.iterations &&
              w.checks == result.report.checks);
}

START_TEST(the_limit_is_a_failure_that_keeps_the_progress)
{
    const mopla_csr *csr = chain(100, 1);
    const double *b = filled(100, 1);
    double *x = filled(100, 0);
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.max_iterations = _i * 5;
    const outcome result = solved(packed(csr, MOPLA_AUTO), NULL, &options, b, x);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "limit reached");
    ck_assert(result.report.stop == MOPLA_STOP_LIMIT && result.report.iterations == _i * 5 &&
              (x[50] > 0) == (_i > 0));
    ck_assert_double_eq_tol(result.report.relative_residual, true_residual(csr, b, x), 1e-12);
}

typedef struct wrapped {
    mopla_operator *inner;
    int calls_left;         /* before it fails; or if `poison`, before it gives NaN */
    mopla_operator *poison; /* any matrix of its size */
} wrapped;

static int apply_wrapped(void *user, const double *x, double *y)
{
    wrapped *w = user;
    if (w->calls_left-- <= 0 && !w->poison)
        return 42;
    return w->calls_left < 0 ? mopla_apply(w->poison, NAN, x, 0, y) : mopla_apply(w->inner, 1, x, 0, y);
}

static mopla_operator *as_callback(wrapped *w)
{
    mopla_operator *A;
    OK(mopla_operator_create(ctx, info_of(w->inner).rows, info_of(w->inner).cols, apply_wrapped, w, &A));
    return keep_operator(A);
}

START_TEST(callbacks_serve_as_matrix_and_preconditioner)
{
    const mopla_csr *csr = generated("elasticity:4");
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = blocks_of(A, 0, MOPLA_AUTO);
    const double *b = random_values(csr->rows);
    double *x = filled(csr->rows, 0);
    wrapped matrix_call = {A, 1000, NULL}, preconditioner_call = {M, 1000, NULL};
    mopla_operator *callback_A = as_callback(&matrix_call), *callback_M = as_callback(&preconditioner_call);
    const outcome result = solved(callback_A, callback_M, NULL, b, x);
    ck_assert(result.status == MOPLA_OK && true_residual(csr, b, x) <= 1.01e-10);
    ck_assert_int_le(
        llabs(result.report.iterations - solved(A, M, NULL, b, filled(csr->rows, 0)).report.iterations), 3);

    wrapped *faulty = _i ? &matrix_call : &preconditioner_call;
    faulty->calls_left = 5;
    FAILS(solved(callback_A, callback_M, NULL, b, filled(csr->rows, 0)).status, MOPLA_CALLBACK_FAILED, "42");
    faulty->calls_left = 5;
    faulty->poison = A;
    x = filled(csr->rows, 0);
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    FAILS(solved(callback_A, callback_M, &cg, b, x).status, MOPLA_NOT_CONVERGED,
          _i ? "matrix gave" : "preconditioner gave");
    ck_assert_double_le(true_residual(csr, b, x), 1);
}

START_TEST(asymmetry_is_found_beside_huge_diagonals_and_rounding_is_not)
{
    const mopla_csr *csr = generated("diffusion:10");
    const int64_t entries = row_begin(csr, csr->rows);
    double *values = random_values(entries);
    for (int64_t e = 0; e < entries; e++)
        values[e] = csr->value[e] * (1 + 1e-12 * values[e]);
    values[0] = 1e40;
    mopla_csr changed = *csr;
    changed.value = values;
    mopla_operator *A = packed(&changed, MOPLA_AUTO);
    mopla_solver *solver;
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    OK(mopla_solver_create(A, NULL, &cg, &solver));
    values[row_begin(csr, 600)] = 0;
    OK(mopla_sparse_replace_values(A, &changed));
    const double *b = on_device(csr->rows, filled(csr->rows, 1));
    FAILS(mopla_solve(solver, b, on_device(csr->rows, filled(csr->rows, 0)), NULL), MOPLA_NOT_SYMMETRIC,
          "not symmetric");
    mopla_solver_destroy(solver);
}

START_TEST(bad_arguments_are_refused)
{
    mopla_operator *A = packed(SQUARE(2, 2, 0, 0, 3), MOPLA_AUTO);
    mopla_solver_options options = MOPLA_SOLVER_OPTIONS_INIT;
    options.rtol = NAN;
    FAILS(solved(A, NULL, &options, VECTOR(1, 1), VECTOR(0, 0)).status, MOPLA_INVALID_INPUT, "rtol");
    FAILS(solved(A, NULL, NULL, VECTOR(1, NAN), VECTOR(0, 0)).status, MOPLA_INVALID_INPUT,
          "entry 2 of the right-hand side");
    FAILS(solved(A, NULL, NULL, VECTOR(1, 1), VECTOR(INFINITY, 0)).status, MOPLA_INVALID_INPUT,
          "entry 1 of the starting");
    FAILS(solved(A, packed(SQUARE(1, 1), MOPLA_AUTO), NULL, VECTOR(1, 1), VECTOR(0, 0)).status,
          MOPLA_INVALID_INPUT, "1 x 1");
    FAILS(solved(packed(from_dense(1, 2, VECTOR(1, 1)), MOPLA_AUTO), NULL, NULL, VECTOR(1), VECTOR(0)).status,
          MOPLA_INVALID_INPUT, "square");
}

START_TEST(a_column_that_fails_does_not_stop_the_others)
{
    mopla_solver *solver;
    const mopla_solver_options cg = using_method(MOPLA_METHOD_CG);
    OK(mopla_solver_create(packed(SQUARE(2, 1, 2, 2, 1), MOPLA_AUTO), NULL, &cg, &solver));
    mopla_report reports[2] = {MOPLA_REPORT_INIT, MOPLA_REPORT_INIT};
    double *X = on_device(4, filled(4, 0));
    FAILS(mopla_solve_columns(solver, 2, on_device(5, VECTOR(1, -1, 9, 9, 9)), 3, X, 2, reports),
          MOPLA_NOT_CONVERGED, "column 1");
    ck_assert(reports[0].stop == MOPLA_STOP_BREAKDOWN && reports[1].stop == MOPLA_STOP_CONVERGED &&
              on_host(4, X)[2] == 3);
    mopla_solver_destroy(solver);
}

START_TEST(an_empty_system_is_solved)
{
    mopla_operator *A = packed(matrix_done(matrix_new(0, 0, 0)), MOPLA_AUTO);
    OK(solved(A, blocks_of(A, 0, (mopla_format)_i), NULL, NULL, NULL).status);
}

TEST_FILE(kernels, cg)
{
    tcase_add_loop_test(tests, heads_reach_the_exact_answer_with_the_same_bits_on_any_threads, 0, 3);
    tcase_add_loop_test(tests, success_is_true_in_every_named_format, FIRST_FORMAT, FORMATS_END);
    tcase_add_test(tests, automatic_storage_widens_where_a_named_format_fails);
    tcase_add_test(tests, automatic_storage_widens_early_on_an_ill_conditioned_matrix);
    tcase_add_test(tests, a_rounded_matrix_says_so);
    tcase_add_loop_test(tests, an_unreachable_tolerance_stagnates_at_the_floor, 0, 2);
    tcase_add_test(tests, an_inconsistent_singular_system_ends_early_and_no_worse);
    tcase_add_loop_test(tests, a_long_plateau_is_not_stagnation, 0, 2);
    tcase_add_test(tests, options_can_be_set_without_macros_and_between_solves);
    tcase_add_loop_test(tests, any_scale_of_the_right_hand_side_takes_the_same_steps, 0, 2);
    tcase_add_test(tests, a_wild_starting_vector_is_overcome);
    tcase_add_test(tests, the_condition_estimate_is_close_from_below);
    tcase_add_test(tests, the_monitor_sees_every_step_and_can_cancel);
    tcase_add_loop_test(tests, the_limit_is_a_failure_that_keeps_the_progress, 0, 2);
    tcase_add_loop_test(tests, callbacks_serve_as_matrix_and_preconditioner, 0, 2);
    tcase_add_test(tests, asymmetry_is_found_beside_huge_diagonals_and_rounding_is_not);
    tcase_add_test(tests, bad_arguments_are_refused);
    tcase_add_test(tests, a_column_that_fails_does_not_stop_the_others);
    tcase_add_loop_test(tests, an_empty_system_is_solved, MOPLA_AUTO, MOPLA_FP16);
}
