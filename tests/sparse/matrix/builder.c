#include "tests/support/support.h"

static mopla_operator *built(const mopla_csr *csr, const mopla_sparse_options *options, int64_t block_rows)
{
    mopla_sparse_builder *builder;
    OK(mopla_sparse_builder_create(ctx, csr->rows, csr->cols, options, &builder));
    int64_t *start = scratch(block_rows + 1, sizeof *start);
    for (int64_t first = 0; first < csr->rows; first += block_rows) {
        const int64_t rows = first + block_rows < csr->rows ? block_rows : csr->rows - first,
                      skip = row_begin(csr, first);
        for (int64_t row = 0; row <= rows; row++)
            start[row] = row_begin(csr, first + row) - skip;
        mopla_csr block = *csr;
        block.rows = rows;
        block.row_start = start;
        block.column = (const char *)csr->column + skip * csr->column_bits / 8;
        block.value = csr->value + skip;
        OK(mopla_sparse_builder_append(builder, &block));
    }
    mopla_operator *A;
    OK(mopla_sparse_builder_finish(builder, &A));
    mopla_sparse_builder_destroy(builder);
    return keep_operator(A);
}

START_TEST(blocks_of_any_size_give_the_same_matrix)
{
    const mopla_csr *csr = generated("elasticity:4");
    const double *x = random_values(csr->cols), *expected = applied(packed(csr, MOPLA_AUTO), x);
    for (int64_t block_rows = 1; block_rows < 2 * csr->rows; block_rows *= 7)
        EXPECT_SAME(applied(built(csr, NULL, block_rows), x), expected, csr->rows);
}

/* Large enough for two parts. The first fits fp16 exactly, and must follow the second into segments. */
START_TEST(a_matrix_of_several_parts_has_one_storage_and_solves)
{
    if (skips_long_run())
        return;
    const int64_t n = 70000, reach = 32;
    matrix *band = matrix_new(n, n, n * (2 * reach + 1));
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = i - reach; j <= i + reach; j++)
            if (j >= 0 && j < n)
                matrix_add(band, i, j, i != j ? -1 : i < n - 5 ? 200 : 200.1);
    const mopla_csr *csr = matrix_done(band);
    mopla_operator *A = built(csr, NULL, 9001), *whole = packed(csr, MOPLA_AUTO);
    ck_assert(info_of(A).iteration_formats == 1 << MOPLA_SEG32);
    const double *b = random_values(n);
    EXPECT_SAME(applied_narrow(A, b), applied_narrow(whole, b), n);

    for (int64_t e = 0; e < row_begin(csr, n); e++)
        band->value[e] *= 1.1;
    OK(mopla_sparse_replace_values(A, csr));
    double *x = filled(n, 0);
    const outcome result = solved(A, blocks_of(A, 5, MOPLA_AUTO), NULL, b, x);
    OK(result.status);
    ck_assert_int_lt(result.report.iterations, 20);
    ck_assert_double_le(true_residual(csr, b, x), 1e-10);
}

START_TEST(a_refused_block_leaves_the_builder_as_it_was)
{
    mopla_sparse_builder *builder;
    mopla_operator *A;
    OK(mopla_sparse_builder_create(ctx, 2, 2, NULL, &builder));
    OK(mopla_sparse_builder_append(builder, from_dense(1, 2, VECTOR(1, 2))));
    FAILS(mopla_sparse_builder_finish(builder, &A), MOPLA_INVALID_INPUT, "only 1 of its 2 rows");
    FAILS(mopla_sparse_builder_append(builder, from_dense(1, 2, VECTOR(3, NAN))), MOPLA_INVALID_INPUT,
          "row 2, column 2");
    FAILS(mopla_sparse_builder_append(builder, SQUARE(2, 1, 1, 1, 1)), MOPLA_INVALID_INPUT, "does not fit");
    OK(mopla_sparse_builder_append(builder, from_dense(1, 2, VECTOR(3, 4))));
    OK(mopla_sparse_builder_finish(builder, &A));
    EXPECT_SAME(applied(keep_operator(A), VECTOR(1, 10)), VECTOR(21, 43), 2);
    FAILS(mopla_sparse_builder_finish(builder, &A), MOPLA_INVALID_INPUT, "has finished");
    mopla_sparse_builder_destroy(builder);
}

TEST_FILE(kernels, builder)
{
    tcase_add_test(tests, blocks_of_any_size_give_the_same_matrix);
    tcase_add_test(tests, a_matrix_of_several_parts_has_one_storage_and_solves);
    tcase_add_test(tests, a_refused_block_leaves_the_builder_as_it_was);
}
