/* Real positive definite matrices, with b = A 1. */
#include "tests/support/support.h"

/* By the work of a solve. The last two have tests of their own. */
static const char *const files[] = {
    "bcsstm25.mtx.gz", "mesh3e1.mtx",     "nos1.mtx",        "nos3.mtx.gz",     "1138_bus.mtx",
    "bcsstk14.mtx.gz", "bcsstk16.mtx.gz", "bcsstk13.mtx.gz", "s1rmq4m1.mtx.gz", "s3rmt3m3.mtx.gz",
    "bcsstk17.mtx.gz", "bcsstk25.mtx.gz", "ex15.mtx.gz",     "nos7.mtx"};
enum { FILES = sizeof files / sizeof *files, EX15 = FILES - 2, NOS7 = FILES - 1, SMALL_FILES = 5 };

static const mopla_csr *load(int index)
{
    mopla_csr *csr;
    OK(mopla_csr_read(ctx, data_path("spd", files[index]), &csr));
    return keep_csr(csr);
}

static double *by_row_sizes(const mopla_csr *csr, const double *vector)
{
    double *result = filled(csr->rows, 0);
    for (int64_t row = 0; row < csr->rows; row++) {
        double size = 0;
        for (int64_t e = row_begin(csr, row); e < row_begin(csr, row + 1); e++)
            size = fmax(size, fabs(csr->value[e]));
        result[row] = vector[row] / size;
    }
    return result;
}

/* A solve whose residuals an independent sum confirms, as given and with each row divided by its size. */
static mopla_report confirmed(const mopla_csr *csr, mopla_operator *A, mopla_operator *M, double *x)
{
    const int64_t n = csr->rows;
    const double *b = reference_product(csr, filled(n, 1), false);
    x = x ? x : filled(n, 0);
    const outcome result = solved(A, M, NULL, b, x);
    OK(result.status);
    double *r = reference_product(csr, x, false);
    for (int64_t i = 0; i < n; i++)
        r[i] -= b[i];
    ck_assert_double_le(true_residual(csr, b, x), 1e-10);
    ck_assert_double_le(norm_of(n, by_row_sizes(csr, r)), 8e-10 * norm_of(n, by_row_sizes(csr, b)));
    return result.report;
}

static double iterations(const mopla_csr *csr, mopla_operator *A, mopla_operator *M, double *x)
{
    return (double)confirmed(csr, A, M, x).iterations;
}

START_TEST(the_defaults_keep_up_with_fp64_storage_and_point_jacobi_on_any_threads)
{
    const mopla_csr *csr = load(_i);
    double *x[3], count = 0;
    for (int threads = 3; threads >= 1; threads--) {
        use_threads(threads);
        mopla_operator *A = packed(csr, MOPLA_AUTO);
        count = iterations(csr, A, blocks_of(A, 0, MOPLA_AUTO), x[threads - 1] = filled(csr->rows, 0));
        EXPECT_SAME(x[threads - 1], x[2], csr->rows);
    }
    mopla_operator *A = packed(csr, MOPLA_FP64);
    ck_assert_double_le(count, 1.15 * iterations(csr, A, blocks_of(A, 0, MOPLA_FP64), NULL) + 3);
    ck_assert_double_lt(count, 2 * iterations(csr, A, blocks_of(A, 1, MOPLA_AUTO), NULL));
}

/* These fit in the cache, so the defaults do not read them narrow. Here they are made to. Automatic storage
 * may be a tenth slower than FP64 storage at most, so where the product's bytes decide the time it may read a
 * tenth more. */
START_TEST(heads_solve_whatever_fp64_solves_without_reading_much_more)
{
    const mopla_csr *csr = load(_i);
    mopla_operator *A = packed_as_if_large(csr), *wide = packed(csr, MOPLA_FP64);
    mopla_operator *M = blocks_of(A, 0, MOPLA_AUTO);
    const mopla_report heads = confirmed(csr, A, M, NULL);
    const double narrow = (double)(heads.widened_at >= 0 ? heads.widened_at : heads.iterations);
    const double share = (double)info_of(A).iteration_bytes / (double)info_of(wide).iteration_bytes;
    ck_assert_double_le(share * narrow + ((double)heads.iterations - narrow),
                        1.1 * iterations(csr, wide, M, NULL) + 3);
}

START_TEST(adaptive_blocks_of_24_keep_up_with_fp64_blocks)
{
    const mopla_csr *csr = load(_i);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    ck_assert_double_le(iterations(csr, A, blocks_of(A, 24, MOPLA_AUTO), NULL),
                        1.15 * iterations(csr, A, blocks_of(A, 24, MOPLA_FP64), NULL) + 3);
}

START_TEST(adaptive_blocks_of_24_average_3_bytes_an_entry_or_less)
{
    double sum = 0;
    for (int i = 0; i < FILES; i++) {
        const mopla_operator_info info = info_of(blocks_of(packed(load(i), MOPLA_AUTO), 24, MOPLA_AUTO));
        sum += (double)info.bytes / (double)info.entries;
    }
    ck_assert_double_le(sum / FILES, 3);
}

/* As given it converges in 276 iterations. Its light rows take a hundred times as many. */
START_TEST(ex15_is_solved_in_its_light_rows_too)
{
    const mopla_csr *csr = load(EX15);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    confirmed(csr, A, blocks_of(A, 0, MOPLA_AUTO), NULL);
}

/* With b = A 1 the answer is a vector of doubles, and a solve can hit it. */
START_TEST(nos7_stagnates_promptly)
{
    const mopla_csr *csr = load(NOS7);
    mopla_operator *A = _i ? packed_as_if_large(csr) : packed(csr, MOPLA_AUTO);
    const double *b = applied(A, filled(csr->rows, 1.0 / 3));
    double *x = filled(csr->rows, 0);
    const outcome result = solved(A, blocks_of(A, _i == 2 ? 24 : 0, MOPLA_AUTO), NULL, b, x);
    ck_assert(result.report.stop == MOPLA_STOP_STAGNATED && result.report.iterations <= 1000);
    ck_assert(result.report.relative_residual < 1e-6 && true_residual(csr, b, x) < 1e-6);
}

TEST_FILE(convergence, spd)
{
    const bool small = getenv("MOPLA_TEST_SMALL");
    const int count = small ? SMALL_FILES : EX15;
    tcase_add_loop_test(tests, the_defaults_keep_up_with_fp64_storage_and_point_jacobi_on_any_threads, 0,
                        count);
    tcase_add_loop_test(tests, heads_solve_whatever_fp64_solves_without_reading_much_more, 0, count);
    tcase_add_loop_test(tests, adaptive_blocks_of_24_keep_up_with_fp64_blocks, 0, count);
    tcase_add_test(tests, adaptive_blocks_of_24_average_3_bytes_an_entry_or_less);
    if (small)
        skip_unadded("the solves on the %d larger matrices, as MOPLA_TEST_SMALL is set", NOS7 - count);
    else
        tcase_add_test(tests, ex15_is_solved_in_its_light_rows_too);
    tcase_add_loop_test(tests, nos7_stagnates_promptly, 0, 3);
}
