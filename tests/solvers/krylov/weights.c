/* Square systems whose units could fool the stopping test, and the iterate as a monitor sees it. */
#include "tests/support/support.h"

enum { METHODS = MOPLA_METHOD_RELAX + 1 };

START_TEST(a_huge_row_does_not_hide_the_others)
{
    const mopla_method method = (mopla_method)(_i % METHODS);
    const mopla_csr *csr = SQUARE(3, 1e30, -1, 0, -1, 2, -1, 0, -1, 1);
    mopla_operator *A =
        _i / METHODS == 2 ? wrapped_matrix(csr_on_device(csr, 32, 32, 0)) : packed(csr, MOPLA_AUTO);
    mopla_operator *M =
        _i / METHODS == 1 && method != MOPLA_METHOD_RELAX ? blocks_of(A, 0, MOPLA_AUTO) : NULL;
    const mopla_solver_options options = using_method(method);
    double x[3] = {0};
    const outcome result = solved(A, M, &options, VECTOR(1e30, 0, 0), x);
    OK(result.status);
    for (int i = 0; i < 3; i++) /* the equilibrated inverse has norm 5 */
        EXPECT_NEAR(x[i], 1, 5 * 8 * options.rtol);
    ck_assert(result.report.relative_residual <= result.report.equilibrated_residual &&
              result.report.equilibrated_residual <= 8 * options.rtol);
}

START_TEST(the_answer_as_given_is_no_start_that_passes)
{
    mopla_operator *A = packed(SQUARE(3, 1e30, -1, 0, -1, 2, -1, 0, -1, 1), MOPLA_AUTO);
    mopla_solver_options options = using_method(MOPLA_METHOD_AUTO);
    options.max_iterations = 0;
    FAILS(solved(A, NULL, &options, VECTOR(1e30, 0, 0), VECTOR(1, 0, 0)).status, MOPLA_NOT_CONVERGED,
          "in the equilibrated equations");
}

typedef enum boundary { CONDENSED, PENALTY, IDENTITY } boundary;

/* A chain of stiff springs under a uniform load, with its first node held at 1. x_i = 1 + i (2 n - 1 - i) / 2
 * n^2. The condensed system has a stiff row of its own for that node, and no coupling to it. */
static const mopla_csr *held_chain(int n, boundary how, double *b)
{
    const double stiffness = 0x1p35;
    matrix *A = matrix_new(n, n, 3 * n);
    b[0] = how == PENALTY ? 1e30 : how == IDENTITY ? 1 : stiffness;
    matrix_add(A, 0, 0, b[0]);
    if (how == PENALTY)
        matrix_add(A, 0, 1, -stiffness);
    for (int i = 1; i < n; i++) {
        if (i > 1 || how != CONDENSED)
            matrix_add(A, i, i - 1, -stiffness);
        matrix_add(A, i, i, i + 1 < n ? 2 * stiffness : stiffness);
        if (i + 1 < n)
            matrix_add(A, i, i + 1, -stiffness);
        b[i] = stiffness / n / n + (i == 1 && how == CONDENSED ? stiffness : 0);
    }
    return matrix_done(A);
}

/* The condensed system's residual of rtol, with its least eigenvalue of 2.4 / n^2, allows this error. */
START_TEST(boundary_rows_give_the_condensed_systems_accuracy)
{
    const int n = 70;
    double *b = filled(n, 0), *x = filled(n, 0);
    mopla_operator *A = packed_as_if_large(held_chain(n, (boundary)(_i % 3), b));
    mopla_solver_options options = using_method(_i % 3 == IDENTITY ? MOPLA_METHOD_GMRES : MOPLA_METHOD_AUTO);
    options.rtol = 1e-7;
    mopla_solver *solver;
    OK(mopla_solver_create(_i / 3 ? as_functions(A) : A, _i / 3 ? NULL : blocks_of(A, 0, MOPLA_AUTO),
                           &options, &solver));
    double *found = on_device(n, x);
    const mopla_status status = mopla_solve(solver, on_device(n, b), found, NULL);
    mopla_solver_destroy(solver);
    OK(status);
    x = on_host(n, found);
    for (int i = 0; i < n; i++)
        EXPECT_NEAR(x[i], 1 + i * (2.0 * n - 1 - i) / (2.0 * n * n), options.rtol * n * n);
}

/* A penalty row's residual is its neighbour's force, which no double for x[0] can cancel. */
START_TEST(an_absolute_tolerance_beside_a_huge_row_gives_the_answer)
{
    const int n = 70;
    double *b = filled(n, 0), *x = filled(n, 0);
    mopla_operator *A = packed(held_chain(n, _i ? PENALTY : CONDENSED, b), MOPLA_AUTO);
    mopla_solver_options options = using_method(MOPLA_METHOD_AUTO);
    options.rtol = 0;
    options.atol = 1e-2;
    const outcome result = solved(A, blocks_of(A, 0, MOPLA_AUTO), &options, b, x);
    ck_assert(result.report.stop == (_i ? MOPLA_STOP_STAGNATED : MOPLA_STOP_CONVERGED));
    EXPECT_NEAR(x[n - 1], 1 + (n - 1.0) / (2 * n), 1e-10 * n * n);
}

START_TEST(a_small_even_system_is_judged_as_given)
{
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.rtol = 0.3;
    const outcome result = solved(packed(SQUARE(3, 4, -1, 0, -1, 4, -1, 0, -1, 4), MOPLA_AUTO), NULL,
                                  &options, VECTOR(1, 1e-9, 1e-18), filled(3, 0));
    ck_assert(result.status == MOPLA_OK && result.report.iterations == 1);
}

/* In exact arithmetic: each product is split in two, and the parts are summed in long double. */
static double exact_residual(const mopla_csr *csr, const double *b, const double *x)
{
    double *r = filled(csr->rows, 0);
    for (int64_t row = 0; row < csr->rows; row++) {
        long double high = 0, low = 0;
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++) {
            const double term = csr->value[e] * x[column_at(csr, e)];
            high += term;
            low += fma(csr->value[e], x[column_at(csr, e)], -term);
        }
        r[row] = (double)(b[row] - high - low);
    }
    return norm_of(csr->rows, r) / norm_of(csr->rows, b);
}

/* Springs that are barely held. x is so large that the rounding of A x is about the tolerance. */
START_TEST(a_success_holds_in_exact_arithmetic)
{
    int successes = 0, failures = 0;
    for (int trial = 0; trial < (on_slow_gpu() ? 24 : 240); trial++) {
        const int n = 2 + trial % 3;
        const double *w = random_values(n), *b = random_values(n), support = pow(10, -5 - trial % 8 * 0.5);
        matrix *A = matrix_new(n, n, 3 * n);
        for (int i = 0; i < n; i++) {
            if (i > 0)
                matrix_add(A, i, i - 1, -2 - w[i - 1]);
            matrix_add(A, i, i, (i > 0 ? 2 + w[i - 1] : support) + (i + 1 < n ? 2 + w[i] : 0));
            if (i + 1 < n)
                matrix_add(A, i, i + 1, -2 - w[i]);
        }
        const mopla_csr *csr = matrix_done(A);
        const mopla_solver_options options = using_method((mopla_method)_i);
        double *x = filled(n, 0);
        const outcome result = solved(packed(csr, MOPLA_AUTO), NULL, &options, b, x);
        const bool success = result.status == MOPLA_OK;
        EXPECT(result.report.stop != MOPLA_STOP_LIMIT, "trial %d did not end by itself", trial);
        successes += success;
        failures += !success;
        EXPECT(!success || exact_residual(csr, b, x) <= options.rtol * (1 + 1e-6), "trial %d", trial);
    }
    ck_assert(successes > 0 && failures > 0);
}

/* The test of symmetry lets the first pass, and a function is taken on trust. */
START_TEST(cg_on_a_nearly_symmetric_matrix_solves_that_matrix)
{
    const double skew = _i ? 0.05 : 1e-7;
    const mopla_csr *csr = SQUARE(3, 2, -1 + skew, 0, -1, 2, -1, 0, -1 - skew, 2);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    expect_solved(csr, _i ? as_functions(A) : A, NULL, using_method(MOPLA_METHOD_CG));
}

START_TEST(new_values_are_measured_again)
{
    mopla_operator *A = packed(SQUARE(3, 2, -1, 0, -1, 2, -1, 0, -1, 1), MOPLA_AUTO);
    mopla_solver *solver;
    OK(mopla_solver_create(A, NULL, NULL, &solver));
    OK(mopla_sparse_replace_values(A, SQUARE(3, 1e30, -1, 0, -1, 2, -1, 0, -1, 1)));
    double *x = on_device(3, VECTOR(0, 0, 0));
    const mopla_status status = mopla_solve(solver, on_device(3, VECTOR(1e30, 0, 0)), x, NULL);
    mopla_solver_destroy(solver);
    OK(status);
    EXPECT_NEAR(on_host(3, x)[2], 1, 4e-9);
}

typedef struct watcher {
    mopla_solver *solver;
    const mopla_csr *csr;
    const double *b;
    double *x;
    int comparisons;
} watcher;

static int compare_iterate(void *user, const mopla_progress *progress)
{
    watcher *w = user;
    OK(mopla_solver_iterate(w->solver, w->x));
    const double residual = true_residual(w->csr, w->b, on_host(w->csr->rows, w->x));
    w->comparisons += fabs(residual - progress->relative_residual) < 1e-12;
    return 0;
}

START_TEST(a_monitor_can_read_the_iterate)
{
    watcher w = {.csr = generated("poisson:5")};
    const int64_t n = w.csr->rows;
    w.b = random_values(n);
    w.x = on_device(n, w.b);
    mopla_solver_options options = using_method((mopla_method)_i);
    options.monitor = compare_iterate;
    options.monitor_user = &w;
    options.rtol = 1e-4;
    mopla_report report = MOPLA_REPORT_INIT;
    OK(mopla_solver_create(packed(w.csr, MOPLA_FP64), NULL, &options, &w.solver));
    OK(mopla_solve(w.solver, on_device(n, w.b), on_device(n, filled(n, 0)), &report));
    FAILS(mopla_solver_iterate(w.solver, w.x), MOPLA_INVALID_INPUT, "monitor");
    mopla_solver_destroy(w.solver);
    const bool runs_ahead = on_gpu() && _i != MOPLA_METHOD_BICGSTAB;
    ck_assert_int_ge(w.comparisons,
                     report.checks + (_i == MOPLA_METHOD_GMRES || runs_ahead ? 0 : report.iterations));
}

TEST_FILE(kernels, weights)
{
    tcase_add_loop_test(tests, a_huge_row_does_not_hide_the_others, 0, 3 * METHODS);
    tcase_add_test(tests, the_answer_as_given_is_no_start_that_passes);
    tcase_add_loop_test(tests, boundary_rows_give_the_condensed_systems_accuracy, 0, 6);
    tcase_add_loop_test(tests, a_success_holds_in_exact_arithmetic, MOPLA_METHOD_CG, MOPLA_METHOD_RELAX);
    tcase_add_loop_test(tests, cg_on_a_nearly_symmetric_matrix_solves_that_matrix, 0, 2);
    tcase_add_loop_test(tests, an_absolute_tolerance_beside_a_huge_row_gives_the_answer, 0, 2);
    tcase_add_test(tests, a_small_even_system_is_judged_as_given);
    tcase_add_test(tests, new_values_are_measured_again);
    tcase_add_loop_test(tests, a_monitor_can_read_the_iterate, MOPLA_METHOD_CG, METHODS);
}
