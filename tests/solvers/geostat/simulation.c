/* Sample moments are held to five of their standard errors. */
#include "tests/support/support.h"

enum { REPLICAS = 4000, SITES = 5 };

static double moment(const double *fields, int i, double centre_i, int j, double centre_j)
{
    double sum = 0;
    for (int r = 0; r < REPLICAS; r++)
        sum += (fields[r * SITES + i] - centre_i) * (j < 0 ? 1 : fields[r * SITES + j] - centre_j);
    return sum / REPLICAS;
}

/* Without and with a nugget, by the factor and then by the neighbours, which are all the sites. */
static mopla_covariance of_case(int index, double variance, double smoothness)
{
    mopla_covariance c = matern(variance, 1, smoothness, index % 2 ? 0.5 : 0);
    c.likelihood = index < 2 ? MOPLA_LIKELIHOOD_EXACT : MOPLA_LIKELIHOOD_NEIGHBOURS;
    return c;
}

START_TEST(fields_have_the_covariance_and_follow_their_seed)
{
    const mopla_sites sites = mopla_sites_from(SITES, 1, VECTOR(2, 0, 0.3, 2, 1));
    const mopla_covariance c = of_case(_i, 3, 1.2);
    const mopla_cholesky_options options = factoring_at(1e-9, 2);
    const double *C = entries_of(covariance_of(sites, c));
    double *fields = filled(SITES * REPLICAS, 0), again[SITES];
    OK(mopla_geo_simulate(ctx, &sites, &c, &options, 7, REPLICAS, fields));
    for (int k = 0; k < SITES * SITES; k++)
        EXPECT_NEAR(moment(fields, k / SITES, 0, k % SITES, 0), C[k], 5 * C[0] * sqrt(2.0 / REPLICAS));
    ck_assert((fields[0] == fields[3]) == (c.nugget == 0));
    OK(mopla_geo_simulate(ctx, &sites, &c, &options, 7, 1, again));
    EXPECT_NEAR(again[4], fields[4], 1e-13);
    OK(mopla_geo_simulate(ctx, &sites, &c, &options, 8, 1, again));
    ck_assert(fabs(again[4] - fields[4]) > 1e-6 && fabs(again[4] - fields[SITES + 4]) > 1e-6);
}

START_TEST(conditional_fields_have_the_moments_of_kriging)
{
    mopla_geo *geo =
        geo_of(mopla_sites_from(4, 1, VECTOR(3, 0, 1, 1.5)), VECTOR(14, 11, 12, 11.5), MOPLA_MEAN_LINEAR);
    const mopla_sites targets = mopla_sites_from(SITES, 1, VECTOR(1, 0.5, 9, 2, 0.5));
    const mopla_covariance c = of_case(_i, 2, 0.8);
    double *fields = filled(SITES * REPLICAS, 0), means[SITES], variances[SITES];
    OK(mopla_geo_predict(geo, &c, &targets, means, variances));
    OK(mopla_geo_simulate_conditional(geo, &c, &targets, 1, REPLICAS, fields));
    for (int i = 0; i < SITES; i++) {
        const double variance = variances[i] + c.nugget;
        EXPECT_NEAR(moment(fields, i, means[i], -1, 0), 0, 5 * sqrt(variance / REPLICAS) + 1e-12);
        EXPECT_NEAR(moment(fields, i, means[i], i, means[i]), variance,
                    5 * variance * sqrt(2.0 / REPLICAS) + 1e-12);
    }
}

TEST_FILE(dense, simulation)
{
    tcase_add_loop_test(tests, fields_have_the_covariance_and_follow_their_seed, 0, 4);
    tcase_add_loop_test(tests, conditional_fields_have_the_moments_of_kriging, 0, 4);
}
