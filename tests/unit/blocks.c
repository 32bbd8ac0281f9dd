/* Block matrices on the host and packed, against plain products with a vector. */
#include "sparse/block/kernels.h"
#include "sparse/block/pack.h"
#include "tests/support/support.h"

typedef struct shape {
    int64_t rows, cols;
    int height, width;
} shape;

/* Small whole numbers, so that every sum is exact. One row is far longer than a sample of the rows suggests.
 */
static void make_random_row(const void *data, int64_t row, row_sum *inner, row_sum *sum)
{
    const shape *s = data;
    (void)inner;
    for (int64_t k = 0, length = row == 1 ? min64(s->cols, 30000) : row * 7 % 5; k < length; k++) {
        double *block =
            row_sum_at(sum, s->height * s->width, (int32_t)((row * 31 + k * k * 1009 + k) % s->cols));
        for (int i = 0; i < s->height * s->width; i++)
            block[i] += (double)((row + 3 * k + i * i) % 5) - 2;
    }
}

static block_csr random_blocks(shape s)
{
    block_csr A = {s.rows, s.cols, .height = s.height, .width = s.width};
    OK(blocks_make(ctx, &(row_maker){make_random_row, &s, .work = 1 << 20}, &A));
    return A;
}

static double *whole_numbers(int64_t n)
{
    double *x = filled(n, 0);
    for (int64_t i = 0; i < n; i++)
        x[i] = (double)(random_bits() % 7);
    return x;
}

static double *times(const block_csr *A, bool transposes, const double *x)
{
    double *y = filled(transposes ? A->cols * A->width : A->rows * A->height, 0);
    for (int64_t row = 0; row < A->rows; row++)
        for (int64_t e = A->start[row]; e < A->start[row] + A->length[row]; e++)
            for (int k = 0; k < A->height * A->width; k++) {
                const int64_t i = row * A->height + k / A->width,
                              j = (int64_t)A->column[e] * A->width + k % A->width;
                y[transposes ? j : i] += A->value[e * A->height * A->width + k] * x[transposes ? i : j];
            }
    return y;
}

static void expect_equal(int64_t n, const double *found, const double *expected)
{
    for (int64_t i = 0; i < n; i++)
        EXPECT_NEAR(found[i], expected[i], 0);
}

static const int sizes[][2] = {{1, 1}, {2, 3}, {3, 6}, {6, 6}, {4, 2}, {1, 12}};

START_TEST(the_triple_product_is_exact)
{
    enum { FINE = 900, COARSE = 310 };
    const int fine = sizes[_i][0], coarse = sizes[_i][1];
    use_threads(1 + _i % 3);
    block_csr A = random_blocks((shape){FINE, FINE, fine, fine}),
              P = random_blocks((shape){FINE, COARSE, fine, coarse}), R, C = {.cols = COARSE};
    OK(blocks_transpose(ctx, &P, &R));
    OK(blocks_triple_product(ctx, &R, &A, &P, &(block_csr){0}, 10, &C));
    ck_assert(!C.start);
    OK(blocks_triple_product(ctx, &R, &A, &P, &(block_csr){0}, 0, &C));
    const double *x = whole_numbers((int64_t)COARSE * coarse);
    expect_equal((int64_t)COARSE * coarse, times(&C, false, x),
                 times(&P, true, times(&A, false, times(&P, false, x))));
    block_csr *const all[] = {&A, &P, &R, &C};
    for (int k = 0; k < 4; k++)
        blocks_release(ctx, all[k]);
}

/* With this many columns some slices need 32-bit indices. */
START_TEST(a_packed_product_is_exact_in_each_format)
{
    const shape s = {1003, 70000, sizes[_i][_i % 2], sizes[_i][1 - _i % 2]};
    const mopla_format formats[] = {MOPLA_FP64, MOPLA_FP32, MOPLA_SEG48, MOPLA_FP16, MOPLA_BF16};
    block_csr A = random_blocks(s);
    const int64_t n = s.rows * s.height;
    double *x = whole_numbers(s.cols * s.width), *b = whole_numbers(n), *expected = times(&A, false, x),
           *y = filled(n, 0);
    for (int64_t i = 0; i < n; i++)
        expected[i] = 2 * expected[i] - b[i];
    packed_blocks packed;
    OK(blocks_pack(ctx, &A, (block_places){s.rows, NULL, NULL}, _i % 2 ? MOPLA_FP32 : MOPLA_FP64, &packed));
    for (size_t k = 0; k < sizeof formats / sizeof *formats; k++) {
        OK(packed_blocks_round(ctx, formats[k], &packed));
        ctx->backend->block->multiply(ctx, &packed.layout, &(block_product){2, x, 3, b, -4, b, y});
        expect_equal(n, y, expected);
    }
    packed_blocks_release(ctx, &packed);
    blocks_release(ctx, &A);
}

TEST_FILE(unit, blocks)
{
    tcase_add_loop_test(tests, the_triple_product_is_exact, 0, sizeof sizes / sizeof *sizes);
    tcase_add_loop_test(tests, a_packed_product_is_exact_in_each_format, 0, sizeof sizes / sizeof *sizes);
}
