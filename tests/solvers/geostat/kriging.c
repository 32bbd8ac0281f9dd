/* The likelihood and kriging, on cases with known answers. */
#include "tests/support/support.h"

typedef struct prediction {
    double *means, *variances;
} prediction;

static prediction predicted(mopla_geo *geo, mopla_covariance c, mopla_sites targets)
{
    const prediction p = {filled(targets.count, NAN), filled(targets.count, NAN)};
    double *alone = filled(targets.count, NAN);
    OK(mopla_geo_predict(geo, &c, &targets, p.means, p.variances));
    OK(mopla_geo_predict(geo, &c, &targets, alone, NULL));
    for (int64_t i = 0; i < targets.count; i++)
        EXPECT_NEAR(alone[i], p.means[i], 1e-10 * (1 + fabs(alone[i])));
    return p;
}

START_TEST(the_base_case_holds_at_any_offset_and_in_any_order)
{
    const double offset = _i == 1 ? 4000000.1 : 0, tolerance = _i == 1 ? 1e-8 : 1e-12;
    const double at[] = {offset + (_i == 2), offset + (_i != 2)}, values[] = {1 + (_i == 2), 1 + (_i != 2)};
    const double means[] = {1, 1.330228325955, 0.7357588823429, 0},
                 variances[] = {0, 0.46211715726, 0.8646647167634, 1};
    mopla_geo *geo = geo_of(mopla_sites_from(2, 1, at), values, MOPLA_MEAN_ZERO);
    const mopla_covariance c = matern(1, 1, 0.5, 0);
    EXPECT_NEAR(likelihood_of(geo, c).log_likelihood, -3.8055463161098, tolerance);
    const prediction p = predicted(
        geo, c,
        mopla_sites_from(5, 1, VECTOR(offset, offset + 0.5, offset + 2, offset + 100, offset + 1e-12)));
    for (int i = 0; i < 4; i++) {
        EXPECT_NEAR(p.means[i], means[i], tolerance);
        EXPECT_NEAR(p.variances[i], variances[i], tolerance);
    }
    EXPECT_NEAR(p.variances[4], offset == 0 ? 2e-12 : 0, 1e-15);
    ck_assert(p.variances[0] >= 0 && p.variances[4] >= 0);
}

START_TEST(duplicate_sites_need_a_nugget)
{
    mopla_geo *geo = geo_of(mopla_sites_from(2, 1, VECTOR(3, 3)), VECTOR(1, 2), MOPLA_MEAN_ZERO);
    EXPECT_NEAR(likelihood_of(geo, matern(1, 1, 0.5, 0.25)).log_likelihood, -3.5501949939576, 1e-12);
    const prediction p = predicted(geo, matern(1, 1, 0.5, 0.25), mopla_sites_from(1, 1, VECTOR(3)));
    EXPECT_NEAR(p.means[0], 4.0 / 3, 1e-14);
    EXPECT_NEAR(p.variances[0], 1.0 / 9, 1e-14);
    const mopla_covariance bare = matern(1, 1, 0.5, 0);
    geo = geo_of(mopla_sites_from(4, 1, VECTOR(9, 3, 5, 3)), VECTOR(1, 2, 3, 4), MOPLA_MEAN_ZERO);
    FAILS(mopla_geo_likelihood(geo, &bare, NULL), MOPLA_INVALID_INPUT, "sites 2 and 4");
}

START_TEST(the_nugget_is_noise_on_the_data)
{
    const mopla_sites site = mopla_sites_from(1, 1, VECTOR(7));
    const prediction p = predicted(geo_of(site, VECTOR(2), MOPLA_MEAN_ZERO), matern(1, 1, 0.5, 0.25), site);
    EXPECT_NEAR(p.means[0], 1.6, 1e-14);
    EXPECT_NEAR(p.variances[0], 0.2, 1e-14);
}

START_TEST(constant_data_predict_their_constant_and_cannot_be_fitted)
{
    mopla_geo *geo = geo_of(mopla_sites_from(3, 1, VECTOR(0, 1, 2)), VECTOR(5, 5, 5), MOPLA_MEAN_CONSTANT);
    EXPECT_NEAR(predicted(geo, matern(1, 1, 0.5, 0), mopla_sites_from(1, 1, VECTOR(40))).means[0], 5, 1e-14);
    mopla_covariance c = MOPLA_COVARIANCE_INIT;
    FAILS(mopla_geo_fit(geo, &c, NULL, NULL), MOPLA_INVALID_INPUT, "degenerate");
}

/* With no correlation this is a textbook regression: for x = 0, 1, 2 the slope's variance is 1/2 of the
 * noise's. */
START_TEST(a_fitted_mean_adds_its_uncertainty)
{
    const double far = 1e7;
    mopla_sites sites = mopla_sites_from(3, 1, VECTOR(far, far + 1, far + 2)),
                target_site = mopla_sites_from(1, 1, VECTOR(far + 5));
    if (_i) { /* the coordinate as a covariate */
        sites.covariate_count = target_site.covariate_count = 1;
        sites.covariates = sites.coordinates;
        target_site.covariates = target_site.coordinates;
    }
    mopla_geo *geo = geo_of(sites, VECTOR(1, 2, 6), _i ? MOPLA_MEAN_CONSTANT : MOPLA_MEAN_LINEAR);
    const mopla_covariance c = matern(4, 1e-3, 0.5, 0);
    const mopla_likelihood fit = likelihood_of(geo, c);
    EXPECT_NEAR(fit.log_likelihood, -(3 * log(8 * M_PI) + 1.5 / 4) / 2, 1e-13);
    EXPECT_NEAR(fit.coefficients[1], 2.5, 1e-13);
    EXPECT_NEAR(fit.coefficients[0], 3 - 2.5 * (far + 1), 1e-7);
    EXPECT_NEAR(fit.coefficient_errors[1], sqrt(2), 1e-13);
    EXPECT_NEAR(fit.coefficient_errors[0], 2 * sqrt(1.0 / 3 + (far + 1) * (far + 1) / 2), 1e-7);
    const prediction p = predicted(geo, c, target_site);
    EXPECT_NEAR(p.means[0], 13, 1e-13);
    EXPECT_NEAR(p.variances[0], 4 * (1 + 1.0 / 3 + 16.0 / 2), 1e-12);
    if (_i)
        FAILS(mopla_geo_create(ctx, &sites, VECTOR(1, 2, 6), MOPLA_MEAN_LINEAR, NULL, &geo),
              MOPLA_INVALID_INPUT, "covariate 1");
}

/* Across several tiles and batches, with a mean that is fitted. */
START_TEST(without_a_nugget_the_data_come_back_in_their_order)
{
    const mopla_sites sites = scattered_sites(300, _i, false);
    const double *values = random_values(300);
    const mopla_cholesky_options options = factoring_at(1e-13, 64);
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &sites, values, MOPLA_MEAN_LINEAR, &options, &geo));
    const prediction p = predicted(keep_geo(geo), matern(2, 0.1, 0.5, 0), sites);
    for (int i = 0; i < 300; i++) {
        EXPECT_NEAR(p.means[i], values[i], 1e-9);
        EXPECT_NEAR(p.variances[i], 0, 1e-10);
    }
}

START_TEST(the_stated_error_is_the_size_of_the_true_one)
{
    const mopla_sites sites = scattered_sites(400, 2, false);
    const mopla_covariance c = matern(1, 0.1, 1, 0);
    double *values = filled(400, 0);
    mopla_likelihood results[2];
    OK(mopla_geo_simulate(ctx, &sites, &c, NULL, 1, 1, values));
    for (int k = 0; k < 2; k++) {
        const mopla_cholesky_options options = factoring_at(k ? 1e-5 : 0, 50);
        mopla_geo *geo;
        OK(mopla_geo_create(ctx, &sites, values, MOPLA_MEAN_CONSTANT, &options, &geo));
        results[k] = likelihood_of(keep_geo(geo), c);
    }
    const double error = fabs(results[1].log_likelihood - results[0].log_likelihood);
    ck_assert(error <= 10 * results[1].error && error >= results[1].error / 100 && results[0].error < 1e-9);
}

START_TEST(a_singular_kernel_asks_for_a_nugget)
{
    const mopla_covariance c = squared_exponential(1, 1, 0);
    FAILS(mopla_geo_likelihood(geo_of(scattered_sites(100, 2, false), random_values(100), MOPLA_MEAN_ZERO),
                               &c, NULL),
          MOPLA_NOT_DEFINITE, "singular without a nugget");
}

TEST_FILE(dense, kriging)
{
    tcase_add_loop_test(tests, the_base_case_holds_at_any_offset_and_in_any_order, 0, 3);
    tcase_add_test(tests, duplicate_sites_need_a_nugget);
    tcase_add_test(tests, the_nugget_is_noise_on_the_data);
    tcase_add_test(tests, constant_data_predict_their_constant_and_cannot_be_fitted);
    tcase_add_loop_test(tests, a_fitted_mean_adds_its_uncertainty, 0, 2);
    tcase_add_loop_test(tests, without_a_nugget_the_data_come_back_in_their_order, 1, 4);
    tcase_add_test(tests, the_stated_error_is_the_size_of_the_true_one);
    tcase_add_test(tests, a_singular_kernel_asks_for_a_nugget);
}
