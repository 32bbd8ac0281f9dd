#include <sys/mman.h>

#include "tests/support/support.h"

enum { ORDER = 293, TILE = 40 };

static mopla_operator *wrapped_array(int64_t n, const double *host)
{
    mopla_operator *A;
    OK(mopla_symmetric_wrap(ctx, n, on_device(n * n, host), n, &A));
    return keep_operator(A);
}

static mopla_operator *test_covariance(int kind)
{
    return covariance_of(in_good_order(scattered_sites(ORDER, kind == 3 ? 3 : 2, kind == 2)),
                         kind == 1 ? squared_exponential(3, 0.1, 0.03)
                                   : matern(3, 0.05, kind == 0 ? 0.5 : 0.8, 0));
}

START_TEST(the_backward_error_is_within_the_accuracy_and_is_reported)
{
    if (skips_long_run())
        return;
    mopla_operator *A = test_covariance(_i / 2);
    const double *entries = entries_of(A), accuracies[] = {1e-12, 1e-8, 1e-4};
    int64_t bytes = INT64_MAX;
    for (int k = 0; k < 3; k++) {
        mopla_cholesky_options options = factoring_at(accuracies[k], TILE);
        options.arithmetic = (mopla_arithmetic)(_i % 2);
        mopla_operator *L = factored(A, options);
        const mopla_cholesky_info report = report_of(L);
        const double error = backward_error(entries, L);
        ck_assert_double_le(error, accuracies[k]);
        EXPECT_NEAR(report.backward_error, error, error / 2 + 4 * DBL_EPSILON);
        ck_assert(report.retries > 0 || (report.bytes < bytes && report.accuracy == accuracies[k]));
        ck_assert((report.products[1] + report.products[2] + report.products[3] == 0) || _i % 2);
        bytes = report.bytes;
    }
}

START_TEST(mixed_arithmetic_uses_every_class_that_the_device_has)
{
    if (skips_long_run())
        return;
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(600, 2, false)), matern(1, 0.05, 0.5, 0));
    int64_t updates[4] = {0};
    for (int k = 0; k < 2; k++) {
        mopla_cholesky_options options = factoring_at(k ? 1e-8 : 1e-5, TILE);
        options.arithmetic = MOPLA_ARITHMETIC_MIXED;
        mopla_operator *L = factored(A, options);
        ck_assert(report_of(L).retries == 0 && backward_error(entries_of(A), L) <= options.accuracy);
        for (int c = 0; c < 4; c++)
            updates[c] += report_of(L).products[c];
    }
    for (int c = 0; c < 4; c++)
        ck_assert((updates[c] > 0) == (on_gpu() || c <= MOPLA_CLASS_FP32));
}

/* A's tile (2, 1) is zero, but only because large terms cancel what L has there. */
START_TEST(a_class_that_would_be_too_narrow_is_widened)
{
    const double a = 1.0 / 3, entries[] = {1, a, a, a, 1, 0, a, 0, 1};
    mopla_cholesky_options options = factoring_at(1e-12, 1);
    options.arithmetic = MOPLA_ARITHMETIC_MIXED;
    mopla_operator *L = factored(wrapped_array(3, entries), options);
    ck_assert(report_of(L).widened_tiles == 1 && report_of(L).retries == 0 &&
              backward_error(entries, L) <= 1e-12);
}

START_TEST(lost_definiteness_is_retried_and_stated)
{
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(ORDER, 2, false)),
                                      _i ? squared_exponential(1, 0.3, 1e-8) : matern(1, 0.3, 2.5, 0));
    mopla_operator *L = factored(A, factoring_at(1e-4, TILE));
    ck_assert(report_of(L).retries > 0 && report_of(L).accuracy < 1e-4);
    ck_assert_double_le(backward_error(entries_of(A), L), report_of(L).accuracy);
}

START_TEST(any_order_and_any_scale_factor_in_fp64)
{
    static const int64_t orders[] = {1, 2, 7, 8, 9, 17, 130};
    const int64_t n = orders[_i];
    double *entries = random_values(n * n), scale = ldexp(1, (_i % 3 - 1) * 900), log_determinant = 0;
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++)
            entries[i + j * n] = i < j ? NAN : scale * (entries[i + j * n] + (i == j ? (double)n + 1 : 0));
    mopla_operator *L = factored(wrapped_array(n, entries), factoring_at(0, _i == 6 ? 0 : 4));
    ck_assert(info_of(L).formats == 1 << MOPLA_FP64 &&
              report_of(L).backward_error <= (double)(n + 2) * DBL_EPSILON);
    ck_assert_double_le(backward_error(entries, L), (double)n * DBL_EPSILON);
    const double *triangle = triangle_of(L);
    for (int64_t i = 0; i < n; i++)
        log_determinant += 2 * log(triangle[i * n + i]);
    EXPECT_NEAR(report_of(L).log_determinant, log_determinant,
                (double)n * DBL_EPSILON * fabs(log_determinant));
    L = factored(wrapped_array(n, entries), factoring_at(1e-3, 4));
    ck_assert(report_of(L).retries == 0 && backward_error(entries, L) <= 1e-3);
}

START_TEST(an_empty_matrix_has_an_empty_factor)
{
    mopla_operator *L = factored(wrapped_array(0, NULL), factoring_at(1e-9, 0));
    ck_assert(report_of(L).log_determinant == 0 && report_of(L).bytes == 0);
    OK(mopla_apply(L, 1, NULL, 0, NULL));
}

START_TEST(solves_undo_products_for_many_columns_at_any_stride)
{
    const int64_t columns = _i ? 260 : 1, ld = ORDER + 3;
    mopla_operator *L = factored(test_covariance(0), factoring_at(1e-5, TILE));
    const double *x = random_values(ld * columns), *X = on_device(ld * columns, x);
    double *Y = on_device(ld * columns, x), *Z = on_device(ld * columns, x), *W = on_device(ld * columns, x);
    OK(mopla_cholesky_multiply(L, true, columns, X, ld, Y, ld));
    OK(mopla_cholesky_multiply(L, false, columns, Y, ld, Z, ld));
    OK(mopla_apply_columns(L, columns, 1, Z, ld, 0, W, ld));
    OK(mopla_cholesky_solve_triangle(L, true, columns, Y, ld));
    const double *by_one = on_host(ld * columns, Y), *by_both = on_host(ld * columns, W);
    for (int64_t k = 0; k < ld * columns; k++) { /* the condition number is below 1,000 */
        EXPECT_NEAR(by_one[k], x[k], k % ld < ORDER ? 1000 * ORDER * DBL_EPSILON : 0);
        EXPECT_NEAR(by_both[k], x[k], k % ld < ORDER ? 1000 * ORDER * DBL_EPSILON : 0);
    }
    FAILS(mopla_cholesky_multiply(L, false, columns, X, ld, (double *)X, ld), MOPLA_INVALID_INPUT, "overlap");
    FAILS(mopla_cholesky_solve_triangle(L, false, 1, Y, ORDER - 1), MOPLA_INVALID_INPUT, "apart");
}

START_TEST(a_narrow_factor_refines_to_the_exact_answer)
{
    mopla_operator *A = test_covariance(0), *L = factored(A, factoring_at(1e-4, TILE));
    const mopla_csr *exact = from_dense(ORDER, ORDER, entries_of(A));
    const double *b = random_values(ORDER);
    double *x = on_device(ORDER, filled(ORDER, 0));
    mopla_solver *solver;
    mopla_report report = MOPLA_REPORT_INIT;
    ck_assert_double_gt(true_residual(exact, b, applied(L, b)), 1e-7);
    OK(mopla_solver_create(A, L, NULL, &solver));
    OK(mopla_solve(solver, on_device(ORDER, b), x, &report));
    mopla_solver_destroy(solver);
    ck_assert(report.iterations <= 5 && true_residual(exact, b, on_host(ORDER, x)) <= 1.01e-10);
}

static int fill_lower(void *entries, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                      int64_t leading)
{
    for (int64_t j = 0; j < cols && entries; j++)
        for (int64_t i = 0; i < rows; i++)
            if (first_row + i >= first_col + j)
                block[i + j * leading] = ((const double *)entries)[first_row + i + (first_col + j) * ORDER];
    return entries ? 0 : 42;
}

/* 250 rows can be cut into strips, which three threads do. */
START_TEST(a_function_and_an_array_give_the_same_factor_on_every_run)
{
    use_threads(_i ? 3 : 2);
    mopla_operator *A = test_covariance(0), *by_function, *on_the_host, *L;
    const mopla_cholesky_options options = factoring_at(1e-6, _i ? 250 : TILE);
    double *entries = entries_of(A), *expected = triangle_of(factored(A, options));
    OK(mopla_symmetric_create(ctx, ORDER, fill_lower, entries, &by_function));
    OK(mopla_symmetric_wrap(ctx, ORDER, entries, ORDER, &on_the_host));
    mopla_operator *const sources[] = {keep_operator(by_function), keep_operator(on_the_host),
                                       wrapped_array(ORDER, entries)};
    for (int k = 0; k < 3; k++)
        EXPECT_SAME(triangle_of(factored(sources[k], options)), expected, ORDER * ORDER);
    OK(mopla_symmetric_create(ctx, ORDER, fill_lower, NULL, &by_function));
    FAILS(mopla_cholesky_create(keep_operator(by_function), NULL, &L), MOPLA_CALLBACK_FAILED, "function");
}

START_TEST(strips_of_tiles_are_updated_like_whole_ones)
{
    use_threads(3);
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(755, 2, false)), matern(1, 0.1, 0.5, 0));
    mopla_cholesky_options options = factoring_at(1e-6, 250);
    options.arithmetic = (mopla_arithmetic)_i;
    const mopla_cholesky_info report = report_of(factored(A, options));
    ck_assert(report.retries == 0 && report.backward_error <= 1e-6 && report.products[_i] > 0);
}

START_TEST(a_banded_matrix_drops_its_empty_tiles)
{
    double *entries = filled(100 * 100, 0);
    for (int i = 0; i < 100 * 100; i += 101) {
        entries[i] = 3;
        entries[i + (i < 99 * 101)] -= 1;
    }
    mopla_operator *L = factored(wrapped_array(100, entries), factoring_at(1e-14, 10));
    mopla_tile_info near = MOPLA_TILE_INFO_INIT, far = near;
    OK(mopla_cholesky_describe_tile(L, 5, 4, &near));
    OK(mopla_cholesky_describe_tile(L, 5, 3, &far));
    ck_assert(near.bytes == 800 && far.bytes == 0 && far.format == MOPLA_AUTO);
    ck_assert(report_of(L).bytes == 19 * 800 && report_of(L).products[MOPLA_CLASS_FP64] == 0);
    FAILS(mopla_cholesky_describe_tile(L, 3, 5, &far), MOPLA_INVALID_INPUT, "no tile");
}

START_TEST(failures_name_the_pivot_or_the_entry)
{
    mopla_operator *L;
    const mopla_cholesky_options options = factoring_at(1e-9, _i);
    FAILS(mopla_cholesky_create(wrapped_array(2, VECTOR(1, 1, 1, 1)), &options, &L), MOPLA_NOT_DEFINITE,
          "pivot 2 ");
    FAILS(mopla_cholesky_create(wrapped_array(2, VECTOR(0, 0, 0, 0)), &options, &L), MOPLA_NOT_DEFINITE,
          "pivot 1 ");
    FAILS(mopla_cholesky_create(wrapped_array(3, VECTOR(1, 0, 0, 0, 1, 0, 0, 0, -1)), &options, &L),
          MOPLA_NOT_DEFINITE, "pivot 3 ");
    FAILS(mopla_cholesky_create(wrapped_array(2, VECTOR(1, NAN, NAN, 1)), &options, &L), MOPLA_INVALID_INPUT,
          "row 2, column 1");
    FAILS(mopla_cholesky_create(wrapped_array(2, VECTOR(1, 0, 0, INFINITY)), &options, &L),
          MOPLA_INVALID_INPUT, "row 2, column 2");
    FAILS(mopla_cholesky_create(wrapped_array(2, VECTOR(1, 1e200, 1e200, 1)), &options, &L),
          MOPLA_NOT_DEFINITE, "not positive definite");
    FAILS(mopla_cholesky_create(packed(SQUARE(1, 1), MOPLA_AUTO), &options, &L), MOPLA_INVALID_INPUT,
          "dense");
    const mopla_cholesky_options loose = factoring_at(1, 0);
    FAILS(mopla_cholesky_create(wrapped_array(1, VECTOR(1)), &loose, &L), MOPLA_INVALID_INPUT, "accuracy");
}

START_TEST(columns_may_be_more_than_32_bits_apart)
{
    const int64_t leading = (int64_t)1 << 30;
    const size_t bytes = (size_t)(2 * leading + 3) * sizeof(double);
    double *array =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    ck_assert(array != MAP_FAILED);
    const double entries[] = {4, 2, 2, 2, 5, 3, 2, 3, 6};
    for (int k = 0; k < 9; k++)
        array[k % 3 + k / 3 * leading] = entries[k];
    mopla_operator *A;
    OK(mopla_symmetric_wrap(ctx, 3, array, leading, &A));
    EXPECT_SAME(triangle_of(factored(keep_operator(A), factoring_at(0, _i))),
                VECTOR(2, 0, 0, 1, 2, 0, 1, 1, 2), 9);
    munmap(array, bytes);
}

static int cancel_halfway(void *last, double done)
{
    EXPECT(done > *(double *)last && done <= 1, "%g", done);
    *(double *)last = done;
    return done >= 0.5;
}

START_TEST(the_monitor_can_cancel)
{
    double last = 0;
    mopla_operator *L;
    mopla_cholesky_options options = factoring_at(1e-9, TILE);
    options.monitor = cancel_halfway;
    options.monitor_user = &last;
    FAILS(mopla_cholesky_create(test_covariance(0), &options, &L), MOPLA_CANCELLED, "cancelled");
    ck_assert(last == 0.5 && !L);
}

static int fill_ones(void *calls, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                     int64_t leading)
{
    ++*(int *)calls;
    for (int64_t j = 0; j < cols; j++)
        for (int64_t i = 0; i < rows; i++)
            block[i + j * leading] = 1 + (first_row + i == first_col + j);
    return 0;
}

START_TEST(a_factor_that_cannot_fit_is_refused_after_a_few_tiles)
{
    int calls = 0;
    mopla_operator *A, *L;
    const mopla_cholesky_options options = factoring_at(1e-9, 64);
    OK(mopla_symmetric_create(ctx, 20000000, fill_ones, &calls, &A));
    FAILS(mopla_cholesky_create(keep_operator(A), &options, &L), MOPLA_OUT_OF_MEMORY, "a looser accuracy");
    ck_assert_int_lt(calls, 100);
}

TEST_FILE(dense, cholesky)
{
    tcase_add_loop_test(tests, the_backward_error_is_within_the_accuracy_and_is_reported, 0, 8);
    tcase_add_test(tests, mixed_arithmetic_uses_every_class_that_the_device_has);
    tcase_add_test(tests, a_class_that_would_be_too_narrow_is_widened);
    tcase_add_loop_test(tests, lost_definiteness_is_retried_and_stated, 0, 2);
    tcase_add_loop_test(tests, any_order_and_any_scale_factor_in_fp64, 0, 7);
    tcase_add_test(tests, an_empty_matrix_has_an_empty_factor);
    tcase_add_loop_test(tests, solves_undo_products_for_many_columns_at_any_stride, 0, 2);
    tcase_add_test(tests, a_narrow_factor_refines_to_the_exact_answer);
    tcase_add_loop_test(tests, a_function_and_an_array_give_the_same_factor_on_every_run, 0, 2);
    tcase_add_loop_test(tests, strips_of_tiles_are_updated_like_whole_ones, 0, 2);
    tcase_add_test(tests, a_banded_matrix_drops_its_empty_tiles);
    tcase_add_loop_test(tests, failures_name_the_pivot_or_the_entry, 0, 2);
    tcase_add_loop_test(tests, columns_may_be_more_than_32_bits_apart, 0, 3);
    tcase_add_test(tests, the_monitor_can_cancel);
    tcase_add_test(tests, a_factor_that_cannot_fit_is_refused_after_a_few_tiles);
}
