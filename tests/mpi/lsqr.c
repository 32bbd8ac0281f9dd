/* Least squares over rows. */
#include "tests/mpi/ranks.h"

static lsqr_outcome together(mopla_operator *A, mopla_lsqr_options options, const double *b, const double *x0)
{
    lsqr_outcome result =
        lsqr_from(A, options, part_of(share_of_y(A), b), x0 ? part_of(share_of_x(A), x0) : NULL);
    result.x = joined(share_of_x(A), result.x);
    expect_same_on_all(result.x, (size_t)info_of(A).total_cols * sizeof *result.x);
    return result;
}

static double *errors_of(mopla_lsqr *lsqr, int64_t n)
{
    double *errors = filled(2, NAN);
    OK(mopla_lsqr_exact_errors(lsqr, 2, (const int64_t[]){1, n - 1}, errors));
    return errors;
}

/* x is split as the rows, whole on every rank, and partly both. */
START_TEST(any_split_of_the_columns_gives_the_same_solution_and_errors)
{
    const int64_t n = on_slow_gpu() ? 8 : 27;
    const mopla_csr *whole = generated(on_slow_gpu() ? "transport:2" : "transport:3");
    const double *b = random_values(n), *x0 = random_values(n);
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = 3;
    options.scale = MOPLA_SCALING_COLUMNS;
    const lsqr_outcome alone = lsqr_from(packed(whole, MOPLA_FP32), options, b, x0);
    const double *errors = errors_of(alone.lsqr, n);
    use_ranks(0);
    for (int k = 0; k < 3; k++) {
        mopla_sparse_options storage = storing_as(MOPLA_FP32);
        storage.own_cols = k == 0 ? -1 : k == 1 ? 0 : share_of(n - 3, false).own;
        const lsqr_outcome result =
            together(packed_share(whole, share_of(n, false), storage), options, b, x0);
        OK(result.status);
        expect_least_squares(whole, options, b, result);
        expect_close(n, result.x, alone.x, 1e-9);
        EXPECT_NEAR(result.report.matrix_norm, alone.report.matrix_norm, 1e-12);
        ck_assert(labs(result.report.iterations - alone.report.iterations) <= 2);
        mopla_operator *A = packed_share(whole, share_of(n, false), storage);
        double *all = on_device(info_of(A).cols, filled(n, NAN));
        OK(mopla_lsqr_estimated_errors(result.lsqr, all));
        EXPECT_NEAR(joined(share_of_x(A), on_host(info_of(A).cols, all))[n - 1], errors[1], 1e-9);
        if (k == 2)
            expect_close(2, errors_of(result.lsqr, n), errors, 1e-9);
    }
}

/* A line in seconds since 1970, whose intercept is given twice; and a square system with a huge row. */
START_TEST(units_and_rank_do_not_fool_the_ranks)
{
    double rows[15];
    for (int k = 0; k < 15; k++)
        rows[k] = k % 3 == 1 ? 1.7e9 + 86400 * (int)(k / 3) : 1;
    use_ranks(0);
    for (int k = 0; k < 4; k++) {
        mopla_sparse_options storage = storing_as(MOPLA_AUTO);
        storage.own_cols = k % 2 ? 0 : share_of(3, false).own;
        const mopla_csr *whole = k < 2 ? from_dense(5, 3, rows) : SQUARE(3, 1e30, -1, 0, -1, 2, -1, 0, -1, 1);
        mopla_operator *A = packed_share(whole, share_of(whole->rows, false), storage);
        const lsqr_outcome result =
            together(A, lsqr_defaults(), k < 2 ? VECTOR(10, 12, 13, 16, 17.5) : VECTOR(1e30, 0, 0), NULL);
        OK(result.status);
        EXPECT_NEAR(result.x[1] / (k < 2 ? 1.9 / 86400 : 1), 1, 3e-6);
        if (k >= 2)
            continue;
        double *errors = on_device(info_of(A).cols, filled(3, NAN));
        OK(mopla_lsqr_estimated_errors(result.lsqr, errors));
        errors = joined(share_of_x(A), on_host(info_of(A).cols, errors));
        ck_assert(isinf(errors[0]) && isinf(errors[2]));
        EXPECT_NEAR(errors[1] * 86400, sqrt(0.7 / 3 / 10), 1e-6);
    }
}

static mopla_lsqr_options for_gaia(int64_t max_iterations)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = MOPLA_SCALING_NONE;
    options.damp = 20;
    options.atol = 1e-8;
    options.max_iterations = max_iterations;
    return options;
}

static double *resumed(mopla_operator *A, const char *path, const double *b)
{
    const mopla_lsqr_options options = for_gaia(-1);
    const int64_t n = info_of(A).cols;
    double *x = on_device(n, filled(n, NAN));
    mopla_lsqr *lsqr;
    mopla_lsqr_report report = MOPLA_LSQR_REPORT_INIT;
    OK(mopla_lsqr_create(A, &options, &lsqr));
    OK(mopla_lsqr_resume(keep_lsqr(lsqr), path, on_device(info_of(A).rows, part_of(share_of_y(A), b)), x,
                         &report));
    ck_assert_int_eq(report.resumed_at, 4);
    return on_host(n, x);
}

START_TEST(stars_stay_with_their_rows_and_a_checkpoint_suits_any_ranks)
{
    const char *problem = on_slow_gpu() ? "gaia:2" : "gaia:5";
    const double *b = gaia_rhs(problem);
    mopla_operator *whole = gaia_runs(problem, MOPLA_FP64);
    const int64_t n = info_of(whole).cols, shared = 19;
    const lsqr_outcome alone = lsqr_from(whole, for_gaia(-1), b, NULL);
    OK(mopla_lsqr_save(lsqr_from(whole, for_gaia(4), b, NULL).lsqr, "alone"));
    use_ranks(0);
    mopla_operator *A = gaia_runs(problem, MOPLA_FP64);
    ck_assert_int_eq(info_of(A).shared_cols, ranks > 1 ? shared : 0);
    const lsqr_outcome result = together(A, for_gaia(-1), b, NULL);
    OK(result.status);
    expect_close(n, result.x, alone.x, 1e-7);
    expect_close(n, joined(share_of_x(A), resumed(A, "alone", b)), alone.x, 1e-7);

    mopla_mpi_info sent[3] = {described()};
    mopla_lsqr *cut = NULL;
    for (int k = 1; k < 3; k++) {
        cut = together(A, for_gaia(2 + k), b, NULL).lsqr;
        sent[k] = described();
    }
    /* One more iteration is two sums: of the shared columns with five numbers, and of four. Each has a vote.
     */
    ck_assert_int_eq(sent[2].bytes_sent - 2 * sent[1].bytes_sent + sent[0].bytes_sent,
                     2 * (ranks - 1) * 8 * (shared + 11 + on_gpu()));

    OK(mopla_lsqr_save(cut, "together"));
    expect_close(n, joined(share_of_x(A), resumed(A, "together", b)), result.x, on_gpu() ? 1e-7 : 0);
    ALL_FAIL(mopla_lsqr_save(cut, "absent/state"), MOPLA_CANNOT_WRITE, "absent/state");
    if (rank == 0) {
        use_threads(1);
        const double *x = resumed(whole, "together", b);
        for (int64_t j = 0; j < n; j++)
            EXPECT_NEAR(x[j], alone.x[j], 1e-7);
    }
}

/* x is whole on every rank, and then shared out, so that some entries of each row are remote. */
START_TEST(weighted_fixed_effects_get_the_same_shortest_solution)
{
    if (skips_very_long_run())
        return;
    const mopla_csr *whole = fixed_effects(1000, 300, 0);
    const int64_t m = whole->rows, n = whole->cols;
    double *b = random_values(m), *weights = random_values(m);
    for (int64_t i = 0; i < m; i++)
        weights[i] += 2;
    mopla_lsqr_options options = lsqr_defaults();
    options.weights = on_device(m, weights);
    const lsqr_outcome alone = lsqr_from(packed(whole, MOPLA_AUTO), options, b, NULL);
    mopla_lsqr_options cut = options;
    cut.max_iterations = 6;
    OK(mopla_lsqr_save(lsqr_from(packed(whole, MOPLA_AUTO), cut, b, NULL).lsqr, "alone"));
    use_ranks(0);
    for (int k = 0; k < 2; k++) {
        mopla_sparse_options storage = MOPLA_SPARSE_OPTIONS_INIT;
        storage.own_cols = k ? share_of(n - 3, false).own : 0;
        mopla_operator *A = packed_share(whole, share_of(m, false), storage);
        options.weights = on_device(info_of(A).rows, part_of(share_of_y(A), weights));
        const lsqr_outcome result = together(A, options, b, NULL);
        OK(result.status);
        ck_assert_int_eq(result.report.scale, MOPLA_SCALING_BLOCKS);
        expect_close(n, result.x, alone.x, 1e-6);
        double *x = on_device(info_of(A).cols, filled(n, NAN));
        OK(mopla_lsqr_resume(result.lsqr, "alone", on_device(info_of(A).rows, part_of(share_of_y(A), b)), x,
                             NULL));
        expect_close(n, joined(share_of_x(A), on_host(info_of(A).cols, x)), alone.x, 1e-6);
    }
}

typedef struct covariances {
    int64_t iterations;
    double chosen[16], *first_column;
} covariances;

static covariances covariances_of(int stars, bool alone)
{
    const char *problem = stars == 2 ? "gaia:2" : "gaia:7";
    mopla_operator *A = gaia_runs(problem, MOPLA_AUTO);
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = MOPLA_SCALING_BLOCKS;
    const lsqr_outcome result = (alone ? lsqr_from : together)(A, options, gaia_rhs(problem), NULL);
    const int64_t n = info_of(A).cols, total = info_of(A).total_cols;
    covariances c = {.iterations = result.report.iterations};
    OK(mopla_lsqr_covariance(result.lsqr, 4, (const int64_t[]){0, 9, total - 8, total - 1}, c.chosen));
    if (on_slow_gpu())
        return c;
    double *blocks = on_device(5 * n, filled(5 * n, NAN));
    OK(mopla_lsqr_block_covariances(result.lsqr, 0, 5, stars, blocks));
    c.first_column = alone ? on_host(n, blocks) : joined(share_of_x(A), on_host(n, blocks));
    return c;
}

START_TEST(the_ranks_make_the_same_band_and_covariances)
{
    const int stars = on_slow_gpu() ? 2 : 7;
    const covariances alone = covariances_of(stars, true);
    use_ranks(0);
    const covariances found = covariances_of(stars, false);
    /* Of two stars, the second's run goes on into the attitude only where that is on the same rank. */
    ck_assert(stars == 2 || labs(found.iterations - alone.iterations) <= 1);
    for (int k = 0; k < 16; k++)
        EXPECT_NEAR(found.chosen[k], alone.chosen[k],
                    2e-6 * sqrt(alone.chosen[k / 4 * 5] * alone.chosen[k % 4 * 5]));
    for (int j = 0; j < 5 * stars && !on_slow_gpu(); j++) /* the samples are the same */
        EXPECT_NEAR(found.first_column[j], alone.first_column[j], 1e-3 * alone.first_column[j / 5 * 5]);
}

START_TEST(a_run_in_another_ranks_columns_is_refused)
{
    const mopla_section section = mopla_section_runs(1, 2, 0);
    mopla_sparse_options options = MOPLA_SPARSE_OPTIONS_INIT;
    mopla_run_builder *builder;
    options.own_cols = 2;
    use_ranks(0);
    OK(mopla_run_builder_create(ctx, 1, 2 * ranks, 1, &section, &options, &builder));
    const mopla_status status = mopla_run_builder_append(builder, 1, (const int64_t[]){1}, VECTOR(1, 1));
    mopla_run_builder_destroy(builder);
    FAILS(status, MOPLA_INVALID_INPUT, ranks > 1 ? "own columns" : "runs past");
}

void add_least_squares_tests(Suite *suite)
{
    add_test(suite, units_and_rank_do_not_fool_the_ranks);
    add_test(suite, any_split_of_the_columns_gives_the_same_solution_and_errors);
    add_test(suite, stars_stay_with_their_rows_and_a_checkpoint_suits_any_ranks);
    add_test(suite, weighted_fixed_effects_get_the_same_shortest_solution);
    add_test(suite, the_ranks_make_the_same_band_and_covariances);
    add_test(suite, a_run_in_another_ranks_columns_is_refused);
}
