/* The ranks give the answers of one process. */
#include "tests/mpi/ranks.h"
#include "tests/support/systems.h"

START_TEST(the_default_grid_is_squarest_and_gpus_are_taken_in_turn)
{
    mopla_context *made;
    ck_assert(mopla_mpi_context_create(MPI_COMM_WORLD, &target, NULL, &made) == MOPLA_OK);
    use_made_context(made);
    const mopla_mpi_info report = described();
    ck_assert(report.rank == rank && report.grid_rows == (ranks < 4 ? 1 : 2) &&
              report.grid_rows * report.grid_cols == ranks);
    int gpus = 0;
    while (on_gpu() && mopla_gpu_describe(ctx, gpus, NULL) == MOPLA_OK)
        gpus++;
    ck_assert_int_eq(mopla_context_gpu(ctx), gpus > 0 ? rank % gpus : -1);

    /* Only a column of ranks sends tiles. */
    mopla_operator *A = covariance_of(scattered_sites(60, 2, false), matern(1, 0.1, 0.5, 0)),
                   *L = factored(A, factoring_at(1e-8, 8));
    ck_assert(report_of(L).bytes_sent > 0 || ranks == 1);
    ck_assert_double_le(report_of(L).backward_error, 1e-8);
}

START_TEST(cholesky_solves_columns_with_other_gaps_on_each_rank)
{
    const int64_t n = on_slow_gpu() ? 53 : 150, columns = 19, gap = rank % 2;
    const mopla_sites sites = in_good_order(scattered_sites(n, 2, false));
    const double *B = random_values(n * columns);
    mopla_operator *exact = factored(covariance_of(sites, matern(1, 0.1, 0.5, 0)), factoring_at(0, 16));
    const double *last = applied(exact, B + n * (columns - 1));
    for (mopla_arithmetic arithmetic = MOPLA_ARITHMETIC_FP64; arithmetic <= MOPLA_ARITHMETIC_MIXED;
         arithmetic++) {
        use_ranks(arithmetic ? 1001 : 0);
        mopla_cholesky_options options = factoring_at(1e-8, 16);
        options.arithmetic = arithmetic;
        mopla_operator *L = factored(covariance_of(sites, matern(1, 0.1, 0.5, 0)), options);
        ck_assert(report_of(L).retries == 0 && report_of(L).bytes < report_of(exact).bytes);
        EXPECT_NEAR(report_of(L).log_determinant, report_of(exact).log_determinant, 1e-5);
        double *X = on_device((n + gap) * columns, filled((n + gap) * columns, NAN));
        OK(mopla_apply_columns(L, columns, 1, on_device(n * columns, B), n, 0, X, n + gap));
        expect_close(n, on_host(n, X + (n + gap) * (columns - 1)), last, 1e-5);
    }
}

START_TEST(low_rank_tiles_travel_compressed)
{
    const int64_t n = on_slow_gpu() ? 140 : 230;
    const mopla_sites sites = in_good_order(scattered_sites(n, 1, false));
    const mopla_covariance c = matern(1, 0.3, 0.8, 0.1);
    const double *b = random_values(n);
    mopla_operator *alone = factored(covariance_of(sites, c), compressing_at(1e-8, 32));
    const mopla_cholesky_info expected = report_of(alone);
    const double *x = applied(alone, b);
    use_ranks(0);
    mopla_operator *L = factored(covariance_of(sites, c), compressing_at(1e-8, 32));
    const mopla_cholesky_info report = report_of(L);
    ck_assert(report.low_rank_tiles == expected.low_rank_tiles && report.bytes == expected.bytes);
    ck_assert(report.bytes_sent < n * n && (report.bytes_sent > 0 || ranks == 1 || rank == 1));
    EXPECT_NEAR(report.log_determinant, expected.log_determinant, 1e-10);
    expect_close(n, applied(L, b), x, 1e-10);
}

START_TEST(ranks_share_the_strips_of_a_large_diagonal_tile)
{
    const int64_t n = on_slow_gpu() ? 200 : 700;
    const mopla_sites sites = in_good_order(scattered_sites(n, 2, false));
    const mopla_covariance c = matern(1, 0.3, 0.8, 0.1);
    const double *b = random_values(n);
    mopla_operator *exact = factored(covariance_of(sites, c), factoring_at(0, 64));
    const double *x = applied(exact, b), log_determinant = report_of(exact).log_determinant;
    use_ranks(0);
    mopla_operator *L = factored(covariance_of(sites, c), compressing_at(1e-9, n / 3 + 20));
    ck_assert(report_of(L).retries == 0 && report_of(L).backward_error <= 1e-9);
    EXPECT_NEAR(report_of(L).log_determinant, log_determinant, 1e-5);
    expect_close(n, applied(L, b), x, 1e-5);
}

/* In FP64, in mixed arithmetic, with narrow storage, and so ill-conditioned that it needs GMRES or FP64. */
START_TEST(lu_refines_to_the_same_accuracy)
{
    const int64_t n = 29;
    for (int kind = 0; kind < 4; kind++) {
        const double *A = conditioned(n, kind == 3 ? 3e7 : 100), *b = random_values(n);
        mopla_lu_options options =
            lu_with(kind % 2 ? MOPLA_ARITHMETIC_MIXED : MOPLA_ARITHMETIC_FP64, kind == 3 ? 8 : 4);
        options.storage = kind == 2 ? MOPLA_SEG48 : MOPLA_AUTO;
        options.cpu_share = kind == 1 ? 0.5 : 0;
        use_threads(1);
        const lu_outcome alone = lu_solved(n, A, b, options);
        use_ranks(kind < 2 ? 200 : 0);
        const lu_outcome together = lu_solved(n, A, b, options);
        OK(together.status);
        ck_assert(kind == 3 || (together.report.refinement == alone.report.refinement &&
                                together.report.steps <= alone.report.steps + 1));
        expect_close(n, together.x, alone.x, (kind == 3 ? 1e-7 : 1e-13) * norm_of(n, alone.x));
    }
}

START_TEST(gpus_that_would_choose_other_pivots_make_one_factorisation)
{
    const int64_t n = 29;
    const double *A = conditioned(n, 100), *b = random_values(n);
    const lu_outcome alone = lu_solved(n, A, b, lu_with(MOPLA_ARITHMETIC_FP64, 4));
    use_ranks(0);
    if (rank % 2)
        setenv("EMULATED_LOOSE_PIVOTS", "1", 1);
    const lu_outcome together = lu_solved(n, A, b, lu_with(MOPLA_ARITHMETIC_FP64, 4));
    unsetenv("EMULATED_LOOSE_PIVOTS");
    OK(together.status);
    ck_assert(together.report.steps <= alone.report.steps + 1 && together.report.gmres_iterations == 0);
    expect_close(n, together.x, alone.x, 1e-13 * norm_of(n, alone.x));
}

START_TEST(units_do_not_fool_the_factorisations)
{
    use_ranks(0);
    expect_held_chain(factoring_at(1e-9, 0));
    expect_covariance_with_unit(1e6, factoring_at(1e-9, 0));
    expect_covariance_with_unit(1e8, compressing_at(1e-9, 152));
    expect_chain_in_odd_units(lu_with(MOPLA_ARITHMETIC_FP64, 8));
}

START_TEST(every_rank_finds_a_matrix_singular)
{
    use_ranks(0);
    expect_no_solution(MOPLA_ARITHMETIC_FP64, 0);
    expect_no_solution(MOPLA_ARITHMETIC_MIXED, 2);
}

START_TEST(lu_solves_with_the_transpose)
{
    const int64_t n = 29;
    const double *entries = random_values(n * n), *b = random_values(n);
    const mopla_lu_options options = lu_with(MOPLA_ARITHMETIC_FP64, 4);
    double *transpose = filled(n * n, 0);
    for (int64_t k = 0; k < n * n; k++)
        transpose[k / n + k % n * n] = entries[k];
    use_ranks(0);
    mopla_operator *A, *F;
    OK(mopla_dense_wrap(ctx, n, entries, n, &A));
    OK(mopla_lu_create(keep_operator(A), &options, &F));
    ck_assert_double_lt(residual_ratio(n, transpose, b, applied_transposed(keep_operator(F), b)), 30);
}

START_TEST(ranks_with_no_blocks_finish)
{
    double *A = filled(25, 0);
    for (int i = 0; i < 5; i++)
        A[4 * (i + 1)] = 1;
    use_ranks(0);
    EXPECT_SAME(lu_solved(5, A, VECTOR(1, 2, 3, 4, 5), lu_with(MOPLA_ARITHMETIC_MIXED, 2)).x,
                VECTOR(5, 4, 3, 2, 1), 5);
    EXPECT_SAME(lu_solved(1, VECTOR(4), VECTOR(2), lu_with(MOPLA_ARITHMETIC_FP64, 0)).x, VECTOR(0.5), 1);
    OK(mopla_lu_solve(ctx, 0, NULL, 1, NULL, 1, NULL, 1, NULL, 1, NULL));
    EXPECT_SAME(applied(factored(covariance_of(scattered_sites(1, 2, false), matern(4, 1, 0.5, 0)),
                                 factoring_at(0, 0)),
                        VECTOR(2)),
                VECTOR(0.5), 1);
}

enum { SITES = 40, TARGETS = 7, RESULTS = 4 * TARGETS + 3 };

static double *study(mopla_sites sites, mopla_sites targets)
{
    const mopla_cholesky_options options = factoring_at(0, on_slow_gpu() ? 16 : 8);
    const mopla_fit_options fitting = {sizeof fitting, 100, false, NULL, NULL};
    const mopla_covariance truth = matern(2, 0.2, 0.5, 0.1);
    mopla_covariance c = matern(NAN, on_slow_gpu() ? 0.2 : NAN, 0.5, 0);
    double *values = filled(SITES, 0), *results = filled(RESULTS, 0);
    mopla_geo *geo;
    OK(mopla_geo_simulate(ctx, &sites, &truth, &options, 7, 1, values));
    OK(mopla_geo_create(ctx, &sites, values, MOPLA_MEAN_LINEAR, &options, &geo));
    OK(mopla_geo_fit(keep_geo(geo), &c, &fitting, NULL));
    OK(mopla_geo_predict(geo, &truth, &targets, results, results + TARGETS));
    OK(mopla_geo_simulate_conditional(geo, &truth, &targets, 3, 2, results + 2 * TARGETS));
    results[RESULTS - 3] = likelihood_of(geo, truth).log_likelihood;
    results[RESULTS - 2] = c.variance;
    results[RESULTS - 1] = c.range;
    return results;
}

START_TEST(a_field_is_simulated_fitted_and_predicted)
{
    const mopla_sites sites = scattered_sites(SITES, 2, false), targets = scattered_sites(TARGETS, 2, true);
    const double *alone = study(sites, targets);
    use_ranks(0);
    const double *together = study(sites, targets);
    expect_close(RESULTS - 2, together, alone, 1e-10);
    expect_close(2, together + RESULTS - 2, alone + RESULTS - 2, 1e-3);
}

START_TEST(ranks_share_out_the_neighbour_likelihood)
{
    const mopla_sites sites = scattered_sites(1001, 2, true);
    const double *values = random_values(1001), expected = neighbours_after_a_step(sites, values);
    use_ranks(0);
    EXPECT_NEAR(neighbours_after_a_step(sites, values), expected, 1e-8);
}

START_TEST(traffic_is_counted_and_long_messages_are_split)
{
    const int64_t n = 32, pairs = 2 * (ranks - 1);
    mopla_mpi_info added[2];
    for (int split = 0; split < 2; split++) {
        use_ranks(split ? 64 : 0);
        mopla_operator *A = covariance_of(scattered_sites(n, 2, false), matern(1, 0.1, 0.5, 0));
        const mopla_mpi_info before = described();
        ck_assert_int_eq(described().bytes_sent, before.bytes_sent);
        applied(A, filled(n, 1));
        added[split] = described();
        added[split].bytes_sent -= before.bytes_sent;
        added[split].messages_sent -= before.messages_sent;
    }
    /* The product is one sum of 256 bytes. Each other operation is an agreement, of 8. */
    ck_assert_int_eq(added[0].bytes_sent, pairs * 256 + (added[0].messages_sent - pairs) * 8);
    ck_assert_int_eq(added[1].bytes_sent, added[0].bytes_sent);
    ck_assert_int_eq(added[1].messages_sent, added[0].messages_sent + 3 * pairs);
}

void add_dense_tests(Suite *suite)
{
    add_test(suite, the_default_grid_is_squarest_and_gpus_are_taken_in_turn);
    add_test(suite, cholesky_solves_columns_with_other_gaps_on_each_rank);
    add_test(suite, ranks_share_out_the_neighbour_likelihood);
    add_test(suite, low_rank_tiles_travel_compressed);
    add_test(suite, ranks_share_the_strips_of_a_large_diagonal_tile);
    add_test(suite, lu_refines_to_the_same_accuracy);
    if (strcmp(target.device, "cpu") != 0)
        add_test(suite, gpus_that_would_choose_other_pivots_make_one_factorisation);
    add_test(suite, units_do_not_fool_the_factorisations);
    add_test(suite, every_rank_finds_a_matrix_singular);
    add_test(suite, lu_solves_with_the_transpose);
    add_test(suite, ranks_with_no_blocks_finish);
    add_test(suite, a_field_is_simulated_fitted_and_predicted);
    add_test(suite, traffic_is_counted_and_long_messages_are_split);
}
