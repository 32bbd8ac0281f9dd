#include "tests/support/support.h"

enum { ORDER = 333, TILE = 64 };

static mopla_tile_info tile_of(const mopla_operator *L, int64_t i, int64_t j)
{
    mopla_tile_info info = MOPLA_TILE_INFO_INIT;
    OK(mopla_cholesky_describe_tile(L, i, j, &info));
    return info;
}

static mopla_operator *array_of(int64_t n, const double *entries)
{
    mopla_operator *A;
    OK(mopla_symmetric_wrap(ctx, n, on_device(n * n, entries), n, &A));
    return keep_operator(A);
}

/* Rough and smooth in the plane, clustered, in space, and on a line. */
static mopla_operator *test_covariance(int kind)
{
    return covariance_of(in_good_order(scattered_sites(ORDER,
                                                       kind == 3   ? 3
                                                       : kind == 4 ? 1
                                                                   : 2,
                                                       kind == 2)),
                         kind % 2 ? squared_exponential(3, kind == 1 ? 0.3 : 2, 0.03)
                                  : matern(3, 0.1, kind == 0 ? 0.5 : 0.8, kind == 4 ? 0.01 : 0));
}

START_TEST(low_rank_tiles_keep_the_backward_error_and_report_it)
{
    if (_i > 0 && skips_long_run())
        return;
    mopla_operator *A = test_covariance(_i);
    const double *entries = entries_of(A), accuracies[] = {1e-12, 1e-8, 1e-4};
    int64_t pairs = 0;
    for (int k = 0; k < 3; k++) {
        mopla_operator *L = factored(A, compressing_at(accuracies[k], TILE));
        const mopla_cholesky_info report = report_of(L);
        const double error = backward_error(entries, L);
        ck_assert_double_le(error, accuracies[k]);
        EXPECT_NEAR(report.backward_error, error, error / 2 + 4 * DBL_EPSILON);
        ck_assert(report.tiles == MOPLA_TILES_LOW_RANK && (report.retries == 0 || k == 2));
        pairs += report.low_rank_tiles;
    }
    ck_assert_int_gt(pairs, 0);
}

/* Sum of `rank` outer products whose sizes fall a hundredfold each, plus the identity; times `scale`. */
static double *graded(int64_t n, int rank, double scale)
{
    const double *vectors = random_values(n * rank);
    double *A = filled(n * n, 0);
    for (int64_t j = 0; j < n; j++)
        for (int64_t i = 0; i < n; i++) {
            for (int k = 0; k < rank; k++)
                A[i + j * n] += pow(0.01, k) * (vectors[i + k * n] * vectors[j + k * n]);
            A[i + j * n] = scale * (A[i + j * n] + (i == j));
        }
    return A;
}

START_TEST(the_rank_is_found_and_lesser_vectors_are_narrower_at_any_scale)
{
    const int64_t n = 2 * TILE;
    const double *entries = graded(n, 6, ldexp(1, (_i - 1) * 900));
    mopla_operator *L = factored(array_of(n, entries), compressing_at(1e-12, TILE));
    const mopla_cholesky_info report = report_of(L);
    ck_assert(tile_of(L, 1, 0).rank == 6 && tile_of(L, 1, 0).format == MOPLA_FP64 && report.retries == 0);
    ck_assert(info_of(L).formats == (1 << MOPLA_FP64 | 1 << MOPLA_SEG48 | 1 << MOPLA_FP32 | 1 << MOPLA_FP16));
    ck_assert(report.low_rank_fp64_bytes == 8 * 6 * n && report.low_rank_bytes == tile_of(L, 1, 0).bytes &&
              report.bytes == report.low_rank_bytes + tile_of(L, 0, 0).bytes + tile_of(L, 1, 1).bytes &&
              report.bytes <= report.low_rank_bytes + 8 * n * TILE &&
              4 * report.low_rank_bytes < 3 * report.low_rank_fp64_bytes);
    ck_assert_double_le(backward_error(entries, L), 1e-12);
}

START_TEST(a_matrix_without_structure_keeps_dense_tiles)
{
    const int64_t n = 150;
    double *entries = random_values(n * n);
    for (int64_t i = 0; i < n; i++)
        entries[i * (n + 1)] += 40;
    mopla_operator *L = factored(array_of(n, entries), compressing_at(1e-6, 50));
    ck_assert(report_of(L).low_rank_tiles == 0 && report_of(L).retries == 0 &&
              tile_of(L, 2, 1).format == MOPLA_FP32);
    ck_assert_double_le(backward_error(entries, L), 1e-6);
}

/* Tiles are small, so that a row's terms outgrow their room, and many columns a tile's scratch. */
START_TEST(solves_undo_products_on_low_rank_tiles_wherever_they_lie)
{
    if (skips_long_run())
        return;
    const int64_t n = 360, columns = 130;
    const double *entries = graded(n, 5, 1), *x = random_values(n * columns);
    mopla_cholesky_options options = compressing_at(1e-11, 20);
    options.gpu_bytes = 20000;
    mopla_operator *L = factored(array_of(n, entries), options);
    ck_assert(report_of(L).low_rank_tiles == 18 * 17 / 2 && (report_of(L).host_bytes > 0) == on_gpu());
    double *Y = on_device(n * columns, x);
    for (int transposed = 0; transposed < 2; transposed++) {
        OK(mopla_cholesky_multiply(L, transposed, columns, on_device(n * columns, x), n, Y, n));
        OK(mopla_cholesky_solve_triangle(L, transposed, columns, Y, n));
        const double *y = on_host(n * columns, Y);
        for (int64_t k = 0; k < n * columns; k++)
            EXPECT_NEAR(y[k], x[k], 1e-12);
    }
    ck_assert(report_of(L).retries == 0 && backward_error(entries, L) <= 1e-11);
}

START_TEST(low_rank_tiles_retry_when_definiteness_is_lost_and_name_a_true_failure)
{
    mopla_operator *A = covariance_of(in_good_order(scattered_sites(200, 2, false)),
                                      squared_exponential(1, 0.3, 1e-8)),
                   *L;
    const mopla_cholesky_options options = compressing_at(1e-4, 40);
    L = factored(A, options);
    ck_assert(report_of(L).retries > 0 && backward_error(entries_of(A), L) <= report_of(L).accuracy);
    double *entries = graded(100, 2, 1);
    entries[90 * 101] = -1;
    FAILS(mopla_cholesky_create(array_of(100, entries), &options, &L), MOPLA_NOT_DEFINITE, "pivot 91 ");
    entries[70] = NAN;
    FAILS(mopla_cholesky_create(array_of(100, entries), &options, &L), MOPLA_INVALID_INPUT,
          "row 71, column 1");
}

START_TEST(low_rank_tiles_give_the_same_bits_on_any_threads)
{
    double found[2];
    for (int k = 0; k < 2; k++) {
        use_threads(1 + 2 * k);
        const mopla_sites sites = mopla_sites_from(200, 1, filled(200, 0));
        for (int i = 0; i < 200; i++)
            ((double *)sites.coordinates)[i] = i;
        found[k] =
            report_of(factored(covariance_of(sites, matern(1, 30, 0.8, 0.1)), compressing_at(1e-6, 32)))
                .log_determinant;
    }
    ck_assert(same_bits(found[0], found[1]));
}

START_TEST(kriging_and_simulation_agree_with_dense_tiles)
{
    enum { N = 200, TARGETS = 9 };
    const mopla_sites sites = scattered_sites(N, 2, false), targets = scattered_sites(TARGETS, 2, true);
    const mopla_covariance c = squared_exponential(2, 1.5, 0.1);
    double *results[2];
    for (int k = 0; k < 2; k++) {
        const mopla_cholesky_options options = k ? compressing_at(1e-8, 100) : factoring_at(0, 100);
        double *values = results[k] = filled(N + 2 * TARGETS, 0);
        mopla_geo *geo;
        OK(mopla_geo_simulate(ctx, &sites, &c, &options, 3, 1, values));
        OK(mopla_geo_create(ctx, &sites, results[0], MOPLA_MEAN_LINEAR, &options, &geo));
        OK(mopla_geo_predict(keep_geo(geo), &c, &targets, values + N, values + N + TARGETS));
        ck_assert_int_eq(report_of(mopla_geo_factor(geo)).low_rank_tiles, k);
    }
    for (int i = 0; i < N + 2 * TARGETS; i++)
        EXPECT_NEAR(results[1][i], results[0][i], 1e-4);
}

TEST_FILE(dense, low_rank)
{
    tcase_add_loop_test(tests, low_rank_tiles_keep_the_backward_error_and_report_it, 0,
                        getenv("MOPLA_TEST_SMALL") ? 2 : 5);
    tcase_add_loop_test(tests, the_rank_is_found_and_lesser_vectors_are_narrower_at_any_scale, 0, 3);
    tcase_add_test(tests, a_matrix_without_structure_keeps_dense_tiles);
    tcase_add_test(tests, solves_undo_products_on_low_rank_tiles_wherever_they_lie);
    tcase_add_test(tests, low_rank_tiles_retry_when_definiteness_is_lost_and_name_a_true_failure);
    tcase_add_test(tests, low_rank_tiles_give_the_same_bits_on_any_threads);
    tcase_add_test(tests, kriging_and_simulation_agree_with_dense_tiles);
    if (getenv("MOPLA_TEST_SMALL"))
        skip_unadded("low-rank tiles on three of five covariances, as MOPLA_TEST_SMALL is set");
}
