/* Rows that repeat others, and measurements that are equal by chance. */
#include "tests/support/support.h"

/* Site 4 has site 1's place, and differs as its covariate does; 5 and 6 have its value; 7 and 8 are copies.
 */
START_TEST(a_fit_refuses_repeated_rows_and_names_them)
{
    const mopla_sites sites = {sizeof sites,
                               8,
                               1,
                               false,
                               VECTOR(0, 1, 2, 0, 3, 0, 2, 2),
                               1,
                               .covariates = VECTOR(1, 0, 5, 2, 1, 3, 5, 5)};
    const double values[] = {3, 3.01, 7, 4, 3, 3, 7, 7};
    int64_t first[8];
    OK(mopla_sites_find_repeats(ctx, &sites, values, first));
    for (int i = 0; i < 8; i++)
        ck_assert_int_eq(first[i], i < 6 ? i : 2);
    mopla_geo *geo = geo_of(sites, values, MOPLA_MEAN_CONSTANT);
    mopla_covariance c = matern(NAN, 1, 0.5, NAN);
    FAILS(mopla_geo_fit(geo, &c, NULL, NULL), MOPLA_INVALID_INPUT, "site 7 repeats 3, 8 repeats 3");
    c.nugget = 0.5;
    OK(mopla_geo_fit(geo, &c, NULL, NULL));
    FAILS(mopla_sites_find_repeats(ctx, &sites, filled(8, NAN), first), MOPLA_INVALID_INPUT, "value 1");
}

/* Pairs of counts at ten sites far apart. The nugget's estimate is half the mean squared difference. */
START_TEST(ties_among_coarse_measurements_are_data)
{
    const double differences[] = {0, 1, -1, 0, 2, 1, 0, -1, -2, 1};
    double at[20], values[20];
    for (int i = 0; i < 20; i++) {
        const int site = i / 2;
        at[i] = 100 * site;
        values[i] = 7 * site + (i % 2 ? differences[site] : 0);
    }
    mopla_covariance c = matern(NAN, 1, 0.5, NAN);
    OK(mopla_geo_fit(geo_of(mopla_sites_from(20, 1, at), values, MOPLA_MEAN_CONSTANT), &c, NULL, NULL));
    EXPECT_NEAR(c.nugget, 13.0 / 20, 1e-3);
}

/* Three measurements at each of four places. */
START_TEST(copies_are_told_from_replicates)
{
    static const struct {
        double values[12];
        int64_t copies;
    } cases[] = {
        {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1}, 0},                 /* presence and absence */
        {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0.31, 2.7, 1.4}, 0},          /* rainfall */
        {{1, 1, 1, 2.5, 2.5, 2.5, 3.1, 3.4, 3.9, 5, 6.2, 7.7}, 0}, /* as many ties as differences */
        {{1, 1, 1, 2.5, 2.5, 2.5, 3.1, 3.1, 3.1, 5, 5, 7.7}, 7},   /* far more */
        {{1, 1, 1, 1, 1, 1, 3.1, 3.1, 3.1, 5, 5, 7.7}, 3},         /* some of them by chance */
        {{1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2}, 8},                 /* an unbounded likelihood */
    };
    const mopla_sites sites = mopla_sites_from(12, 1, VECTOR(0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 3, 3));
    for (size_t k = 0; k < sizeof cases / sizeof *cases; k++) {
        int64_t first[12], copies = 0;
        OK(mopla_sites_find_repeats(ctx, &sites, cases[k].values, first));
        for (int i = 0; i < 12; i++)
            copies += first[i] != i;
        EXPECT(copies == cases[k].copies, "case %zu has %d copies", k, (int)copies);
    }
}

TEST_FILE(dense, repeats)
{
    tcase_add_test(tests, a_fit_refuses_repeated_rows_and_names_them);
    tcase_add_test(tests, ties_among_coarse_measurements_are_data);
    tcase_add_test(tests, copies_are_told_from_replicates);
}
