/* Real spatial data, against the answers in their expected.tsv and expected_mle.tsv. */
#include "tests/support/support.h"

static mopla_table *table_of(const char *name)
{
    mopla_table *table;
    OK(mopla_table_read(ctx, data_path("geo", name), &table));
    return keep_table(table);
}

static int64_t column_of(const mopla_table *table, const char *name)
{
    int64_t column;
    OK(mopla_table_find(table, name, &column));
    return column;
}

static double number_at(mopla_table *table, int64_t row, const char *name)
{
    double value;
    OK(mopla_table_number(table, row, column_of(table, name), &value));
    return value;
}

/* The first n rows with a value, of the file and columns that a row of answers names. */
static mopla_geo *load(mopla_table *answers, int64_t row, int64_t n, double offset, mopla_mean mean,
                       mopla_tiles tiles)
{
    const char *names[4];
    for (int k = 0; k < 4; k++)
        names[k] = mopla_table_cell(answers, row, k);
    mopla_table *data = table_of(names[0]);
    double *at = filled(2 * n, 0), *values = filled(n, 0);
    for (int64_t r = 0, i = 0; i < n; r++) {
        at[2 * i] = number_at(data, r, names[1]);
        at[2 * i + 1] = number_at(data, r, names[2]);
        values[i] = number_at(data, r, names[3]) - offset;
        i += !isnan(values[i]);
    }
    const mopla_sites sites = mopla_sites_from(n, 2, at);
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    mopla_geo *geo;
    options.tiles = tiles;
    OK(mopla_geo_create(ctx, &sites, values, mean, &options, &geo));
    return keep_geo(geo);
}

START_TEST(likelihoods_and_predictions_match_the_references)
{
    mopla_table *answers = table_of("expected.tsv");
#define ANSWER(name) number_at(answers, _i / 2, name)
    mopla_geo *geo = load(answers, _i / 2, (int64_t)ANSWER("N"), ANSWER("mean"), MOPLA_MEAN_ZERO,
                          _i % 2 ? MOPLA_TILES_LOW_RANK : MOPLA_TILES_DENSE);
    const mopla_covariance c = matern(ANSWER("s2"), ANSWER("beta"), ANSWER("nu"), ANSWER("nugget"));
    const mopla_sites site = mopla_sites_from(1, 2, VECTOR(ANSWER("krig_x"), ANSWER("krig_y")));
    double mean, variance;
    EXPECT_NEAR(likelihood_of(geo, c).log_likelihood, ANSWER("loglik"), 1e-4);
    OK(mopla_geo_predict(geo, &c, &site, &mean, &variance));
    EXPECT_NEAR(mean + ANSWER("mean"), ANSWER("krig_mean"), 1e-5);
    EXPECT_NEAR(variance, ANSWER("krig_var"), 1e-5);
}

/* Clustered sites, and ship tracks on the sphere. */
START_TEST(real_sites_keep_the_backward_error_with_low_rank_tiles)
{
    const int64_t n = 700;
    mopla_table *data = table_of(_i ? "argo2016.csv.gz" : "house.csv.gz");
    double *at = filled(2 * n, 0);
    for (int64_t k = 0; k < 2 * n; k++)
        at[k] = number_at(data, k / 2, _i ? (k % 2 ? "lat" : "lon") : k % 2 ? "y" : "x");
    mopla_sites sites = mopla_sites_from(n, 2, at);
    sites.on_sphere = _i;
    mopla_operator *A = covariance_of(in_good_order(sites), matern(1, 1000, 0.5, 0.05)),
                   *L = factored(A, compressing_at(1e-8, 100));
    ck_assert(report_of(L).low_rank_tiles > 0 && report_of(L).retries == 0);
    ck_assert_double_le(backward_error(entries_of(A), L), 1e-8);
}

START_TEST(the_meuse_fit_reaches_the_reference)
{
    mopla_table *answers = table_of("expected_mle.tsv");
    mopla_geo *geo = load(answers, 0, 155, 0, MOPLA_MEAN_CONSTANT, MOPLA_TILES_AUTO);
    mopla_covariance c = matern(NAN, NAN, ANSWER("nu"), NAN);
    OK(mopla_geo_fit(geo, &c, NULL, NULL));
    EXPECT_NEAR(likelihood_of(geo, c).log_likelihood, ANSWER("loglik"), 0.01);
    EXPECT_NEAR(likelihood_of(geo, c).coefficients[0], ANSWER("mean"), 0.01);
}

START_TEST(meuse_with_repeated_rows_is_refused_until_they_are_left_out)
{
    mopla_table *data = table_of("meuse.csv");
    double at[2 * 160], values[160];
    int64_t first[160];
    for (int i = 0; i < 160; i++) {
        at[2 * i] = number_at(data, i % 155, "x");
        at[2 * i + 1] = number_at(data, i % 155, "y");
        values[i] = number_at(data, i % 155, "logzinc");
    }
    const mopla_sites sites = mopla_sites_from(160, 2, at);
    mopla_covariance c = MOPLA_COVARIANCE_INIT;
    FAILS(mopla_geo_fit(geo_of(sites, values, MOPLA_MEAN_CONSTANT), &c, NULL, NULL), MOPLA_INVALID_INPUT,
          "site 156 repeats 1, 157 repeats 2, 158 repeats 3, 159 repeats 4, 160 repeats 5.");
    OK(mopla_sites_find_repeats(ctx, &sites, values, first));
    for (int i = 0; i < 160; i++)
        ck_assert_int_eq(first[i], i % 155);
}

TEST_FILE(data, geo_data)
{
    const bool small = getenv("MOPLA_TEST_SMALL");
    tcase_add_loop_test(tests, likelihoods_and_predictions_match_the_references, 0, small ? 6 : 24);
    tcase_add_loop_test(tests, real_sites_keep_the_backward_error_with_low_rank_tiles, 0, small ? 0 : 2);
    tcase_add_test(tests, the_meuse_fit_reaches_the_reference);
    tcase_add_test(tests, meuse_with_repeated_rows_is_refused_until_they_are_left_out);
    if (small)
        skip_unadded("the spatial data sets other than meuse, as MOPLA_TEST_SMALL is set");
}
