/* `mopla geo`'s further models, its neighbour likelihood, and `validate`. */
#include "tests/cli/geo.h"

/* The site is 3 ranges off in space, across the angle, and 4 in time. With its noise its variance is 2. */
START_TEST(time_noise_and_anisotropy_reach_the_prediction_and_the_model)
{
    write_file("d.csv", "Day;x;y;Err;v\n10;0;0;1;6\n11;5;5;NA;1\n");
    write_file("at.csv", "y,day,x\n0,18,1.5\n");
    expect_exit(
        "geo loglik d.csv --time day --noise err --ratio 2 --angle 90 --time-range 2 --out m.json" BASE, 0);
    ck_assert(printed("cat m.json", "version") == 2 && printed("cat m.json", "time_range") == 2);
    expect_exit("geo predict d.csv --model m.json --at at.csv --out p.csv", 0);
    EXPECT_NEAR(written("p.csv", 0, "mean"), 3 * exp(-5), 1e-14);
    ck_assert(strstr(expect_exit("geo simulate --model m.json --at at.csv", 0).out, "y,day,x,value\n"));
    ck_assert(printed("geo loglik d.csv --coords x,y --value v --out - --quiet" BASE, "version") == 1);
}

/* Two independent values with a fitted constant leave one contrast, (y0 - y1) / sqrt 2, and X' X is 2. */
START_TEST(reml_estimates_the_variance_without_bias)
{
    write_file("d.csv", "x,v\n0,1\n1000,5\n");
    const char *fit = "geo fit d.csv --range 1 --smoothness 0.5 --nugget 0 --reml --json";
    EXPECT_NEAR(printed(fit, "variance"), 8, 1e-9);
    EXPECT_NEAR(printed(fit, "log_likelihood"), -(log(2 * M_PI * 8) + log(2) + 1) / 2, 1e-12);
}

#define FIELD "d.csv --smoothness 1.5 --nugget 0.1 --variance 1 --range 0.3 --json"

START_TEST(an_approximate_result_says_so_and_how_far_twice_the_neighbours_move_it)
{
    expect_exit("geo simulate --sites 30 --variance 1 --range 0.3 --likelihood neighbours --out d.csv", 0);
    const double few =
                     printed("geo loglik " FIELD " --likelihood neighbours --neighbours 2", "log_likelihood"),
                 more =
                     printed("geo loglik " FIELD " --likelihood neighbours --neighbours 4", "log_likelihood");
    const run result = expect_exit("geo loglik " FIELD " --likelihood neighbours --neighbours 2", 0);
    json_t *object = json_loads(result.out, 0, NULL);
    ck_assert_str_eq(json_string_value(json_object_get(object, "likelihood")), "neighbours");
    EXPECT_NEAR(json_number_value(json_object_get(json_object_get(object, "doubling"), "log_likelihood")),
                more - few, 1e-12);
    json_decref(object);
    ck_assert(strstr(expect_exit("geo loglik " FIELD, 0).out, "\"exact\""));
    ck_assert(printed("geo predict " FIELD " --sites 9 --out p.csv --likelihood neighbours --neighbours 1",
                      "means") > 0.01);
    ck_assert(printed("geo predict " FIELD " --sites 9 --out p.csv --likelihood neighbours --neighbours 29",
                      "means") < 1e-12);
}

/* Each value predicts the other, at a correlation of 1/e. */
START_TEST(validate_scores_each_site_from_the_others)
{
    write_file("d.csv", "name,t,v\na,0,1\nb,1,2\n");
    const double misses[] = {1 - 2 / M_E, 2 - 1 / M_E};
    EXPECT_NEAR(printed("geo validate d.csv --json" BASE, "rmse"), hypot(misses[0], misses[1]) / M_SQRT2,
                1e-12);
    ck_assert(printed("geo validate d.csv --json --folds 2" BASE, "coverage") == 1);
    ck_assert(
        strstr(expect_exit("geo validate d.csv --out v.csv" BASE, 0).out, "leaving one out: RMSE 1.169"));
    EXPECT_NEAR(written("v.csv", 1, "mean"), 1 / M_E, 1e-12);
    EXPECT_NEAR(written("v.csv", 1, "variance"), 1 - exp(-2), 1e-12);
}

START_TEST(validate_fits_what_is_open_and_plots_the_variogram)
{
    if (!can_plot()) {
        skip_test(NO_GNUPLOT);
        return;
    }
    expect_exit("geo simulate --sites 20 --variance 1 --range 0.3 --out d.csv", 0);
    const char *flags = " d.csv --smoothness 0.5 --nugget 0 --range 0.3 --json";
    char script[2][128];
    snprintf(script[0], sizeof script[0], "geo fit%s", flags);
    snprintf(script[1], sizeof script[1], "geo validate%s --plot v.svg", flags);
    ck_assert(printed(script[0], "variance") == printed(script[1], "variance"));
    ck_assert(strstr(read_file("v.svg"), "semivariance"));
}

static const char *const mistakes[][2] = {
    {"geo loglik d.csv --value v --time t" BASE, "give --time-range too"},
    {"geo loglik d.csv --value v --time-range 2" BASE, "--time-range needs --time"},
    {"geo loglik d.csv --value v --anisotropy" BASE, "give --ratio too"},
    {"geo fit d.csv --value v --time when", "--time picks another"},
    {"geo fit d.csv --value v --time x --coords x,y", "also among --coords"},
    {"geo fit d.csv --value v --time date", "a date as a count of days"},
    {"geo fit d.csv --value v --noise t", "line 3: the noise is -1"},
    {"geo fit d.csv --value v --noise v", "or the noise"},
    {"geo fit d.csv --value v --anisotropy --lonlat", "anisotropy is for a plane"},
    {"geo predict d.csv --value v --time t --time-range 1" BASE, "with a time the sites must be given"},
    {"geo fit d.csv --value v --folds 2", "--folds is for validate"},
    {"geo validate d.csv --value v --folds 9" BASE, "cannot be dealt into 9"}};

START_TEST(mistakes_are_named)
{
    write_file("d.csv", "x,y,t,date,v\n0,0,1,2020-01-05,1\n1,0,-1,2020-01-06,2\n0,1,2,2020-01-07,4\n");
    const run result = expect_exit(mistakes[_i][0], 2);
    EXPECT(strstr(result.err, mistakes[_i][1]), "%s", result.err);
}

TEST_FILE(command, geo_models)
{
    tcase_add_test(tests, time_noise_and_anisotropy_reach_the_prediction_and_the_model);
    tcase_add_test(tests, reml_estimates_the_variance_without_bias);
    tcase_add_test(tests, an_approximate_result_says_so_and_how_far_twice_the_neighbours_move_it);
    tcase_add_test(tests, validate_scores_each_site_from_the_others);
    tcase_add_test(tests, validate_fits_what_is_open_and_plots_the_variogram);
    tcase_add_loop_test(tests, mistakes_are_named, 0, sizeof mistakes / sizeof *mistakes);
}
