/* Solving with a reordered matrix. */
#include "tests/support/support.h"

static const mopla_csr *small_mesh(bool has_nodes)
{
    return has_nodes ? shuffled(generated(on_slow_gpu() ? "elasticity:2" : "elasticity:12"), 3)
                     : shuffled(generated(on_slow_gpu() ? "unstructured:60" : "unstructured:6000"), 1);
}

static int apply_operator(void *M, const double *x, double *y)
{
    return mopla_apply(M, 1, x, 0, y) != MOPLA_OK;
}

/* None; the natural blocks; blocks that reordering tears apart; a smoother; a function. */
static mopla_operator *preconditioner(mopla_operator *A, int kind)
{
    mopla_operator *M = NULL;
    if (kind == 3)
        OK(mopla_smoother_create(A, 3, 0.5, &M));
    if (kind == 4)
        OK(mopla_operator_create(ctx, info_of(A).rows, info_of(A).rows, apply_operator,
                                 blocks_of(A, 0, MOPLA_AUTO), &M));
    return M ? keep_operator(M) : kind == 0 ? NULL : blocks_of(A, kind == 2 ? 7 : 0, MOPLA_AUTO);
}

START_TEST(each_preconditioner_is_the_one_of_the_callers_numbering)
{
    const mopla_csr *csr = small_mesh(_i % 2);
    mopla_operator *A = reordered(csr, MOPLA_FP64), *plain = packed(csr, MOPLA_FP64);
    mopla_operator *M = preconditioner(A, _i / 2), *plain_M = preconditioner(plain, _i / 2);
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.max_iterations = 6;
    const double *b = random_values(csr->rows), *start = random_values(csr->rows);
    double *x = on_host(csr->rows, on_device(csr->rows, start)),
           *expected = on_host(csr->rows, on_device(csr->rows, start));
    ck_assert_int_eq(solved(A, M, &options, b, x).report.iterations, 6);
    solved(plain, plain_M, &options, b, expected);
    const double size = norm_of(csr->rows, expected);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT_NEAR(x[i], expected[i], 1e-11 * size);
}

START_TEST(each_method_solves_and_follows_new_values)
{
    const mopla_csr *csr =
        shuffled(generated(_i == MOPLA_METHOD_CG ? (on_slow_gpu() ? "diffusion:2" : "diffusion:12")
                           : on_slow_gpu()       ? "transport:3"
                                                 : "transport:18"),
                 1);
    mopla_operator *A = reordered(csr, MOPLA_AUTO),
                   *M = _i == MOPLA_METHOD_RELAX ? NULL : blocks_of(A, 0, MOPLA_AUTO);
    const int64_t iterations = expect_solved(csr, A, M, using_method((mopla_method)_i)).iterations;
    mopla_csr changed = *csr;
    double *values = filled(row_begin(csr, csr->rows), 0);
    for (int64_t e = 0; e < row_begin(csr, csr->rows); e++)
        values[e] = 4 * csr->value[e];
    changed.value = values;
    OK(mopla_sparse_replace_values(A, &changed));
    if (M)
        OK(mopla_block_jacobi_refresh(M));
    ck_assert_int_eq(expect_solved(&changed, A, M, using_method((mopla_method)_i)).iterations, iterations);
}

START_TEST(the_bits_do_not_depend_on_the_threads)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = shuffled(generated(_i ? "elasticity:14" : "unstructured:12000"), _i ? 3 : 1);
    const int64_t n = csr->rows;
    const double *B = random_values(4 * n), *first = NULL;
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.max_iterations = 30;
    for (int threads = 1; threads <= 3; threads++) {
        use_threads(threads);
        mopla_operator *A = reordered(csr, MOPLA_AUTO);
        mopla_solver *solver;
        double *X = on_device(4 * n, filled(4 * n, 0));
        OK(mopla_solver_create(A, blocks_of(A, 0, MOPLA_AUTO), &options, &solver));
        ck_assert(mopla_solve(solver, on_device(n, B), X, NULL) == MOPLA_NOT_CONVERGED);
        ck_assert(mopla_solve_columns(solver, 3, on_device(3 * n, B + n), n, X + n, n, NULL) ==
                  MOPLA_NOT_CONVERGED);
        mopla_solver_destroy(solver);
        first = first ? first : on_host(4 * n, X);
        EXPECT_SAME(on_host(4 * n, X), first, 4 * n);
    }
}

typedef struct watcher {
    mopla_solver *solver;
    const mopla_csr *csr;
    const double *B;
    int64_t last_column, turns, cancel_at;
} watcher;

/* At a check, the iterate is that of the column in hand, in the caller's numbering. */
static int watch(void *user, const mopla_progress *progress)
{
    watcher *w = user;
    const int64_t n = w->csr->rows;
    w->turns += progress->column != w->last_column;
    w->last_column = progress->column;
    if (progress->checked && progress->relative_residual > 1e-6) {
        double *x = on_device(n, filled(n, 0));
        OK(mopla_solver_iterate(w->solver, x));
        ck_assert(true_residual(w->csr, w->B + progress->column * n, on_host(n, x)) <=
                  1.01 * progress->relative_residual);
    }
    return progress->iteration == w->cancel_at;
}

static mopla_status solve_watched(watcher *w, mopla_operator *A, int64_t columns, double *X,
                                  mopla_report *reports)
{
    const int64_t n = w->csr->rows;
    mopla_solver_options options = using_method(MOPLA_METHOD_AUTO);
    options.rtol = 1e-8;
    options.monitor = watch;
    options.monitor_user = w;
    double *device_X = on_device(columns * n, X);
    *reports = (mopla_report)MOPLA_REPORT_INIT;
    OK(mopla_solver_create(A, blocks_of(A, 0, MOPLA_AUTO), &options, &w->solver));
    const mopla_status status =
        mopla_solve_columns(w->solver, columns, on_device(columns * n, w->B), n, device_X, n, reports);
    mopla_solver_destroy(w->solver);
    memcpy(X, on_host(columns * n, device_X), (size_t)(columns * n) * sizeof *X);
    return status;
}

/* One column is zero, and the others' sizes are far apart. */
START_TEST(columns_go_together_and_each_is_checked)
{
    const mopla_csr *csr = small_mesh(_i);
    const int64_t n = csr->rows, columns = on_slow_gpu() ? 4 : 11;
    double *B = random_values(columns * n), *X = filled(columns * n, 0);
    for (int64_t i = 0; i < columns * n; i++)
        B[i] *= i / n == 1 ? 0 : ldexp(1, (int)(i / n) * 40 - 200);
    watcher w = {NULL, csr, B, .cancel_at = -1};
    mopla_report reports[11];
    OK(solve_watched(&w, reordered(csr, MOPLA_AUTO), columns, X, reports));
    ck_assert_int_gt(w.turns, 2 * columns);
    ck_assert(reports[1].iterations == 0 && norm_of(n, X + n) == 0);
    for (int64_t j = 0; j < columns; j += 1 + (j == 0)) {
        const double residual = true_residual(csr, B + j * n, X + j * n);
        ck_assert(reports[j].stop == MOPLA_STOP_CONVERGED && residual <= 1e-8);
        EXPECT_NEAR(reports[j].relative_residual, residual, 0.01 * residual);
    }
}

START_TEST(a_bad_column_or_a_cancellation_ends_the_call)
{
    const mopla_csr *csr = small_mesh(false);
    const int64_t n = csr->rows;
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    double *B = random_values(4 * n), *X = filled(4 * n, 0);
    watcher w = {NULL, csr, B, .cancel_at = 3};
    mopla_report reports[4];
    FAILS(solve_watched(&w, A, 4, X, reports), MOPLA_CANCELLED, "column 1: ");
    for (int j = 0; j < 4; j++)
        ck_assert(reports[j].stop == MOPLA_STOP_CANCELLED && reports[j].iterations < 12);
    B[3 * n] = NAN;
    w.cancel_at = -1;
    FAILS(solve_watched(&w, A, 4, X, reports), MOPLA_INVALID_INPUT, "column 4: ");
    ck_assert(true_residual(csr, B + 2 * n, X + 2 * n) <= 1e-8);
}

/* The second column alone meets the negative eigenvalue. */
START_TEST(a_column_that_breaks_down_does_not_stop_the_others)
{
    mopla_operator *A = reordered(SQUARE(3, 1, 2, 0, 2, 1, 0, 0, 0, 4), MOPLA_AUTO);
    const mopla_solver_options options = using_method(_i ? MOPLA_METHOD_AUTO : MOPLA_METHOD_CG);
    mopla_report reports[3] = {MOPLA_REPORT_INIT};
    mopla_solver *solver;
    double *X = on_device(9, filled(9, 0));
    OK(mopla_solver_create(A, NULL, &options, &solver));
    const mopla_status status =
        mopla_solve_columns(solver, 3, on_device(9, VECTOR(3, 3, 0, -1, 1, 0, 0, 0, 4)), 3, X, 3, reports);
    mopla_solver_destroy(solver);
    if (_i)
        OK(status);
    else
        FAILS(status, MOPLA_NOT_CONVERGED, "column 2: CG broke down");
    const double *expected = VECTOR(1, 1, 0, _i, -_i, 0, 0, 0, 1), *found = on_host(9, X);
    for (int i = 0; i < 9; i++)
        EXPECT_NEAR(found[i], expected[i], 1e-9);
}

TEST_FILE(kernels, numbering)
{
    tcase_add_loop_test(tests, each_preconditioner_is_the_one_of_the_callers_numbering, 0, 10);
    tcase_add_loop_test(tests, each_method_solves_and_follows_new_values, MOPLA_METHOD_CG,
                        MOPLA_METHOD_RELAX + 1);
    tcase_add_loop_test(tests, the_bits_do_not_depend_on_the_threads, 0, 2);
    tcase_add_loop_test(tests, columns_go_together_and_each_is_checked, 0, 2);
    tcase_add_test(tests, a_bad_column_or_a_cancellation_ends_the_call);
    tcase_add_loop_test(tests, a_column_that_breaks_down_does_not_stop_the_others, 0, 2);
}
