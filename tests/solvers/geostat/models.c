/* Anisotropy, times, known noise and REML. */
#include "tests/solvers/geostat/reference.h"

enum { SITES = 60, TARGETS = 9 };

static const int features[] = {ANISOTROPY, TIMES, KNOWN_NOISE, REML, ALL_FEATURES};
enum { FEATURE_SETS = sizeof features / sizeof *features };

/* With every other site as a neighbour, the neighbour likelihood and its kriging are exact too. */
START_TEST(each_model_has_the_textbooks_likelihood_and_kriging)
{
    field_problem p = field_with(features[_i / 2], SITES, TARGETS);
    const mopla_cholesky_options options = factoring_at(0, 25);
    p.c.likelihood = _i % 2 ? MOPLA_LIKELIHOOD_NEIGHBOURS : MOPLA_LIKELIHOOD_EXACT;
    p.c.neighbours = SITES;
    const field_answer reference = reference_answer(&p), found = answer_with(&p, &options);
    const field_errors e = errors_against(&reference, &found, TARGETS);
    EXPECT(fmax(e.log_likelihood, fmax(e.means, e.variances)) < 1e-9, "errors of %g, %g and %g",
           e.log_likelihood, e.means, e.variances);
}

START_TEST(the_order_of_the_sites_follows_the_covariance_and_not_earlier_calls)
{
    field_problem p = field_with(ANISOTROPY | TIMES, SITES, 0);
    mopla_covariance other = p.c;
    other.angle = 10;
    other.time_range = 0.01;
    p.c.likelihood = other.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    p.c.neighbours = other.neighbours = 4;
    mopla_geo *geo = geo_of(p.sites, p.values, p.mean);
    const double first = likelihood_of(geo, p.c).log_likelihood;
    ck_assert(likelihood_of(geo, other).log_likelihood < first);
    ck_assert(same_bits(likelihood_of(geo, p.c).log_likelihood, first));
}

/* Two places are 3 apart along the long axis, and two more 1 apart across it. Turning the coordinates far
 * from their origin would lose those differences' digits. */
START_TEST(the_range_is_along_the_angle_wherever_the_origin_is)
{
    const double far = 0x1p40;
    mopla_covariance c = matern(1, 3 * sqrt(2), 0.5, 0);
    c.ratio = 3;
    c.angle = 45;
    const double *C = entries_of(
        covariance_of(mopla_sites_from(3, 2, VECTOR(far, far, far + 3, far + 3, far - 1, far + 1)), c));
    EXPECT_NEAR(C[1], exp(-1), 1e-14);
    EXPECT_NEAR(C[2], exp(-1), 1e-14);
}

START_TEST(the_sphere_has_a_time_too)
{
    mopla_sites sites = mopla_sites_from(2, 2, VECTOR(0, 0, 0, 90));
    mopla_covariance c = matern(1, 6371 * sqrt(2) / 3, 0.5, 0);
    sites.on_sphere = true;
    sites.times = VECTOR(2020, 2028);
    c.time_range = 2;
    EXPECT_NEAR(entries_of(covariance_of(sites, c))[1], exp(-5), 1e-14);
}

static double *parameter_in(mopla_covariance *c, int p)
{
    double *const all[] = {&c->variance, &c->range, &c->smoothness, &c->nugget,
                           &c->ratio,    &c->angle, &c->time_range};
    return all[p];
}

/* No step along an axis gains, by the textbook's likelihood. */
START_TEST(fits_of_each_model_are_maxima)
{
    if (skips_long_run())
        return;
    field_problem p = field_with(features[_i], 2 * SITES, 0);
    const bool has_angle = features[_i] & ANISOTROPY,
               is_free[] = {true, true, false, true, has_angle, has_angle, features[_i] & TIMES};
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    for (int k = 0; k <= MOPLA_PARAMETER_TIME_RANGE; k++)
        *parameter_in(&p.c, k) = is_free[k] ? NAN : *parameter_in(&p.c, k);
    OK(mopla_geo_fit(geo_of(p.sites, p.values, p.mean), &p.c, NULL, &report));
    EXPECT_NEAR(reference_answer(&p).log_likelihood, report.log_likelihood, 0.01);
    ck_assert(p.c.ratio >= 1 && isnan(report.doubling_shift));
    if (has_angle)
        EXPECT_NEAR(p.c.angle, 125, 4 * report.standard_errors[MOPLA_PARAMETER_ANGLE]);
    for (int k = 0; k <= 2 * MOPLA_PARAMETER_TIME_RANGE + 1; k++) {
        field_problem moved = p;
        *parameter_in(&moved.c, k / 2) *= k % 2 ? 1.02 : 0.98;
        if (is_free[k / 2])
            ck_assert(reference_answer(&moved).log_likelihood < reference_answer(&p).log_likelihood + 1e-3);
    }
}

static double top_of(const field_problem *p, mopla_covariance *c)
{
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    OK(mopla_geo_fit(geo_of(p->sites, p->values, p->mean), c, NULL, &report));
    return report.log_likelihood;
}

/* A field so narrow that only sites in line are correlated; and one whose given range is the shorter. */
START_TEST(an_anisotropic_fit_is_no_worse_than_the_truth)
{
    if (skips_long_run())
        return;
    mopla_covariance c = _i < 2 ? matern(1, 0.06, 1.5, 0) : matern(1, 0.05, 0.5, 0);
    c.ratio = _i < 2 ? 12 : 0.25;
    c.angle = 15;
    random_seed(_i);
    const field_problem p = drawn_field(250, 0, c);
    c.variance = c.nugget = c.ratio = c.angle = NAN;
    c.range = _i < 2 ? NAN : c.range;
    ck_assert(top_of(&p, &c) > reference_answer(&p).log_likelihood);
}

START_TEST(a_row_of_huge_noise_changes_no_estimate)
{
    if (skips_long_run())
        return;
    field_problem p = drawn_field(SITES, 0, matern(1, 0.2, 0.5, 0)), rest = p;
    mopla_covariance with = matern(NAN, NAN, 0.5, 0), without = with;
    double *noise = filled(SITES, 0);
    noise[SITES - 1] = 1e14;
    ((double *)p.values)[SITES - 1] = 1e7;
    p.sites.noise = noise;
    rest.sites.count--;
    top_of(&p, &with);
    top_of(&rest, &without);
    EXPECT_NEAR(with.variance / without.variance, 1, 0.01);
}

/* Its variances given the other sites are below 1e-8 of the field's. */
START_TEST(a_smooth_field_may_have_no_nugget_at_all)
{
    if (skips_long_run())
        return;
    const mopla_covariance truth = matern(1, 10, 1.5, 0);
    double *values = filled(SITES, 0);
    const field_problem p = {scattered_sites(SITES, 1, false), .values = values, .mean = MOPLA_MEAN_ZERO,
                             .c = truth};
    mopla_covariance c = matern(NAN, NAN, 1.5, NAN);
    OK(mopla_geo_simulate(ctx, &p.sites, &truth, NULL, 1, 1, values));
    ck_assert(top_of(&p, &c) > reference_answer(&p).log_likelihood && c.nugget == 0);
}

START_TEST(known_noise_lets_two_sites_share_a_place_and_an_exact_one_is_kept)
{
    mopla_sites sites = mopla_sites_from(3, 1, VECTOR(0, 0, 100));
    const mopla_sites targets = mopla_sites_from(2, 1, VECTOR(100, 0));
    const mopla_covariance c = matern(1, 1, 0.5, 0);
    double means[2], variances[2];
    sites.noise = VECTOR(1, 0, 1);
    OK(mopla_geo_predict(geo_of(sites, VECTOR(7, 3, 4), MOPLA_MEAN_ZERO), &c, &targets, means, variances));
    EXPECT_NEAR(means[0], 2, 1e-12);
    EXPECT_NEAR(variances[0], 0.5, 1e-12);
    ck_assert(means[1] == 3 && variances[1] == 0);
}

START_TEST(bad_models_are_refused_with_their_cause)
{
    mopla_sites sites = mopla_sites_from(2, 1, VECTOR(0, 1));
    const mopla_sites timeless = sites;
    mopla_covariance c = matern(1, 1, 0.5, 0);
    mopla_geo *geo;
    double mean[2];
    sites.noise = VECTOR(1, -1);
    FAILS(mopla_geo_create(ctx, &sites, VECTOR(1, 2), MOPLA_MEAN_ZERO, NULL, &geo), MOPLA_INVALID_INPUT,
          "the noise of site 2");
    sites.noise = NULL;
    sites.times = VECTOR(5, 5);
    geo = geo_of(sites, VECTOR(1, 2), MOPLA_MEAN_ZERO);
    FAILS(mopla_geo_likelihood(geo, &c, NULL), MOPLA_INVALID_INPUT, "the time range is 0");
    c.time_range = NAN;
    FAILS(mopla_geo_fit(geo, &c, NULL, NULL), MOPLA_INVALID_INPUT, "all the sites have one time");
    c.time_range = 1;
    FAILS(mopla_geo_predict(geo, &c, &timeless, mean, NULL), MOPLA_INVALID_INPUT, "must have times");
    c.reml = true;
    FAILS(mopla_geo_likelihood(geo_of(sites, VECTOR(1, 2), MOPLA_MEAN_LINEAR), &c, NULL), MOPLA_INVALID_INPUT,
          "REML needs more sites");
    c.ratio = 2;
    FAILS(mopla_geo_likelihood(geo, &c, NULL), MOPLA_INVALID_INPUT, "two coordinates on a plane");
    c.neighbours = MOPLA_MAX_NEIGHBOURS + 1;
    FAILS(mopla_geo_likelihood(geo, &c, NULL), MOPLA_INVALID_INPUT, "513 neighbours");
}

TEST_FILE(dense, models)
{
    tcase_add_loop_test(tests, each_model_has_the_textbooks_likelihood_and_kriging, 0, 2 * FEATURE_SETS);
    tcase_add_test(tests, the_order_of_the_sites_follows_the_covariance_and_not_earlier_calls);
    tcase_add_test(tests, the_range_is_along_the_angle_wherever_the_origin_is);
    tcase_add_test(tests, the_sphere_has_a_time_too);
    tcase_add_loop_test(tests, fits_of_each_model_are_maxima, 0, FEATURE_SETS);
    tcase_add_loop_test(tests, an_anisotropic_fit_is_no_worse_than_the_truth, 0, 3);
    tcase_add_test(tests, a_row_of_huge_noise_changes_no_estimate);
    tcase_add_test(tests, a_smooth_field_may_have_no_nugget_at_all);
    tcase_add_test(tests, known_noise_lets_two_sites_share_a_place_and_an_exact_one_is_kept);
    tcase_add_test(tests, bad_models_are_refused_with_their_cause);
}
