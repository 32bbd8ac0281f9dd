/* What only thousands of sites bring about. */
#include "tests/solvers/geostat/reference.h"

static mopla_tiles chosen_for(int64_t n, int dimensions, double accuracy)
{
    mopla_operator *A =
        covariance_of(in_good_order(scattered_sites(n, dimensions, false)), matern(1, 0.1, 0.5, 0));
    return report_of(factored(A, factoring_at(accuracy, 0))).tiles;
}

START_TEST(automatic_tiles_follow_the_ranks)
{
    ck_assert(chosen_for(2500, 2, 1e-6) == MOPLA_TILES_LOW_RANK &&
              chosen_for(2500, 3, 1e-11) == MOPLA_TILES_DENSE &&
              chosen_for(900, 2, 1e-6) == MOPLA_TILES_DENSE);
}

/* No step of half a standard error along an axis may gain. */
START_TEST(a_large_fit_takes_few_evaluations_of_all_the_sites)
{
    const int64_t n = 5000;
    const mopla_sites sites = scattered_sites(n, 2, false);
    const mopla_covariance truth = matern(2, 0.05, 0.5, 0.2);
    mopla_covariance c = matern(NAN, NAN, 0.5, NAN);
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    double *values = filled(n, 0);
    OK(mopla_geo_simulate(ctx, &sites, &truth, NULL, 1, 1, values));
    mopla_geo *geo = geo_of(sites, values, MOPLA_MEAN_LINEAR);
    OK(mopla_geo_fit(geo, &c, NULL, &report));
    ck_assert_int_le(report.evaluations, 6);
    EXPECT_NEAR(c.nugget, truth.nugget, 4 * report.standard_errors[MOPLA_PARAMETER_NUGGET]);
    EXPECT_NEAR(c.range, truth.range, 4 * report.standard_errors[MOPLA_PARAMETER_RANGE]);
    for (int k = 0; k < 4; k++) {
        mopla_covariance moved = c;
        *(k < 2 ? &moved.range : &moved.nugget) +=
            (k % 2 - 0.5) * report.standard_errors[k < 2 ? MOPLA_PARAMETER_RANGE : MOPLA_PARAMETER_NUGGET];
        ck_assert_double_lt(likelihood_of(geo, moved).log_likelihood, report.log_likelihood);
    }
}

static mopla_geo *low_rank_geo(mopla_sites sites, const double *values, double accuracy)
{
    const mopla_cholesky_options options = compressing_at(accuracy, 0);
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &sites, values, MOPLA_MEAN_CONSTANT, &options, &geo));
    return geo;
}

START_TEST(a_fit_tightens_low_rank_tiles_whose_noise_hides_the_peak)
{
    const mopla_sites sites = scattered_sites(700, 2, false);
    const mopla_cholesky_options exact = factoring_at(0, 0);
    mopla_covariance truth = matern(1, 0.5, 0.5, 1e-7), c = matern(NAN, NAN, 0.5, NAN);
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    double *values = filled(700, 0);
    truth.kernel = c.kernel = MOPLA_KERNEL_SQUARED_EXPONENTIAL;
    OK(mopla_geo_simulate(ctx, &sites, &truth, &exact, 1, 1, values));
    mopla_geo *rounded = low_rank_geo(sites, values, 1e-9), *whole = low_rank_geo(sites, values, 0);
    ck_assert_double_gt(likelihood_of(rounded, truth).error, 0.1);
    mopla_covariance best = c;
    OK(mopla_geo_fit(rounded, &c, NULL, NULL));
    OK(mopla_geo_fit(whole, &best, NULL, &report));
    EXPECT_NEAR(likelihood_of(whole, c).log_likelihood, report.log_likelihood, 0.1);
    mopla_geo_destroy(rounded);
    mopla_geo_destroy(whole);
}

/* Its covariance is nearly singular at the top, where the neighbour likelihood is a poor guide. */
START_TEST(a_fit_to_a_smooth_function_reaches_the_top_of_an_fp64_fit)
{
    const mopla_sites sites = scattered_sites(1000, 2, false);
    double *values = filled(1000, 0), found[2];
    for (int i = 0; i < 1000; i++)
        values[i] = sin(5 * sites.coordinates[2 * i]) * cos(3 * sites.coordinates[2 * i + 1]);
    mopla_geo *exact = keep_geo(low_rank_geo(sites, values, 0));
    for (int k = 0; k < 2; k++) {
        mopla_covariance c = squared_exponential(NAN, NAN, NAN);
        OK(mopla_geo_fit(k ? exact : geo_of(sites, values, MOPLA_MEAN_CONSTANT), &c, NULL, NULL));
        found[k] = likelihood_of(exact, c).log_likelihood;
    }
    ck_assert_double_ge(found[0], found[1] - 0.05);
}

/* Low-rank tiles at 1e-9 put means several deviations off here. */
START_TEST(a_smooth_field_of_thousands_of_sites_is_predicted_rightly)
{
    const field_problem p = drawn_field(2000, 500, matern(1, 0.2, 2.5, 0));
    const field_answer reference = reference_answer(&p), found = answer_with(&p, NULL);
    ck_assert(is_as_promised(errors_against(&reference, &found, 500)));
}

TEST_FILE(convergence, large)
{
    if (getenv("MOPLA_TEST_SMALL") || strcmp(target.device ? target.device : "cpu", "cpu") != 0) {
        skip_unadded("automatic tiles and a large fit, which are for a CPU without MOPLA_TEST_SMALL");
        return;
    }
    tcase_add_test(tests, automatic_tiles_follow_the_ranks);
    tcase_add_test(tests, a_smooth_field_of_thousands_of_sites_is_predicted_rightly);
    tcase_add_test(tests, a_fit_tightens_low_rank_tiles_whose_noise_hides_the_peak);
    tcase_add_test(tests, a_fit_to_a_smooth_function_reaches_the_top_of_an_fp64_fit);
    tcase_add_test(tests, a_large_fit_takes_few_evaluations_of_all_the_sites);
}
