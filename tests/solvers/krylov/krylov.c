/* GMRES and BiCGSTAB, and the automatic choice of a method. */
#include "tests/support/support.h"

static mopla_solver_options krylov(int which)
{
    return using_method(which % 2 ? MOPLA_METHOD_BICGSTAB : MOPLA_METHOD_GMRES);
}

/* The cyclic shift gains nothing from b = e_1 before iteration n. */
static const mopla_csr *cyclic_shift(int64_t n)
{
    matrix *A = matrix_new(n, n, n);
    for (int64_t row = 0; row < n; row++)
        matrix_add(A, row, (row + n - 1) % n, 1);
    return matrix_done(A);
}

START_TEST(every_form_of_matrix_and_preconditioner_is_solved)
{
    const mopla_csr *csr = generated("transport:5");
    const int form = _i / 2;
    mopla_operator *sparse =
        form == 1 ? wrapped_matrix(csr_on_device(csr, 32, 32, 0)) : packed_as_if_large(csr);
    mopla_operator *M = form == 0 ? NULL : blocks_of(sparse, 5, MOPLA_AUTO);
    const mopla_solver_options options = krylov(_i);
    const mopla_report report = expect_solved(csr, form == 3 ? as_functions(sparse) : sparse, M, options);
    ck_assert(report.method == options.method && report.widened_at < 0);
    ck_assert((report.restart == 30 && report.condition_estimate > 1) == (_i % 2 == 0));
}

START_TEST(a_narrow_basis_is_smaller_and_costs_few_iterations)
{
    const mopla_csr *csr = generated(on_slow_gpu() ? "transport:5" : "transport:17");
    mopla_operator *A = packed(csr, MOPLA_FP64), *M = blocks_of(A, 1, MOPLA_AUTO);
    mopla_solver_options options = krylov(0);
    options.restart = 10;
    options.flexible = _i % 2 ? MOPLA_FLEXIBLE_ALWAYS : MOPLA_FLEXIBLE_NEVER;
    options.basis_storage = MOPLA_FP64;
    const mopla_report wide = expect_solved(csr, A, M, options);
    options.basis_storage = (mopla_format)_i;
    const mopla_report narrow = expect_solved(csr, A, M, options);
    ck_assert(narrow.basis_formats == 1u << _i &&
              narrow.basis_bytes * 64 == wide.basis_bytes * mopla_format_bits(options.basis_storage));
    ck_assert_int_le(narrow.iterations,
                     wide.iterations * (mopla_format_bits(options.basis_storage) == 16 ? 200 : 110) / 100);
}

typedef struct varying {
    mopla_operator *M[2];
    int calls;
} varying;

static int apply_varying(void *user, const double *x, double *y)
{
    varying *v = user;
    v->calls++;
    return mopla_apply(v->M[v->calls % 2], 1 + v->calls % 3, x, 0, y);
}

START_TEST(a_preconditioner_that_is_a_function_may_vary)
{
    const mopla_csr *csr = generated("transport:5");
    mopla_operator *A = packed_as_if_large(csr), *M;
    varying v = {{blocks_of(A, 1, MOPLA_AUTO), blocks_of(A, 25, MOPLA_AUTO)}, 0};
    OK(mopla_operator_create(ctx, csr->rows, csr->rows, apply_varying, &v, &M));
    const mopla_report fixed = expect_solved(csr, A, v.M[0], krylov(0)),
                       flexible = expect_solved(csr, A, keep_operator(M), krylov(0));
    ck_assert(flexible.basis_bytes == 2 * fixed.basis_bytes);
    ck_assert_int_le(flexible.iterations, fixed.iterations * 5 / 4);
}

START_TEST(an_automatic_restart_grows_and_a_named_one_stagnates)
{
    mopla_solver_options options = krylov(0);
    options.restart = _i ? 5 : 0;
    double *b = filled(40, 0), *x = filled(40, 0);
    b[0] = 1;
    const outcome result = solved(packed(cyclic_shift(40), MOPLA_AUTO), NULL, &options, b, x);
    if (_i) {
        FAILS(result.status, MOPLA_NOT_CONVERGED, "stagnated");
        ck_assert(result.report.iterations <= 50 && result.report.relative_residual == 1);
    } else {
        ck_assert(result.status == MOPLA_OK && result.report.restart == 40);
        EXPECT_NEAR(x[39], 1, 1e-10);
    }
}

START_TEST(automatic_storage_widens_where_rounding_spoils_the_solve)
{
    const mopla_csr *csr = SQUARE(3, 1 / 3.0, 1 / 7.0, 0, 2 / 3.0, 2 / 7.0 + 1e-8, 0, 0.1, 0, 1.3);
    mopla_solver_options options = krylov(_i);
    options.rtol = 1e-6;
    const mopla_report report = expect_solved(csr, packed_as_if_large(csr), NULL, options);
    ck_assert(report.widened_at >= 0 && (_i || report.basis_formats == (1 << MOPLA_FP32 | 1 << MOPLA_FP64)));
}

/* r . A r = 0 for a skew matrix; the second makes rho vanish, and the last ends in one step. */
START_TEST(breakdowns_are_survived)
{
    const mopla_csr *csr = _i < 2 ? SQUARE(2, 0, 1, -1, 0) : _i < 4 ? cyclic_shift(3) : SQUARE(2, 2, 0, 0, 2);
    const mopla_solver_options options = krylov(_i);
    double x[3] = {0};
    OK(solved(packed(csr, MOPLA_AUTO), NULL, &options, VECTOR(1, 0, 0), x).status);
    ck_assert(true_residual(csr, VECTOR(1, 0, 0), x) <= 1e-10);
}

START_TEST(a_system_without_a_solution_ends_promptly)
{
    const mopla_solver_options options = krylov(_i);
    double x[3] = {0};
    const outcome result =
        solved(packed(SQUARE(3, 1, 2, 0, 2, 4, 0, 0, 1, 1), MOPLA_AUTO), NULL, &options, VECTOR(1, 0, 1), x);
    ck_assert(result.status == MOPLA_NOT_CONVERGED && result.report.iterations <= 2100);
    ck_assert(result.report.relative_residual <= 1 && isfinite(x[0] + x[1] + x[2]));
}

START_TEST(the_size_of_the_data_does_not_matter)
{
    const double a = _i / 2 % 2 ? 1e200 : 1e-200, b = _i / 4 ? a * 1e90 : a * 1e-90;
    const mopla_solver_options options = krylov(_i);
    double x[2] = {0};
    OK(solved(packed(SQUARE(2, 2 * a, a, 0, 4 * a), MOPLA_AUTO), NULL, &options, VECTOR(4 * b, 8 * b), x)
           .status);
    EXPECT_NEAR(x[0] * a / b, 1, 1e-9);
    EXPECT_NEAR(x[1] * a / b, 2, 1e-9);
}

static int cancel_at_five(void *user, const mopla_progress *progress)
{
    (void)user;
    return progress->iteration == 5;
}

START_TEST(a_solve_that_is_cut_short_reports_the_true_residual)
{
    const mopla_csr *csr = generated("transport:5");
    mopla_solver_options options = krylov(_i);
    options.max_iterations = _i / 2 == 0 ? 5 : -1;
    options.monitor = _i / 2 == 1 ? cancel_at_five : NULL;
    options.rtol = _i / 2 == 2 ? 1e-19 : 1e-10;
    double *b = random_values(csr->rows), *x = filled(csr->rows, 0);
    const outcome result = solved(packed_as_if_large(csr), NULL, &options, b, x);
    FAILS(result.status, _i / 2 == 1 ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED,
          _i / 2 == 2 ? "stagnated" : "after 5 iterations");
    ck_assert(result.report.relative_residual < (_i / 2 == 2 ? 1e-14 : 0.5) &&
              result.report.iterations < 1000);
    EXPECT_NEAR(result.report.relative_residual, true_residual(csr, b, x), 1e-14);
}

START_TEST(the_automatic_method_follows_the_values)
{
    const mopla_csr *values[] = {SQUARE(2, 2, 1, 1, 2), SQUARE(2, 2, 1, 0.5, 2), SQUARE(2, 1, 2, 2, -5),
                                 SQUARE(2, 3, 1, 1, 2)};
    const mopla_method methods[] = {MOPLA_METHOD_CG, MOPLA_METHOD_GMRES, MOPLA_METHOD_MINRES,
                                    MOPLA_METHOD_CG};
    mopla_operator *A = packed(values[0], MOPLA_AUTO);
    mopla_solver *solver;
    OK(mopla_solver_create(A, NULL, NULL, &solver));
    for (int k = 0; k < 4; k++) {
        mopla_report report = MOPLA_REPORT_INIT;
        double *x = on_device(2, VECTOR(0, 0));
        OK(mopla_sparse_replace_values(A, values[k]));
        OK(mopla_solve(solver, on_device(2, VECTOR(1, 2)), x, &report));
        ck_assert(report.method == methods[k] &&
                  true_residual(values[k], VECTOR(1, 2), on_host(2, x)) <= 1e-10);
    }
    mopla_solver_destroy(solver);
}

static int meddle(void *solver, const mopla_progress *progress)
{
    (void)progress;
    FAILS(mopla_solver_set_options(*(mopla_solver **)solver, NULL), MOPLA_INVALID_INPUT, "own monitor");
    return 1;
}

START_TEST(bad_options_are_named)
{
    mopla_operator *A = packed(SQUARE(1, 2), MOPLA_AUTO);
    mopla_solver_options options = krylov(0);
    mopla_solver *solver;
    options.monitor = meddle;
    options.monitor_user = &solver;
    OK(mopla_solver_create(A, NULL, &options, &solver));
    ck_assert(mopla_solve(solver, on_device(1, VECTOR(1)), on_device(1, VECTOR(0)), NULL) == MOPLA_CANCELLED);
    mopla_solver_destroy(solver);
    options.restart = MOPLA_MAX_RESTART + 1;
    FAILS(mopla_solver_create(A, NULL, &options, &solver), MOPLA_INVALID_INPUT, "restart is 2001");
    options.restart = 0;
    options.basis_storage = MOPLA_FIXED32;
    FAILS(mopla_solver_create(A, NULL, &options, &solver), MOPLA_INVALID_INPUT, "floating format");
}

TEST_FILE(kernels, krylov)
{
    tcase_add_loop_test(tests, every_form_of_matrix_and_preconditioner_is_solved, 0, 8);
    tcase_add_loop_test(tests, a_narrow_basis_is_smaller_and_costs_few_iterations, MOPLA_FP32,
                        MOPLA_SEG48 + 1);
    tcase_add_test(tests, a_preconditioner_that_is_a_function_may_vary);
    tcase_add_loop_test(tests, an_automatic_restart_grows_and_a_named_one_stagnates, 0, 2);
    tcase_add_loop_test(tests, automatic_storage_widens_where_rounding_spoils_the_solve, 0, 2);
    tcase_add_loop_test(tests, breakdowns_are_survived, 0, 6);
    tcase_add_loop_test(tests, a_system_without_a_solution_ends_promptly, 0, 2);
    tcase_add_loop_test(tests, the_size_of_the_data_does_not_matter, 0, 8);
    tcase_add_loop_test(tests, a_solve_that_is_cut_short_reports_the_true_residual, 0, 6);
    tcase_add_test(tests, the_automatic_method_follows_the_values);
    tcase_add_test(tests, bad_options_are_named);
}
