#include "tests/support/support.h"

/* Dense nonsymmetric blocks of every size in turn, with off-diagonal row sums below half the diagonal. */
static const mopla_csr *random_blocks(int64_t count, int64_t *start)
{
    for (int64_t b = 0; b < count; b++)
        start[b + 1] = start[b] + 1 + b % MOPLA_MAX_JACOBI_BLOCK;
    matrix *A = matrix_new(start[count], start[count], start[count] * MOPLA_MAX_JACOBI_BLOCK);
    const double *values = random_values(start[count] * MOPLA_MAX_JACOBI_BLOCK);
    for (int64_t b = 0; b < count; b++)
        for (int64_t i = start[b]; i < start[b + 1]; i++)
            for (int64_t j = start[b]; j < start[b + 1]; j++)
                matrix_add(A, i, j,
                           i == j ? 1.5 + *values++ / 2
                                  : *values++ / (double)(2 * (start[b + 1] - start[b])));
    return matrix_done(A);
}

START_TEST(blocks_of_every_size_are_inverted_to_their_formats_accuracy)
{
    if (_i > MOPLA_FP64 && skips_long_run())
        return;
    const int64_t count = 9 * MOPLA_MAX_JACOBI_BLOCK + 3;
    int64_t *start = scratch(count + 1, sizeof *start);
    const mopla_csr *csr = random_blocks(count, start);
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.storage = (mopla_format)_i;
    options.block_start = start;
    options.blocks = count;
    mopla_operator *M;
    OK(mopla_block_jacobi_create(packed(csr, MOPLA_AUTO), &options, &M));
    const mopla_format format = _i == MOPLA_AUTO ? MOPLA_FP16 : options.storage;
    ck_assert(info_of(keep_operator(M)).formats == 1u << format);

    /* The condition number is below 5; a fixed format's error is the same for each entry of a row. */
    const double *x = random_values(csr->rows), *z = applied(M, reference_product(csr, x, false));
    const double bound =
        5 * (mopla_format_roundoff(format) * (format >= MOPLA_FIXED16 ? 32 : 1) + 32 * DBL_EPSILON);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT(fabs(z[i] - x[i]) <= bound, "row %d is off by %g", (int)i, z[i] - x[i]);

    /* Linear to FP64 accuracy, whatever the storage. */
    double *nudged = reference_product(csr, x, false);
    for (int64_t i = 0; i < csr->rows; i++)
        nudged[i] *= 1 + 0x1p-30;
    const double *moved = applied(M, nudged);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT(fabs(moved[i] - z[i] * (1 + 0x1p-30)) <= 5 * 32 * DBL_EPSILON, "row %d", (int)i);
}

START_TEST(a_block_takes_the_format_that_its_scaled_condition_allows)
{
    static const struct {
        double distance;
        mopla_format format;
    } cases[] = {{0.1, MOPLA_FP16}, {1e-3, MOPLA_FP32}, {1e-8, MOPLA_FP64}};
    for (int i = 0; i < 3; i++) {
        const double near = 1 - cases[i].distance;
        mopla_operator *A = packed(SQUARE(2, 0x1p200, near, near, 0x1p-200), MOPLA_AUTO);
        ck_assert(info_of(blocks_of(A, 2, MOPLA_AUTO)).formats == 1u << cases[i].format);
    }
}

START_TEST(a_named_format_that_would_lose_definiteness_is_not_used)
{
    mopla_operator *A =
        packed(SQUARE(4, 1, 1 - 1e-6, 0, 0, 1 - 1e-6, 1, 0, 0, 0, 0, 2, 1, 0, 0, 1, 2), MOPLA_AUTO);
    ck_assert(info_of(blocks_of(A, 2, MOPLA_BF16)).formats == (1 << MOPLA_BF16 | 1 << MOPLA_FP64));
}

START_TEST(symmetric_blocks_stay_symmetric)
{
    mopla_operator *M = blocks_of(packed(generated("elasticity:1"), MOPLA_AUTO), 12, (mopla_format)_i);
    const double *columns[12];
    for (int j = 0; j < 12; j++) {
        double *unit = filled(12, 0);
        unit[j] = 1;
        columns[j] = applied(M, unit);
        for (int i = 0; i < j; i++)
            EXPECT(columns[j][i] == columns[i][j], "(%d, %d)", i, j);
    }
}

START_TEST(a_badly_scaled_block_with_no_diagonal_is_regular)
{
    mopla_operator *M =
        blocks_of(packed(SQUARE(3, 0, 0x1p300, 0, 0, 0, 0x1p-300, 1, 0, 0), MOPLA_AUTO), 3, MOPLA_AUTO);
    EXPECT_SAME(applied(M, VECTOR(1, 1, 1)), VECTOR(1, 0x1p-300, 0x1p300), 3);
}

START_TEST(natural_blocks_are_found_merged_and_split)
{
    mopla_operator *A = packed(generated("elasticity:6"), MOPLA_AUTO);
    const int64_t n = info_of(A).rows;
    ck_assert_int_eq(info_of(blocks_of(A, 0, MOPLA_AUTO)).blocks, n / 3);
    ck_assert_int_eq(info_of(blocks_of(A, 8, MOPLA_AUTO)).blocks, n / 6);
    ck_assert_int_eq(info_of(blocks_of(A, 1, MOPLA_AUTO)).blocks, n);
    ck_assert_int_eq(info_of(blocks_of(A, 2, MOPLA_AUTO)).largest_block, 2);
    ck_assert_int_eq(
        info_of(blocks_of(packed(generated("unstructured:5000"), MOPLA_AUTO), 0, MOPLA_AUTO)).largest_block,
        1);
    ck_assert_int_eq(
        info_of(blocks_of(packed(from_dense(40, 40, random_values(1600)), MOPLA_AUTO), 0, MOPLA_AUTO))
            .largest_block,
        20);
}

START_TEST(a_singular_block_is_named)
{
    mopla_block_jacobi_options options = MOPLA_BLOCK_JACOBI_OPTIONS_INIT;
    options.max_block = 3;
    mopla_operator *M;
    mopla_operator *A =
        packed(SQUARE(4, 1, 0, 0, 0, 0, .1, .2, .3, 0, .4, .5, .6, 0, .7, .8, .9), MOPLA_AUTO);
    FAILS(mopla_block_jacobi_create(A, &options, &M), MOPLA_SINGULAR, "rows 2 to 4");
    options.block_start = (const int64_t[]){0, 2, 2, 4};
    options.blocks = 3;
    FAILS(mopla_block_jacobi_create(A, &options, &M), MOPLA_INVALID_INPUT, "block 2");
    FAILS(mopla_jacobi_create(packed(from_dense(1, 2, VECTOR(1, 1)), MOPLA_AUTO), &M), MOPLA_INVALID_INPUT,
          "square");
}

START_TEST(a_refresh_follows_new_values_or_changes_nothing)
{
    mopla_operator *A = packed(SQUARE(2, 2, 0, 1, 4), MOPLA_AUTO);
    OK(mopla_sparse_replace_values(A, SQUARE(2, 2, 0, 0, 4)));
    mopla_operator *M = blocks_of(A, _i, MOPLA_AUTO);
    OK(mopla_sparse_replace_values(A, SQUARE(2, 8, 0, 1, 0)));
    FAILS(mopla_block_jacobi_refresh(M), MOPLA_SINGULAR, " 2 is");
    EXPECT_SAME(applied(M, VECTOR(1, 1)), VECTOR(0.5, 0.25), 2);
    OK(mopla_sparse_replace_values(A, SQUARE(2, 8, 0, 0, 16)));
    OK(mopla_block_jacobi_refresh(M));
    double *y = on_device(2, VECTOR(1, 1));
    OK(mopla_apply(M, 16, on_device(2, VECTOR(1, 1)), 3, y));
    EXPECT_SAME(on_host(2, y), VECTOR(5, 4), 2);
}

TEST_FILE(kernels, jacobi)
{
    tcase_add_loop_test(tests, blocks_of_every_size_are_inverted_to_their_formats_accuracy, MOPLA_AUTO,
                        FORMATS_END);
    tcase_add_test(tests, a_block_takes_the_format_that_its_scaled_condition_allows);
    tcase_add_test(tests, a_named_format_that_would_lose_definiteness_is_not_used);
    tcase_add_loop_test(tests, symmetric_blocks_stay_symmetric, MOPLA_AUTO, FORMATS_END);
    tcase_add_test(tests, a_badly_scaled_block_with_no_diagonal_is_regular);
    tcase_add_test(tests, natural_blocks_are_found_merged_and_split);
    tcase_add_test(tests, a_singular_block_is_named);
    tcase_add_loop_test(tests, a_refresh_follows_new_values_or_changes_nothing, 1, 3);
}
