/* The pieces of diagonal tiles, and the crosses that stand for tiles of A. */
#include <stdatomic.h>

#include "tests/support/support.h"

enum { ORDER = 500 };

static mopla_operator *planar_covariance(int64_t n)
{
    return covariance_of(in_good_order(scattered_sites(n, 2, false)), matern(1, 0.3, 0.8, 0.01));
}

static int64_t diagonal_bytes(const mopla_operator *L)
{
    int64_t bytes = 0;
    for (int64_t k = 0; k < report_of(L).tile_rows; k++) {
        mopla_tile_info info = MOPLA_TILE_INFO_INIT;
        OK(mopla_cholesky_describe_tile(L, k, k, &info));
        bytes += info.bytes;
    }
    return bytes;
}

static void expect_solves_to_undo_products(mopla_operator *L, int64_t columns)
{
    const int64_t n = info_of(L).rows;
    const double *x = random_values(n * columns);
    double *Y = on_device(n * columns, x);
    for (int transposed = 0; transposed < 2; transposed++) {
        OK(mopla_cholesky_multiply(L, transposed, columns, on_device(n * columns, x), n, Y, n));
        OK(mopla_cholesky_solve_triangle(L, transposed, columns, Y, n));
        const double *y = on_host(n * columns, Y);
        for (int64_t k = 0; k < n * columns; k++) /* L's condition number is below 300 */
            EXPECT_NEAR(y[k], x[k], 300 * (double)n * DBL_EPSILON);
    }
}

/* A GPU halves a triangle only beyond 512 rows. */
START_TEST(a_diagonal_tile_takes_little_more_than_its_triangle)
{
    const int64_t n = on_gpu() ? 515 : 301, square = on_gpu() ? 258 : 38;
    mopla_operator *L = factored(planar_covariance(n), factoring_at(0, n));
    ck_assert_int_le(report_of(L).bytes, 4 * n * (n + square) + 64 * 16);
    ck_assert(report_of(L).bytes == diagonal_bytes(L) &&
              report_of(L).backward_error <= (double)n * DBL_EPSILON);
    expect_solves_to_undo_products(L, 1);
    expect_solves_to_undo_products(L, 3);
}

/* In the plane these pieces are dense, and fit 32 bits. On a line the large ones have low rank, and take far
 * less. */
START_TEST(low_rank_factors_compress_their_diagonal_within_the_accuracy)
{
    const double accuracy = _i ? 1e-9 : 1e-6;
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(ORDER, 2 - _i, false)),
                                      matern(1, 0.3, 0.8, 0.01)),
                   *L = factored(A, compressing_at(accuracy, 333));
    const double error = backward_error(entries_of(A), L);
    ck_assert(report_of(L).retries == 0 && error <= accuracy && info_of(L).rounded);
    EXPECT_NEAR(report_of(L).backward_error, error, error / 2);
    const int64_t squares = 8 * 42 * ORDER,
                  others = diagonal_bytes(factored(A, factoring_at(0, 333))) - squares;
    ck_assert_int_le(diagonal_bytes(L), squares + others / (_i ? 3 : 2) + 64 * 24);
    expect_solves_to_undo_products(L, 1);
    expect_solves_to_undo_products(L, 7);
}

START_TEST(a_pivot_that_fails_in_a_later_piece_is_named)
{
    mopla_operator *A, *L;
    double *entries = entries_of(planar_covariance(300));
    entries[270 * 301] = -1;
    OK(mopla_symmetric_wrap(ctx, 300, entries, 300, &A));
    const mopla_cholesky_options options = (_i ? compressing_at : factoring_at)(1e-8, 150);
    FAILS(mopla_cholesky_create(keep_operator(A), &options, &L), MOPLA_NOT_DEFINITE, "pivot 271 ");
}

typedef struct counted_matrix {
    const double *entries;
    atomic_long asked;
} counted_matrix;

static int fill_counted(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                        int64_t leading)
{
    counted_matrix *A = user;
    A->asked += first_row >= first_col + cols && first_row / 128 > first_col / 128 ? rows * cols : 0;
    for (int64_t j = 0; j < cols; j++)
        for (int64_t i = 0; i < rows; i++)
            block[i + j * leading] =
                first_row + i >= first_col + j ? A->entries[first_row + i + (first_col + j) * ORDER] : NAN;
    return 0;
}

/* Sites on a line, whose tiles have ranks of about five. */
static double *linear_covariance(double scale)
{
    double *entries =
        entries_of(covariance_of(in_good_order(scattered_sites(ORDER, 1, false)), matern(1, 0.3, 0.8, 0.1)));
    for (int k = 0; k < ORDER * ORDER; k++)
        entries[k] *= scale;
    return entries;
}

static mopla_operator *factored_by_function(counted_matrix *counted)
{
    mopla_operator *A;
    OK(mopla_symmetric_create(ctx, ORDER, fill_counted, counted, &A));
    mopla_operator *L = factored(keep_operator(A), compressing_at(1e-8, 128));
    ck_assert(report_of(L).retries == 0 && backward_error(counted->entries, L) <= 1e-8);
    return L;
}

/* The check reads every entry once. */
START_TEST(a_tile_of_low_rank_costs_few_entries_beyond_the_check_at_any_scale)
{
    counted_matrix counted = {linear_covariance(ldexp(1, (_i - 1) * 900)), 0};
    factored_by_function(&counted);
    const int64_t below = (ORDER * ORDER - 3 * 128 * 128 - 116 * 116) / 2;
    ck_assert(counted.asked >= below && counted.asked < below * 5 / 4);
}

/* No row or column that the crosses take leads to these entries. */
START_TEST(entries_that_the_crosses_miss_are_still_factored)
{
    double *entries = linear_covariance(1);
    entries[437 + 53 * ORDER] += 1e-4;
    entries[301 + 70 * ORDER] += 1e-4;
    entries[301 + 99 * ORDER] += 1e-4;
    factored_by_function(&(counted_matrix){entries, 0});
}

/* Random signs would cancel in a block of equal entries for one place in 16, and in its mirror image too for
 * one in 256. */
START_TEST(no_block_of_equal_entries_escapes_its_sketch)
{
    double *entries = linear_covariance(1);
    mopla_operator *A, *L;
    OK(mopla_symmetric_wrap(ctx, ORDER, entries, ORDER, &A));
    keep_operator(A);
    const mopla_cholesky_options options = compressing_at(1e-8, 128);
    for (int col = 0; col < 64; col++) {
        for (int k = 0; k < 4; k++)
            entries[301 + k % 2 + (col + k / 2) * ORDER] += 1e-3;
        OK(mopla_cholesky_create(A, &options, &L));
        const int64_t retries = report_of(L).retries;
        mopla_operator_destroy(L);
        EXPECT(retries == 0, "the block at column %d was missed", col);
        for (int k = 0; k < 4; k++)
            entries[301 + k % 2 + (col + k / 2) * ORDER] -= 1e-3;
    }
}

START_TEST(packed_tiles_multiply_columns_near_the_largest_double)
{
    const int64_t n = 200, columns = 1 + _i / 2 * 60;
    mopla_operator *L =
        factored(covariance_of(in_good_order(scattered_sites(n, 1, false)), matern(1e-6, 0.3, 0.8, 1e-7)),
                 (_i % 2 ? compressing_at : factoring_at)(1e-5, 50));
    double *Y = on_device(n * columns, filled(n * columns, 0));
    for (int transposed = 0; transposed < 2; transposed++) {
        OK(mopla_cholesky_multiply(L, transposed, columns, on_device(n * columns, filled(n * columns, 1)), n,
                                   Y, n));
        const double *expected = on_host(n * columns, Y);
        OK(mopla_cholesky_multiply(L, transposed, columns,
                                   on_device(n * columns, filled(n * columns, 0x1p1019)), n, Y, n));
        const double *found = on_host(n * columns, Y);
        for (int64_t k = 0; k < n * columns; k++)
            EXPECT_NEAR(ldexp(found[k], -1019), expected[k], 0);
    }
}

TEST_FILE(dense, pieces)
{
    tcase_add_test(tests, a_diagonal_tile_takes_little_more_than_its_triangle);
    tcase_add_loop_test(tests, packed_tiles_multiply_columns_near_the_largest_double, 0, 4);
    if (strncmp(target.device, "cpu", 3) != 0)
        return; /* a GPU compresses whole tiles, and only those below the diagonal */
    tcase_add_loop_test(tests, low_rank_factors_compress_their_diagonal_within_the_accuracy, 0, 2);
    tcase_add_loop_test(tests, a_pivot_that_fails_in_a_later_piece_is_named, 0, 2);
    tcase_add_loop_test(tests, a_tile_of_low_rank_costs_few_entries_beyond_the_check_at_any_scale, 0, 3);
    tcase_add_test(tests, entries_that_the_crosses_miss_are_still_factored);
    tcase_add_test(tests, no_block_of_equal_entries_escapes_its_sketch);
}
