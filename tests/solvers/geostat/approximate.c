/* The neighbour likelihood as the caller's choice, and as the automatic one. */
#include <unistd.h>

#include "tests/solvers/geostat/reference.h"

static field_problem with_neighbours(field_problem p, int neighbours)
{
    p.c.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    p.c.neighbours = neighbours;
    return p;
}

/* An exponential covariance on a line is Markov, so a target needs only the site on each side. */
START_TEST(kriging_on_a_line_needs_two_neighbours)
{
    const field_problem line = {mopla_sites_from(5, 1, VECTOR(3, 0, 4, 1, 2)),
                                mopla_sites_from(3, 1, VECTOR(3.6, 0.3, 2.2)), VECTOR(1, -2, 0.5, 3, 2),
                                MOPLA_MEAN_ZERO, matern(2, 1.5, 0.5, 0)},
                        p = with_neighbours(line, 1);
    const field_answer reference = reference_answer(&p), found = answer_with(&p, NULL);
    const field_errors e = errors_against(&reference, &found, 3);
    ck_assert(e.means < 1e-13 && e.variances < 1e-13);
}

START_TEST(more_neighbours_come_closer)
{
    if (skips_long_run())
        return;
    enum { TARGETS = 50 };
    const field_problem exact = field_with(ALL_FEATURES, 300, TARGETS), few = with_neighbours(exact, 5),
                        many = with_neighbours(exact, 100);
    const field_answer reference = reference_answer(&exact), rough = answer_with(&few, NULL),
                       close = answer_with(&many, NULL);
    const field_errors far = errors_against(&reference, &rough, TARGETS),
                       near = errors_against(&reference, &close, TARGETS);
    ck_assert(near.log_likelihood < far.log_likelihood / 5 && near.means < far.means / 5 &&
              near.variances < far.variances / 5);
}

START_TEST(without_noise_a_target_at_a_site_gets_its_value)
{
    field_problem p = with_neighbours(drawn_field(40, 0, matern(1, 0.3, 0.5, 0)), 6);
    p.targets = p.sites;
    const field_answer found = answer_with(&p, NULL);
    for (int i = 0; i < 40; i++)
        ck_assert(fabs(found.means[i] - p.values[i]) < 1e-12 && found.variances[i] >= 0 &&
                  found.variances[i] < 1e-14);
}

/* Twice as many neighbours are all the sites, so the change is that to the exact likelihood, and the shift is
 * about the root of twice what the exact fit gains. */
START_TEST(a_fit_reports_what_twice_the_neighbours_change)
{
    if (skips_long_run())
        return;
    field_problem p = with_neighbours(drawn_field(100, 0, matern(1, 0.1, 1.5, 0.2)), 50);
    mopla_geo *geo = geo_of(p.sites, p.values, p.mean);
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT, exact = report;
    mopla_covariance best = matern(NAN, NAN, 1.5, NAN);
    p.c.variance = p.c.range = p.c.nugget = NAN;
    OK(mopla_geo_fit(geo, &p.c, NULL, &report));
    const mopla_likelihood likelihood = likelihood_of(geo, p.c);
    ck_assert(likelihood.neighbours == 50 && !mopla_geo_factor(geo));
    EXPECT_NEAR(likelihood.log_likelihood, report.log_likelihood, 1e-9);
    const double doubled = reference_answer(&p).log_likelihood;
    EXPECT_NEAR(report.doubling_change, doubled - report.log_likelihood, 1e-9);
    OK(mopla_geo_fit(geo, &best, NULL, &exact));
    const double shift = sqrt(2 * (exact.log_likelihood - doubled));
    ck_assert(report.doubling_shift > shift / 2 && report.doubling_shift < 2 * shift);
    ck_assert(likelihood_of(geo, best).neighbours == 0 && mopla_geo_factor(geo));
}

/* Their factor in FP64 would take twice the machine's memory. */
START_TEST(the_automatic_choice_turns_to_neighbours_where_the_factor_cannot_fit)
{
    if (skips_long_run())
        return;
    if (on_gpu()) {
        skip_test("a factor too large for the host and the GPU together");
        return;
    }
    const int64_t n = (int64_t)sqrt((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / 2);
    const mopla_sites sites = scattered_sites(n, 2, false);
    const mopla_cholesky_options options = factoring_at(0, 0);
    mopla_covariance c = matern(1, 0.02, 0.5, 0);
    mopla_fit_report report = MOPLA_FIT_REPORT_INIT;
    double *values = filled(n, 0);
    mopla_geo *geo;
    c.neighbours = 5;
    OK(mopla_geo_simulate(ctx, &sites, &c, &options, 1, 1, values));
    OK(mopla_geo_create(ctx, &sites, values, MOPLA_MEAN_ZERO, &options, &geo));
    ck_assert_int_eq(likelihood_of(keep_geo(geo), c).neighbours, 5);
    c.variance = c.range = NAN;
    OK(mopla_geo_fit(geo, &c, NULL, &report));
    ck_assert(c.likelihood == MOPLA_LIKELIHOOD_NEIGHBOURS);
    EXPECT_NEAR(c.range, 0.02, 4 * report.standard_errors[MOPLA_PARAMETER_RANGE]);
    c.likelihood = MOPLA_LIKELIHOOD_EXACT;
    FAILS(mopla_geo_likelihood(geo, &c, NULL), MOPLA_OUT_OF_MEMORY, "or the neighbour likelihood");
}

TEST_FILE(dense, approximate)
{
    tcase_add_test(tests, kriging_on_a_line_needs_two_neighbours);
    tcase_add_test(tests, more_neighbours_come_closer);
    tcase_add_test(tests, without_noise_a_target_at_a_site_gets_its_value);
    tcase_add_test(tests, a_fit_reports_what_twice_the_neighbours_change);
    tcase_add_test(tests, the_automatic_choice_turns_to_neighbours_where_the_factor_cannot_fit);
}
