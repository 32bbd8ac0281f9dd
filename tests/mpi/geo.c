/* The geostatistics' own decisions, which every rank must take alike. */
#include "tests/mpi/ranks.h"
#include "tests/solvers/geostat/reference.h"

enum { SITES = 200, TARGETS = 40 };

START_TEST(ranks_tighten_together_until_the_results_are_right)
{
    const field_problem p = drawn_field(SITES, TARGETS, matern(1, 0.75, 2.5, 0));
    const field_answer reference = reference_answer(&p);
    mopla_cholesky_options options = compressing_at(1e-9, SITES / 4);
    use_ranks(0);
    const field_answer named = answer_with(&p, &options);
    ck_assert(!is_as_promised(errors_against(&reference, &named, TARGETS)));
    options.accuracy = -1;
    const field_answer found = answer_with(&p, &options);
    ck_assert(is_as_promised(errors_against(&reference, &found, TARGETS)));
    expect_same_on_all(found.means, TARGETS * sizeof *found.means);
}

START_TEST(ranks_fail_together_beyond_fp64)
{
    const mopla_sites sites = mopla_sites_from(2, 1, VECTOR(0, 1e-7));
    const mopla_covariance c = squared_exponential(1, 1, 0);
    use_ranks(0);
    ALL_FAIL(mopla_geo_likelihood(geo_of(sites, VECTOR(1, 2), MOPLA_MEAN_ZERO), &c, NULL),
             MOPLA_NOT_CONVERGED, "even FP64");
}

/* The values are a tenth of the longitude, from 150 to 210. */
START_TEST(ranks_predict_alike_across_the_date_line)
{
    const mopla_sites sites = {sizeof sites,        3, 2, true, VECTOR(-150, 0, 150, 5, 170, -20),
                               .covariate_count = 0},
                      targets = {sizeof targets,      2, 2, true, VECTOR(190, -10, -170, -10),
                                 .covariate_count = 0};
    const mopla_covariance c = matern(1, 1000, 0.5, 0);
    double means[2];
    use_ranks(0);
    OK(mopla_geo_predict(geo_of(sites, VECTOR(21, 15, 17), MOPLA_MEAN_LINEAR), &c, &targets, means, NULL));
    expect_close(2, means, VECTOR(19, 19), 1e-12);
}

START_TEST(ranks_refuse_repeated_rows_together)
{
    mopla_covariance c = MOPLA_COVARIANCE_INIT;
    use_ranks(0);
    mopla_geo *geo = geo_of(mopla_sites_from(4, 1, VECTOR(0, 1, 2, 1)), VECTOR(1, 2, 4, 2), MOPLA_MEAN_ZERO);
    ALL_FAIL(mopla_geo_fit(geo, &c, NULL, NULL), MOPLA_INVALID_INPUT, "site 4 repeats 2");
}

START_TEST(ranks_share_out_the_neighbour_likelihood_and_agree_with_one_process)
{
    field_problem p = field_with(ALL_FEATURES, SITES / 4, 3);
    double fields[2][6];
    p.c.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    p.c.neighbours = 6;
    field_answer found[2];
    for (int shared = 0; shared < 2; shared++) {
        if (shared)
            use_ranks(0);
        found[shared] = answer_with(&p, NULL);
        OK(mopla_geo_simulate_conditional(geo_of(p.sites, p.values, p.mean), &p.c, &p.targets, 1, 2,
                                          fields[shared]));
    }
    const field_errors e = errors_against(&found[0], &found[1], 3);
    ck_assert(e.log_likelihood < 1e-10 && e.means < 1e-10 && e.variances < 1e-10);
    expect_close(6, fields[1], fields[0], 1e-10);
}

START_TEST(ranks_validate_as_one_process_does)
{
    const field_problem p = field_with(ALL_FEATURES, 30, 0);
    const mopla_cholesky_options options = factoring_at(0, 8);
    double crps[2][2];
    for (int shared = 0; shared < 2; shared++) {
        mopla_scores scores = MOPLA_SCORES_INIT;
        mopla_geo *geo;
        if (shared)
            use_ranks(0);
        OK(mopla_geo_create(ctx, &p.sites, p.values, p.mean, &options, &geo));
        keep_geo(geo);
        for (int k = 0; k < 2; k++) {
            OK(mopla_geo_validate(geo, &p.c, 3 * k, 1, NULL, NULL, &scores));
            crps[shared][k] = scores.crps;
        }
    }
    expect_close(2, crps[1], crps[0], 1e-10);
}

void add_geo_tests(Suite *suite)
{
    if (grid.grid_rows == 2 && grid.grid_cols == 1) /* low-rank tiles make any grid one column */
        add_test(suite, ranks_tighten_together_until_the_results_are_right);
    add_test(suite, ranks_share_out_the_neighbour_likelihood_and_agree_with_one_process);
    add_test(suite, ranks_validate_as_one_process_does);
    add_test(suite, ranks_fail_together_beyond_fp64);
    add_test(suite, ranks_predict_alike_across_the_date_line);
    add_test(suite, ranks_refuse_repeated_rows_together);
}
