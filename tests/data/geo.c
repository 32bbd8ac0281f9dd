/* Real spatial data, against the answers in their expected.tsv and expected_mle.tsv. */
#include "tests/support.h"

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
static mopla_geo *load(mopla_table *answers, int64_t row, int64_t n, double offset, mopla_mean mean)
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
    return geo_of(mopla_sites_from(n, 2, at), values, mean);
}

START_TEST(likelihoods_and_predictions_match_the_references)
{
    mopla_table *answers = table_of("expected.tsv");
#define ANSWER(name) number_at(answers, _i, name)
    mopla_geo *geo = load(answers, _i, (int64_t)ANSWER("N"), ANSWER("mean"), MOPLA_MEAN_ZERO);
    const mopla_covariance c = matern(ANSWER("s2"), ANSWER("beta"), ANSWER("nu"), ANSWER("nugget"));
    const mopla_sites site = mopla_sites_from(1, 2, VECTOR(ANSWER("krig_x"), ANSWER("krig_y")));
    double mean, variance;
    EXPECT_NEAR(likelihood_of(geo, c).log_likelihood, ANSWER("loglik"), 1e-4);
    OK(mopla_geo_predict(geo, &c, &site, &mean, &variance));
    EXPECT_NEAR(mean + ANSWER("mean"), ANSWER("krig_mean"), 1e-5);
    EXPECT_NEAR(variance, ANSWER("krig_var"), 1e-5);
}

START_TEST(the_meuse_fit_reaches_the_reference)
{
    mopla_table *answers = table_of("expected_mle.tsv");
    mopla_geo *geo = load(answers, 0, 155, 0, MOPLA_MEAN_CONSTANT);
    mopla_covariance c = matern(NAN, NAN, ANSWER("nu"), NAN);
    OK(mopla_geo_fit(geo, &c, NULL, NULL));
    EXPECT_NEAR(likelihood_of(geo, c).log_likelihood, ANSWER("loglik"), 0.01);
    EXPECT_NEAR(likelihood_of(geo, c).coefficients[0], ANSWER("mean"), 0.01);
}

void add_geo_data_tests(TCase *tests)
{
    const bool small = getenv("MOPLA_TEST_SMALL");
    tcase_add_loop_test(tests, likelihoods_and_predictions_match_the_references, 0, small ? 3 : 12);
    tcase_add_test(tests, the_meuse_fit_reaches_the_reference);
    if (small)
        puts("skipped: the spatial data sets other than meuse, as MOPLA_TEST_SMALL is set");
}
