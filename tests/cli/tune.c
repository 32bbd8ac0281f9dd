/* `--plan` and `mopla tune`, run through a shell. */
#include <jansson.h>

#include "tests/support/support.h"

START_TEST(a_plan_decides_the_formats_and_its_idle_ids_get_a_warning)
{
    write_file("plan.yaml",
               "version: 1\nbuffers:\n  matrix: fp32\n  ranks: fp16\n  factor: {tolerance: 1e-5}\n");
    run r = expect_exit("solve --problem diffusion:3 --plan plan.yaml", 0);
    ck_assert(strstr(r.out, "as fp32") &&
              strstr(r.err, "warning: plan.yaml: nothing used the plan's entry for "
                            "'factor' (line 5), 'ranks' (line 4)\n"));
    r = expect_exit("solve --problem diffusion:2 --method cholesky --plan plan.yaml --json", 0);
    ck_assert(strstr(r.out, "\"accuracy\": 1.0000000000000001e-5") && !strstr(r.err, "'factor'"));
    r = expect_exit("$mopla linpack --size 30 --device $device --plan plan.yaml --json", 0);
    ck_assert(strstr(r.out, "seg32") && strstr(r.err, "'matrix'") && !strstr(r.err, "'factor'"));
    r = expect_exit("$mopla linpack --size 30 --device $device --plan plan.yaml", 0);
    ck_assert(strstr(r.out, "not a TOP500"));
}

static const struct {
    const char *command, *id;
} tuned[] = {{"solve --problem poisson:3", "preconditioner"},
             {"lsqr A.mtx --scale columns", "matrix"},
             {"pagerank --problem rmat:3", "ranks"},
             {"geo loglik field.csv --variance 1 --range 0.1 --tile-size 8", "factor"}};

START_TEST(it_writes_a_plan_within_the_error_that_the_command_then_uses)
{
    char script[512];
    snprintf(script, sizeof script,
             "$mopla geo simulate --sites 24 --variance 1 --range 0.1 --out field.csv --quiet && "
             "$mopla generate poisson:2 --out A.mtx --quiet && "
             "$mopla tune --max-error=1e-9 %s --out plan.yaml --device $device --repeats 1 --json && "
             "$mopla %s --device $device --plan plan.yaml --quiet",
             tuned[_i].command, tuned[_i].command);
    const run r = expect_exit(script, 0);
    json_t *object = json_loads(r.out, 0, NULL), *candidates = json_object_get(object, "candidates");
    const json_t *chosen =
        json_array_get(candidates, (size_t)json_integer_value(json_object_get(object, "chosen")));
    ck_assert(json_array_size(candidates) >= 4 && json_is_true(json_object_get(chosen, "chosen")));
    ck_assert(json_is_real(json_object_get(chosen, "error")) &&
              json_real_value(json_object_get(chosen, "error")) <= 1e-9);
    ck_assert(json_object_get(json_object_get(chosen, "plan"), tuned[_i].id));
    ck_assert(strstr(read_file("plan.yaml"), tuned[_i].id) && !*r.err);
    json_decref(object);
}

START_TEST(it_prints_and_plots_the_front)
{
    if (!can_plot()) {
        skip_test(NO_GNUPLOT);
        return;
    }
    const run r = expect_exit("$mopla tune pagerank --problem rmat:3 --max-error 0 --plot front.svg", 0);
    ck_assert(strstr(r.out, "on the front") && strstr(r.out, "0.0e+00") && strstr(r.out, "<- chosen"));
    ck_assert(strstr(read_file("front.svg"), "ranks ") && strstr(read_file("front.svg"), "max-error"));
}

static const struct {
    const char *arguments;
    int exit_status;
    const char *words;
} failures[] = {
    {"tune", 2, "tune needs solve"},
    {"tune linpack --size 9", 2, "tune needs solve"},
    {"tune solve absent.mtx", 2, "cannot open absent.mtx"},
    {"tune solve --problem poisson:2 --bogus", 2, "unknown flag '--bogus'"},
    {"tune solve - </dev/null", 2, "cannot be standard input"},
    {"tune solve --problem diffusion:3 --max-iter 1", 1, "limit"},
    {"tune pagerank --problem rmat:2 --storage fp32", 2, "tune chooses --storage"},
    {"tune solve --problem poisson:2 --dev cuda", 2, "write --device in full"},
    {"tune solve --problem poisson:2 --out x.mtx", 2, "looks like data"},
    {"solve narrow.yaml --out ./narrow.yaml", 2, "is an input"},
    {"solve --problem poisson:2 --plan narrow.yaml --out narrow.yaml", 2, "is an input"},
    {"tune lsqr --problem gaia:1 --checkpoint c", 2, "no --checkpoint"},
    {"tune pagerank --problem rmat:2 --out absent/plan.yaml", 3, "cannot write"},
    {"solve --problem poisson:2 --plan absent.yaml", 2, "cannot open absent.yaml"},
    {"solve --problem poisson:2 --plan narrow.yaml", 1,
     "narrow.yaml, line 3: buffer 'matrix': the value -1 is outside"},
};

START_TEST(a_failure_has_its_status_and_its_cause)
{
    char script[128];
    write_file("narrow.yaml", "version: 1\nbuffers:\n  matrix: {range: [0, 99]}\n");
    snprintf(script, sizeof script, "$mopla %s", failures[_i].arguments);
    const char *err = expect_exit(script, failures[_i].exit_status).err;
    EXPECT(strstr(err, failures[_i].words) && !strchr(err, '\n')[1], "%s", err);
}

TEST_FILE(command, tune_command)
{
    tcase_add_test(tests, a_plan_decides_the_formats_and_its_idle_ids_get_a_warning);
    tcase_add_loop_test(tests, it_writes_a_plan_within_the_error_that_the_command_then_uses, 0, 4);
    tcase_add_test(tests, it_prints_and_plots_the_front);
    tcase_add_loop_test(tests, a_failure_has_its_status_and_its_cause, 0, sizeof failures / sizeof *failures);
}
