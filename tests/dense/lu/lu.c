/* LU with refinement. lu_solved itself holds every success to a residual ratio below 30. */
#include <sys/mman.h>

#include "tests/support/support.h"

#define MIXED(block) lu_with(MOPLA_ARITHMETIC_MIXED, block)
#define WIDE(block) lu_with(MOPLA_ARITHMETIC_FP64, block)

static mopla_operator *dense_of(int64_t n, const double *array)
{
    mopla_operator *A;
    OK(mopla_dense_wrap(ctx, n, array, n, &A));
    return keep_operator(A);
}

static mopla_operator *lu_of(mopla_operator *A, mopla_lu_options options)
{
    mopla_operator *F;
    OK(mopla_lu_create(A, &options, &F));
    return keep_operator(F);
}

static mopla_lu_info lu_report_of(const mopla_operator *F)
{
    mopla_lu_info report = MOPLA_LU_INFO_INIT;
    OK(mopla_lu_describe(F, &report));
    return report;
}

static const struct {
    int64_t n, block;
} shapes[] = {{0, 0}, {1, 0}, {2, 1}, {3, 2}, {5, 1}, {16, 8}, {17, 8}, {33, 0}, {50, 7}, {67, 24}};

START_TEST(any_order_and_block_size_is_solved)
{
    const int64_t n = shapes[_i / 2].n;
    mopla_lu_options options = lu_with((mopla_arithmetic)(_i % 2), shapes[_i / 2].block);
    options.look_ahead = _i % 3;
    const lu_outcome result = lu_solved(n, random_values(n * n), random_values(n), options);
    OK(result.status);
    ck_assert(result.report.refinement == MOPLA_REFINEMENT_CLASSICAL);
}

/* Refinement would hide a fault in the factors. */
START_TEST(factors_alone_have_their_formats_accuracy)
{
    const int64_t n = on_slow_gpu() ? 40 : 310;
    const mopla_format storage = _i == 0 ? MOPLA_FP32 : (mopla_format)_i;
    mopla_lu_options options =
        lu_with(_i == 0 ? MOPLA_ARITHMETIC_MIXED : MOPLA_ARITHMETIC_FP64, on_slow_gpu() ? 16 : 24);
    options.storage = storage;
    const double *A = random_values(n * n), *b = random_values(n);
    mopla_operator *F = lu_of(dense_of(n, on_device(n * n, A)), options);
    const double error = residual_ratio(n, A, b, applied(F, b)) * DBL_EPSILON / 2,
                 roundoff = mopla_format_roundoff(storage);
    EXPECT(error < 30 * roundoff && error > roundoff / 100, "the error is %g roundoffs", error / roundoff);
    ck_assert(lu_report_of(F).storage == storage && info_of(F).formats == 1u << storage);
    OK(lu_solved(n, A, b, options).status);
}

START_TEST(the_factors_solve_with_the_transpose)
{
    const int64_t n = shapes[_i / 2].n;
    mopla_lu_options options = lu_with((mopla_arithmetic)(_i % 2), shapes[_i / 2].block);
    options.cpu_share = _i % 3 ? 0 : 0.5;
    double *A = random_values(n * n), *transpose = filled(n * n, 0);
    for (int64_t k = 0; k < n * n; k++) /* so that the rows and the columns have scales of their own */
        transpose[k / n + k % n * n] = A[k] *= (double)((1 + k % n % 4) * (1 + k / n % 3));
    const double *b = random_values(n), *x = applied_transposed(lu_of(dense_of(n, A), options), b);
    ck_assert_double_lt(residual_ratio(n, transpose, b, x), _i % 2 ? 30 * 0x1p29 : 30);
}

/* In the infinity norm the condition number is up to n times as large, so the largest may count as singular.
 */
START_TEST(every_condition_reaches_the_same_accuracy)
{
    const double condition = pow(10, _i);
    for (int64_t n = 5; n < (on_slow_gpu() ? 20 : 150); n = 3 * n + 1) {
        const double *A = conditioned(n, condition), *b = random_values(n);
        const lu_outcome result = lu_solved(n, A, b, MIXED(8));
        if (result.status == MOPLA_SINGULAR && condition * (double)n >= 0x1p52)
            continue;
        OK(result.status);
        if (condition <= 1e4)
            ck_assert(result.report.refinement == MOPLA_REFINEMENT_CLASSICAL && result.report.steps <= 5);
        if (condition >= 1e10)
            ck_assert(result.report.refinement != MOPLA_REFINEMENT_CLASSICAL);
        if (!on_gpu())
            OK(lu_solved(n, A, b, WIDE(8)).status);
    }
}

START_TEST(gmres_comes_before_the_fall_back_which_lasts)
{
    const int64_t n = 24;
    mopla_operator *A = dense_of(n, on_device(n * n, conditioned(n, 3e7))), *F = lu_of(A, MIXED(8));
    double *b = on_device(n, random_values(n)), *x = on_device(n, filled(n, 0));
    mopla_refine_options options = MOPLA_REFINE_OPTIONS_INIT;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    options.max_steps = 2;
    OK(mopla_refine(A, F, &options, 1, b, n, x, n, &report));
    ck_assert(report.refinement == MOPLA_REFINEMENT_GMRES && report.gmres_iterations > 0 &&
              lu_report_of(F).storage == MOPLA_FP32);
    options.max_gmres_iterations = 0;
    options.fall_back = false;
    FAILS(mopla_refine(A, F, &options, 1, b, n, x, n, &report), MOPLA_NOT_CONVERGED, "stalled");
    for (int call = 0; call < 2; call++) {
        options.fall_back = call == 0;
        OK(mopla_refine(A, F, &options, 1, b, n, x, n, &report));
        ck_assert(report.refinement == MOPLA_REFINEMENT_FP64 && report.fallback == MOPLA_FALLBACK_STALLED &&
                  report.backward_error < 6e-16);
    }
    ck_assert(lu_report_of(F).storage == MOPLA_FP64 && lu_report_of(F).fallback == MOPLA_FALLBACK_STALLED);
}

static const struct {
    double A[4], b[2], x[2];
    mopla_fallback fallback;
} cases[] = {
    {{2e-30, 1e-30, 1e-30, 2e-30}, {3e20, 3e20}, {1e50, 1e50}, MOPLA_FALLBACK_NONE},
    {{4, 1, 1, 3}, {1e-40, 2e-40}, {1e-40 / 11, 7e-40 / 11}, MOPLA_FALLBACK_NONE},
    {{1, 1, 1, 1 + 0x1p-30}, {2, 2 + 0x1p-30}, {1, 1}, MOPLA_FALLBACK_SINGULAR},
    {{1.6e308, 0.4e308, -1.6e308, 1.2e308}, {0, 1.6e308}, {1, 1}, MOPLA_FALLBACK_NONE},
    {{0x4p-1070, 0x1p-1070, 0x1p-1070, 0x3p-1070},
     {0x1p-1070, 0x2p-1070},
     {1.0 / 11, 7.0 / 11},
     MOPLA_FALLBACK_NONE},
    {{4e300, 1e300, 1e300, 3e300}, {1, 2}, {1e-300 / 11, 7e-300 / 11}, MOPLA_FALLBACK_NONE},
    /* The unscaled residual cannot see the second row here, nor the second unknown in the next. */
    {{1, 0, 0, 3e-200}, {1, 1e-200}, {1, 1.0 / 3}, MOPLA_FALLBACK_NONE},
    {{4, 1, 1.1e100, 3.3e100}, {1, 2}, {1.0 / 11, 7e-100 / 12.1}, MOPLA_FALLBACK_NONE},
    {{1e220, 0, 0, 1e-220}, {1e220, 1e-220}, {1, 1}, MOPLA_FALLBACK_NONE},
    {{2e170, 1e170, 1e-170, 3e-170}, {3, 4}, {1e-170, 1e170}, MOPLA_FALLBACK_NONE},
    {{2e100, 1e-100, 1e100, 3.3e-100}, {3e100, 4.3e-100}, {1, 1}, MOPLA_FALLBACK_NONE},
    {{4, 1, 1, 3}, {0, 0}, {0, 0}, MOPLA_FALLBACK_NONE},
};

START_TEST(no_scale_is_lost_in_fp32)
{
    const lu_outcome result = lu_solved(2, cases[_i].A, cases[_i].b, MIXED(0));
    OK(result.status);
    ck_assert(result.report.fallback == cases[_i].fallback);
    for (int i = 0; i < 2; i++)
        EXPECT_NEAR(result.x[i], cases[_i].x[i], 32 * DBL_EPSILON * cases[_i].x[i]);
}

/* Wilkinson's matrix doubles its last column at each step. */
static double *wilkinson(int64_t n)
{
    double *A = filled(n * n, 0);
    for (int64_t k = 0; k < n * n; k++)
        A[k] = k % n == k / n || k / n == n - 1 ? 1 : k % n > k / n ? -1 : 0;
    return A;
}

/* Its condition number is n, and its last column is b. */
START_TEST(growth_is_not_taken_for_singularity)
{
    const int64_t n = on_slow_gpu() ? 120 : 200;
    const lu_outcome result = lu_solved(n, wilkinson(n), filled(n, 1), WIDE(0));
    OK(result.status);
    ck_assert(result.report.condition_estimate <= (double)n);
    for (int64_t i = 0; i < n; i++)
        EXPECT_NEAR(result.x[i], i == n - 1, (double)n * DBL_EPSILON);
}

START_TEST(growth_past_the_formats_range_falls_back)
{
    const int64_t n = _i ? 131 : 20;
    double *A = wilkinson(n);
    mopla_lu_options options = _i ? MIXED(64) : WIDE(4);
    options.storage = _i ? MOPLA_FP32 : MOPLA_FP16;
    if (_i) { /* the pivot overflows; in FP16 only the stored U does, which refinement finds */
        ck_assert(lu_report_of(lu_of(dense_of(n, A), options)).fallback == MOPLA_FALLBACK_NOT_FINITE);
        return;
    }
    const lu_outcome result = lu_solved(n, A, random_values(n), options);
    ck_assert(result.status == MOPLA_OK && result.report.fallback == MOPLA_FALLBACK_NOT_FINITE);
}

START_TEST(the_units_of_an_unknown_do_not_sway_the_pivots)
{
    const lu_outcome result = lu_solved(3, VECTOR(1e-13, 1, 1, 1, 0.7, 1, 0, 1e17, 2e17),
                                        VECTOR(0.7, 1.69, 2.8), lu_with((mopla_arithmetic)_i, 0));
    EXPECT_NEAR(result.x[0], 0.3, 1e-12);
}

START_TEST(the_residuals_own_rounding_is_no_failure)
{
    const int64_t n = on_slow_gpu() ? 40 : 1000;
    for (int k = 1; k <= (on_slow_gpu() ? 1 : 3); k++) {
        double *A = filled(n * n, 0.01 * k), *x = on_device(n, A);
        for (int64_t i = 0; i < n; i++)
            A[i * (n + 1)] += 1;
        const mopla_lu_options options = lu_with((mopla_arithmetic)_i, 0);
        mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
        OK(mopla_lu_solve(ctx, n, A, n, &options, 1, on_device(n, filled(n, 1 + 0.01 * k * (double)n)), n, x,
                          n, &report));
        ck_assert(report.refinement == MOPLA_REFINEMENT_CLASSICAL);
        EXPECT_NEAR(on_host(n, x)[0], 1, 32 * (double)n * DBL_EPSILON);
    }
}

START_TEST(failures_are_named)
{
    const mopla_lu_options options = lu_with((mopla_arithmetic)(_i % 2), 1 + _i);
    FAILS(lu_solved(3, filled(9, 1), filled(3, 1), options).status, MOPLA_SINGULAR, "pivot 2 is zero");
    FAILS(lu_solved(4, VECTOR(1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1), filled(4, 1), options).status,
          MOPLA_SINGULAR, "pivot 3 is zero");
    FAILS(lu_solved(2, VECTOR(1, 0, 0, _i % 2 ? NAN : INFINITY), filled(2, 1), options).status,
          MOPLA_INVALID_INPUT, "column 2 of the matrix");
    const double *dependent = VECTOR(7, 8, 15, -9, 8, -1, -5, -5, -10);
    ck_assert(lu_solved(3, dependent, VECTOR(1, 0, 0), options).status ==
              lu_solved(3, dependent, VECTOR(1, 0, 0), WIDE(1 + _i)).status);
    FAILS(lu_solved(1, VECTOR(1), VECTOR(NAN), options).status, MOPLA_INVALID_INPUT, "right-hand side 1");
    FAILS(lu_solved(1, VECTOR(1e-300), VECTOR(1e300), options).status, MOPLA_OVERFLOW, "too large");
    FAILS(lu_solved(1, VECTOR(1e300), VECTOR(1e-300), options).status, MOPLA_OVERFLOW, "too small");
}

START_TEST(kept_factors_solve_many_columns_with_gaps)
{
    const int64_t n = 21, columns = on_slow_gpu() ? 3 : 260, leading = n + 2;
    const double *entries = random_values(n * n);
    double *B = random_values(leading * columns);
    for (int64_t k = 0; k < leading * columns; k++)
        B[k] = k % leading >= n ? NAN : ldexp(B[k], (int)(k / leading % 3 - 1) * 900);
    mopla_operator *A = dense_of(n, entries), *F = lu_of(A, MIXED(8)); /* from the host, also for a GPU */
    double *X = on_device(leading * columns, filled(leading * columns, 7));
    OK(mopla_refine(A, F, NULL, columns, on_device(leading * columns, B), leading, X, leading, NULL));
    X = on_host(leading * columns, X);
    for (int64_t j = 0; j < columns; j++)
        EXPECT(residual_ratio(n, entries, B + j * leading, X + j * leading) < 30 && X[j * leading + n] == 7,
               "column %d", (int)j);
}

START_TEST(a_cholesky_factor_is_refined_in_the_same_way)
{
    const int64_t n = 64;
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(n, 2, false)), matern(1, 0.1, 0.5, 0)),
                   *L = factored(A, factoring_at(1e-4, 8));
    const double *b = random_values(n);
    double *x = on_device(n, b);
    mopla_refine_options options = MOPLA_REFINE_OPTIONS_INIT;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    options.max_steps = _i == 0 ? 30 : 1;
    options.max_gmres_iterations = _i == 1 ? -1 : 0;
    OK(mopla_refine(A, L, &options, 1, on_device(n, b), n, x, n, &report));
    ck_assert((int)report.refinement == _i && report.steps > 0 && (report_of(L).accuracy == 0) == (_i == 2));
    ck_assert(residual_ratio(n, entries_of(A), b, on_host(n, x)) < 30);
}

START_TEST(columns_may_start_far_apart)
{
    const int64_t leading = (int64_t)1 << (30 + 2 * _i);
    const size_t bytes = (size_t)(2 * leading + 3) * sizeof(double);
    double *array =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (array == MAP_FAILED) {
        skip_test("a test of far columns, as this system does not overcommit memory");
        return;
    }
    const double *entries = random_values(9), *b = random_values(3);
    for (int k = 0; k < 9; k++)
        array[k % 3 + k / 3 * leading] = entries[k];
    double *x = on_device(3, b);
    OK(mopla_lu_solve(ctx, 3, array, leading, NULL, 1, on_device(3, b), 3, x, 3, NULL));
    EXPECT_SAME(on_host(3, x), lu_solved(3, entries, b, WIDE(0)).x, 3);
    munmap(array, bytes);
}

/* One update, of the block below and to the right, by (1 + 2^-12) I times I. */
START_TEST(tensor_cores_are_used_only_when_asked_for)
{
    enum { HALF = 8, N = 2 * HALF };
    double *A = filled(N * N, 0), *b = filled(N, 0);
    for (int i = 0; i < HALF; i++) {
        A[i * (N + 1)] = A[HALF + i * (N + 1)] = 1;
        A[HALF * N + i * (N + 1)] = 1 + 0x1p-12;
    }
    b[N - 1] = 1;
    mopla_lu_options options = MIXED(HALF);
    options.updates = (mopla_updates)_i;
    if (!on_gpu() && _i > MOPLA_UPDATES_FP32) {
        FAILS(lu_solved(N, A, b, options).status, MOPLA_INVALID_INPUT, "need a GPU");
        return;
    }
    const double pivot = -1 / applied(lu_of(dense_of(N, A), options), b)[N - 1];
    if (_i != MOPLA_UPDATES_TF32) /* which cuBLAS is free not to use */
        EXPECT_NEAR(pivot, _i == MOPLA_UPDATES_FP16 ? 1 : 1.000244140625, 1e-15);
    OK(lu_solved(50, random_values(2500), random_values(50), options).status);
}

START_TEST(the_cpu_takes_its_share_of_a_gpus_columns)
{
    const int64_t n = 45;
    const double shares[] = {0.4, 1, -1, 0}, *A = random_values(n * n), *b = random_values(n);
    mopla_lu_options options = lu_with((mopla_arithmetic)(_i % 2), 8);
    options.cpu_share = shares[_i / 2];
    options.gpu_bytes = _i / 2 == 3 ? 3000 : -1;
    options.updates = _i == 1 ? MOPLA_UPDATES_FP16 : MOPLA_UPDATES_AUTO;
    if (!on_gpu())
        options.updates = MOPLA_UPDATES_AUTO;
    mopla_operator *F = lu_of(dense_of(n, on_device(n * n, A)), options);
    const mopla_lu_info report = lu_report_of(F);
    ck_assert(_i / 2 == 2 || (report.cpu_share > 0.3 && report.host_bytes > 0) == on_gpu());
    ck_assert(residual_ratio(n, A, b, applied(F, b)) < (_i == 1 ? 0x1p42 : _i % 2 ? 0x1p29 : 1) * 30);
    OK(lu_solved(n, A, b, options).status);
}

START_TEST(narrow_factors_take_little_more_than_half_of_the_matrix)
{
    if (on_gpu() || target.instruction_set == NULL || strcmp(target.instruction_set, "portable") == 0) {
        skip_test("the memory of large factors, which the CPU's SIMD kernels cover");
        return;
    }
    use_threads(2);
    const int64_t n = 2000;
    mopla_lu_options options = lu_with((mopla_arithmetic)_i, 0);
    options.storage = MOPLA_FP32;
    mopla_operator *A;
    OK(mopla_linpack_create(ctx, n, NULL, &A));
    const mopla_lu_info report = lu_report_of(lu_of(keep_operator(A), options));
    ck_assert_int_le(report.bytes + report.workspace_bytes, 8 * n * n * 55 / 100);
}

START_TEST(linpacks_check_can_fail)
{
    const int64_t n = on_slow_gpu() ? 100 : 500;
    mopla_operator *A;
    double *b = on_device(n, filled(n, 0)), *x = on_device(n, filled(n, 0)), scaled;
    OK(mopla_linpack_create(ctx, n, b, &A));
    OK(mopla_refine(keep_operator(A), lu_of(A, WIDE(0)), NULL, 1, b, n, x, n, NULL));
    OK(mopla_linpack_check(A, b, x, &scaled));
    ck_assert(scaled > 0 && scaled < 1);
    double *wrong = on_host(n, x);
    for (int k = 0; k < 2; k++) {
        wrong[17] += k ? NAN : 1e-6;
        OK(mopla_linpack_check(A, b, on_device(n, wrong), &scaled));
        ck_assert(scaled > 16);
    }
}

static int fail_to_fill(void *calls, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                        int64_t leading)
{
    (void)first_row, (void)first_col, (void)rows, (void)cols, (void)block, (void)leading;
    return *(int *)calls = 1;
}

static int cancel(void *user, double done)
{
    (void)user;
    return done > 0.5;
}

START_TEST(bad_arguments_are_refused_before_any_work)
{
    mopla_operator *A, *F;
    int calls = 0;
    OK(mopla_dense_create(ctx, INT32_MAX, fail_to_fill, &calls, &A));
    FAILS(mopla_lu_create(keep_operator(A), NULL, &F), MOPLA_OUT_OF_MEMORY, "needs about");
    ck_assert(calls == 0);
    OK(mopla_dense_create(ctx, 3, fail_to_fill, &calls, &A));
    FAILS(mopla_lu_create(keep_operator(A), NULL, &F), MOPLA_CALLBACK_FAILED, "fills the matrix");
    FAILS(mopla_cholesky_create(A, NULL, &F), MOPLA_INVALID_INPUT, "symmetric");
    FAILS(mopla_refine(A, A, NULL, 0, NULL, 3, NULL, 3, NULL), MOPLA_INVALID_INPUT, "LU or Cholesky factors");
    FAILS(mopla_lu_create(packed(SQUARE(1, 1), MOPLA_AUTO), NULL, &F), MOPLA_INVALID_INPUT,
          "mopla_dense_wrap");
    mopla_lu_options options = MIXED(MOPLA_MAX_LU_BLOCK + 1);
    FAILS(mopla_lu_create(A, &options, &F), MOPLA_INVALID_INPUT, "block size");
    options = MIXED(2);
    options.monitor = cancel;
    FAILS(lu_solved(9, random_values(81), filled(9, 1), options).status, MOPLA_CANCELLED, "cancelled");
}

TEST_FILE(dense, lu)
{
    tcase_add_loop_test(tests, any_order_and_block_size_is_solved, 0, 2 * sizeof shapes / sizeof *shapes);
    tcase_add_loop_test(tests, factors_alone_have_their_formats_accuracy, 0, MOPLA_SEG48 + 1);
    tcase_add_loop_test(tests, the_factors_solve_with_the_transpose, 0, 2 * sizeof shapes / sizeof *shapes);
    tcase_add_loop_test(tests, every_condition_reaches_the_same_accuracy, 0, 16);
    tcase_add_test(tests, gmres_comes_before_the_fall_back_which_lasts);
    tcase_add_loop_test(tests, no_scale_is_lost_in_fp32, 0, sizeof cases / sizeof *cases);
    tcase_add_test(tests, growth_is_not_taken_for_singularity);
    tcase_add_loop_test(tests, growth_past_the_formats_range_falls_back, 0, 2);
    tcase_add_loop_test(tests, the_units_of_an_unknown_do_not_sway_the_pivots, 0, 2);
    tcase_add_loop_test(tests, the_residuals_own_rounding_is_no_failure, 0, 2);
    tcase_add_loop_test(tests, failures_are_named, 0, 4);
    tcase_add_test(tests, kept_factors_solve_many_columns_with_gaps);
    tcase_add_loop_test(tests, a_cholesky_factor_is_refined_in_the_same_way, 0, 3);
    tcase_add_loop_test(tests, columns_may_start_far_apart, 0, 2);
    tcase_add_loop_test(tests, tensor_cores_are_used_only_when_asked_for, 0, MOPLA_UPDATES_FP16 + 1);
    tcase_add_loop_test(tests, the_cpu_takes_its_share_of_a_gpus_columns, 0, 8);
    tcase_add_loop_test(tests, narrow_factors_take_little_more_than_half_of_the_matrix, 0, 2);
    tcase_add_test(tests, linpacks_check_can_fail);
    tcase_add_test(tests, bad_arguments_are_refused_before_any_work);
}
