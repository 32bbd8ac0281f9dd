/* `mopla solve` on indefinite and nonsymmetric systems: its methods, factors and saddle points. */
#include <jansson.h>

#include "tests/support/support.h"

static json_t *answer;

static void forget_answer(void)
{
    json_decref(answer);
    answer = NULL;
}

static const json_t *ask(const char *arguments, const char *flags, const char *field, int exit_status)
{
    char script[256];
    snprintf(script, sizeof script, "solve --json %s %s", arguments, flags);
    forget_answer();
    answer = json_loads(expect_exit(script, exit_status).out, 0, NULL);
    ck_assert(json_object_get(answer, field));
    return json_object_get(answer, field);
}

static const json_t *of_factors(const char *field)
{
    return json_object_get(json_object_get(json_object_get(answer, "buffers"), "preconditioner"), field);
}

static const struct {
    const char *flags, *method, *preconditioner, *format, *summary;
} factors[] = {
    {"--method minres --precond ilu --precond-storage fp32", "minres", "ilu", "fp32", "with no fill"},
    {"--method fgmres --restart 9 --basis-storage fp64 --drop 0.01 --precond-storage fp32", "fgmres", "ilut",
     "fp32", "9 vectors"},
    {"--fill 2 --precond-storage fp64", "gmres", "ilut", "fp64", "factors with fill"},
    {"--method direct", "direct", "lu", "fp64", "sparse LU factors"},
};

START_TEST(the_method_and_its_factors_are_described)
{
    char script[256];
    const json_t *last = json_array_get(ask("--problem poisson:4", factors[_i].flags, "attempts", 0), 0);
    for (const json_t *const *object = (const json_t *[]){answer, last, NULL}; *object; object++) {
        ck_assert_str_eq(json_string_value(json_object_get(*object, "method")), factors[_i].method);
        ck_assert_str_eq(json_string_value(json_object_get(*object, "preconditioner")),
                         factors[_i].preconditioner);
    }
    ck_assert_str_eq(json_string_value(json_array_get(of_factors("formats"), 0)), factors[_i].format);
    ck_assert(json_integer_value(of_factors("bytes")) > 0 &&
              json_integer_value(of_factors("fp64_bytes")) > 0);
    snprintf(script, sizeof script, "solve --problem poisson:4 %s", factors[_i].flags);
    ck_assert(strstr(expect_exit(script, 0).out, factors[_i].summary));
}

START_TEST(drop_and_fill_limit_the_factors)
{
    const char *const looser_first[] = {"--drop 1e-4 --fill 9", "--drop 1e-4 --fill 2", "--drop 0.5"};
    json_int_t entries = INT64_MAX;
    for (int k = 0; k < 3; k++) {
        ask("--problem transport:5", looser_first[k], "buffers", 0);
        ck_assert_int_lt(json_integer_value(of_factors("entries")), entries);
        entries = json_integer_value(of_factors("entries"));
    }
}

START_TEST(the_direct_solve_reports_a_singular_matrix)
{
    write_file("A.mtx", "%%MatrixMarket matrix array real general\n2 2\n1\n2\n3\n6\n");
    ck_assert_str_eq(json_string_value(ask("A.mtx", "--method direct --out x", "status", 1)), "singular");
    ck_assert_int_eq(count_files(), 1);
}

/* Elasticity on 882 unknowns, after 5 multipliers that each hold one of them. `c` is the multipliers'
 * diagonal. */
static void write_saddle_point(const char *c)
{
    char script[1024];
    snprintf(
        script, sizeof script,
        "$mopla generate elasticity:6 | awk '/^%%/ {print; next} !seen++ {print 887, 887, $3 + 10; next} "
        "{print $1 + 5, $2 + 5, $3} END {for (i = 1; i <= 5; i++) {print 150 * i, i, 1; print i, i, %s}}' "
        ">A.mtx && "
        "awk 'BEGIN {for (z = 1; z <= 6; z++) for (y = 0; y <= 6; y++) for (x = 0; x <= 6; x++) print x, y, "
        "z}' >nodes && "
        "(yes 0 0 0 3 | head -5; awk '{for (c = 0; c < 3; c++) print $0, c}' nodes) >each && "
        "(yes 1 | head -5; yes 0 | head -882) >fields",
        c);
    expect_exit(script, 0);
}

static json_int_t iterations_with(const char *flags)
{
    return json_integer_value(ask("A.mtx --precond amg --rtol 1e-8", flags, "iterations", 0));
}

START_TEST(a_saddle_point_takes_points_by_node_or_by_unknown)
{
    write_saddle_point("0");
    const json_int_t by_node = iterations_with("--coords nodes");
    ck_assert_int_lt(by_node, iterations_with("--block-size 3"));
    ck_assert_int_eq(by_node, iterations_with("--coords each --block-size 3"));
    ck_assert_int_eq(by_node, iterations_with("--coords nodes --fields fields"));
    ck_assert(strstr(expect_exit("sed 1d nodes >few && solve A.mtx --coords few", 2).err,
                     "for the first field alone, few has 293 points for 882"));
}

/* The diagonal has one sign, so only the file shows the fields. */
START_TEST(fields_and_a_schur_complement_reach_multigrid)
{
    write_saddle_point("1e-12");
    iterations_with("--fields fields --method minres");
    ck_assert_int_eq(json_integer_value(json_object_get(json_array_get(of_factors("levels"), 0), "rows")),
                     882);
    write_file("S",
               "%%MatrixMarket matrix coordinate real general\n5 5 5\n1 1 1\n2 2 1\n3 3 1\n4 4 1\n5 5 1\n");
    iterations_with("--fields fields --method minres --schur S");
    ck_assert(strstr(expect_exit("solve A.mtx --fields fields --schur A.mtx", 2).err,
                     "second field has 5 unknowns"));
}

static const char *const refusals[][2] = {
    {"--drop 0.1 --precond amg", "--drop is for --precond ilu"},
    {"--fill 2 --max-block 2", "--fill is for incomplete factors, but --max-block selects"},
    {"--fields hint --drop 0.1", "--fields is for multigrid, but --drop selects"},
    {"--schur hint --precond ilu", "--schur is for --precond auto and amg"},
    {"--method direct --fill 2", "takes no preconditioner, so leave out --fill"},
    {"--drop 1", "below 1"},
    {"--fill 0.5", "1 or more"},
    {"--fields hint", "gives unknown 8 the field 0.5"},
};

START_TEST(a_flag_that_cannot_be_used_is_refused)
{
    char script[128];
    write_file("hint", "0\n0\n0\n0\n0\n1\n1\n0.5\n");
    snprintf(script, sizeof script, "solve --problem poisson:2 %s", refusals[_i][0]);
    const run result = expect_exit(script, 2);
    EXPECT(strstr(result.err, refusals[_i][1]), "%s", result.err);
}

TEST_FILE(command, general_command)
{
    tcase_add_checked_fixture(tests, NULL, forget_answer);
    tcase_add_loop_test(tests, the_method_and_its_factors_are_described, 0, sizeof factors / sizeof *factors);
    tcase_add_test(tests, drop_and_fill_limit_the_factors);
    tcase_add_test(tests, the_direct_solve_reports_a_singular_matrix);
    tcase_add_test(tests, a_saddle_point_takes_points_by_node_or_by_unknown);
    tcase_add_test(tests, fields_and_a_schur_complement_reach_multigrid);
    tcase_add_loop_test(tests, a_flag_that_cannot_be_used_is_refused, 0, sizeof refusals / sizeof *refusals);
}
