#include "tests/support/support.h"

enum { SITES = 50 };

static mopla_fit_report fitted(mopla_geo *geo, mopla_covariance *c)
{
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    OK(mopla_geo_fit(geo, c, NULL, &report));
    return report;
}

static mopla_geo *simulated(mopla_covariance truth)
{
    const mopla_sites sites = scattered_sites(SITES, 1, false);
    double *values = filled(SITES, 0);
    OK(mopla_geo_simulate(ctx, &sites, &truth, NULL, 3, 1, values));
    return geo_of(sites, values, MOPLA_MEAN_CONSTANT);
}

/* The best correlation is 2 y0 y1 / (y0^2 + y1^2) = 0.8. */
START_TEST(the_fit_follows_the_units)
{
    const double unit = _i ? 1e6 : 1;
    mopla_covariance c = matern(NAN, NAN, 0.5, 0);
    const mopla_fit_report report =
        fitted(geo_of(mopla_sites_from(2, 1, VECTOR(0, unit)), VECTOR(1, 2), MOPLA_MEAN_ZERO), &c);
    EXPECT_NEAR(c.range / unit, -1 / log(0.8), 2e-3);
    EXPECT_NEAR(report.log_likelihood, -log(2 * M_PI * 1.5) - 1, 1e-7);
    ck_assert(c.smoothness == 0.5 && c.nugget == 0 && isnan(report.standard_errors[2]));
}

/* Each standard error is checked by its meaning: with that parameter held half of one away in its logarithm,
 * the others fitted again lose 1/8, to within the likelihood's skew. */
START_TEST(estimates_are_maxima_and_standard_errors_their_curvature)
{
    if (skips_long_run())
        return;
    mopla_geo *geo = simulated(squared_exponential(3, 0.08, 0.3));
    const mopla_covariance open = squared_exponential(_i == 1 ? 3 : NAN, NAN, _i == 2 ? 0.3 : NAN);
    mopla_covariance best = open;
    const mopla_fit_report report = fitted(geo, &best);
    EXPECT_NEAR(likelihood_of(geo, best).log_likelihood, report.log_likelihood, 1e-9);
    const int p = _i == 2 ? 0 : 3;
    double loss = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        mopla_covariance held = open;
        const double value = p == 0 ? best.variance : best.nugget;
        *(p == 0 ? &held.variance : &held.nugget) = value * exp(sign * report.standard_errors[p] / value / 2);
        const double lost = report.log_likelihood - fitted(geo, &held).log_likelihood;
        ck_assert(lost > 0);
        loss += lost / 2;
    }
    EXPECT_NEAR(loss, 0.125, 0.0125);
}

/* Variance, range and smoothness trade against each other along a narrow ridge. */
START_TEST(standard_errors_hold_on_a_ridge)
{
    mopla_geo *geo = simulated(matern(1, 0.05, 2.5, 0));
    mopla_covariance best = matern(NAN, NAN, NAN, 0);
    const mopla_fit_report report = fitted(geo, &best);
    double loss = 0;
    for (int sign = -1; sign <= 1; sign += 2) {
        const double moved = sign * report.standard_errors[MOPLA_PARAMETER_SMOOTHNESS] / best.smoothness / 2;
        mopla_covariance held = matern(NAN, NAN, best.smoothness * exp(moved), 0);
        loss += (report.log_likelihood - fitted(geo, &held).log_likelihood) / 2;
    }
    EXPECT_NEAR(loss, 0.125, 0.0125);
}

START_TEST(an_estimate_on_a_bound_says_so)
{
    mopla_covariance c = matern(NAN, NAN, 0.5, NAN);
    const mopla_fit_report report = fitted(simulated(matern(1, 0.1, 1.5, 0)), &c);
    ck_assert(report.on_bound[3] == -1 && c.nugget < 1e-7 * c.variance && isnan(report.standard_errors[3]));
    ck_assert(report.on_bound[1] == 0 && report.standard_errors[1] > 0);
}

START_TEST(a_fit_steps_around_singular_covariances)
{
    mopla_geo *geo = simulated(squared_exponential(1, 0.05, 0));
    mopla_covariance c = squared_exponential(NAN, NAN, 0);
    ck_assert_double_ge(fitted(geo, &c).log_likelihood,
                        likelihood_of(geo, squared_exponential(1, 0.05, 0)).log_likelihood);
    EXPECT_NEAR(c.range, 0.05, 0.005);
}

START_TEST(a_short_range_is_not_taken_for_noise)
{
    if (skips_long_run())
        return;
    const mopla_sites sites = scattered_sites(300, 1, false);
    const mopla_covariance truth = squared_exponential(1, 0.0025, 0.05);
    mopla_covariance c = squared_exponential(NAN, NAN, NAN);
    double *values = filled(300, 0);
    OK(mopla_geo_simulate(ctx, &sites, &truth, NULL, 2, 1, values));
    mopla_geo *geo = geo_of(sites, values, MOPLA_MEAN_CONSTANT);
    ck_assert_double_ge(fitted(geo, &c).log_likelihood, likelihood_of(geo, truth).log_likelihood);
}

/* The far site is uncorrelated, and has the mean square of the others, whose best correlation stays 0.8. */
START_TEST(a_far_site_does_not_bound_the_range)
{
    mopla_covariance c = matern(NAN, NAN, 0.5, 0);
    const mopla_sites sites = mopla_sites_from(5, 1, VECTOR(0, 1, 1e3, 1e3 + 1, 1e7));
    const mopla_fit_report report = fitted(geo_of(sites, VECTOR(1, 2, 2, 1, sqrt(2.5)), MOPLA_MEAN_ZERO), &c);
    EXPECT_NEAR(c.range, -1 / log(0.8), 2e-3);
    ck_assert(report.on_bound[MOPLA_PARAMETER_RANGE] == 0);
}

static bool skips_large_fit(void)
{
    if (on_gpu())
        skip_test("whole fits of 1,000 sites; a GPU's neighbour likelihood is compared with the CPU's");
    return on_gpu() || skips_long_run();
}

/* With a nugget, without one, and with the variance or the nugget given. Each fit needs the exact likelihood
 * at its start, twice along each direction, and once or twice more. */
START_TEST(a_fit_of_many_sites_needs_few_exact_likelihoods_and_ends_at_their_top)
{
    if (skips_large_fit())
        return;
    const mopla_sites sites = scattered_sites(1000, 2, false);
    const mopla_covariance truth = matern(2, 0.05, 0.5, _i == 1 ? 0 : 0.3);
    mopla_covariance c = matern(_i == 2 ? 2 : NAN, NAN, _i == 1 ? 0.3 : 0.5, _i == 3 ? 0.3 : NAN);
    double *values = filled(1000, 0);
    OK(mopla_geo_simulate(ctx, &sites, &truth, NULL, 1, 1, values));
    mopla_geo *geo = geo_of(sites, values, MOPLA_MEAN_LINEAR);
    const mopla_fit_report report = fitted(geo, &c);
    EXPECT(report.evaluations <= 6 && report.on_bound[MOPLA_PARAMETER_NUGGET] == -(_i == 1),
           "case %d: %d evaluations, and a nugget of %g", _i, (int)report.evaluations, c.nugget);
    double loss = 0;
    for (int side = 0; side < 2; side++) { /* as in the test of standard errors above */
        mopla_covariance held =
            matern(_i == 2 ? 2 : NAN,
                   c.range * exp((side - 0.5) * report.standard_errors[MOPLA_PARAMETER_RANGE] / c.range),
                   c.smoothness, _i == 3 ? 0.3 : NAN);
        const double lost = report.log_likelihood - fitted(geo, &held).log_likelihood;
        ck_assert_double_gt(lost, 0.05);
        loss += lost / 2;
    }
    EXPECT_NEAR(loss, 0.125, 0.0125);
}

/* And a model with so few neighbours that their top lies far along the range's ridge from the exact one. */
static mopla_geo *rough_field_on_a_ridge(int seed, mopla_covariance *model)
{
    const mopla_sites sites = scattered_sites(1000, 2, false);
    const mopla_covariance truth = matern(1, 30, 0.25, 0);
    double *values = filled(1000, 0);
    OK(mopla_geo_simulate(ctx, &sites, &truth, NULL, seed, 1, values));
    *model = matern(NAN, NAN, 0.25, 0);
    model->neighbours = 10;
    return geo_of(sites, values, MOPLA_MEAN_CONSTANT);
}

/* What a fit loses with the range's logarithm held `step` from its best. */
static double ridge_loss(mopla_geo *geo, mopla_covariance best, mopla_fit_report report, double step)
{
    mopla_covariance held = matern(NAN, best.range * exp(step), best.smoothness, 0);
    return report.log_likelihood - fitted(geo, &held).log_likelihood;
}

START_TEST(newton_steps_follow_a_flat_ridge_to_its_top)
{
    if (skips_large_fit())
        return;
    mopla_covariance c;
    mopla_geo *geo = rough_field_on_a_ridge(_i ? 29 : 50, &c);
    const mopla_fit_report report = fitted(geo, &c);
    ck_assert_int_le(report.evaluations, 7);
    ck_assert_double_gt(ridge_loss(geo, c, report, log(1.2)), 0);
    ck_assert_double_gt(ridge_loss(geo, c, report, -log(1.2)), 0);
}

/* These fits end on a long step, over which the ridge's curvature changes by much. */
START_TEST(standard_errors_are_from_the_end_of_a_long_step)
{
    if (skips_large_fit())
        return;
    mopla_covariance c;
    mopla_geo *geo = rough_field_on_a_ridge(_i ? 57 : 17, &c);
    const mopla_fit_report report = fitted(geo, &c);
    const double error = 0.1 / sqrt(ridge_loss(geo, c, report, 0.1) + ridge_loss(geo, c, report, -0.1));
    EXPECT_NEAR(report.standard_errors[MOPLA_PARAMETER_RANGE] / c.range, error, 0.02 * error);
}

static int stop_at_five(void *last, int64_t evaluations, const mopla_covariance *best, double log_likelihood)
{
    EXPECT(log_likelihood >= *(double *)last && best->range > 0, "evaluation %d", (int)evaluations);
    *(double *)last = log_likelihood;
    return evaluations == 5;
}

START_TEST(a_limit_keeps_the_best_and_a_cancellation_changes_nothing)
{
    mopla_geo *geo = simulated(matern(1, 0.1, 1, 0.1));
    mopla_covariance c = MOPLA_COVARIANCE_INIT;
    double last = -INFINITY;
    mopla_fit_options options = {sizeof options, 8, true, stop_at_five, &last};
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    FAILS(mopla_geo_fit(geo, &c, &options, &report), MOPLA_CANCELLED, "cancelled");
    ck_assert(isnan(c.range) && report.evaluations == 5);
    options.monitor = NULL;
    FAILS(mopla_geo_fit(geo, &c, &options, &report), MOPLA_NOT_CONVERGED, "after 8 evaluations");
    EXPECT_NEAR(likelihood_of(geo, c).log_likelihood, report.log_likelihood, 1e-9);
}

TEST_FILE(dense, fit)
{
    tcase_add_loop_test(tests, the_fit_follows_the_units, 0, 2);
    tcase_add_loop_test(tests, estimates_are_maxima_and_standard_errors_their_curvature, 0, 3);
    tcase_add_test(tests, standard_errors_hold_on_a_ridge);
    tcase_add_test(tests, an_estimate_on_a_bound_says_so);
    tcase_add_test(tests, a_fit_steps_around_singular_covariances);
    tcase_add_test(tests, a_short_range_is_not_taken_for_noise);
    tcase_add_test(tests, a_far_site_does_not_bound_the_range);
    tcase_add_loop_test(tests, a_fit_of_many_sites_needs_few_exact_likelihoods_and_ends_at_their_top, 0, 4);
    tcase_add_loop_test(tests, newton_steps_follow_a_flat_ridge_to_its_top, 0, 2);
    tcase_add_loop_test(tests, standard_errors_are_from_the_end_of_a_long_step, 0, 2);
    tcase_add_test(tests, a_limit_keeps_the_best_and_a_cancellation_changes_nothing);
}
