/* The algebra on CSR matrices, against products with a vector. */
#include "sparse/csr/algebra.h"

#include "tests/support/support.h"

enum { ROWS = 3000, INNER = 2100, COLS = 1700 };

/* Some rows are empty. The values are small whole numbers, so that every sum is exact. */
static host_csr random_rows(int64_t rows, int64_t cols)
{
    triplets t = {5 * rows, scratch(5 * rows, 4), scratch(5 * rows, 4), filled(5 * rows, 0)};
    for (int64_t e = 0; e < t.count; e++) {
        t.row[e] = (int32_t)(random_bits() % (uint64_t)rows);
        t.column[e] = (int32_t)(random_bits() % (uint64_t)cols);
        t.value[e] = (double)(random_bits() % 9) - 4;
    }
    host_csr A;
    OK(rows_assemble(ctx, rows, cols, &t, 0, &A));
    return A;
}

static double *whole_numbers(int64_t n)
{
    double *x = filled(n, 0);
    for (int64_t i = 0; i < n; i++)
        x[i] = (double)(random_bits() % 1000);
    return x;
}

/* It also checks that the rows are sorted. */
static double *times(const host_csr *A, const double *x)
{
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row] + 1; e < A->start[row + 1]; e++)
            EXPECT(A->column[e - 1] < A->column[e], "row %d is not sorted", (int)row);
    const mopla_csr csr = rows_as_csr(A);
    return reference_product(&csr, x, false);
}

static void expect_equal(int64_t n, const double *found, const double *expected)
{
    for (int64_t i = 0; i < n; i++)
        EXPECT_NEAR(found[i], expected[i], 0);
}

START_TEST(the_transpose_is_exact_on_any_threads)
{
    use_threads(_i);
    host_csr A = random_rows(ROWS, INNER), T;
    const double *x = whole_numbers(ROWS);
    const mopla_csr csr = rows_as_csr(&A);
    OK(csr_transpose(ctx, &A, &T));
    expect_equal(INNER, times(&T, x), reference_product(transposed(&csr), x, false));
    rows_release(ctx, &A);
    rows_release(ctx, &T);
}

START_TEST(a_permutation_moves_rows_or_columns_or_both)
{
    use_threads(2);
    host_csr A = random_rows(ROWS, COLS), P;
    int32_t rows[ROWS], columns[COLS];
    for (int i = 0; i < ROWS; i++)
        rows[i] = _i & 1 ? i * 7 % ROWS : i;
    for (int j = 0; j < COLS; j++)
        columns[j] = _i & 2 ? j * 11 % COLS : j;
    OK(csr_permute(ctx, &A, _i & 1 ? rows : NULL, _i & 2 ? columns : NULL, &P));
    double *x = whole_numbers(COLS), *moved = filled(COLS, 0);
    for (int j = 0; j < COLS; j++)
        moved[j] = x[columns[j]];
    const double *found = times(&P, moved), *expected = times(&A, x);
    for (int i = 0; i < ROWS; i++)
        EXPECT_NEAR(found[i], expected[rows[i]], 0);
    rows_release(ctx, &A);
    rows_release(ctx, &P);
}

TEST_FILE(unit, algebra)
{
    tcase_add_loop_test(tests, the_transpose_is_exact_on_any_threads, 1, 4);
    tcase_add_loop_test(tests, a_permutation_moves_rows_or_columns_or_both, 0, 4);
}
