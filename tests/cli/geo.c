/* `mopla geo`, and `mopla solve --method cholesky`. */
#include "tests/cli/geo.h"

START_TEST(rows_with_gaps_are_skipped_and_the_order_is_the_callers)
{
    write_file("d.csv", "T;y\n1;2\n0,5;NA\n0;1\n");
    write_file("at.csv", "name,t\n=1+1,2\n\"a,b\",0.5\n");
    EXPECT_NEAR(printed("geo loglik d.csv --json" BASE, "log_likelihood"), -3.8055463161098, 1e-12);
    ck_assert(printed("geo loglik d.csv --json --coords 1 --value Y" BASE, "points") == 2);
    const run result = expect_exit("geo predict d.csv --at at.csv" BASE, 0);
    ck_assert(strstr(result.err, "skipped 1 row") &&
              strstr(result.out, "name,t,mean,variance\n'=1+1,2,0.73575888234"));
    ck_assert(strstr(result.out, "\n\"a,b\",0.5,1.33022832595"));
}

START_TEST(noisy_predictions_add_the_nugget)
{
    write_file("d.csv", "x,v\n7,2\n");
    expect_exit("geo predict d.csv --at d.csv --nugget 0.25 --out a.csv" BASE, 0);
    expect_exit("geo predict d.csv --at a.csv --nugget 0.25 --out b.csv --noisy" BASE, 0);
    EXPECT_NEAR(written("a.csv", 0, "variance"), 0.2, 1e-14);
    EXPECT_NEAR(written("b.csv", 0, "variance"), 0.45, 1e-14);
    EXPECT_NEAR(written("b.csv", 0, "mean_given"), 1.6, 1e-14);
}

START_TEST(only_an_accuracy_that_nobody_names_is_checked)
{
    write_file("d.csv", "x,v\n0,1\n1e-7,2\n");
    ck_assert(strstr(expect_exit("geo loglik d.csv --kernel sqexp --json" BASE, 1).out, "\"inaccurate\""));
    expect_exit("geo loglik d.csv --kernel sqexp --accuracy 0" BASE, 0);
#define SMOOTH " --variance 1 --range 1 --smoothness 1.5 --tiles low-rank --tile-size 32"
    expect_exit("geo simulate --sites 96 --dimensions 1 --out f.csv" SMOOTH, 0);
    write_file("plan.yaml", "version: 1\nbuffers:\n  factor: {tolerance: 1e-9}\n");
    ck_assert(printed("geo loglik f.csv --json" SMOOTH, "accuracy") < 1e-9);
    ck_assert(printed("geo loglik f.csv --json --accuracy 1e-9" SMOOTH, "accuracy") == 1e-9);
    ck_assert(printed("geo loglik f.csv --json --plan plan.yaml" SMOOTH, "accuracy") == 1e-9);
}

/* The log-likelihood is near -1e16, whose last bit is 2. */
START_TEST(predictions_do_not_need_the_likelihood)
{
    write_file("d.csv", "x,v\n0,1e8\n1,-1e8\n");
    ck_assert(
        strstr(expect_exit("geo predict d.csv --sites 2 --json" BASE, 0).out, "\"log_likelihood\": null"));
}

START_TEST(targets_find_their_columns_without_the_datas_names)
{
    write_file("d.csv", "5,9,1\n6,9,2\n");
    write_file("at.csv", _i ? "\"\",\"V1\",\"V2\"\n\"1\",6,9\n" : "y,x\n9,6\n");
    expect_exit("geo predict d.csv --at at.csv --out p.csv" BASE, 0);
    EXPECT_NEAR(written("p.csv", 0, "mean"), 2, 1e-14);
}

START_TEST(a_grid_on_the_sphere_crosses_the_date_line)
{
    write_file("d.csv", "lon,lat,v\n179,0,1\n-179,1,2\n");
    expect_exit("geo predict d.csv --lonlat --sites 4 --out p.csv" BASE, 0);
    ck_assert(written("p.csv", 0, "lon") == 179.5 && written("p.csv", 1, "lon") == -179.5);
}

/* The best correlation is 0.8, as in the fit's own test. The sites are 60 degrees apart, which is one radius.
 */
START_TEST(degrees_are_on_the_sphere_unless_the_flags_or_the_model_say_not)
{
    write_file("d.csv", _i ? "Lat_dd,decimalLongitude,v\n0,10,1\n0,70,2\n" : "lon,lat,v\n10,0,1\n70,0,2\n");
#define FIT_TWO "geo fit d.csv --coords 1,2 --mean zero --smoothness 0.5 --nugget 0 --json"
    EXPECT_NEAR(printed(FIT_TWO " --out sphere.json", "range") / 6371, -1 / log(0.8), 2e-3);
    EXPECT_NEAR(printed(FIT_TWO " --planar --out plane.json", "range") / 60, -1 / log(0.8), 2e-3);
    const double best = -log(2 * M_PI * 1.5) - 1;
    EXPECT_NEAR(printed("geo loglik d.csv --model sphere.json --json", "log_likelihood"), best, 1e-7);
    EXPECT_NEAR(printed("geo loglik d.csv --model plane.json --json", "log_likelihood"), best, 1e-7);
    EXPECT_NEAR(printed("geo loglik d.csv --model sphere.json --planar --range 60 --variance 1 --json",
                        "log_likelihood"),
                -3.8055463161098, 1e-12);
    ck_assert(
        strstr(expect_exit("geo loglik d.csv --model sphere.json --planar", 2).err, "give --range too"));
    ck_assert(strstr(expect_exit("geo loglik d.csv --model plane.json --lonlat", 2).err, "give --range too"));
}

START_TEST(names_that_only_begin_like_degrees_are_on_a_plane)
{
    write_file("d.csv", "longer,lateral,v\n0,0,1\n1,0,2\n");
    EXPECT_NEAR(printed("geo loglik d.csv --coords 1,2 --json" BASE, "log_likelihood"), -3.8055463161098,
                1e-12);
}

START_TEST(a_model_takes_the_columns_that_its_fit_took)
{
    write_file("d.csv", "LatDD,LonDD,v\n0,10,1\n5,50,2\n-20,70,4\n");
    const double best =
        printed("geo fit d.csv --coords LatDD,LonDD --smoothness 0.5 --nugget 0.1 --variance 1 "
                "--out m.json --json",
                "log_likelihood");
    ck_assert(strstr(read_file("m.json"), "\"lonlat\": true"));
    EXPECT_NEAR(printed("geo loglik d.csv --coords LatDD,LonDD --model m.json --json", "log_likelihood"),
                best, 1e-9);
    expect_exit("geo predict d.csv --coords LatDD,LonDD --model m.json --sites 4 --out p.csv", 0);
    EXPECT_NEAR(written("p.csv", 1, "LonDD"), 55, 1e-12);
}

/* The values are a tenth of the longitude, from 150 to 210. */
START_TEST(a_saved_mean_and_a_grid_go_on_across_the_date_line)
{
    write_file("d.csv", _i ? "lon,lat,v\n-150,0,21\n150,5,15\n170,-20,17\n"
                           : "lon,lat,v\n210,0,21\n150,5,15\n530,-20,17\n");
    write_file("at.csv", "lon,lat\n190,-10\n-170,-10\n");
    expect_exit("geo loglik d.csv --lonlat --mean linear --variance 1e-10 --range 1 --out m.json", 0);
    expect_exit("geo predict d.csv --model m.json --at at.csv --out p.csv", 0);
    expect_exit("geo simulate --model m.json --at at.csv --out s.csv", 0);
    for (int row = 0; row < 2; row++) {
        EXPECT_NEAR(written("p.csv", row, "mean"), 19, 1e-12);
        EXPECT_NEAR(written("s.csv", row, "value"), 19, 6 * sqrt(1e-10));
    }
    expect_exit("geo predict d.csv --model m.json --sites 4 --out p.csv", 0);
    EXPECT_NEAR(written("p.csv", 1, "mean"), 19.5, 1e-12);
    EXPECT_NEAR(written("p.csv", 1, "lon"), _i ? -165 : 195, 1e-12);
}

START_TEST(a_saved_fit_feeds_the_other_actions)
{
    expect_exit("geo simulate --sites 36 --variance 2 --range 0.3 --nugget 0.1 --out d.csv", 0);
    const double best = printed(
        "geo fit d.csv --smoothness 0.5 --nugget 0.1 --mean linear --out m.json --json", "log_likelihood");
    EXPECT_NEAR(printed("geo loglik d.csv --model m.json --json", "log_likelihood"), best, 1e-9);
    EXPECT_NEAR(printed("gzip -c m.json | geo loglik d.csv --model - --json", "log_likelihood"), best, 1e-9);
    ck_assert(printed("geo loglik d.csv --model m.json --range 9 --json", "range") == 9);
    expect_exit("geo simulate d.csv --model m.json --nugget 0 --at d.csv --replicas 2 --out s.csv", 0);
    EXPECT_NEAR(written("s.csv", 5, "value2"), written("d.csv", 5, "value"), 1e-9);
    expect_exit("geo predict d.csv --model m.json --sites 9 --out p.csv", 0);
    ck_assert(written("p.csv", 8, "variance") > 0);
    ck_assert(strstr(expect_exit("geo fit d.csv --max-evaluations 3 --json --out m.json", 1).out,
                     "\"limit reached\""));
    ck_assert(strstr(expect_exit("geo loglik d.csv --model m.json", 0).err, "had not converged"));
    ck_assert(strstr(expect_exit("geo fit d.csv --out ./d.csv", 2).err, "is an input"));
}

START_TEST(a_fit_and_its_model_leave_out_repeated_rows)
{
    expect_exit("geo simulate --sites 36 --variance 2 --range 0.3 --nugget 0.5 --out d.csv && "
                "sed '3p; 9p' d.csv >twice.csv",
                0);
    const double best = printed("geo fit d.csv --smoothness 0.5 --range 0.3 --json", "log_likelihood");
    const run result = expect_exit("geo fit twice.csv --smoothness 0.5 --range 0.3 --out m.json", 0);
    ck_assert(strstr(result.err, "left out 2 repeated rows of twice.csv: line 4 repeats 3, 11 repeats 10"));
    EXPECT_NEAR(printed("geo loglik twice.csv --model m.json --json", "log_likelihood"), best, 1e-9);
    ck_assert(printed("geo loglik twice.csv --nugget 0.5 --json" BASE, "points") == 38);
}

/* This is version 1 of the file, which must always load. */
START_TEST(a_plain_simulation_has_the_models_mean)
{
    write_file(
        "m.json",
        "{\"format\": \"mopla-geo-model\", \"version\": 1, \"kernel\": \"sqexp\", \"mean\": \"linear\","
        "\"parameters\": {\"variance\": 1e-20, \"range\": 1, \"smoothness\": null, \"nugget\": 0},"
        "\"lonlat\": false, \"coords\": [\"t\"], \"covariates\": [\"h\"], \"value\": \"v\", "
        "\"coefficients\": [1, 10, 100]}");
    write_file("at.csv", "h,t\n3,2\n");
    expect_exit("geo simulate --at at.csv --model m.json --out s.csv", 0);
    EXPECT_NEAR(written("s.csv", 0, "value"), 321, 1e-8);
}

static const struct {
    const char *file, *arguments;
    int exit_status;
    const char *words;
} failures[] = {
    {"x,v\n0,1\n", "loglik d.csv --value zinc" BASE, 2, "no column 'zinc': its columns are x, v"},
    {"x,v\n0,1\n1,wet\n", "loglik d.csv" BASE, 2, "line 3: 'wet' is not a number"},
    {"x,v\n0,1\n5,NA\n1,1\n0,2\n", "loglik d.csv" BASE, 2,
     "rows 1 and 4 (lines 2 and 5) are duplicate sites: give --nugget"},
    {"x,y,a,b\n0,1,2,3\n", "loglik d.csv" BASE, 2, "which column has the measurements"},
    {"lon,lat,v\n10,100,1\n", "loglik d.csv --lonlat" BASE, 2, "line 2: 100 is not a latitude"},
    {"lon,lat,v\n10,10,1\n", "loglik d.csv" BASE, 2, "--lonlat for km on the sphere, or --planar"},
    {"lng,lat\n10,10\n", "simulate d.csv" BASE, 2, "--lonlat for km on the sphere, or --planar"},
    {"lon,lat,v\n10,10,1\n", "loglik d.csv --lonlat --planar" BASE, 2, "either --lonlat or --planar"},
    {"long,lat,v\n5e5,2e5,1\n", "fit d.csv", 2, "--planar"},
    {"lon,lat,z,v\n10,10,5,1\n", "fit d.csv --coords 1,2,3", 2, "no third coordinate"},
    {"ID,a,b,zinc\n1,2,3,4\n", "loglik d.csv" BASE, 2, "which columns are the coordinates"},
    {"LatDD,LonDD,v\n1,2,3\n", "loglik d.csv --coords 1,2 --lonlat" BASE, 2, "--coords LonDD,LatDD"},
    {"latdd,londd,v\n1,2,3\n", "loglik d.csv --coords 1,2 --lonlat" BASE, 2, "--coords londd,latdd"},
    {"lat,lon,v\n1,2,3\n", "loglik d.csv --coords lat,lon --lonlat" BASE, 2, "--coords lon,lat"},
    {"x,y,v\n0,1,<0.5\n1,1,<0.5\n", "loglik d.csv" BASE, 2, "'<0.5' is not a number"},
    {"x,y\n0,1\n", "loglik d.csv" BASE, 2, "which column has the measurements"},
    {"id,x,y,z\n1,0,0,1\n2,0,1,1\n3,1,0,2\n5,1,1,2\n", "loglik d.csv" BASE, 2,
     "which column has the measurements"},
    {"1 0 0 1\n2 0 1 1\n3 1 0 2\n4 1 1 2\n", "loglik d.csv" BASE, 2, "which columns are the coordinates"},
    {"x,y,v\n0,1,2\n", "loglik d.csv --coords x,y --value y" BASE, 2, "also a coordinate"},
    {"", "simulate --sites 4 --lonlat" BASE, 2, "use --at"},
    {"x,v\n", "loglik d.csv" BASE, 2, "no rows"},
    {"x,v\n0,1\n", "loglik d.csv", 2, "give --variance and --range"},
    {"x,v\n0,1\n", "loglik d.csv --variance 1 --range 0", 2, "--range must be above 0"},
    {"x,v\n0,1\n", "loglik d.csv --variance -1", 2, "--variance takes"},
    {"x,v\n0,1\n", "loglik d.csv --accuracy 2" BASE, 2, "accuracy is 2"},
    {"x,v\n0,1\n1e-9,2\n", "loglik d.csv --kernel sqexp" BASE, 1, "without a nugget"},
    {"x,v\n0,1\n1e-7,2\n", "predict d.csv --kernel sqexp --sites 2" BASE, 1,
     "even FP64 cannot give the means"},
    {"x,v\n0,5\n1,5\n2,5\n", "fit d.csv", 2, "degenerate"},
    {"x,v\n0,1\n", "predict d.csv --model d.csv", 2, "not a model"},
    {"{\"format\": \"mopla-geo-model\", \"version\": 3}", "simulate --sites 4 --model d.csv", 2,
     "newer Mopla"},
    {"", "simulate --sites 1000000 --tile-size 64 --likelihood exact" BASE, 3, "a looser accuracy"},
    {"", "krige d.csv", 2, "loglik|fit|predict|simulate"},
};

START_TEST(a_failure_says_what_to_change_and_leaves_no_file)
{
    char script[256];
    write_file("d.csv", failures[_i].file);
    snprintf(script, sizeof script, "geo %s --out out", failures[_i].arguments);
    const run result = expect_exit(script, failures[_i].exit_status);
    EXPECT(strstr(result.err, failures[_i].words), "%s", result.err);
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(plots_show_the_formats_and_keep_names_as_text)
{
    write_file("d.csv", "`touch a`,y'; system('touch b') #,v\n0,0,1\n1,0,2\n50,50,3\n");
    expect_exit("geo loglik d.csv --coords 1,2 --tile-size 1 --plot tiles.svg" BASE, 0);
    ck_assert(strstr(read_file("tiles.svg"), "dropped: 33% of the tiles"));
    expect_exit("geo simulate --sites 120 --dimensions 1 --variance 1 --range 1 --out line.csv --quiet", 0);
    ck_assert(strstr(
        expect_exit("geo loglik line.csv --coords x --variance 1 --range 1 --tiles low-rank --tile-size 40 "
                    "--plot ranks.svg",
                    0)
            .out,
        "1.0 on average"));
    ck_assert(strstr(read_file("ranks.svg"), "low-rank: "));
    expect_exit("geo predict d.csv --coords 1,2 --sites 16 --plot map.svg" BASE, 0);
    ck_assert(strstr(read_file("map.svg"), "`touch a`") &&
              strstr(read_file("map.svg"), "standard deviation"));
    expect_exit("for d in 1 3; do geo simulate --sites 8 --dimensions $d --plot field.png --variance 1 "
                "--range 1 || exit; done",
                0);
    ck_assert_int_eq(count_files(), 6);
}

START_TEST(cholesky_solves_to_the_tolerance_whatever_the_accuracy)
{
    ck_assert(
        printed("solve --problem elasticity:3 --method cholesky --arithmetic mixed --accuracy 1e-4 --json",
                "relative_residual") <= 1e-10);
    write_file("A.mtx", "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 1\n2 1 2\n2 2 1\n");
    ck_assert(strstr(expect_exit("solve A.mtx --method cholesky --json", 1).out, "pivot 2"));
    expect_exit("solve A.mtx --arithmetic mixed", 2);
}

TEST_FILE(command, geo_command)
{
    tcase_add_test(tests, rows_with_gaps_are_skipped_and_the_order_is_the_callers);
    tcase_add_test(tests, noisy_predictions_add_the_nugget);
    tcase_add_test(tests, only_an_accuracy_that_nobody_names_is_checked);
    tcase_add_test(tests, predictions_do_not_need_the_likelihood);
    tcase_add_loop_test(tests, targets_find_their_columns_without_the_datas_names, 0, 2);
    tcase_add_test(tests, a_grid_on_the_sphere_crosses_the_date_line);
    tcase_add_loop_test(tests, degrees_are_on_the_sphere_unless_the_flags_or_the_model_say_not, 0, 2);
    tcase_add_test(tests, names_that_only_begin_like_degrees_are_on_a_plane);
    tcase_add_loop_test(tests, a_saved_mean_and_a_grid_go_on_across_the_date_line, 0, 2);
    tcase_add_test(tests, a_model_takes_the_columns_that_its_fit_took);
    tcase_add_test(tests, a_saved_fit_feeds_the_other_actions);
    tcase_add_test(tests, a_fit_and_its_model_leave_out_repeated_rows);
    tcase_add_test(tests, a_plain_simulation_has_the_models_mean);
    tcase_add_loop_test(tests, a_failure_says_what_to_change_and_leaves_no_file, 0,
                        sizeof failures / sizeof *failures);
    if (can_plot())
        tcase_add_test(tests, plots_show_the_formats_and_keep_names_as_text);
    else
        skip_unadded(NO_GNUPLOT);
    tcase_add_test(tests, cholesky_solves_to_the_tolerance_whatever_the_accuracy);
}
