/* The max-min order, the search for neighbours, and the neighbour likelihood with its derivatives. */
#include "solvers/geostat/geo.h"
#include "tests/support/support.h"

/* Clustered, with one site in three places. */
static site_point *ordered_places(int64_t n, int dimensions, double unit, int64_t tile_size)
{
    const mopla_sites sites = scattered_sites(n, dimensions, true);
    site_point *places = scratch(n, sizeof *places);
    sites_locate(&sites, places);
    for (int64_t i = n - 1; i >= 0; i--)
        for (int axis = 0; axis < 3; axis++)
            places[i].at[axis] = unit * places[i < n - 2 ? i : 0].at[axis];
    kd_order(n, tile_size, places);
    return places;
}

static double gap_to_earlier(const site_tree *tree, int64_t n, int64_t site, int32_t turn)
{
    double gap = INFINITY;
    for (int64_t other = 0; other < n; other++)
        if (tree->turns[other] < turn)
            gap = fmin(gap, distance_between(&tree->places[site], &tree->places[other]));
    return gap;
}

START_TEST(each_site_is_the_farthest_from_those_before_it_and_finds_the_nearest_of_them)
{
    enum { N = 150, COUNT = 7 };
    const double slack = 1 + 8 * DBL_EPSILON;
    const site_point *places = ordered_places(N, 1 + _i, ldexp(1, (_i - 1) * 600), 40);
    site_tree tree;
    OK(site_tree_create(ctx, N, 40, places, &tree));
    OK(site_tree_order(ctx, &tree));
    int64_t turns = 0;
    for (int32_t site = 0; site < N; site++) {
        const int32_t turn = tree.turns[site];
        int32_t nearest[COUNT];
        int64_t nearer = 0;
        site_tree_find_earlier(&tree, site, COUNT, nearest);
        const int first = (int)max64(0, COUNT - turn);
        for (int k = 0; k < COUNT; k++)
            ck_assert(k < first
                          ? nearest[k] == -1
                          : tree.turns[nearest[k]] < turn && (k == first || nearest[k] != nearest[k - 1]));
        const double gap = gap_to_earlier(&tree, N, site, turn),
                     reach = turn > 0 ? distance_between(&places[site], &places[nearest[first]]) : 0;
        for (int64_t other = 0; other < N; other++)
            if (tree.turns[other] > turn)
                ck_assert(gap_to_earlier(&tree, N, other, turn) <= gap * slack);
            else if (other != site)
                nearer += distance_between(&places[site], &places[other]) * slack < reach;
        ck_assert_int_lt(nearer, COUNT);
        turns += turn;
    }
    ck_assert_int_eq(turns, N * (N - 1) / 2);
    site_tree_release(ctx, &tree);
}

START_TEST(any_place_finds_the_nearest_sites_but_the_one_left_out)
{
    enum { N = 150, COUNT = 7 };
    const site_point *places = ordered_places(N, 3, 1, 40);
    site_tree tree;
    OK(site_tree_create(ctx, N, 40, places, &tree));
    for (int32_t site = 0; site < N; site++) {
        int32_t nearest[COUNT], nearer = 0;
        site_point place = places[site];
        place.at[1] += 0.001 * (site % 3);
        site_tree_find_nearest(&tree, &place, site, COUNT, nearest);
        for (int k = 0; k < COUNT; k++)
            ck_assert(nearest[k] >= 0 && nearest[k] != site && (k == 0 || nearest[k] != nearest[k - 1]));
        for (int64_t other = 0; other < N; other++)
            nearer += other != site && distance_between(&place, &places[other]) * (1 + 8 * DBL_EPSILON) <
                                           distance_between(&place, &places[nearest[0]]);
        ck_assert_int_lt(nearer, COUNT);
    }
    site_tree_release(ctx, &tree);
}

enum { SITES = 43 };

/* With times and known noise. The order is held, so that the likelihood is smooth. */
static mopla_geo *small_data(void)
{
    mopla_sites sites = scattered_sites(SITES, 2, true);
    double *noise = random_values(SITES);
    for (int i = 0; i < SITES; i++)
        noise[i] = fabs(noise[i]) / 4;
    sites.times = random_values(SITES);
    sites.noise = noise;
    mopla_geo *geo = geo_of(sites, random_values(SITES), MOPLA_MEAN_LINEAR);
    geo->holds_order = true;
    return geo;
}

static mopla_covariance with_everything(mopla_covariance c, int neighbours, bool reml)
{
    return (mopla_covariance){c.size,   c.kernel,  c.variance, c.range, c.smoothness,
                              c.nugget, 2,         30,         3,       MOPLA_LIKELIHOOD_NEIGHBOURS,
                              reml,     neighbours};
}

typedef struct sums {
    evaluation value;
    likelihood_slopes slopes;
} sums;

/* After a step in one of the slopes' variables. The second evaluation has the first's mean. */
static sums sums_at(mopla_geo *geo, mopla_covariance c, int by, double step)
{
    sums s = {0};
    parameter_set(&c, by,
                  by == ANGLE ? c.angle + step * 180 / M_PI
                              : parameter_of(&c, by) * exp(by == VARIANCE ? -step : step));
    c.nugget *= by == VARIANCE ? exp(-step) : 1;
    c.time_range *= by == RANGE ? exp(step) : 1;
    for (int p = 0; p < PARAMETERS; p++)
        s.slopes.wanted[p] = parameter_applies(&c, geo->ordered_by.space, p);
    OK(geo_evaluate(geo, &c));
    OK(geo_differentiate(geo, &c, &s.slopes));
    slopes_release(ctx, &s.slopes);
    s.value = evaluation_of(geo, &c);
    return s;
}

/* With every earlier site as a neighbour, the slope of log det C by the nugget is tau trace C^-1, whose own
 * slopes give the information. */
START_TEST(the_information_is_the_exact_likelihoods)
{
    const double step = 1e-4;
    const mopla_covariance c = with_everything(matern(2, 0.2, 0.8, 0.1), SITES, false);
    mopla_geo *geo = small_data();
    const likelihood_slopes at = sums_at(geo, c, 0, 0).slopes;
    for (int by = 0; by < PARAMETERS; by++) {
        const double slope = (sums_at(geo, c, by, step).slopes.determinant[NUGGET] -
                              sums_at(geo, c, by, -step).slopes.determinant[NUGGET]) /
                             (2 * step),
                     expected = ((by == NUGGET) * at.determinant[NUGGET] - slope) / 2;
        EXPECT_NEAR(at.information[NUGGET][by], expected, (by == SMOOTHNESS ? 1e-3 : 1e-6) * fabs(expected));
    }
}

/* The smoothness's table is itself a difference, with a step of 1e-4. */
START_TEST(slopes_are_those_of_the_sums)
{
    const double step = 1e-4;
    const mopla_covariance c =
        with_everything(_i == 1 ? squared_exponential(1, 0.1, 0.2) : matern(2, 0.2, 1.3, 0.1), 5, _i == 2);
    mopla_geo *geo = small_data();
    const sums at = sums_at(geo, c, 0, 0);
    for (int by = 0; by < PARAMETERS; by++) {
        const evaluation above = sums_at(geo, c, by, step).value, below = sums_at(geo, c, by, -step).value;
        const double error = by == SMOOTHNESS ? 1e-3 : 1e-6;
        EXPECT_NEAR(at.slopes.determinant[by], (above.log_determinant - below.log_determinant) / (2 * step),
                    error * SITES);
        EXPECT_NEAR(at.slopes.squares[by], (above.squares - below.squares) / (2 * step),
                    error * at.value.squares);
    }
}

TEST_FILE(unit, neighbours)
{
    tcase_add_loop_test(tests, each_site_is_the_farthest_from_those_before_it_and_finds_the_nearest_of_them,
                        0, 3);
    tcase_add_test(tests, any_place_finds_the_nearest_sites_but_the_one_left_out);
    tcase_add_test(tests, the_information_is_the_exact_likelihoods);
    tcase_add_loop_test(tests, slopes_are_those_of_the_sums, 0, 3);
}
