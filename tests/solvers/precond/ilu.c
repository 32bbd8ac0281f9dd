/* Incomplete factors. */
#include "tests/support/meshes.h"

static double error_of_inverse(const mopla_csr *csr, mopla_operator *M)
{
    const double *b = random_values(csr->rows);
    return true_residual(csr, b, applied(M, b));
}

static int64_t iterations_with(const mopla_csr *csr, double drop, mopla_format storage)
{
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    return expect_traced(MOPLA_METHOD_AUTO, csr, A, ilu_of(A, drop, storage)).report.iterations;
}

/* Elimination fills nothing in a tridiagonal matrix. The two scalings have 21 bits each, and the matrix
 * amplifies their error by its condition, which is below 16. */
START_TEST(factors_that_drop_nothing_are_the_inverse)
{
    const mopla_csr *csr =
        altered(diffusion_box(300, 1, 1, 1, false), _i % 2 ? -1 : 1, _i % 2 ? -1 : 1, _i < 2 ? 0 : 0.5);
    mopla_operator *A = _i % 2 ? reordered(csr, MOPLA_AUTO) : packed(csr, MOPLA_AUTO);
    ck_assert_double_le(error_of_inverse(csr, ilu_of(A, 0, MOPLA_FP64)), 16 * 0x1p-20);
    ck_assert_double_le(error_of_inverse(csr, ilu_of(A, 0, MOPLA_FP16)), 16 * 0x1p-10);
}

START_TEST(enough_fill_gives_the_inverse)
{
    const mopla_csr *csr = altered(diffusion_box(6, 5, 4, 1, false), 1, 1, 0.7);
    mopla_ilu_options options = {sizeof options, 1e-14, 100, MOPLA_FP64};
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M;
    OK(mopla_ilu_create(A, &options, &M));
    ck_assert_double_le(error_of_inverse(csr, keep_operator(M)), 32 * 0x1p-20);
    ck_assert_double_ge(error_of_inverse(csr, ilu_of(A, 0, MOPLA_FP64)), 0.01);
}

/* Each column of the cyclic shift has its large entry just below the diagonal, which is zero. */
START_TEST(the_matching_undoes_an_exchange_and_scaling_of_rows)
{
    enum { N = 200 };
    const double *sizes = random_values(N);
    matrix *A = matrix_new(N, N, 2 * (int64_t)N);
    for (int row = 0; row < N; row++) {
        matrix_add(A, row, (row + N - 1) % N, pow(10, 6 * sizes[row]));
        matrix_add(A, row, (row + 7) % N, 0.01 * pow(10, 6 * sizes[row]));
    }
    ck_assert_int_le(iterations_with(matrix_done(A), 0, MOPLA_AUTO), 5);
}

/* Kershaw's matrix is positive definite, but its IC(0) has a negative pivot. */
START_TEST(a_breakdown_is_shifted_away_and_leaves_the_factors_definite)
{
    const mopla_csr *csr = SQUARE(4, 3, -2, 0, 2, -2, 3, -2, 0, 0, -2, 3, -2, 2, 0, -2, 3);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = ilu_of(A, 0, MOPLA_AUTO);
    const traced_outcome result = expect_traced(MOPLA_METHOD_CG, csr, A, M);
    ck_assert(result.report.iterations <= 5 && strcmp(result.attempts->preconditioner, "ilu") == 0);
    const double *first = applied(M, VECTOR(1, 0, 0, 0)), *last = applied(M, VECTOR(0, 0, 0, 1));
    EXPECT_NEAR(first[3], last[0], 8 * DBL_EPSILON * first[0]);
}

/* The matrices have several tiles. */
START_TEST(narrow_factors_take_half_the_bytes_for_the_same_iterations)
{
    if (skips_long_run())
        return;
    mopla_multigrid_options unused;
    const mopla_csr *csr =
        _i == 0 ? truss(14, 12, 12, &unused) : altered(generated("diffusion:20"), 1, 0, 0.3);
    const double drop = _i == 2 ? 1e-3 : 0;
    const mopla_operator_info info = info_of(ilu_of(packed(csr, MOPLA_AUTO), drop, MOPLA_AUTO));
    ck_assert_int_le(2 * info.bytes, info.fp64_bytes);
    ck_assert_double_le((double)iterations_with(csr, drop, MOPLA_AUTO),
                        1.1 * (double)iterations_with(csr, drop, MOPLA_FP64) + 2);
}

/* On a diagonal this strong, a lost entry would leave six times the error of the fill that is dropped. */
START_TEST(entries_between_tiles_count_and_any_threads_give_the_same_bits)
{
    const mopla_csr *csr = altered(diffusion_box(100, 60, 1, 1, false), 1, 40, 0.5);
    const double *b = random_values(csr->rows), *first = NULL;
    for (int threads = 1; threads <= (on_gpu() ? 1 : 3); threads++) {
        use_threads(threads);
        const double *x = applied(ilu_of(packed(csr, MOPLA_AUTO), _i ? 1e-4 : 0, MOPLA_FP32), b);
        const double *Ax = reference_product(csr, x, false);
        for (int64_t i = 0; i < csr->rows; i++) /* the dropped fill is below (2.4 / 40)^2 a term */
            EXPECT_NEAR(Ax[i], b[i], 0.01);
        EXPECT_SAME(x, first = first ? first : x, csr->rows);
    }
}

START_TEST(factors_follow_new_values)
{
    const mopla_csr *csr = diffusion_box(50, 1, 1, 1, false), *other = altered(csr, 7, 3, 1);
    mopla_operator *A = packed(csr, MOPLA_AUTO), *M = ilu_of(A, 0, MOPLA_FP64);
    OK(mopla_sparse_replace_values(A, other));
    ck_assert_int_le(expect_traced(MOPLA_METHOD_AUTO, other, A, M).report.iterations, 2);
}

START_TEST(bad_options_are_refused)
{
    mopla_operator *A = packed(SQUARE(1, 1), MOPLA_AUTO), *M;
    FAILS(mopla_ilu_create(as_functions(A), NULL, &M), MOPLA_INVALID_INPUT, "needs a sparse matrix");
    FAILS(mopla_ilu_create(A, &(mopla_ilu_options){sizeof(mopla_ilu_options), NAN, 4, MOPLA_AUTO}, &M),
          MOPLA_INVALID_INPUT, "drop is nan");
    FAILS(mopla_ilu_create(A, &(mopla_ilu_options){sizeof(mopla_ilu_options), 0, 4, MOPLA_FIXED16}, &M),
          MOPLA_INVALID_INPUT, "fixed16");
    ck_assert(!M);
}

TEST_FILE(kernels, ilu)
{
    tcase_add_loop_test(tests, factors_that_drop_nothing_are_the_inverse, 0, 4);
    tcase_add_test(tests, enough_fill_gives_the_inverse);
    tcase_add_test(tests, the_matching_undoes_an_exchange_and_scaling_of_rows);
    tcase_add_test(tests, a_breakdown_is_shifted_away_and_leaves_the_factors_definite);
    tcase_add_loop_test(tests, narrow_factors_take_half_the_bytes_for_the_same_iterations, 0, 3);
    tcase_add_loop_test(tests, entries_between_tiles_count_and_any_threads_give_the_same_bits, 0, 2);
    tcase_add_test(tests, factors_follow_new_values);
    tcase_add_test(tests, bad_options_are_refused);
}
