/* `mopla solve --method lu` and `mopla linpack`, run through a shell. */
#include <jansson.h>

#include "tests/support/support.h"

#define LINPACK "$mopla linpack --device $device "

static void write_input(void)
{
    write_file("HPL.dat", "A title\n\nresults.txt  name\n8  device\n2  sizes\n29 40 1000  Ns\n1\n8  NBs\n1  "
                          "PMAP\n2  grids\n1 2  Ps\n1 3  Qs\n"
                          "16.0\n1\n2  PFACTs\n1\n4\n1\n2\n1\n1  RFACTs\n1\n3  BCASTs\n1\n2  "
                          "DEPTHs\n2\n64\n0\n0\n1\n8  alignment\nand more\n");
}

START_TEST(linpack_prints_what_hpls_parsers_expect)
{
    write_input();
    const char *const scripts[] = {LINPACK, "sed 's/$/\\r/;5i\\\\' HPL.dat | " LINPACK "- --arithmetic mixed",
                                   "tr '\\n' '\\r' <HPL.dat | " LINPACK "-"};
    const run result = expect_exit(scripts[_i], 0);
    ck_assert_str_eq(result.out, read_file("results.txt"));
    ck_assert(strstr(result.err, "2 x 3 grid needs mopla-mpi") &&
              strstr(result.out, " 2 tests completed and passed") && strstr(result.out, " 2 tests skipped"));
    ck_assert((strstr(result.out, "not a TOP500 result") != NULL) == (_i == 1));
    ck_assert_str_eq(expect_exit("awk '/^W[RC]/ && $7 > 0 {print $1, $2, $3, $4, $5, NF} /^\\|\\|Ax-b/ && $2 "
                                 "< 16 {print $4}' results.txt",
                                 0)
                         .out,
                     "WC13C2R4 29 8 1 1 7\nPASSED\nWC13C2R4 40 8 1 1 7\nPASSED\n");
}

START_TEST(linpack_reports_each_run_and_a_failed_check)
{
    write_input();
    json_t *object = json_loads(
        expect_exit("sed -i '13s/.*/1e-9/' HPL.dat; " LINPACK "HPL.dat --size 30 --block 0 --json", 1).out, 0,
        NULL);
    int n, passed;
    double seconds, gflops, scaled;
    ck_assert(json_unpack(object, "{s[{si sf sf sf sb}!]}", "runs", "n", &n, "seconds", &seconds, "gflops",
                          &gflops, "scaled_residual", &scaled, "passed", &passed) == 0);
    ck_assert(n == 30 && !passed && scaled < 16);
    EXPECT_NEAR(gflops * seconds * 1e9, 19350, 1e-6);
    json_decref(object);
}

static const struct {
    const char *edit, *arguments;
    int exit_status;
    const char *words;
} failures[] = {
    {"11s/1 2/2 2/", "", 2, "2 x 1 grid needs mopla-mpi"},
    {"6s/40.*/Ns/", "", 2, "HPL.dat, line 6: Ns: expected 2 whole numbers"},
    {"8s/8/0/", "", 2, "line 8"},
    {"13s/.*/high/", "", 2, "line 13: the threshold 'high'"},
    {"20,$d", "", 2, "line 20: the file ends"},
    {"", "absent", 2, "cannot open absent"},
    {"", "--size 2000000000", 3, "needs about"},
    {"", "--size 9 --cpu-share 2", 2, "--cpu-share"},
    {"", "--size 9 --updates fp32", 2, "mixed arithmetic"},
};

START_TEST(linpack_names_what_is_wrong)
{
    char script[256];
    write_input();
    snprintf(script, sizeof script, "sed -i '%s' HPL.dat; " LINPACK "%s", failures[_i].edit,
             failures[_i].arguments);
    const char *err = expect_exit(script, failures[_i].exit_status).err;
    EXPECT(strstr(err, failures[_i].words) && count_files() == 1, "%s", err);
}

#define ARRAY "%%MatrixMarket matrix array real general\n"

START_TEST(solve_says_why_it_fell_back_or_failed)
{
    write_file("A.mtx", ARRAY "2 2\n1\n1\n1\n1.000000001\n");
    ck_assert(strstr(expect_exit("solve A.mtx --method lu --arithmetic mixed", 0).out,
                     "fell back       to FP64, as a pivot was lost"));
    ck_assert(strstr(expect_exit("solve --problem transport:3 --method lu --storage seg32 --json", 0).out,
                     "\"refinement\": \"classical\""));
    write_file("b.txt", "0.3\n1.7\n");
    ck_assert(strstr(expect_exit("solve A.mtx --method lu --rhs b.txt", 0).err,
                     "warning: the matrix is too ill-conditioned"));
    expect_exit("solve A.mtx --method lu --rhs b.txt --rtol 1e-10", 1);
    write_file("A.mtx", ARRAY "2 2\n1\n2\n2\n4\n");
    const run result = expect_exit("solve A.mtx --method lu --json", 1);
    ck_assert(strstr(result.out, "pivot 2 is zero") && !strstr(result.err, "--max-block"));
}

static double number_in(const char *json, const char *name)
{
    json_t *object = json_loads(json, 0, NULL);
    const double value = json_number_value(json_object_get(object, name));
    json_decref(object);
    return value;
}

/* The chain's condition number is 2 n^2, which scaling by powers of two changes by at most 4. */
START_TEST(solve_is_not_fooled_by_a_penalty)
{
    expect_exit(
        "awk 'BEGIN {print \"%%MatrixMarket matrix coordinate real symmetric\\n300 300 599\\n1 1 1e30\"; "
        "for (i = 2; i <= 300; i++) print i, i, 1 + (i < 300) \"\\n\" i, i - 1, -1}' >A.mtx; yes 1 | head -n "
        "300 >b.txt",
        0);
    const double condition =
        number_in(expect_exit(_i ? "solve A.mtx --rhs b.txt --out x.mtx --method lu --json"
                                 : "solve A.mtx --rhs b.txt --out x.mtx --method cholesky --json",
                              0)
                      .out,
                  "condition_estimate");
    ck_assert(condition > 180000 / 4.0 && condition < 180000 * 4.0);
    EXPECT_NEAR(strtod(expect_exit("tail -n 1 x.mtx", 0).out, NULL), 44850,
                44850 * 2 * 302 * DBL_EPSILON * 180000);
}

/* Entry (i, j) is 0.9^|i - j|, whose inverse takes ones to 1/19 but at the ends. The condition number is
 * 19^2. */
START_TEST(solve_is_not_fooled_by_one_variables_unit)
{
    expect_exit("awk 'BEGIN {print \"%%MatrixMarket matrix array real symmetric\\n600 600\"; for (j = 0; j < "
                "600; j++) {"
                "print (j ? 1 : 1e8) >\"b.txt\"; for (i = j; i < 600; i++) printf \"%.17g\\n\", 0.9^(i - j) "
                "* (i ? 1 : 1e8) * (j ? 1 : 1e8)}}' >A.mtx",
                0);
    ck_assert(strstr(expect_exit("solve A.mtx --rhs b.txt --out x.mtx --method cholesky", 0).out,
                     "  condition       about "));
    EXPECT_NEAR(strtod(expect_exit("tail -n 2 x.mtx", 0).out, NULL), 1.0 / 19,
                2 * 602 * DBL_EPSILON * 19 * 19);
}

START_TEST(solve_fails_where_no_solution_exists)
{
    write_file("A.mtx", _i == 2 ? ARRAY "3 3\n.1\n.4\n.7\n.2\n.5\n.8\n.3\n.6\n.9\n"
                                : ARRAY "3 3\n.1\n-.1\n0\n-.1\n.4\n-.3\n0\n-.3\n.3\n");
    write_file("b.txt", "1\n0\n0\n");
    const run result = expect_exit(_i ? "solve A.mtx --rhs b.txt --out x.mtx --method lu --json"
                                      : "solve A.mtx --rhs b.txt --out x.mtx --method cholesky --json",
                                   1);
    ck_assert(strstr(result.err, "singular to working precision") &&
              strstr(result.out, "\"converged\": false") && count_files() == 2);
}

TEST_FILE(command, lu_command)
{
    tcase_add_loop_test(tests, solve_is_not_fooled_by_a_penalty, 0, 2);
    tcase_add_test(tests, solve_is_not_fooled_by_one_variables_unit);
    tcase_add_loop_test(tests, solve_fails_where_no_solution_exists, 0, 3);
    tcase_add_loop_test(tests, linpack_prints_what_hpls_parsers_expect, 0, 3);
    tcase_add_test(tests, linpack_reports_each_run_and_a_failed_check);
    tcase_add_loop_test(tests, linpack_names_what_is_wrong, 0, sizeof failures / sizeof *failures);
    tcase_add_test(tests, solve_says_why_it_fell_back_or_failed);
}
