/* The geostatistics with each allocation failing in turn. */
#include "tests/support/support.h"

/* The values are so far from the model that the first factor will not do. */
static mopla_status predict_and_tighten(job *j)
{
    const mopla_sites sites = mopla_sites_from(4, 1, VECTOR(0, 1, 3.2, 4)),
                      between = mopla_sites_from(1, 1, VECTOR(2));
    const mopla_cholesky_options options = factoring_at(-1, 2);
    const mopla_covariance c = squared_exponential(1, 1, 0);
    double mean, variance;
    STEP(job_begin(j));
    STEP(mopla_geo_create(j->ctx, &sites, VECTOR(1e4, -2e4, 3e4, 1e4), MOPLA_MEAN_ZERO, &options, &j->geo));
    STEP(mopla_geo_predict(j->geo, &c, &between, &mean, &variance));
    STEP(mopla_geo_likelihood(j->geo, &c, NULL));
    EXPECT(report_of(mopla_geo_factor(j->geo)).accuracy < 1e-9, "nothing was tightened");
    return MOPLA_OK;
}

static mopla_status examine_sites(job *j)
{
    const mopla_sites sites = {sizeof sites,        4, 2, true, VECTOR(170, 0, 190, 1, 185, 7, -170, 1),
                               .covariate_count = 0};
    const double values[] = {1, 2, 4, 2};
    int64_t first[4];
    double west;
    STEP(job_begin(j));
    STEP(mopla_sites_find_west(j->ctx, &sites, &west));
    STEP(mopla_sites_find_repeats(j->ctx, &sites, values, first));
    return mopla_geo_create(j->ctx, &sites, values, MOPLA_MEAN_LINEAR, NULL, &j->geo);
}

static mopla_status use_neighbours(job *j)
{
    mopla_sites sites = mopla_sites_from(4, 1, VECTOR(0, 1, 3.2, 4));
    mopla_covariance c = squared_exponential(NAN, 1, 0);
    double values[4];
    sites.times = VECTOR(0, 5, 1, 2);
    c.time_range = 3;
    c.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    c.reml = true;
    STEP(job_begin(j));
    STEP(mopla_geo_create(j->ctx, &sites, VECTOR(1, -2, 3, 1), MOPLA_MEAN_CONSTANT, NULL, &j->geo));
    STEP(mopla_geo_fit(j->geo, &c,
                       &(mopla_fit_options){sizeof(mopla_fit_options), 9, .standard_errors = false}, NULL));
    return mopla_geo_simulate_conditional(j->geo, &c, &sites, 1, 1, values);
}

static mopla_status validate_every_way(job *j)
{
    const mopla_sites sites = mopla_sites_from(4, 1, VECTOR(0, 1, 3.2, 4));
    const mopla_cholesky_options options = factoring_at(0, 0);
    const mopla_covariance c = squared_exponential(1, 1, 0.1);
    double a[4], b[16], d[4];
    STEP(job_begin(j));
    STEP(mopla_geo_create(j->ctx, &sites, VECTOR(1, -2, 3, 1), MOPLA_MEAN_CONSTANT, &options, &j->geo));
    STEP(mopla_geo_validate(j->geo, &c, 0, 1, a, b, NULL));
    STEP(mopla_geo_variogram(j->geo, &c, 4, a, b, d));
    STEP(mopla_geo_predict_jointly(j->geo, &c, &sites, a, b));
    return mopla_geo_validate(j->geo, &c, 2, 1, a, b, NULL);
}

static mopla_status predict_many(job *j)
{
    const mopla_sites sites = mopla_sites_from(4, 1, VECTOR(0, 1, 3.2, 4));
    const mopla_cholesky_options options = compressing_at(1e-9, 2);
    const mopla_covariance c = squared_exponential(1, 1, 0.1);
    double means[4], variances[4];
    STEP(job_begin(j));
    STEP(mopla_geo_create(j->ctx, &sites, VECTOR(1, -2, 3, 1), MOPLA_MEAN_ZERO, &options, &j->geo));
    return mopla_geo_predict(j->geo, &c, &sites, means, variances);
}

static mopla_status (*const jobs[])(job *) = {predict_and_tighten, examine_sites, use_neighbours,
                                              predict_many, validate_every_way};

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    if (jobs[_i] != validate_every_way || !skips_long_run())
        expect_clean_failures(jobs[_i], 10);
}

TEST_FILE(dense, geo_faults)
{
    tcase_add_loop_test(tests, each_failed_allocation_is_reported_and_leaks_nothing, 0,
                        sizeof jobs / sizeof *jobs);
}
