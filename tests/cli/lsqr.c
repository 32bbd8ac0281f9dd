/* `mopla lsqr`, run through a shell. */
#include <jansson.h>

#include "tests/support/support.h"

static void write_system(void)
{
    write_file("A.mtx", "%%MatrixMarket matrix coordinate real general\n3 2 4\n1 1 1\n2 2 1\n3 1 1\n3 2 1\n");
    write_file("b.txt", "1\n1\n0\n");
}

START_TEST(it_writes_the_answer_and_both_kinds_of_error)
{
    write_system();
    json_t *object = json_loads(
        expect_exit("lsqr A.mtx --rhs b.txt --out x.mtx --errors-out e.mtx --exact-errors 2 --json", 0).out,
        0, NULL);
    const char *status;
    int converged, iterations, bytes, unknown;
    double residual, normal, norm, seconds, exact, x[2], estimates[2];
    ck_assert(json_unpack(object, "{ss sb si sf sf sf sf s[{si sf}] s{s{si}}}", "status", &status,
                          "converged", &converged, "iterations", &iterations, "residual_norm", &residual,
                          "normal_residual_norm", &normal, "solution_norm", &norm, "solve_seconds", &seconds,
                          "exact_errors", "unknown", &unknown, "standard_error", &exact, "buffers", "matrix",
                          "bytes", &bytes) == 0);
    ck_assert(strcmp(status, "converged") == 0 && converged && iterations == 1 && unknown == 2 &&
              normal < 1e-14);
    json_decref(object);
    OK(mopla_vector_read(ctx, "x.mtx", 2, x));
    OK(mopla_vector_read(ctx, "e.mtx", 2, estimates));
    const double found[] = {residual, norm, x[1], exact, estimates[0]},
                 squares[] = {4.0 / 3, 2.0 / 9, 1.0 / 9, 8.0 / 9, 8.0 / 9};
    for (int k = 0; k < 5; k++)
        EXPECT_NEAR(found[k], sqrt(squares[k]), 1e-14);
    ck_assert(strstr(expect_exit("lsqr A.mtx --rhs b.txt --x0 x.mtx", 0).out, "after 0 LSQR iterations"));
    ck_assert(strstr(expect_exit("lsqr A.mtx --damp 1 --scale columns", 0).out, "A times ones"));
}

/* Weights of 4 leave x and its covariance as they are, and double s. */
START_TEST(it_takes_weights_and_gives_covariances)
{
    write_system();
    write_file("w.txt", "4\n4\n4\n");
    json_t *object = json_loads(expect_exit("lsqr A.mtx --rhs b.txt --weights w.txt --covariance 2,1 "
                                            "--blocks 1 --block-size 2 --blocks-out c.mtx --json",
                                            0)
                                    .out,
                                0, NULL);
    double listed[4], s, accuracy, *written;
    int64_t columns;
    ck_assert(json_unpack(object, "{s[[ff][ff]] sf sf}", "covariance", listed, listed + 1, listed + 2,
                          listed + 3, "deviation", &s, "blocks_accuracy", &accuracy) == 0);
    json_decref(object);
    OK(mopla_columns_read(ctx, "c.mtx", 2, &columns, &written));
    ck_assert(columns == 2 && accuracy <= 1e-6);
    EXPECT_NEAR(s * s, 16.0 / 3, 1e-13);
    for (int k = 0; k < 4; k++) {
        EXPECT_NEAR(listed[k], (k % 3 ? -4.0 : 8.0) / 9, 1e-9);
        EXPECT_NEAR(written[k], listed[k], 1e-9);
    }
    mopla_columns_destroy(ctx, written);
}

START_TEST(the_limit_exits_with_1_and_a_checkpoint_goes_on)
{
    const run result =
        expect_exit("lsqr --problem gaia:1 --max-iter 3 --checkpoint state --out x.mtx --json", 1);
    ck_assert(strstr(result.out, "\"limit reached\"") && strstr(result.err, "best iterate") &&
              strstr(result.err, "higher --max-iter"));
    ck_assert(strstr(expect_exit("lsqr --problem gaia:1 --checkpoint state", 0).out,
                     "3 of them before the checkpoint"));
    ck_assert(strstr(expect_exit("cp state kept; lsqr --problem gaia:1 --damp 1 --checkpoint state", 2).err,
                     "another problem"));
    expect_exit("cmp state kept", 0);
}

/* The signal follows the first of several hundred checkpoints. */
START_TEST(a_killed_run_ends_with_the_same_bits)
{
    setenv("signal", _i ? "TERM" : "KILL", 1);
    setenv("flags", "--problem gaia:200 --scale none --cache-bytes 0 --threads 2", 1);
    const run stopped =
        expect_exit("\"$mopla\" lsqr $flags --checkpoint state --checkpoint-every 0 & "
                    "while [ ! -e state ] && kill -0 $!; do :; done; kill -$signal $!; wait $!",
                    _i ? 130 : 137);
    ck_assert(!_i || strstr(stopped.err, "the same command goes on from state"));
    ck_assert(strstr(expect_exit("lsqr $flags --checkpoint state --out resumed.mtx", 0).out,
                     "before the checkpoint"));
    expect_exit("lsqr $flags --out whole.mtx && cmp whole.mtx resumed.mtx", 0);
}

START_TEST(generated_files_are_the_generated_problem)
{
    expect_exit("\"$mopla\" generate gaia:1 --out A.mtx --rhs-out b.mtx --solution-out known.mtx && "
                "\"$mopla\" lsqr A.mtx --rhs b.mtx --out file.mtx && \"$mopla\" lsqr --problem gaia:1 "
                "--layout csr --out made.mtx && cmp file.mtx made.mtx",
                0);
    double known[24], expected[24];
    OK(mopla_vector_read(ctx, "known.mtx", 24, known));
    OK(mopla_problem_solution(ctx, "gaia:1", 0, 24, expected));
    EXPECT_SAME(known, expected, 24);
}

START_TEST(the_plot_shows_both_residuals)
{
    if (!can_plot()) {
        skip_test(NO_GNUPLOT);
        return;
    }
    expect_exit("lsqr --problem gaia:1 --storage fp32 --atol 1e-5 --plot history.svg", 0);
    const char *picture = read_file("history.svg");
    ck_assert(strstr(picture, "reading fp32") && strstr(picture, "true normal residual") &&
              strstr(picture, "residual over |b|"));
}

static const char *const refusals[][2] = {
    {"lsqr", "either a matrix file or --problem"},
    {"lsqr A.mtx --rhs two.txt", "two.txt"},
    {"lsqr A.mtx --x0 b.txt", "b.txt"},
    {"lsqr A.mtx --rhs nan.txt", "nan.txt, line 2"},
    {"lsqr A.mtx --exact-errors 1,3", "from 1 to 2"},
    {"lsqr A.mtx --exact-errors 1-2", "from 1 to 2"},
    {"lsqr A.mtx --covariance 0", "--covariance takes unknowns from 1 to 2"},
    {"lsqr A.mtx --weights two.txt", "two.txt"},
    {"lsqr A.mtx --weights b.txt --out b.txt", "b.txt"},
    {"lsqr A.mtx --blocks-out c.mtx", "go together"},
    {"lsqr A.mtx --blocks 1 --blocks-out c.mtx", "do not fit"},
    {"lsqr A.mtx --blocks 2 --block-size 1 --blocks-out c.mtx", "share no row"},
    {"lsqr A.mtx --layout runs", "gaia"},
    {"lsqr --problem poisson:2 --layout runs", "only a matrix"},
    {"lsqr A.mtx --discard-exact", "--storage"},
    {"lsqr A.mtx --out x --checkpoint x", "both go to x"},
    {"lsqr A.mtx --out - --errors-out -", "standard output"},
    {"lsqr A.mtx --checkpoint b.txt", "not a Mopla checkpoint"},
    {"lsqr A.mtx --damp -1", "0 or more"},
};

START_TEST(bad_input_exits_with_2_and_names_the_cause)
{
    write_system();
    write_file("two.txt", "1\n2\n");
    write_file("nan.txt", "1\nnan\n2\n");
    const run result = expect_exit(refusals[_i][0], 2);
    EXPECT(strstr(result.err, refusals[_i][1]), "%s: %s", refusals[_i][0], result.err);
    ck_assert_str_eq(read_file("b.txt"), "1\n1\n0\n");
}

START_TEST(a_checkpoint_that_is_yet_to_be_made_is_not_overwritten)
{
    write_system();
    ck_assert(strstr(expect_exit("lsqr A.mtx --checkpoint state --out ./state", 2).err, "cannot both go to"));
}

TEST_FILE(command, lsqr_command)
{
    tcase_add_test(tests, a_checkpoint_that_is_yet_to_be_made_is_not_overwritten);
    tcase_add_test(tests, it_writes_the_answer_and_both_kinds_of_error);
    tcase_add_test(tests, it_takes_weights_and_gives_covariances);
    tcase_add_test(tests, the_limit_exits_with_1_and_a_checkpoint_goes_on);
    tcase_add_loop_test(tests, a_killed_run_ends_with_the_same_bits, 0,
                        strcmp(command_device, "cpu") == 0 ? 2 : 0);
    tcase_add_test(tests, generated_files_are_the_generated_problem);
    tcase_add_test(tests, the_plot_shows_both_residuals);
    tcase_add_loop_test(tests, bad_input_exits_with_2_and_names_the_cause, 0,
                        sizeof refusals / sizeof *refusals);
}
