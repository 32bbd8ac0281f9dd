/* Symmetric matrices on grids, which a CPU stores as one triangle once they are past the cache. */
#include "tests/support/support.h"

enum { GRIDS = 4 };

/* Each node has `unknowns` rows of one pattern, and nodes are joined at distances 1, 5 and 37. */
static const mopla_csr *banded(int64_t nodes, int64_t unknowns)
{
    static const int64_t distances[] = {-37, -5, -1, 0, 1, 5, 37};
    const int64_t n = nodes * unknowns;
    const double *values = random_values(n);
    matrix *A = matrix_new(n, n, 7 * unknowns * n);
    for (int64_t i = 0; i < n; i++)
        for (int k = 0; k < 7 * unknowns; k++) {
            const int64_t j = (i / unknowns + distances[k / unknowns]) * unknowns + k % unknowns;
            if (j >= 0 && j < n)
                matrix_add(A, i, j, (double)(i == j) * 30 + values[i] * values[j]);
        }
    return matrix_done(A);
}

static const mopla_csr *grid(int index)
{
    return index < 3 ? banded(700, index + 1) : generated("diffusion:13");
}

static mopla_operator *stored(const mopla_csr *csr, mopla_format storage)
{
    const mopla_sparse_options options = storing_as(storage);
    mopla_operator *A;
    OK(mopla_sparse_create(ctx, csr, &options, &A));
    return keep_operator(A);
}

static mopla_operator *built(const mopla_csr *csr)
{
    const mopla_sparse_options options = storing_as(MOPLA_FP64);
    mopla_sparse_builder *builder;
    mopla_operator *A;
    OK(mopla_sparse_builder_create(ctx, csr->rows, csr->cols, &options, &builder));
    OK(mopla_sparse_builder_append(builder, csr));
    OK(mopla_sparse_builder_finish(builder, &A));
    mopla_sparse_builder_destroy(builder);
    return keep_operator(A);
}

static bool is_halved(const mopla_operator *A, const mopla_operator *whole)
{
    return (double)info_of(A).bytes < 0.8 * (double)info_of(whole).bytes;
}

/* With the last bit of one value changed, below the diagonal or above it. */
static const mopla_csr *nearly_symmetric(const mopla_csr *csr, bool below)
{
    mopla_csr *changed = memcpy(scratch(1, sizeof *csr), csr, sizeof *csr);
    const int64_t entries = row_begin(csr, csr->rows), row = csr->rows / 2 + 3;
    double *values = memcpy(filled(entries, 0), csr->value, (size_t)entries * sizeof *values);
    double *value = values + (below ? row_begin(csr, row) : row_begin(csr, row + 1) - 1);
    *value = nextafter(*value, INFINITY);
    changed->value = values;
    return changed;
}

static void expect_same_products(mopla_operator *A, mopla_operator *whole)
{
    const int64_t n = info_of(A).rows;
    const double *x = random_values(n);
    EXPECT_SAME(applied(A, x), applied(whole, x), n);
    EXPECT_SAME(applied_narrow(A, x), applied_narrow(whole, x), n);
}

START_TEST(one_triangle_gives_the_bits_of_both_in_every_format)
{
    const mopla_csr *csr = grid(_i);
    const double *u = random_values(csr->rows);
    for (int format = FIRST_FORMAT; format < FORMATS_END; format++) {
        mopla_operator *A = stored(csr, (mopla_format)format), *whole = packed(csr, (mopla_format)format);
        ck_assert(is_halved(A, whole));
        expect_same_products(A, whole);
        expect_product(csr, u, applied_transposed(A, u), 0);
    }
}

START_TEST(blocks_and_relaxation_read_the_mirrors)
{
    const mopla_csr *csr = grid(_i);
    mopla_operator *A = stored(csr, MOPLA_FP64), *whole = packed(csr, MOPLA_FP64), *smoothers[2];
    expect_same_products(blocks_of(A, 12, MOPLA_FP64), blocks_of(whole, 12, MOPLA_FP64));
    OK(mopla_smoother_create(A, 2, 0.8, smoothers));
    OK(mopla_smoother_create(whole, 2, 0.8, smoothers + 1));
    expect_same_products(keep_operator(smoothers[0]), keep_operator(smoothers[1]));
}

START_TEST(a_matrix_that_is_one_bit_from_symmetric_keeps_that_bit)
{
    const mopla_csr *csr = nearly_symmetric(grid(_i / 2), _i % 2);
    mopla_operator *A = stored(csr, MOPLA_SEG32), *whole = packed(csr, MOPLA_SEG32);
    ck_assert(!is_halved(A, whole));
    const int64_t row = csr->rows / 2 + 3, e = _i % 2 ? row_begin(csr, row) : row_begin(csr, row + 1) - 1;
    double *unit = filled(csr->rows, 0);
    unit[column_at(csr, e)] = 1;
    ck_assert(same_bits(applied(A, unit)[row], csr->value[e]));
}

/* The transposed product is planned before the values change, and its plan must outlast them. */
START_TEST(new_values_need_not_be_symmetric)
{
    use_threads(3);
    const mopla_csr *csr = banded(6000, _i + 1), *changed = nearly_symmetric(csr, true);
    mopla_operator *A = stored(csr, MOPLA_FP64), *whole = packed(changed, MOPLA_FP64);
    const double *u = random_values(csr->rows);
    applied_transposed(A, u);
    OK(mopla_sparse_replace_values(A, csr));
    ck_assert(is_halved(A, whole));
    OK(mopla_sparse_replace_values(A, changed));
    ck_assert(!is_halved(A, whole));
    expect_same_products(A, whole);
    expect_product(transposed(changed), u, applied_transposed(A, u), 0);
}

static double *after_some_iterations(mopla_operator *A, const double *b)
{
    mopla_solver_options options = using_method(MOPLA_METHOD_CG);
    options.max_iterations = 4;
    double *x = filled(info_of(A).rows, 0);
    ck_assert(solved(A, NULL, &options, b, x).report.iterations == 4);
    return x;
}

/* The threads advance the search direction just ahead of the band. The builder makes two parts of the last
 * matrix. */
START_TEST(cg_that_advances_within_the_product_takes_the_same_steps)
{
    const mopla_csr *csr =
        _i < 3 ? banded(9001, _i + 1) : generated(_i == 3 ? "unstructured:20000" : "poisson:87");
    const double *b = random_values(csr->rows), *apart = after_some_iterations(wrapped_matrix(csr), b),
                 *first = NULL;
    const double tolerance = 100 * DBL_EPSILON * norm_of(csr->rows, apart);
    for (int threads = _i < 4 ? 1 : 3; threads < (_i < 4 ? 30 : 4); threads *= 3) {
        use_threads(threads);
        const double *x = after_some_iterations(built(csr), b);
        first = first ? first : x;
        EXPECT_SAME(x, first, csr->rows);
        for (int64_t i = 0; i < csr->rows; i++)
            EXPECT_NEAR(x[i], apart[i], tolerance);
    }
}

START_TEST(mirrored_padding_does_not_spread_a_nan)
{
    const mopla_csr *csr = generated("diffusion:13");
    double *x = random_values(csr->rows);
    for (int64_t j = 0; j < csr->rows; j += 97)
        x[j] = NAN;
    mopla_operator *A = stored(csr, MOPLA_FP64);
    const double *expected = reference_product(csr, x, false), *y = applied(A, x),
                 *image = applied_transposed(A, x);
    for (int64_t i = 0; i < csr->rows; i++)
        EXPECT(!isnan(y[i]) == !isnan(expected[i]) && !isnan(image[i]) == !isnan(expected[i]), "row %d",
               (int)i);
}

START_TEST(a_failed_allocation_leaks_nothing_and_keeps_the_old_values)
{
    const mopla_csr *csr = banded(300, 1), *changed = nearly_symmetric(csr, true);
    const mopla_sparse_options options = storing_as(MOPLA_AUTO);
    const double *x = random_values(csr->rows);
    mopla_status status = MOPLA_OUT_OF_MEMORY;
    for (int64_t failing = 1; status != MOPLA_OK; failing++) {
        mopla_operator *A = NULL;
        allocated.fail_at = allocated.made + failing;
        status = mopla_sparse_create(ctx, _i ? changed : csr, &options, &A);
        status = status == MOPLA_OK ? mopla_sparse_replace_values(A, changed) : status;
        ck_assert_int_eq(status, allocated.made >= allocated.fail_at ? MOPLA_OUT_OF_MEMORY : MOPLA_OK);
        allocated.fail_at = 0;
        if (A)
            expect_product(csr, x, applied(A, x), DBL_EPSILON);
        mopla_operator_destroy(A);
    }
}

TEST_FILE(kernels, mirror)
{
    if (strcmp(target.device, "cpu") != 0) /* a GPU has no mirrors */
        return;
    tcase_add_loop_test(tests, one_triangle_gives_the_bits_of_both_in_every_format, 0, GRIDS);
    tcase_add_loop_test(tests, blocks_and_relaxation_read_the_mirrors, 0, GRIDS);
    tcase_add_loop_test(tests, a_matrix_that_is_one_bit_from_symmetric_keeps_that_bit, 0, 2 * GRIDS);
    tcase_add_loop_test(tests, new_values_need_not_be_symmetric, 0, 2);
    tcase_add_loop_test(tests, cg_that_advances_within_the_product_takes_the_same_steps, 0, 5);
    tcase_add_test(tests, mirrored_padding_does_not_spread_a_nan);
    tcase_add_loop_test(tests, a_failed_allocation_leaks_nothing_and_keeps_the_old_values, 0, 2);
}
