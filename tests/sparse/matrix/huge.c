/* A matrix of more than 2^31 non-zeros. It takes 6 GB and some minutes, so ctest does not run it. */
#include "tests/support/support.h"

enum { WIDTH = 255, BLOCK = 1 << 14, ROWS = 516 * BLOCK };

/* Small whole numbers, so that fp16 holds them and every sum is exact. */
static double entry(int64_t row, int k)
{
    return (double)(1 + (row * 7 + k * 13) % 1021);
}

START_TEST(a_product_reaches_past_entry_2_to_the_31)
{
    mopla_sparse_options options = storing_as(MOPLA_FP16);
    options.discard_exact = true;
    mopla_sparse_builder *builder;
    OK(mopla_sparse_builder_create(ctx, ROWS, ROWS + WIDTH, &options, &builder));
    double *x = filled(ROWS + WIDTH, 0), *expected = filled(ROWS, 0), *value = filled(BLOCK * WIDTH, 0);
    for (int64_t j = 0; j < ROWS + WIDTH; j++)
        x[j] = (double)(random_bits() % 2001) - 1000;
    int32_t *start = scratch(BLOCK + 1, sizeof *start), *column = scratch(BLOCK * WIDTH, sizeof *column);
    const mopla_csr block = mopla_csr_from_int32(BLOCK, ROWS + WIDTH, start, column, value);
    for (int32_t row = 0, e = 0; row < ROWS; row++) {
        for (int k = 0; k < WIDTH; k++, e++) {
            column[e] = row + k;
            value[e] = entry(row, k);
            expected[row] += value[e] * x[row + k];
        }
        start[row % BLOCK + 1] = e;
        if ((row + 1) % BLOCK == 0) {
            OK(mopla_sparse_builder_append(builder, &block));
            e = 0;
        }
    }
    mopla_operator *A;
    OK(mopla_sparse_builder_finish(builder, &A));
    mopla_sparse_builder_destroy(builder);
    ck_assert(info_of(keep_operator(A)).entries == (int64_t)ROWS * WIDTH && info_of(A).entries > INT32_MAX);
    const double *y = applied(A, x);
    for (int64_t row = 0; row < ROWS; row++)
        EXPECT_NEAR(y[row], expected[row], 0);
}

TEST_FILE(huge, huge)
{
    tcase_add_test(tests, a_product_reaches_past_entry_2_to_the_31);
}
