/* A place on the sphere is the same however its longitude is written. */
#include "tests/support/support.h"

enum { SITES = 24, TARGETS = 6 };

static mopla_sites on_sphere(int64_t count, const double *coordinates)
{
    mopla_sites sites = mopla_sites_from(count, 2, coordinates);
    sites.on_sphere = true;
    return sites;
}

/* Across the date line, across the prime meridian, and all round in even steps. The first site is a pole. */
static const struct {
    double first, step;
} layouts[] = {{150, 2.6}, {-30.1, 2.6}, {0.1, 15}};

/* The targets are three places, each written in two ways. The second is where the mean jumps in layout 0. */
static double *predictions(int layout, int writing)
{
    double *at = filled(2 * SITES, 0), *values = filled(SITES, 0), *results = filled(2 * TARGETS + 1, 0);
    for (int i = 0; i < SITES; i++) {
        const double longitude = layouts[layout].first + layouts[layout].step * i;
        at[2 * i] = writing == 0   ? longitude
                    : writing == 1 ? remainder(longitude, 360)
                                   : longitude + 360 * (i % 3 - 1);
        at[2 * i + 1] = i == 0 ? 90 : 40 * sin(i);
        values[i] = longitude / 10 + cos(i);
    }
    const mopla_sites targets =
        on_sphere(TARGETS, VECTOR(190, -10, -170, -10, 1.2, 5, 361.2, 5, 7, -90, 99, -90));
    const mopla_covariance c = matern(1, 1000, 1.5, 0.1);
    mopla_geo *geo = geo_of(on_sphere(SITES, at), values, MOPLA_MEAN_LINEAR);
    OK(mopla_geo_predict(geo, &c, &targets, results, results + TARGETS));
    results[2 * TARGETS] = likelihood_of(geo, c).log_likelihood;
    return results;
}

/* Writing a longitude another way rounds it by 1e-13 degrees, and the results are below 100. */
START_TEST(predictions_do_not_depend_on_the_writing)
{
    const double *first = predictions(_i / 2, 0), *other = predictions(_i / 2, 1 + _i % 2);
    for (int k = 0; k <= 2 * TARGETS; k++) {
        EXPECT_NEAR(other[k], first[k], 1e-10);
        EXPECT_NEAR(first[k], first[k / 2 * 2], 1e-10);
    }
}

START_TEST(the_means_coefficients_are_for_the_longitudes_as_given)
{
    const double turn = 360 * (_i - 1);
    const mopla_sites sites = on_sphere(3, VECTOR(150 + turn, 0, 210 + turn, 5, 170 + turn, -20));
    const mopla_likelihood fit =
        likelihood_of(geo_of(sites, VECTOR(15, 21, 17), MOPLA_MEAN_LINEAR), matern(1, 1000, 0.5, 0));
    double west;
    EXPECT_NEAR(fit.coefficients[0], -turn / 10, 1e-12);
    EXPECT_NEAR(fit.coefficients[1], 0.1, 1e-14);
    OK(mopla_sites_find_west(ctx, &sites, &west));
    EXPECT_NEAR(west, turn, 0);
}

START_TEST(sites_all_round_the_globe_are_cut_at_the_date_line)
{
    double at[2 * 35] = {0}, west;
    for (int i = 0; i < 35; i++)
        at[2 * i] = -175 + 10 * (i + (i > 20));
    const mopla_sites sites = on_sphere(35, at), flat = mopla_sites_from(35, 2, at);
    OK(mopla_sites_find_west(ctx, &sites, &west));
    EXPECT_NEAR(west, -180, 0);
    FAILS(mopla_sites_find_west(ctx, &flat, &west), MOPLA_INVALID_INPUT, "on the sphere");
}

START_TEST(decimal_longitudes_a_turn_apart_are_one_place)
{
    const mopla_sites sites = on_sphere(4, VECTOR(-169.9, 3, 190.1, 3, -0.123456, 3, 359.876544, 3));
    int64_t first[4];
    OK(mopla_sites_find_duplicates(ctx, &sites, first));
    ck_assert(first[1] == 0 && first[2] == 2 && first[3] == 2);
}

TEST_FILE(dense, longitude)
{
    tcase_add_loop_test(tests, predictions_do_not_depend_on_the_writing, 0, 6);
    tcase_add_loop_test(tests, the_means_coefficients_are_for_the_longitudes_as_given, 0, 3);
    tcase_add_test(tests, sites_all_round_the_globe_are_cut_at_the_date_line);
    tcase_add_test(tests, decimal_longitudes_a_turn_apart_are_one_place);
}
