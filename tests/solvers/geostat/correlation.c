/* The covariance's entries, and the sites. */
#include "tests/support/support.h"

/* With site 0, which is at the origin. */
static const double *correlations(mopla_covariance c, int64_t n, const double *x)
{
    double *at = filled(n + 1, 0), *unit = filled(n + 1, 0);
    memcpy(at + 1, x, (size_t)n * sizeof *x);
    unit[0] = 1;
    return applied(covariance_of(mopla_sites_from(n + 1, 1, at), c), unit) + 1;
}

START_TEST(matern_has_its_known_values)
{
    static const double cases[][3] = {{0.3, 0, 1},
                                      {1, 1, 0.6019072301972346},
                                      {2.5, 1, 0.8583853627333654},
                                      {0.8, 0.5, 0.7655081877675432},
                                      {1.000001, 0.1, 0.98538452198727},
                                      {0.01, 1e-10, 0.3705034131406871},
                                      {2, 1e-200, 1},
                                      {50, 1e-6, 0.9999999999999949},
                                      {200, 1, 0.998744511364527},
                                      {1, 750, 0}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        EXPECT_NEAR(correlations(matern(1, 1, cases[i][0], 0), 1, &cases[i][1])[0], cases[i][2],
                    i == 4 ? 1e-14 : 2e-15);
}

START_TEST(the_table_follows_the_closed_forms_at_every_distance)
{
    enum { POINTS = 400 };
    double x[POINTS];
    for (int i = 0; i < POINTS; i++)
        x[i] = i < 200 ? 1e-12 * pow(1.14, i) : 0.2 * pow(1.031, i - 200);
    const double *found =
        correlations(_i == 3 ? squared_exponential(1, 1, 0) : matern(1, 1, _i + 0.5, 0), POINTS, x);
    for (int i = 0; i < POINTS; i++)
        EXPECT_NEAR(found[i],
                    _i == 3 ? exp(-x[i] * x[i])
                            : (1 + (_i > 0) * x[i] + (_i > 1) * x[i] * x[i] / 3) * exp(-x[i]),
                    2e-15);
}

START_TEST(the_nugget_goes_by_index_and_the_sphere_by_chords)
{
    mopla_sites sites = mopla_sites_from(6, 2, VECTOR(179.5, 0, -179.5, 0, 180, 10, -180, 10, 5, 90, 77, 90));
    sites.on_sphere = true;
    const double *C = entries_of(covariance_of(sites, matern(2, 100, 0.5, 0.25)));
    EXPECT_NEAR(-100 * log(C[1] / 2), 111.1935, 1e-4);
    ck_assert(C[0] == 2.25 && C[2 * 6 + 3] == 2 && C[4 * 6 + 5] == 2);
    int64_t first[6];
    OK(mopla_sites_find_duplicates(ctx, &sites, first));
    ck_assert(memcmp(first, (int64_t[]){0, 1, 2, 2, 4, 4}, sizeof first) == 0);
}

START_TEST(synthetic_sites_keep_to_their_cells)
{
    const mopla_sites sites = scattered_sites(64, _i, false);
    const int side = _i == 1 ? 64 : _i == 2 ? 8 : 4;
    double farthest = 0;
    for (int i = 0; i < 64; i++)
        for (int axis = 0, cell = i; axis < _i; axis++, cell /= side)
            farthest = fmax(farthest, fabs(sites.coordinates[i * _i + axis] * side - cell % side - 0.5));
    ck_assert(farthest > 0.3 && farthest <= 0.4);
}

START_TEST(impossible_parameters_and_sites_are_refused)
{
    mopla_sites sites = mopla_sites_from(1, 2, VECTOR(10, 100));
    mopla_operator *A;
    const struct {
        mopla_covariance c;
        const char *words;
    } cases[] = {{matern(0, 1, 1, 0), "variance is 0"},
                 {matern(1, -1, 1, 0), "range is -1"},
                 {matern(1, 1, 2000, 0), "smoothness is 2000"},
                 {matern(1, 1, 1, -1), "nugget is -1"},
                 {matern(1, NAN, 1, 0), "range is not set"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        FAILS(mopla_covariance_create(ctx, &sites, &cases[i].c, &A), MOPLA_INVALID_INPUT, cases[i].words);
    const mopla_covariance c = matern(1, 1, 1, 0);
    sites.on_sphere = true;
    FAILS(mopla_covariance_create(ctx, &sites, &c, &A), MOPLA_INVALID_INPUT, "longitude first");
    sites = mopla_sites_from(2, 1, VECTOR(0, NAN));
    FAILS(mopla_covariance_create(ctx, &sites, &c, &A), MOPLA_INVALID_INPUT, "site 2");
}

TEST_FILE(dense, correlation)
{
    tcase_add_test(tests, matern_has_its_known_values);
    tcase_add_loop_test(tests, the_table_follows_the_closed_forms_at_every_distance, 0, 4);
    tcase_add_test(tests, the_nugget_goes_by_index_and_the_sphere_by_chords);
    tcase_add_loop_test(tests, synthetic_sites_keep_to_their_cells, 1, 4);
    tcase_add_test(tests, impossible_parameters_and_sites_are_refused);
}
