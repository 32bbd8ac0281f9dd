/* A reordered matrix is the same matrix to its caller. */
#include "tests/support/support.h"

enum { SHAPES = 5 };

/* Nodes of 1 to 7 rows, some of them empty, whose neighbours are near them in a hidden order. */
static const mopla_csr *mixed_nodes(int64_t n)
{
    matrix *A = matrix_new(n, n, 40 * n);
    const double *values = random_values(40 * n);
    for (int64_t row = 0; row < n;) {
        const int64_t length = (int64_t)(random_bits() % 9 ? random_bits() % 8 : random_bits() % 40),
                      near = row;
        for (int left = 1 + (int)(random_bits() % 7); left > 0 && row < n; left--, row++)
            for (int64_t k = 0; k < length; k++)
                matrix_add(A, row, (near + 7 * k * k) % n, *values++);
    }
    return matrix_done(A);
}

/* A diagonal with one dense row and one dense column. */
static const mopla_csr *arrow(int64_t n)
{
    matrix *A = matrix_new(n, n, 3 * n);
    const double *values = random_values(n);
    for (int64_t row = 0; row < n; row++)
        for (int64_t k = 0; k < (row == 5 ? n : 2); k++) {
            const int64_t column = row == 5 ? k : k == 0 ? 5 : row;
            matrix_add(A, row, column, column == row ? 4 + (row == 5) * (double)n : values[row + column - 5]);
        }
    return matrix_done(A);
}

static const mopla_csr *shape(int index)
{
    return index == 0   ? shuffled(generated("unstructured:4500"), 1)
           : index == 1 ? shuffled(generated("elasticity:4"), 3)
           : index == 2 ? mixed_nodes(6001)
           : index == 3 ? arrow(5003)
                        : matrix_done(matrix_new(0, 0, 0));
}

START_TEST(tiles_multiply_in_fp64_in_every_format)
{
    const mopla_csr *csr = shape(_i);
    const double *x = random_values(csr->cols);
    const int stride = on_slow_gpu() ? 4 : 1;
    for (int format = FIRST_FORMAT + _i % stride; format < FORMATS_END; format += stride) {
        mopla_operator *A = reordered(csr, (mopla_format)format);
        expect_product(csr, x, applied(A, x), 0);
        expect_product(decoded(csr, (mopla_format)format), x, applied_narrow(A, x), 0);
    }
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    ck_assert_int_ge(info_of(A).tiles, _i == 4 ? 0 : _i == 1 ? 1 : 2);
    expect_product(csr, x, applied_narrow(A, x), 2 * mopla_format_roundoff(MOPLA_SEG32));
    expect_product(transposed(csr), x, applied_transposed(A, x), 0);
}

static void expect_like(int64_t n, const double *found, const double *expected)
{
    for (int64_t i = 0; i < n; i++)
        EXPECT(isnan(expected[i])
                   ? isnan(found[i])
                   : found[i] == expected[i] || fabs(found[i] - expected[i]) < 1e-9 * (1 + fabs(expected[i])),
               "entry %d: %g, not %g", (int)i, found[i], expected[i]);
}

START_TEST(padding_spreads_no_nan_in_any_product)
{
    const mopla_csr *csr = shape(_i);
    const int64_t n = csr->rows;
    double *X = random_values(3 * n), *Y = on_device(3 * n, X);
    for (int64_t j = 0; j < 2 * n; j += 1 + (int64_t)(random_bits() % 300))
        X[j] = j % 2 ? NAN : INFINITY;
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    expect_like(n, applied(A, X), reference_product(csr, X, false));
    expect_like(n, applied_transposed(A, X), reference_product(transposed(csr), X, false));
    OK(mopla_apply_columns(A, 3, 1, on_device(3 * n, X), n, 0, Y, n));
    for (int64_t j = 0; j < 3; j++)
        expect_like(n, on_host(n, Y + j * n), reference_product(csr, X + j * n, false));
}

/* Eleven columns are a full group and a short one. The first cases are tiled, and the rest sliced. */
START_TEST(columns_are_multiplied_together_as_they_are_alone)
{
    const mopla_csr *csr = _i < SHAPES ? shape(_i) : pattern(_i - SHAPES);
    mopla_operator *A = _i < SHAPES ? reordered(csr, MOPLA_AUTO) : packed_as_if_large(csr);
    const int64_t columns = on_slow_gpu() ? 3 : 11, ldx = csr->cols + 1, ldy = csr->rows + 3;
    const double *X = random_values(columns * ldx), *before = random_values(columns * ldy);
    double *Y = on_device(columns * ldy, before);
    OK(mopla_apply_columns(A, columns, -2, on_device(columns * ldx, X), ldx, 0.5, Y, ldy));
    Y = on_host(columns * ldy, Y);
    for (int64_t j = 0; j < columns; j++) {
        double *expected = reference_product(csr, X + j * ldx, false);
        for (int64_t i = 0; i < csr->rows; i++)
            expected[i] = 0.5 * before[j * ldy + i] - 2 * expected[i];
        expect_like(csr->rows, Y + j * ldy, expected);
        EXPECT_SAME(Y + j * ldy + csr->rows, before + j * ldy + csr->rows, 3);
    }
}

START_TEST(new_values_come_in_the_callers_numbering)
{
    const mopla_csr *csr = shape(_i);
    mopla_csr changed = *csr;
    changed.value = random_values(row_begin(csr, csr->rows));
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    const double *x = random_values(csr->cols);
    OK(mopla_sparse_replace_values(A, &changed));
    expect_product(&changed, x, applied(A, x), 0);
    OK(mopla_sparse_replace_values(A, csr_on_device(csr, 32, 32, 1)));
    expect_product(csr, x, applied(A, x), 0);
}

/* The long row comes first inside. */
START_TEST(messages_name_the_callers_rows)
{
    mopla_operator *A = reordered(SQUARE(3, 0, 1, 0, 0, 2, 0, 1, 1, 3), MOPLA_AUTO), *M;
    const mopla_solver_options options = using_method(MOPLA_METHOD_RELAX);
    mopla_solver *solver;
    FAILS(mopla_sparse_replace_values(A, SQUARE(3, 0, 1, 0, 0, 2, 5, 1, 1, 3)), MOPLA_INVALID_INPUT,
          "row 2, column 3");
    FAILS(mopla_jacobi_create(A, &M), MOPLA_SINGULAR, "row 1 ");
    FAILS(mopla_solver_create(A, NULL, &options, &solver), MOPLA_SINGULAR, "row 1 ");
    FAILS(solved(A, NULL, NULL, VECTOR(NAN, 1, 1), filled(3, 0)).status, MOPLA_INVALID_INPUT, "entry 1 ");
}

START_TEST(what_cannot_be_reordered_is_refused)
{
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_operator *A;
    mopla_sparse_builder *builder;
    options.reorder = MOPLA_REORDER_ON;
    FAILS(mopla_sparse_create(ctx, pattern(10), &options, &A), MOPLA_INVALID_INPUT, "only a square");
    FAILS(mopla_sparse_builder_create(ctx, 3, 3, &options, &builder), MOPLA_INVALID_INPUT,
          "a builder cannot");
    options.reorder = 3;
    FAILS(mopla_sparse_create(ctx, SQUARE(1, 1), &options, &A), MOPLA_INVALID_INPUT, "not a mopla_reorder");
}

START_TEST(only_a_large_mesh_is_reordered_by_itself)
{
    if (skips_long_run())
        return;
    const mopla_csr *mesh = shuffled(generated("unstructured:20000"), 1);
    const mopla_operator_info info = info_of(packed_as_if_large(mesh));
    ck_assert(info.tiles > 0 && (double)info.bytes < 0.85 * (double)info.fp64_bytes);
    ck_assert_int_eq(info_of(packed(mesh, MOPLA_AUTO)).tiles, 0);
    ck_assert_int_eq(info_of(packed_as_if_large(generated("diffusion:50"))).tiles, 0);
    matrix *random = matrix_new(60000, 60000, 4 * 60000);
    for (int64_t e = 0; e < 4 * 60000; e++)
        matrix_add(random, e / 4, (int64_t)(random_bits() % 60000), 1);
    ck_assert_int_eq(info_of(packed_as_if_large(matrix_done(random))).tiles, 0);
}

/* An entry has at most its value, an index and a place in a halo; a row its order, shift, flag and slice. */
START_TEST(hubs_take_memory_in_proportion_to_their_entries)
{
    if (skips_long_run())
        return;
    const mopla_csr *csr = _i ? arrow(200000) : generated("rmat:15");
    mopla_operator *A = reordered(csr, MOPLA_FP64);
    const double *x = random_values(csr->rows);
    ck_assert_int_le(info_of(A).bytes, 18 * info_of(A).entries + 12 * csr->rows);
    expect_product(csr, x, applied(A, x), 0);
}

START_TEST(a_very_poor_order_is_permuted_around_the_product)
{
    const int64_t n = on_gpu() ? 5000 : 300000;
    matrix *chain = matrix_new(n, n, 2 * n);
    for (int64_t e = 0; e < 2 * n; e++)
        matrix_add(chain, e / 2, (e + 1) / 2 % n, (double)(e % 7 + 1));
    const mopla_csr *csr = shuffled(matrix_done(chain), 1);
    mopla_operator *A = reordered(csr, MOPLA_AUTO);
    const int64_t bytes = info_of(A).bytes;
    const double *x = random_values(n);
    expect_product(csr, x, applied(A, x), 0);
    ck_assert_int_eq(info_of(A).bytes - bytes, on_gpu() ? 0 : 8 * n);
}

TEST_FILE(kernels, reorder)
{
    tcase_add_loop_test(tests, tiles_multiply_in_fp64_in_every_format, 0, SHAPES);
    tcase_add_loop_test(tests, padding_spreads_no_nan_in_any_product, 0, SHAPES - 1);
    tcase_add_loop_test(tests, columns_are_multiplied_together_as_they_are_alone, 0, SHAPES + PATTERNS);
    tcase_add_loop_test(tests, new_values_come_in_the_callers_numbering, 0, SHAPES);
    tcase_add_test(tests, messages_name_the_callers_rows);
    tcase_add_test(tests, what_cannot_be_reordered_is_refused);
    tcase_add_test(tests, a_very_poor_order_is_permuted_around_the_product);
    tcase_add_test(tests, only_a_large_mesh_is_reordered_by_itself);
    tcase_add_loop_test(tests, hubs_take_memory_in_proportion_to_their_entries, 0, 2);
}
