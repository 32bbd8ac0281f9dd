/* Cross-validation, variograms, and the covariances between targets. */
#include "tests/solvers/geostat/reference.h"

static double *without_row(const double *rows, int64_t count, int64_t width, int64_t row)
{
    double *rest = filled(count * width, 0);
    for (int64_t k = 0; k < (count - 1) * width; k++)
        rest[k] = rows[k + (k / width >= row) * width];
    return rest;
}

/* The textbook's prediction of a measurement from all the others. */
static field_answer left_out(field_problem p, int64_t i)
{
    const int64_t n = p.sites.count--;
    const double noise = p.c.nugget + p.sites.noise[i];
    p.targets = mopla_sites_from(1, 2, p.sites.coordinates + 2 * i);
    p.targets.times = p.sites.times + i;
    p.sites.coordinates = without_row(p.sites.coordinates, n, 2, i);
    p.sites.times = without_row(p.sites.times, n, 1, i);
    p.sites.noise = without_row(p.sites.noise, n, 1, i);
    p.values = without_row(p.values, n, 1, i);
    const field_answer answer = reference_answer(&p);
    answer.variances[0] += noise;
    return answer;
}

/* With dense tiles, and with low-rank ones and their border. */
START_TEST(leaving_one_out_is_kriging_from_the_others)
{
    if (_i && skips_long_run())
        return;
    const int64_t n = _i ? 300 : 30;
    const field_problem p = field_with(ALL_FEATURES, n, 0);
    const mopla_cholesky_options options = _i ? compressing_at(-1, 70) : factoring_at(-1, 11);
    double *means = filled(n, 0), *variances = filled(n, 0);
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &p.sites, p.values, p.mean, &options, &geo));
    OK(mopla_geo_validate(keep_geo(geo), &p.c, 0, 1, means, variances, NULL));
    for (int64_t i = 0; i < n; i += n / 10) {
        const field_answer expected = left_out(p, i);
        EXPECT_NEAR(means[i], expected.means[0], 1e-6);
        EXPECT_NEAR(variances[i], expected.variances[0], 1e-6);
    }
}

/* With one fold fewer than sites, all but two are left out alone. The neighbours are all the other sites, and
 * without a mean to fit they too give the textbook's predictions. */
START_TEST(folds_and_neighbours_predict_from_the_others)
{
    enum { SITES = 12 };
    field_problem p = field_with(ALL_FEATURES, SITES, 0);
    double means[SITES], variances[SITES];
    int alike = 0;
    p.c.likelihood = _i ? MOPLA_LIKELIHOOD_NEIGHBOURS : MOPLA_LIKELIHOOD_EXACT;
    p.mean = _i == 2 ? MOPLA_MEAN_ZERO : p.mean;
    OK(mopla_geo_validate(geo_of(p.sites, p.values, p.mean), &p.c, _i == 2 ? 0 : SITES - 1, 1, means,
                          variances, NULL));
    for (int i = 0; i < SITES; i++) {
        const field_answer expected = left_out(p, i);
        alike +=
            fabs(means[i] - expected.means[0]) < 1e-9 && fabs(variances[i] - expected.variances[0]) < 1e-9;
    }
    ck_assert_int_eq(alike, _i == 2 ? SITES : SITES - 2);
}

/* The sites are too far apart to tell of each other, so each prediction is N(0, 4). */
START_TEST(scores_are_those_of_normal_predictions)
{
    mopla_geo *geo = geo_of(mopla_sites_from(3, 1, VECTOR(0, 100, 200)), VECTOR(0, 2, -4), MOPLA_MEAN_ZERO);
    const mopla_covariance c = matern(3, 1, 0.5, 1);
    mopla_scores scores = MOPLA_SCORES_INIT;
    OK(mopla_geo_validate(geo, &c, 2 * _i, 1, NULL, NULL, &scores));
    EXPECT_NEAR(scores.rmse, sqrt(20.0 / 3), 1e-12);
    EXPECT_NEAR(scores.crps, 2 * (0.2336950 + 0.6024414 + 1.4527918) / 3, 1e-6);
    EXPECT_NEAR(scores.coverage, 2.0 / 3, 1e-15);
}

START_TEST(what_cannot_be_validated_is_named)
{
    const mopla_sites sites = {
        sizeof sites, 4, 1, false, VECTOR(0, 1, 2, 3), 1, .covariates = VECTOR(0, 0, 1, 0)};
    mopla_geo *geo = geo_of(sites, VECTOR(1, 2, 4, 3), MOPLA_MEAN_CONSTANT);
    const mopla_covariance c = matern(1, 1, 0.5, 0);
    FAILS(mopla_geo_validate(geo, &c, 0, 1, NULL, NULL, NULL), MOPLA_INVALID_INPUT,
          "site 3 cannot be predicted");
    FAILS(mopla_geo_validate(geo, &c, 2, 1, NULL, NULL, NULL), MOPLA_INVALID_INPUT,
          "covariate 1 is constant");
    FAILS(mopla_geo_validate(geo, &c, 5, 1, NULL, NULL, NULL), MOPLA_INVALID_INPUT, "into 5 fold");
}

/* It reaches to half of the extent. The pairs 1 apart differ by 2 and 3, and the pair 2 apart by 1. */
START_TEST(the_variogram_is_half_the_mean_square_of_differences_less_the_known_noise)
{
    mopla_sites sites = mopla_sites_from(4, 1, VECTOR(0, 1, 2, 4.8));
    const mopla_covariance c = matern(2, 3, 0.5, 0.25);
    double distances[3], empirical[3], fitted[3];
    sites.noise = VECTOR(0, 1, 0, 0);
    OK(mopla_geo_variogram(geo_of(sites, VECTOR(5, 7, 4, 90), MOPLA_MEAN_CONSTANT), &c, 3, distances,
                           empirical, fitted));
    ck_assert(isnan(distances[0]) && isnan(empirical[0]) && isnan(fitted[0]));
    EXPECT_NEAR(distances[1], 1, 1e-14);
    EXPECT_NEAR(empirical[1], (3 + 8) / 4.0, 1e-12);
    EXPECT_NEAR(empirical[2], 0.5, 1e-12);
    EXPECT_NEAR(fitted[2], 0.25 + 2 * (1 - exp(-2.0 / 3)), 1e-14);
}

/* Measuring target 0 too, with a noise of 1, moves target j's mean by its covariance with that, over the
 * measurement's variance, times the surprise. */
START_TEST(covariances_between_targets_are_what_one_tells_of_another)
{
    enum { SITES = 30, TARGETS = 12 };
    field_problem p = field_with(ALL_FEATURES, SITES + 1, TARGETS), fewer = p;
    const mopla_cholesky_options options = factoring_at(0, 8);
    double means[TARGETS], covariances[TARGETS * TARGETS];
    mopla_geo *geo;
    fewer.sites.count = SITES;
    memcpy((double *)p.targets.coordinates, p.sites.coordinates + 2 * SITES, 2 * sizeof(double));
    *(double *)p.targets.times = p.sites.times[SITES];
    ((double *)p.sites.noise)[SITES] = 1;
    const field_answer before = reference_answer(&fewer), after = reference_answer(&p);
    OK(mopla_geo_create(ctx, &fewer.sites, p.values, p.mean, &options, &geo));
    OK(mopla_geo_predict_jointly(keep_geo(geo), &p.c, &p.targets, means, covariances));
    for (int j = 0; j < TARGETS; j++) {
        EXPECT_NEAR(covariances[j * (TARGETS + 1)], before.variances[j], 1e-11);
        EXPECT_NEAR(means[j] +
                        covariances[j] / (covariances[0] + p.c.nugget + 1) * (p.values[SITES] - means[0]),
                    after.means[j], 1e-11);
        ck_assert(covariances[j] == covariances[j * TARGETS]);
    }
    p.c.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    FAILS(mopla_geo_predict_jointly(geo, &p.c, &p.targets, means, covariances), MOPLA_INVALID_INPUT,
          "need the exact likelihood");
}

TEST_FILE(dense, validation)
{
    tcase_add_loop_test(tests, leaving_one_out_is_kriging_from_the_others, 0, 2);
    tcase_add_loop_test(tests, folds_and_neighbours_predict_from_the_others, 0, 3);
    tcase_add_loop_test(tests, scores_are_those_of_normal_predictions, 0, 2);
    tcase_add_test(tests, what_cannot_be_validated_is_named);
    tcase_add_test(tests, the_variogram_is_half_the_mean_square_of_differences_less_the_known_noise);
    tcase_add_test(tests, covariances_between_targets_are_what_one_tells_of_another);
}
