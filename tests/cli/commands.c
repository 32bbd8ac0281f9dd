/* The mopla command, run through a shell as its users run it. */
#include <unistd.h>

#include <jansson.h>

#include "tests/support/support.h"

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"

START_TEST(a_solve_reads_its_files_and_writes_the_answer)
{
    write_file("A.mtx", GENERAL "2 2 4\n1 1 4\n1 2 1\n2 1 1\n2 2 3\n");
    write_file("b.txt", "1\n2\n");
    run result = expect_exit("solve - --rhs b.txt --out x.mtx <A.mtx", 0);
    ck_assert(strstr(result.out, "converged after") && strstr(result.out, "b = b.txt") && !*result.err);
    double x[2];
    OK(mopla_vector_read(ctx, "x.mtx", 2, x));
    ck_assert(fabs(x[0] - 1.0 / 11) < 1e-10 && fabs(x[1] - 7.0 / 11) < 1e-10);
    result = expect_exit("solve A.mtx --rhs b.txt --x0 x.mtx --out -", 0);
    ck_assert_str_eq(result.out, read_file("x.mtx"));
    ck_assert(strstr(result.err, "after 0 CG iterations"));
    ck_assert(strstr(expect_exit("solve A.mtx", 0).out, "A times ones"));
    ck_assert_str_eq(expect_exit("solve A.mtx --quiet", 0).out, "");
}

START_TEST(the_command_solves_bcsstk14)
{
    setenv("matrix", data_path("spd", "bcsstk14.mtx.gz"), 1);
    expect_exit("solve \"$matrix\" --out x.mtx", 0);
    mopla_csr *csr;
    OK(mopla_csr_read(ctx, getenv("matrix"), &csr));
    double *x = filled(keep_csr(csr)->rows, 0);
    OK(mopla_vector_read(ctx, "x.mtx", csr->rows, x));
    ck_assert_double_le(true_residual(csr, reference_product(csr, filled(csr->rows, 1), false), x), 1.01e-10);
}

START_TEST(json_has_the_promised_fields_whether_or_not_it_converged)
{
    const run result = expect_exit(_i ? "solve --problem elasticity:4 --storage SEG32 --json --max-iter 3"
                                      : "solve --problem elasticity:4 --storage SEG32 --json",
                                   _i);
    json_t *object = json_loads(result.out, 0, NULL);
    const char *status, *device, *block_format;
    int converged, iterations, bytes, fp64_bytes;
    double setup, solve, residual, condition;
    ck_assert(json_unpack(object, "{ss sb si sf sf ss sf sf s{s{si si} s{s[s]}}}", "status", &status,
                          "converged", &converged, "iterations", &iterations, "setup_seconds", &setup,
                          "solve_seconds", &solve, "device", &device, "relative_residual", &residual,
                          "condition_estimate", &condition, "buffers", "matrix", "bytes", &bytes,
                          "fp64_bytes", &fp64_bytes, "preconditioner", "formats", &block_format) == 0);
    ck_assert_str_eq(status, _i ? "limit reached" : "converged");
    ck_assert(converged == !_i && (iterations == 3) == _i && (residual <= 1e-10) == !_i && condition > 1);
    ck_assert(strcmp(device, command_device) == 0 && strcmp(block_format, "fp16") == 0 && bytes < fp64_bytes);
    json_decref(object);
}

START_TEST(generate_feeds_info)
{
    json_t *object =
        json_loads(expect_exit("\"$mopla\" generate poisson:2 | \"$mopla\" info - --json", 0).out, 0, NULL);
    json_t *expected = json_pack("{si si si sb sf sf}", "rows", 8, "cols", 8, "nonzeros", 32, "symmetric", 1,
                                 "sum", 24.0, "frobenius_norm", sqrt(8 * 36 + 24));
    ck_assert(json_equal(object, expected));
    json_decref(object);
    json_decref(expected);
    ck_assert(strstr(expect_exit("MOPLA_ISA=portable \"$mopla\" info", 0).out, "portable"));
    ck_assert(
        strstr(expect_exit("for c in info solve generate; do \"$mopla\" $c --help || exit; done", 0).out,
               "Example: mopla solve"));
}

START_TEST(it_says_which_method_it_chose)
{
    ck_assert(
        strstr(expect_exit("solve --problem transport:3", 0).out, "GMRES, as the matrix is not symmetric"));
    ck_assert(strstr(expect_exit("solve --problem transport:3 --json", 0).out, "\"method\": \"gmres\""));
    ck_assert(strstr(expect_exit("solve --problem poisson:3 --json", 0).out, "\"method\": \"cg\""));
    ck_assert(strstr(expect_exit("solve --problem transport:3 --method relax --storage seg16", 0).out,
                     "relaxation sweeps"));
}

static const struct {
    const char *matrix, *arguments;
    int exit_status;
    const char *words;
} failures[] = {
    {GENERAL "2 2 2\n1 1 1\n", "A.mtx", 2, "A.mtx, line 3: the file ends after 1 of the 2"},
    {GENERAL "1 1 1\n1 1 nan\n", "A.mtx", 2, "line 3: the value 'nan'"},
    {GENERAL "2000000000 2000000000 4000000000000\n", "A.mtx", 2, "header promises"},
    {GENERAL "%%AMGX rhs solution\n1 1 1\n1 1 2\n4\n2\n", "A.mtx --x0 A.mtx", 2, "the system's own file"},
    {GENERAL "1 2 1\n1 1 1\n", "A.mtx", 2, "needs a square"},
    {GENERAL "2 2 4\n1 1 2\n1 2 1\n2 1 -1\n2 2 2\n", "A.mtx --method cg", 2, "not symmetric"},
    {GENERAL "2 2 2\n1 2 1\n2 1 2\n", "A.mtx --method minres --precond jacobi", 2, "not symmetric"},
    {GENERAL "2 2 2\n1 2 1\n2 2 2\n", "A.mtx --precond jacobi", 1, "row 1 is zero"},
    {GENERAL "2 2 4\n1 1 1\n1 2 3\n2 1 2\n2 2 1\n", "A.mtx --method relax", 1, "diverged"},
    {"", "A.mtx --omega 0.5", 2, "for --method relax"},
    {"", "A.mtx --method cg --restart 5", 2, "for --method gmres"},
    {GENERAL "2 2 4\n1 1 1\n1 2 1\n2 1 1\n2 2 1\n", "A.mtx --max-block 2", 1, "rows 1 to 2 is singular"},
    {GENERAL "2 2 4\n1 1 1\n1 2 -3\n2 1 -3\n2 2 2\n", "A.mtx --method cg", 1, "not positive definite"},
    {GENERAL "2 2 4\n1 1 1\n1 2 -1\n2 1 -1\n2 2 1\n", "A.mtx --precond jacobi", 2, "A times ones is zero"},
    {"1\n2\n", "--problem poisson:2 --rhs A.mtx", 2, "has 2 values, but 8"},
    {"", "absent.mtx", 2, "cannot open absent.mtx"},
    {"", "", 2, "either a matrix file or --problem"},
    {"", "A.mtx --rtol fast", 2, "--rtol takes"},
    {"", "A.mtx --max-block 33", 2, "from 1 to 32"},
    {"", "A.mtx --storage fp8", 2, "seg48"},
    {"", "A.mtx --frobnicate", 2, "unknown flag '--frobnicate'"},
    {"", "A.mtx --plot history.pdf", 2, ".svg or .png"},
    {"", "--problem poisson:2 --device cuda:99", 3, "CUDA"},
    {"", "--problem poisson:2 --device cuda:x", 2, "unknown device 'cuda:x'"},
    {"", "--problem poisson:2 --out absent/x.mtx", 3, "cannot write absent/x.mtx"},
};

START_TEST(a_zero_diagonal_needs_no_flag)
{
    write_file("A.mtx", GENERAL "2 2 2\n1 2 1\n2 1 2\n");
    const run result = expect_exit("solve A.mtx", 0);
    ck_assert(!*result.err && !strstr(result.out, "preconditioner  none"));
}

START_TEST(a_failure_has_its_message_and_status_and_leaves_no_file)
{
    char script[256];
    write_file("A.mtx", failures[_i].matrix);
    snprintf(script, sizeof script, "solve --out x.mtx %s", failures[_i].arguments);
    const run result = expect_exit(script, failures[_i].exit_status);
    EXPECT(strstr(result.err, failures[_i].words), "%s", result.err);
    ck_assert_int_eq(count_files(), 1);
}

START_TEST(a_gpu_is_never_replaced_by_the_cpu)
{
    const run result =
        expect_exit("MOPLA_CUDA_MODULE=absent.so \"$mopla\" solve --problem poisson:2 --device cuda", 3);
    ck_assert(strstr(result.err, "no CUDA module") && !*result.out);
    ck_assert(!*expect_exit("\"$mopla\" solve --problem poisson:2 --device cuda:99", 3).out);
}

START_TEST(a_full_device_is_a_failure_to_write)
{
    expect_exit("\"$mopla\" generate poisson:3 >/dev/full", 3);
    expect_exit("\"$mopla\" info >/dev/full", 3);
}

START_TEST(a_closed_pipe_is_a_failure_to_write)
{
    expect_exit("{ \"$mopla\" generate poisson:30 2>message; echo $? >status; } | true", 0);
    ck_assert_str_eq(read_file("status"), "3\n");
    ck_assert(strstr(read_file("message"), "Broken pipe"));
}

START_TEST(writing_to_a_redirected_stream_keeps_what_it_held)
{
    write_file("log", "earlier\n");
    expect_exit("\"$mopla\" generate poisson:1 --quiet --out /dev/stdout >>log", 0);
    ck_assert(strncmp(read_file("log"), "earlier\n%%Matrix", 16) == 0);
}

START_TEST(the_plot_shows_the_widening_and_its_title_stays_text)
{
    const char *name = "`touch a`'; system('touch b') #@x_y\nsystem \"touch c\"";
    OK(mopla_csr_write(ctx, name, SQUARE(3, 1.1, 0, 0, 0, 3000.1, 0, 0, 0, 9000000.1)));
    expect_exit("solve ./*touch* --cache-bytes 0 --precond none --plot history.svg", 0);
    const char *svg = read_file("history.svg");
    ck_assert(strstr(svg, "`touch a`") && strstr(svg, "@x_y") && strstr(svg, "reading seg32"));
    ck_assert(strstr(svg, "widened after") && strstr(svg, "reading fp64"));
    expect_exit("solve --problem poisson:1 --plot history.png", 0);
    ck_assert(strncmp(read_file("history.png"), "\x89PNG", 4) == 0);
    ck_assert(
        strstr(expect_exit("PATH=/absent; solve --problem poisson:2 --plot other.svg", 3).err, "gnuplot"));
    ck_assert_int_eq(count_files(), 3);
}

TEST_FILE(command, command)
{
    tcase_add_test(tests, it_says_which_method_it_chose);
    tcase_add_test(tests, a_solve_reads_its_files_and_writes_the_answer);
    tcase_add_loop_test(tests, json_has_the_promised_fields_whether_or_not_it_converged, 0, 2);
    if (access(data_path("spd", "bcsstk14.mtx.gz"), R_OK) == 0)
        tcase_add_test(tests, the_command_solves_bcsstk14);
    else
        skip_unadded("the solve of bcsstk14, which is not there; set MOPLA_TEST_DATA");
    tcase_add_test(tests, generate_feeds_info);
    tcase_add_test(tests, a_zero_diagonal_needs_no_flag);
    tcase_add_loop_test(tests, a_failure_has_its_message_and_status_and_leaves_no_file, 0,
                        sizeof failures / sizeof *failures);
    tcase_add_test(tests, a_gpu_is_never_replaced_by_the_cpu);
    tcase_add_test(tests, a_full_device_is_a_failure_to_write);
    tcase_add_test(tests, a_closed_pipe_is_a_failure_to_write);
    tcase_add_test(tests, writing_to_a_redirected_stream_keeps_what_it_held);
    if (can_plot())
        tcase_add_test(tests, the_plot_shows_the_widening_and_its_title_stays_text);
    else
        skip_unadded(NO_GNUPLOT);
}
