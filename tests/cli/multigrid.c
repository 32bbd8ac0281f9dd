/* `mopla solve` with multigrid, the automatic preconditioner and null spaces. */
#include <jansson.h>

#include "tests/support/support.h"

#define ELASTICITY "$mopla generate elasticity:6 --out A.mtx --quiet && "
/* The points of its nodes, as x, y and z. */
#define EACH_NODE(action)                                                                            \
    "awk 'BEGIN {for (z = 1; z <= 6; z++) for (y = 0; y <= 6; y++) for (x = 0; x <= 6; x++) " action \
    "}' >hint && "

static json_t *answer;

static void forget_answer(void)
{
    json_decref(answer);
    answer = NULL;
}

static void ask(const char *script)
{
    forget_answer();
    answer = json_loads(expect_exit(script, 0).out, 0, NULL);
    ck_assert(answer);
}

static double number(const json_t *object, const char *name)
{
    EXPECT(json_is_number(json_object_get(object, name)), "%s is no number", name);
    return json_number_value(json_object_get(object, name));
}

static const char *text(const json_t *object, const char *name)
{
    EXPECT(json_is_string(json_object_get(object, name)), "%s is no string", name);
    return json_string_value(json_object_get(object, name));
}

static json_t *preconditioner_buffer(void)
{
    return json_object_get(json_object_get(answer, "buffers"), "preconditioner");
}

static const char *const choices[][2] = {
    {"", "block-jacobi"},
    {"--precond amg", "amg"},
    {"--precond block-jacobi", "block-jacobi"},
    {"--precond jacobi", "jacobi"},
    {"--precond none", "none"},
    {"--max-block 4", "block-jacobi"},
    {"--precond-storage fixed16", "block-jacobi"},
    {"--method relax --precond auto", "none"},
};

START_TEST(json_names_the_preconditioner_and_its_one_attempt)
{
    char script[128];
    snprintf(script, sizeof script, "solve --problem poisson:3 --json %s", choices[_i][0]);
    ask(script);
    const json_t *attempts = json_object_get(answer, "attempts"), *first = json_array_get(attempts, 0);
    ck_assert_str_eq(text(answer, "preconditioner"), choices[_i][1]);
    ck_assert_int_eq(json_array_size(attempts), 1);
    ck_assert_str_eq(text(first, "preconditioner"), choices[_i][1]);
    ck_assert_str_eq(text(first, "method"), text(answer, "method"));
    ck_assert_str_eq(text(first, "ended"), "converged");
    ck_assert(number(first, "iterations") == number(answer, "iterations") && number(first, "seconds") >= 0);
    ck_assert(json_is_null(json_object_get(answer, "inconsistency")));
    ck_assert((json_object_get(preconditioner_buffer(), "levels") != NULL) == (_i == 1));
}

START_TEST(the_levels_are_in_json_the_summary_and_the_plot)
{
    ask("solve --problem diffusion:10 --precond amg --precond-storage fp32 --json");
    const json_t *levels = json_object_get(preconditioner_buffer(), "levels");
    double rows = number(answer, "rows") + 1, bytes = 0;
    ck_assert(json_array_size(levels) > 1 && number(json_array_get(levels, 0), "rows") == rows - 1);
    ck_assert_str_eq(text(json_array_get(levels, 0), "format"), "fp32");
    for (size_t l = 0; l < json_array_size(levels); l++) {
        const json_t *level = json_array_get(levels, l);
        ck_assert(number(level, "rows") < rows && number(level, "entries") >= number(level, "rows"));
        rows = number(level, "rows");
        bytes += number(level, "bytes");
    }
    ck_assert(bytes > 0 && bytes <= number(preconditioner_buffer(), "bytes"));
    const char *out = expect_exit("solve --problem diffusion:10 --precond amg", 0).out;
    ck_assert(strstr(out, "multigrid on") && strstr(out, "level 1       1210 rows") &&
              !strstr(out, "attempt"));
    if (can_plot()) {
        ck_assert(
            !*expect_exit("solve --problem diffusion:10 --precond amg --precond-storage fp32 --plot p.svg", 0)
                  .err);
        ck_assert(strstr(read_file("p.svg"), "1210 rows") && strstr(read_file("p.svg"), "B as fp32"));
    }
}

/* Block-Jacobi needs thousands of iterations on a long chain. */
START_TEST(auto_reports_its_turn_to_multigrid)
{
    expect_exit("awk 'BEGIN {n = 30000; print \"%%MatrixMarket matrix coordinate real symmetric\"; print n, "
                "n, 2 * n - 1; "
                "for (i = 1; i <= n; i++) {print i, i, 2; if (i > 1) print i, i - 1, -1}}' >A.mtx && yes 1 | "
                "head -30000 >b",
                0);
    ask("solve A.mtx --rhs b --rtol 1e-6 --json");
    const json_t *attempts = json_object_get(answer, "attempts");
    double iterations = 0;
    for (size_t k = 0; k < json_array_size(attempts); k++)
        iterations += number(json_array_get(attempts, k), "iterations");
    ck_assert_str_eq(text(answer, "preconditioner"), "amg");
    ck_assert_str_eq(text(json_array_get(attempts, 0), "preconditioner"), "block-jacobi");
    ck_assert(iterations == number(answer, "iterations") &&
              json_object_get(preconditioner_buffer(), "levels"));
    ck_assert(strstr(expect_exit("solve A.mtx --rhs b --rtol 1e-6", 0).out, "attempt 2       CG with amg"));
}

static const char *const rigid_motions[] = {
    EACH_NODE("print x, y, z") "solve A.mtx --precond amg --json --coords - <hint",
    EACH_NODE("for (c = 0; c < 3; c++) print x, y, z") "solve A.mtx --precond amg --json --coords hint",
    EACH_NODE("for (c = 0; c < 3; c++) print x, y, z, c") "solve A.mtx --precond amg --json "
                                                          "--coords hint --reorder on",
    EACH_NODE("{print 1, 0, 0, 0, z, 0 - y; print 0, 1, 0, 0 - z, 0, x; print 0, 0, 1, y, 0 - x, "
              "0}") "solve A.mtx --precond amg --json --near-null hint --block-size 3",
    "solve --problem elasticity:6 --precond amg --json",
};

START_TEST(rigid_motions_reach_multigrid_in_every_form)
{
    ask(ELASTICITY "solve A.mtx --precond amg --json");
    const double without = number(answer, "iterations");
    ask(rigid_motions[_i]);
    ck_assert_double_lt(number(answer, "iterations"), without);
}

/* Three nodes in a row, with no ground. The second b has a mean of 1, and a norm of sqrt(5). */
static void write_floating_system(void)
{
    write_file(
        "A.mtx",
        "%%MatrixMarket matrix coordinate real symmetric\n3 3 5\n1 1 1\n2 1 -1\n2 2 2\n3 2 -1\n3 3 1\n");
    write_file("b", "1\n0\n-1\n");
    write_file("B", "1 2\n0 1\n-1 0\n");
    write_file("null", "7\n7\n7\n");
}

START_TEST(a_named_null_space_gives_the_least_squares_answer)
{
    double *X;
    int64_t columns;
    write_floating_system();
    ask(_i ? "solve A.mtx --rhs B --out X --json --null-space null --precond amg"
           : "solve A.mtx --rhs B --out X --json --null-space constant");
    EXPECT_NEAR(number(answer, "inconsistency"), sqrt(3.0 / 5), 1e-14);
    OK(mopla_columns_read(ctx, "X", 3, &columns, &X));
    for (int i = 0; i < 6; i++)
        EXPECT_NEAR(X[i], 1 - i % 3, 1e-9);
    mopla_columns_destroy(ctx, X);
}

START_TEST(a_found_null_space_is_reported_and_excuses_nothing)
{
    write_floating_system();
    ck_assert(strstr(expect_exit("solve A.mtx --rhs b", 0).out, "null space      1 vector, found"));
    ck_assert(strstr(expect_exit("solve A.mtx --rhs B", 1).out, "no x can meet 7.7e-01 of b"));
    ck_assert(
        !strstr(expect_exit("solve A.mtx --rhs b --null-space none --precond none", 0).out, "null space"));
}

static const char *const refusals[][2] = {
    {"--coords hint --precond jacobi", "--coords is for --precond auto and amg"},
    {"--near-null hint --max-block 4", "--near-null is for multigrid, but --max-block selects"},
    {"--block-size 2 --precond-storage fixed16", "but a fixed-point --precond-storage selects"},
    {"--block-size 2 --method lu", "--method lu takes no preconditioner"},
    {"--precond amg --method relax", "takes no preconditioner, so leave out --precond"},
    {"--precond amg --max-block 2", "--max-block is for --precond block-jacobi"},
    {"--precond amg --precond-storage fixed16", "needs a floating format"},
    {"--null-space constant --method cholesky", "--null-space is for the iterative methods"},
    {"--null-space constnat", "cannot open constnat"},
    {"--null-space constant", "zero"},
    {"--block-size 3", "8 unknowns do not make nodes of 3"},
    {"--block-size 13", "from 1 to 12"},
    {"--coords hint --block-size 4", "--block-size is 4, but --coords has 2 unknowns to a node"},
    {"--near-null hint", "8 rows are needed"},
};

START_TEST(a_hint_that_cannot_be_used_is_refused)
{
    char script[128];
    write_file("hint", "0 0\n0 1\n1 0\n1 1\n");
    snprintf(script, sizeof script, "solve --problem poisson:2 %s", refusals[_i][0]);
    const run result = expect_exit(script, 2);
    EXPECT(strstr(result.err, refusals[_i][1]), "%s", result.err);
}

TEST_FILE(command, multigrid_command)
{
    tcase_add_checked_fixture(tests, NULL, forget_answer);
    tcase_add_loop_test(tests, json_names_the_preconditioner_and_its_one_attempt, 0,
                        sizeof choices / sizeof *choices);
    tcase_add_test(tests, the_levels_are_in_json_the_summary_and_the_plot);
    tcase_add_test(tests, auto_reports_its_turn_to_multigrid);
    tcase_add_loop_test(tests, rigid_motions_reach_multigrid_in_every_form, 0,
                        sizeof rigid_motions / sizeof *rigid_motions);
    tcase_add_loop_test(tests, a_named_null_space_gives_the_least_squares_answer, 0, 2);
    tcase_add_test(tests, a_found_null_space_is_reported_and_excuses_nothing);
    tcase_add_loop_test(tests, a_hint_that_cannot_be_used_is_refused, 0, sizeof refusals / sizeof *refusals);
}
