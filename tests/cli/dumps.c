/* The command on the files that PETSc and AmgX write. */
#include "tests/support/dumps.h"

/* All the files have one system, whose solution is (1, 2, 3). */
static void write_files(void)
{
    dump d = dump_new(4, 8);
    dump_matrix(&d, SQUARE(3, 4, -2, 0, -1, 5, -2, 0, -1, 6));
    dump_save(&d, "A");
    dump_vector(&d, 3, VECTOR(0, 3, 16));
    dump_save(&d, "petsc");
    dump_save(&d, "petsc.gz");
    d.size = 0;
    dump_vector(&d, 3, VECTOR(0, 3, 16));
    dump_save(&d, "b");
#define AMGX                                                               \
    "%%MatrixMarket matrix coordinate real general\n%%AMGX diagonal rhs\n" \
    "3 3 4\n1 2 -2\n2 1 -1\n2 3 -2\n3 2 -1\n4\n5\n6\n"
    write_file("amgx", AMGX "0\n3\n16\n");
    write_file("other", AMGX "1\n1\n1\n");
}

#define OWN "b = the right-hand side in that file"
static const struct {
    const char *script, *words;
} runs[] = {
    {"solve petsc", OWN},
    {"solve petsc.gz --method lu", OWN},
    {"cat petsc.gz | solve -", OWN},
    {"solve - <amgx", OWN},
    {"solve amgx --rhs amgx", OWN},
    {"solve amgx --rhs ./amgx", "b = ./amgx"},
    {"solve other --rhs petsc", "b = petsc"},
    {"solve A --rhs b", "b = b"},
    {"solve petsc --json", "\"rhs\": \"file\""},
    {"lsqr petsc", OWN},
    {"cat amgx | lsqr - --json", "\"rhs\": \"file\""},
    {"lsqr other --rhs b", "b = b"},
};

START_TEST(the_right_hand_side_is_the_files_own_unless_another_is_named)
{
    char script[256];
    double x[3];
    write_files();
    snprintf(script, sizeof script, "%s --out x.mtx", runs[_i].script);
    const run result = expect_exit(script, 0);
    EXPECT(strstr(result.out, runs[_i].words) && !*result.err, "%s%s", result.out, result.err);
    OK(mopla_vector_read(ctx, "x.mtx", 3, x));
    for (int i = 0; i < 3; i++)
        EXPECT_NEAR(x[i], i + 1, 1e-8);
}

START_TEST(a_long_pipe_is_read_whole)
{
    dump d = dump_new(8, 8);
    dump_matrix(&d, generated("diffusion:14"));
    dump_save(&d, "A");
    expect_exit("$mopla info A >file && cat A | $mopla info - | cmp - file", 0);
    ck_assert(strstr(expect_exit("head -c 700000 A | $mopla info -", 2).err, "truncated"));
}

/* The upper triangle of a chain, in blocks of 1 and of 2. */
START_TEST(what_may_be_half_a_symmetric_matrix_gets_a_warning)
{
    const int size = _i + 1;
    matrix *A = matrix_new(12, 12, 144);
    for (int row = 0; row < 12; row++)
        for (int column = row / size * size; column < 12 && column <= row + size; column++)
            matrix_add(A, row, column, row == column ? 4 : -1);
    dump d = dump_new(4, 8);
    dump_matrix(&d, matrix_done(A));
    dump_save(&d, "A");
    ck_assert(strstr(expect_exit("solve A", 0).err, "sbaij"));
}

TEST_FILE(command, dumps)
{
    tcase_add_loop_test(tests, the_right_hand_side_is_the_files_own_unless_another_is_named, 0,
                        sizeof runs / sizeof *runs);
    tcase_add_test(tests, a_long_pipe_is_read_whole);
    tcase_add_loop_test(tests, what_may_be_half_a_symmetric_matrix_gets_a_warning, 0, 2);
}
