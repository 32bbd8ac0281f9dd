/* Singular systems, with a null space that is found or named. */
#include "tests/support/meshes.h"

static double mean_of(int64_t n, const double *x)
{
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i];
    return sum / (double)n;
}

/* Half a period, whose mean is zero; plus `offset`. */
static double *cosine(int64_t n, double offset)
{
    double *b = filled(n, 0);
    for (int64_t i = 0; i < n; i++)
        b[i] = cos(M_PI * ((double)i + 0.5) / (double)n) + offset;
    return b;
}

static const mopla_csr *free_chain(int64_t n)
{
    matrix *A = matrix_new(n, n, 3 * n);
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i > 0 ? i - 1 : 0; j <= i + 1 && j < n; j++)
            matrix_add(A, i, j, i != j ? -1 : i == 0 || i == n - 1 ? 1 : 2);
    return matrix_done(A);
}

/* The cosine is an eigenvector. A relative residual of rtol allows that relative error in x. */
START_TEST(a_nearly_consistent_system_gets_its_least_squares_solution)
{
    enum { N = 400 };
    const mopla_null_space kind = MOPLA_NULL_AUTO + _i % 3;
    const double eigenvalue = 2 - 2 * cos(M_PI / N), *exact = cosine(N, 0);
    mopla_operator *A = _i % 2 ? reordered(free_chain(N), MOPLA_AUTO) : packed(free_chain(N), MOPLA_AUTO),
                   *M = _i < 3 ? NULL : multigrid_of(A, multigrid_defaults());
    const traced_outcome result = solved_to(1e-10, A, M, kind, filled(N, 3), cosine(N, 1e-8));
    if (kind == MOPLA_NULL_AUTO)
        FAILS(result.status, MOPLA_NOT_CONVERGED, "no x can meet 1.41e-08 of b");
    else
        OK(result.status);
    EXPECT_NEAR(result.report.inconsistency, sqrt(2) * 1e-8, 1e-14);
    EXPECT_NEAR(result.report.relative_residual, sqrt(2) * 1e-8, 1e-10);
    for (int i = 0; i < N; i++)
        EXPECT_NEAR(result.x[i] * eigenvalue, exact[i], 1e-10 * sqrt(N));
    const traced_outcome loose = solved_to(2e-8, A, M, kind, filled(N, 3), cosine(N, 1e-8));
    OK(loose.status);
    ck_assert_double_le(true_residual(free_chain(N), cosine(N, 1e-8), loose.x), 2e-8);
}

/* One body is held, and one or two float. */
START_TEST(each_floating_body_gets_a_mean_of_zero)
{
    const mopla_csr *floating = diffusion_box(8, 7, 5, 1e3, true), *held = diffusion_box(6, 5, 5, 1, false),
                    *csr = side_by_side(floating, _i % 2 ? side_by_side(floating, held) : held);
    const int64_t n = floating->rows, bodies = 1 + _i % 2;
    double *b = filled(csr->rows, 1);
    for (int k = 0; k < bodies; k++)
        memcpy(b + k * n, cosine(n, 0), (size_t)n * sizeof *b);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const traced_outcome result = solved_to(1e-8, A, multigrid_of(A, multigrid_defaults()),
                                            _i < 2 ? MOPLA_NULL_AUTO : MOPLA_NULL_NONE, NULL, b);
    OK(result.status);
    ck_assert(true_residual(csr, b, result.x) <= 1e-8 && result.report.iterations <= 27 &&
              result.report.null_vectors == (_i < 2 ? bodies : 0));
    for (int k = 0; k < result.report.null_vectors; k++)
        EXPECT_NEAR(mean_of(n, result.x + k * n), 0, (double)n * DBL_EPSILON * norm_of(n, result.x + k * n));
}

START_TEST(a_b_that_is_all_in_the_null_space_gives_zero)
{
    mopla_operator *A = packed(diffusion_box(8, 8, 1, 1, true), MOPLA_AUTO);
    const traced_outcome result =
        solved_to(1e-8, _i == 2 ? as_functions(A) : A, NULL, _i ? MOPLA_NULL_CONSTANT : MOPLA_NULL_AUTO, NULL,
                  filled(64, 0.3));
    ck_assert_int_eq(result.status, _i ? MOPLA_OK : MOPLA_NOT_CONVERGED);
    EXPECT_NEAR(result.report.inconsistency, 1, 64 * DBL_EPSILON);
    EXPECT_NEAR(norm_of(64, result.x), 0, 1e-12);
}

START_TEST(a_wrong_null_space_is_refused)
{
    const double *ones = filled(27, 1);
    mopla_operator *held = packed(diffusion_box(3, 3, 3, 1, false), MOPLA_AUTO),
                   *flow = packed(generated("transport:3"), MOPLA_AUTO);
    FAILS(solved_to(1e-8, held, NULL, MOPLA_NULL_CONSTANT, NULL, ones).status, MOPLA_INVALID_INPUT,
          "does not map constants to zero");
    FAILS(solved_to(1e-8, held, NULL, MOPLA_NULL_GIVEN, ones, ones).status, MOPLA_INVALID_INPUT,
          "does not map the null space to zero");
    FAILS(solved_to(1e-8, held, NULL, MOPLA_NULL_GIVEN, filled(27, 0), ones).status, MOPLA_INVALID_INPUT,
          "vector 1 is zero");
    FAILS(solved_to(1e-8, flow, NULL, MOPLA_NULL_CONSTANT, NULL, ones).status, MOPLA_NOT_SYMMETRIC,
          "symmetric");
    ck_assert_int_eq(solved_to(1e-8, held, NULL, MOPLA_NULL_AUTO, NULL, ones).report.null_vectors, 0);
    OK(solved_to(1e-8, flow, NULL, MOPLA_NULL_AUTO, NULL, ones).status);
}

START_TEST(a_found_null_space_follows_new_values)
{
    const mopla_csr *held = diffusion_box(4, 3, 2, 1, false);
    mopla_operator *A = packed(diffusion_box(4, 3, 2, 1, true), MOPLA_AUTO);
    double *b = on_device(24, filled(24, 1)), *x = on_device(24, filled(24, 0));
    mopla_solver *solver;
    OK(mopla_solver_create(A, NULL, NULL, &solver));
    OK(mopla_solver_set_null_space(solver, MOPLA_NULL_AUTO, 0, NULL));
    FAILS(mopla_solve(solver, b, x, NULL), MOPLA_NOT_CONVERGED, "singular");
    OK(mopla_sparse_replace_values(A, held));
    OK(mopla_solve(solver, b, x, NULL));
    mopla_solver_destroy(solver);
    ck_assert_double_le(true_residual(held, filled(24, 1), on_host(24, x)), 1e-10);
}

/* With a mean of zero, x would be large where the matrix is, and its residual would be lost in rounding. */
START_TEST(a_jump_in_a_floating_body_does_not_spoil_the_residual)
{
    enum { N = 40 };
    matrix *A = matrix_new(N, N, 3 * (int64_t)N);
    double *b = filled(N, 0);
    for (int i = 0; i < N; i++) {
        const double left = i == 0       ? 0
                            : i <= N / 2 ? 1e10
                                         : 1.1,
                     right = i == N - 1  ? 0
                             : i < N / 2 ? 1e10
                                         : 1.1;
        for (int j = i > 0 ? i - 1 : 0; j <= i + 1 && j < N; j++)
            matrix_add(A, i, j, j < i ? -left : j > i ? -right : left + right);
    }
    b[0] = 1;
    b[N - 1] = -1;
    const mopla_csr *csr = matrix_done(A);
    mopla_operator *packed_A = packed(csr, MOPLA_AUTO);
    const traced_outcome result =
        solved_to(1e-9, packed_A, blocks_of(packed_A, 1, MOPLA_AUTO), MOPLA_NULL_AUTO, NULL, b);
    OK(result.status);
    ck_assert(result.report.null_vectors == 1 && true_residual(csr, b, result.x) <= 1e-9);
}

START_TEST(rows_that_sum_to_zero_are_not_enough_if_the_columns_do_not)
{
    const mopla_csr *csr = free_chain(50);
    for (int64_t i = 1; i < 49; i += 2) {
        ((double *)csr->value)[3 * i - 1] -= 0x1p-24;
        ((double *)csr->value)[3 * i] += 0x1p-24;
    }
    const traced_outcome result = solved_to(1e-10, packed(csr, MOPLA_AUTO), NULL, MOPLA_NULL_AUTO, NULL,
                                            reference_product(csr, random_values(50), false));
    OK(result.status);
    ck_assert_int_eq(result.report.null_vectors, 0);
}

/* The last pivot of the coarsest level is rounding, of either sign. */
START_TEST(multigrid_stays_definite_on_a_floating_body_with_inclusions)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = diffusion_box(20 + _i, 16, 12, 1e6, true);
    for (int64_t e = 0; e < row_begin(csr, csr->rows); e++) /* other rounding */
        ((double *)csr->value)[e] *= 1 + 0.37 * _i;
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const traced_outcome result = solved_to(1e-6, A, multigrid_of(A, multigrid_defaults()), MOPLA_NULL_AUTO,
                                            NULL, cosine(csr->rows, 0));
    OK(result.status);
    ck_assert(result.report.attempts == 1 && result.report.iterations <= 27);
}

START_TEST(an_empty_row_with_a_small_b_is_no_success)
{
    const mopla_csr *csr = side_by_side(diffusion_box(5, 5, 4, 1, false), SQUARE(1, 0));
    double *b = filled(csr->rows, 1e12);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    b[100] = 1;
    ck_assert_int_eq(solved_to(1e-10, A, NULL, _i, NULL, b).status,
                     _i == MOPLA_NULL_CONSTANT ? MOPLA_OK : MOPLA_NOT_CONVERGED);
    b[100] = 0;
    OK(solved_to(1e-10, A, NULL, _i, NULL, b).status);
}

TEST_FILE(kernels, null_space)
{
    tcase_add_loop_test(tests, a_nearly_consistent_system_gets_its_least_squares_solution, 0, 6);
    tcase_add_loop_test(tests, each_floating_body_gets_a_mean_of_zero, 0, 4);
    tcase_add_loop_test(tests, a_b_that_is_all_in_the_null_space_gives_zero, 0, 3);
    tcase_add_test(tests, a_jump_in_a_floating_body_does_not_spoil_the_residual);
    tcase_add_test(tests, rows_that_sum_to_zero_are_not_enough_if_the_columns_do_not);
    tcase_add_loop_test(tests, multigrid_stays_definite_on_a_floating_body_with_inclusions, 0, 16);
    tcase_add_loop_test(tests, an_empty_row_with_a_small_b_is_no_success, MOPLA_NULL_NONE, MOPLA_NULL_GIVEN);
    tcase_add_test(tests, a_wrong_null_space_is_refused);
    tcase_add_test(tests, a_found_null_space_follows_new_values);
}
