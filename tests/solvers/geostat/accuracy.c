/* The automatic accuracy, against long double. Small tiles give a few hundred sites the rounding that
 * thousands have by default. */
#include "tests/solvers/geostat/reference.h"

enum { SITES = 200, TARGETS = 40, TILE = 50 };

static field_problem smooth_field(void)
{
    return drawn_field(SITES, TARGETS, matern(1, 0.6, 2.5, 0));
}

static mopla_geo *geo_with(const field_problem *p, mopla_cholesky_options options)
{
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &p->sites, p->values, p->mean, &options, &geo));
    return keep_geo(geo);
}

/* Counts the factorisations that reach their end. */
static int count_factor(void *count, double done)
{
    *(int *)count += done == 1;
    return 0;
}

static mopla_cholesky_options counting(int *count, mopla_cholesky_options options)
{
    options.monitor = count_factor;
    options.monitor_user = count;
    return options;
}

START_TEST(results_are_right_where_the_first_accuracy_is_not_enough)
{
    const field_problem p = drawn_field(SITES, TARGETS, matern(1, 0.75, 2.5, 0));
    mopla_cholesky_options options = compressing_at(-1, TILE);
    const field_answer reference = reference_answer(&p), found = answer_with(&p, &options);
    ck_assert(is_as_promised(errors_against(&reference, &found, TARGETS)));
    OK(mopla_geo_predict(geo_with(&p, options), &p.c, &p.targets, found.means, NULL));
    ck_assert(is_as_promised(errors_against(&reference, &found, TARGETS)));
    options.accuracy = 1e-9;
    const field_answer named = answer_with(&p, &options);
    ck_assert(!is_as_promised(errors_against(&reference, &named, TARGETS)));
}

/* With no data to be wrong about, only the variances can show the error. */
START_TEST(variances_are_checked_for_themselves)
{
    const field_problem p = {random_sites(SITES, 2), random_sites(SITES, 2), filled(SITES, 0),
                             MOPLA_MEAN_ZERO, matern(1, 0.6, 2.5, 0)};
    const mopla_cholesky_options options = compressing_at(-1, TILE);
    const field_answer reference = reference_answer(&p), found = answer_with(&p, &options);
    ck_assert(is_as_promised(errors_against(&reference, &found, SITES)));
}

/* The model is well conditioned, but the values are 10,000 of its deviations. */
START_TEST(values_that_the_model_does_not_suit_tighten_it_too)
{
    field_problem p = drawn_field(SITES, TARGETS, matern(1e8, 0.3, 0.5, 0));
    p.c.variance = 1;
    mopla_cholesky_options options = compressing_at(-1, TILE / 4);
    const field_answer reference = reference_answer(&p), found = answer_with(&p, &options);
    ck_assert(is_as_promised(errors_against(&reference, &found, TARGETS)));
    options.accuracy = 1e-9;
    const field_answer named = answer_with(&p, &options);
    ck_assert(!is_as_promised(errors_against(&reference, &named, TARGETS)));
}

START_TEST(an_ordinary_field_is_factored_once)
{
    const field_problem p = drawn_field(SITES, TARGETS, matern(1, 0.1, 0.5, 0));
    int factors = 0;
    mopla_geo *geo = geo_with(&p, counting(&factors, compressing_at(-1, TILE)));
    ck_assert_double_le(likelihood_of(geo, p.c).error, 0.01);
    OK(mopla_geo_predict(geo, &p.c, &p.targets, filled(TARGETS, 0), NULL));
    OK(mopla_geo_predict(geo, &p.c, &p.targets, filled(TARGETS, 0), filled(TARGETS, 0)));
    ck_assert(factors == 1 && info_of(mopla_geo_factor(geo)).rounded);
}

/* Their variance of 0 allows no error, so they must not go through the factor. */
START_TEST(targets_at_the_sites_get_the_data_at_any_accuracy)
{
    const field_problem p = drawn_field(SITES, 0, matern(1, 0.1, 0.5, 0));
    double *at = filled(2 * SITES, 0), *means = filled(SITES, NAN), *variances = filled(SITES, NAN);
    for (int k = 0; k < 2 * SITES; k++)
        at[k] = k % 3 ? p.sites.coordinates[k] : nextafter(p.sites.coordinates[k], 2);
    const mopla_sites targets = mopla_sites_from(SITES, 2, at);
    mopla_geo *geo = geo_with(&p, compressing_at(-1, TILE));
    OK(mopla_geo_predict(geo, &p.c, &targets, means, variances));
    for (int i = 0; i < SITES; i++) {
        EXPECT_NEAR(means[i], p.values[i], 32 * DBL_EPSILON);
        EXPECT_NEAR(variances[i], 0, 0);
    }
    ck_assert(report_of(mopla_geo_factor(geo)).accuracy == 1e-9);
}

/* The mean is 2 h, and its slope has the variance 1/2, from two values that are all but independent. */
START_TEST(a_target_at_a_site_keeps_its_own_covariates)
{
    const mopla_sites sites = {sizeof sites, 2, 1, false, VECTOR(0, 100), 1, .covariates = VECTOR(1, -1)},
                      target_site = {sizeof sites, 1, 1, false, VECTOR(0), 1, .covariates = VECTOR(4)};
    const mopla_covariance c = matern(1, 1, 0.5, 0);
    double mean, variance;
    OK(mopla_geo_predict(geo_of(sites, VECTOR(3, -1), MOPLA_MEAN_ZERO), &c, &target_site, &mean, &variance));
    EXPECT_NEAR(mean, 3 + 2 * 3, 1e-14);
    EXPECT_NEAR(variance, 3 * 3 / 2.0, 1e-14);
}

/* One minus the two close sites' correlation is 1e-14, of which FP64 has two digits. */
START_TEST(what_fp64_cannot_give_is_no_success)
{
    const mopla_sites sites = mopla_sites_from(3, 1, VECTOR(0, 1e-7, 1)),
                      between = mopla_sites_from(1, 1, VECTOR(0.5));
    const field_problem p = {sites, between, VECTOR(1, 2, 4), MOPLA_MEAN_ZERO, squared_exponential(1, 1, 0)};
    mopla_geo *geo = geo_with(&p, factoring_at(-1, 0));
    mopla_likelihood likelihood = MOPLA_LIKELIHOOD_INIT;
    mopla_covariance open = squared_exponential(NAN, 1, 0);
    double mean, variance;
    FAILS(mopla_geo_likelihood(geo, &p.c, &likelihood), MOPLA_NOT_CONVERGED, "even FP64");
    ck_assert(likelihood.error > 0.01 && isfinite(likelihood.log_likelihood));
    FAILS(mopla_geo_predict(geo, &p.c, &between, &mean, &variance), MOPLA_NOT_CONVERGED, "even FP64");
    FAILS(mopla_geo_predict(geo, &p.c, &between, &mean, NULL), MOPLA_NOT_CONVERGED, "even FP64");
    FAILS(mopla_geo_simulate_conditional(geo, &p.c, &between, 1, 1, &mean), MOPLA_NOT_CONVERGED, "even FP64");
    FAILS(mopla_geo_fit(geo, &open, NULL, NULL), MOPLA_NOT_CONVERGED, "even FP64");
    OK(mopla_geo_predict(geo_with(&p, factoring_at(0, 0)), &p.c, &between, &mean, &variance));
}

/* Each factorisation beyond the evaluations is a tightening, and there are six powers of ten to FP64. */
START_TEST(a_fit_is_right_and_remembers_its_accuracy)
{
    field_problem p = drawn_field(SITES / 2, 0, matern(1, 1, 2.5, 0));
    const mopla_fit_options options = {sizeof options, 100, false, NULL, NULL};
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT, exact = report;
    mopla_covariance best = p.c = matern(NAN, NAN, 2.5, 0);
    int factors = 0;
    mopla_geo *geo = geo_with(&p, counting(&factors, compressing_at(-1, TILE)));
    OK(mopla_geo_fit(geo, &p.c, &options, &report));
    ck_assert(factors > report.evaluations && factors <= report.evaluations + 6);
    factors = 0;
    likelihood_of(geo, p.c);
    ck_assert(factors <= 1 && report_of(mopla_geo_factor(geo)).accuracy < 1e-9);
    EXPECT_NEAR(report.log_likelihood, reference_answer(&p).log_likelihood, 0.01);
    OK(mopla_geo_fit(geo_with(&p, factoring_at(0, 0)), &best, &options, &exact));
    EXPECT_NEAR(report.log_likelihood, exact.log_likelihood, 0.02);
}

/* With one tile size a seed has one field, so it can be compared with FP64's. */
START_TEST(simulated_fields_are_right_to_the_finest_scale)
{
    const field_problem p = smooth_field();
    const field_answer reference = reference_answer(&p);
    double *fields[2], *conditioned_fields[2];
    for (int k = 0; k < 2; k++) {
        const mopla_cholesky_options options = compressing_at(-k, TILE);
        OK(mopla_geo_simulate(ctx, &p.sites, &p.c, &options, 2, 1, fields[k] = filled(SITES, 0)));
        OK(mopla_geo_simulate_conditional(geo_with(&p, options), &p.c, &p.targets, 2, 2,
                                          conditioned_fields[k] = filled(2 * TARGETS, 0)));
    }
    for (int i = 0; i < 2 * TARGETS; i++)
        EXPECT_NEAR(conditioned_fields[1][i], conditioned_fields[0][i],
                    0.01 * sqrt(reference.variances[i % TARGETS]));
    mopla_geo *exact = geo_of(p.sites, fields[0], MOPLA_MEAN_ZERO);
    EXPECT_NEAR(likelihood_of(geo_of(p.sites, fields[1], MOPLA_MEAN_ZERO), p.c).log_likelihood,
                likelihood_of(exact, p.c).log_likelihood, 0.01);
}

TEST_FILE(dense, geo_accuracy)
{
    tcase_add_test(tests, results_are_right_where_the_first_accuracy_is_not_enough);
    tcase_add_test(tests, an_ordinary_field_is_factored_once);
    tcase_add_test(tests, targets_at_the_sites_get_the_data_at_any_accuracy);
    tcase_add_test(tests, a_target_at_a_site_keeps_its_own_covariates);
    tcase_add_test(tests, what_fp64_cannot_give_is_no_success);
    if (getenv("MOPLA_TEST_SMALL")) {
        skip_unadded("four more reasons to tighten the accuracy, as MOPLA_TEST_SMALL is set");
        return;
    }
    tcase_add_test(tests, variances_are_checked_for_themselves);
    tcase_add_test(tests, values_that_the_model_does_not_suit_tighten_it_too);
    tcase_add_test(tests, a_fit_is_right_and_remembers_its_accuracy);
    tcase_add_test(tests, simulated_fields_are_right_to_the_finest_scale);
}
