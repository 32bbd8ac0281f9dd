/* The max-min order, the search for neighbours, and the neighbour likelihood with its derivatives. */
#include "solvers/geostat/neighbours/neighbours.h"

#include "solvers/geostat/neighbours/tree.h"
#include "tests/support/support.h"

/* Clustered, with one site in three places. */
static site_point *ordered_places(int64_t n, int dimensions, double unit, int64_t tile_size)
{
    const mopla_sites sites = scattered_sites(n, dimensions, true);
    site_point *places = (site_point *)filled(4 * n, 0);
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

enum { SITES = 43 };

/* A constant mean, and then the values. The CPU's memory is the host's. */
static neighbour_data small_data(void)
{
    const site_point *places = ordered_places(SITES, 2, 1, SITES);
    double *x = filled(3 * SITES, 0), *design = random_values(2 * SITES);
    for (int i = 0; i < SITES; i++) {
        design[i] = 1;
        for (int axis = 0; axis < 3; axis++)
            x[axis * SITES + i] = places[i].at[axis];
    }
    return (neighbour_data){SITES, SITES, places, {x, SITES}, 1, design};
}

static double exact_likelihood(const neighbour_data *data, mopla_covariance c)
{
    const mopla_cholesky_options options = factoring_at(0, 0);
    double *coordinates = filled(2 * SITES, 0);
    for (int k = 0; k < 2 * SITES; k++)
        coordinates[k] = data->places[k / 2].at[k % 2];
    const mopla_sites sites = mopla_sites_from(SITES, 2, coordinates);
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &sites, data->design + SITES, MOPLA_MEAN_CONSTANT, &options, &geo));
    return likelihood_of(keep_geo(geo), c).log_likelihood;
}

/* The second evaluation has the first's mean. */
static neighbour_sums sums_at(const neighbour_data *data, int count, mopla_covariance c, int by, double step)
{
    neighbour_model m;
    neighbour_sums sums;
    *(by == BY_RANGE ? &c.range : by == BY_SMOOTHNESS ? &c.smoothness : &c.nugget) *= exp(step);
    OK(neighbours_create(ctx, data, count, &m));
    OK(neighbours_evaluate(&m, &c, NO_SLOPES, &sums));
    OK(neighbours_evaluate(&m, &c, c.kernel == MOPLA_KERNEL_MATERN ? ALL_SLOPES : SLOPES_BUT_SMOOTHNESS,
                           &sums));
    neighbours_release(&m);
    return sums;
}

/* The slope of log det C by the nugget is tau trace C^-1, whose own slopes give the information. */
START_TEST(with_every_earlier_site_as_a_neighbour_it_is_the_exact_likelihood)
{
    const double step = 1e-4;
    const mopla_covariance c = matern(2, 0.2, 0.8, 0.1);
    const neighbour_data data = small_data();
    const neighbour_sums at = sums_at(&data, SITES + 3, c, 0, 0);
    EXPECT_NEAR(-(SITES * log(2 * M_PI * c.variance) + at.log_determinant + at.squares / c.variance) / 2,
                exact_likelihood(&data, c), 1e-11);
    for (int by = 0; by < SLOPES; by++) {
        const double slope = (sums_at(&data, SITES, c, by, step).determinant_slopes[BY_NUGGET] -
                              sums_at(&data, SITES, c, by, -step).determinant_slopes[BY_NUGGET]) /
                             (2 * step),
                     expected = ((by == BY_NUGGET) * at.determinant_slopes[BY_NUGGET] - slope) / 2;
        EXPECT_NEAR(at.information[BY_NUGGET][by], expected,
                    (by == BY_SMOOTHNESS ? 1e-3 : 1e-6) * fabs(expected));
    }
}

/* The smoothness's table is itself a difference, with a step of 1e-4. */
START_TEST(slopes_are_those_of_the_sums)
{
    const double step = 1e-4;
    const mopla_covariance c = _i ? squared_exponential(1, 0.1, 0.2) : matern(2, 0.2, 1.3, 0.1);
    const neighbour_data data = small_data();
    const neighbour_sums at = sums_at(&data, 5, c, 0, 0);
    for (int by = 0; by < SLOPES; by += 1 + _i) {
        const neighbour_sums above = sums_at(&data, 5, c, by, step), below = sums_at(&data, 5, c, by, -step);
        const double error = by == BY_SMOOTHNESS ? 1e-3 : 1e-6;
        EXPECT_NEAR(at.determinant_slopes[by], (above.log_determinant - below.log_determinant) / (2 * step),
                    error * SITES);
        EXPECT_NEAR(at.squares_slopes[by], (above.squares - below.squares) / (2 * step), error * at.squares);
    }
}

static mopla_status evaluate_with_slopes(job *j)
{
    const neighbour_data data = small_data();
    const mopla_covariance c = matern(1, 2, 0.8, 0.1);
    neighbour_model m;
    neighbour_sums sums;
    STEP(job_begin(j));
    mopla_status status = neighbours_create(j->ctx, &data, 2, &m);
    if (status == MOPLA_OK)
        status = neighbours_evaluate(&m, &c, ALL_SLOPES, &sums);
    neighbours_release(&m);
    return status;
}

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    expect_clean_failures(evaluate_with_slopes, 15);
}

TEST_FILE(unit, neighbours)
{
    tcase_add_loop_test(tests, each_site_is_the_farthest_from_those_before_it_and_finds_the_nearest_of_them,
                        0, 3);
    tcase_add_test(tests, with_every_earlier_site_as_a_neighbour_it_is_the_exact_likelihood);
    tcase_add_loop_test(tests, slopes_are_those_of_the_sums, 0, 2);
    tcase_add_test(tests, each_failed_allocation_is_reported_and_leaks_nothing);
}
