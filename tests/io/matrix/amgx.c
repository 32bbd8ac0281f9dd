#include "tests/support/dumps.h"

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"
#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"
#define ENTRIES "2 2 4\n1 1 4\n1 2 -1\n2 1 -1\n2 2 5\n"

/* Each is [4 -1; -1 5], with b = (2, 7). So b starts with its own length. */
static const char *const spellings[] = {
    GENERAL "%%AMGX rhs\n" ENTRIES "2\n7\n",
    GENERAL "% a note\n%%amgx RHS sorted unknown\n% another\n" ENTRIES "\n2.0 7e0 % b",
    GENERAL "%%NVAMG 1 1 sorted rhs \n" ENTRIES "2\n2.0e+00\n7.0e+00\n",
    GENERAL "%%NVAMG 2 2 sorted rhs solution\r\n" ENTRIES "2\r\n2.0\r\n7.0\r\n2\r\n0.5\r\n0.5\r\n",
    GENERAL "%%AMGX solution rhs\n" ENTRIES "2\n7\n0.5\n0.5\n",
    GENERAL "%%AMGX base0 rhs\n2 2 4\n0 0 4\n0 1 -1\n1 0 -1\n1 1 5\n2\n7\n",
    GENERAL "%%AMGX diagonal rhs\n2 2 2\n1 2 -1\n2 1 -1\n4\n5\n2\n7\n",
    SYMMETRIC "%%AMGX diagonal rhs\n2 2 1\n2 1 -1\n4 5 2 2 7\n",
    GENERAL "%%AMGX 2 diagonal rhs\n2 2 0\n4 -1 -1 5 \n2\n7\n",
};

START_TEST(a_system_reads_in_each_form)
{
    mopla_csr *csr;
    double *b, alone[2];
    OK(mopla_system_read(ctx, write_file("A.mtx", spellings[_i]), &csr, &b));
    ck_assert_int_eq(keep_csr(csr)->rows, 2);
    expect_rows(csr, SQUARE(2, 4, -1, -1, 5), 0);
    EXPECT_SAME(b, VECTOR(2, 7), 2);
    mopla_columns_destroy(ctx, b);
    OK(mopla_csr_read(ctx, "A.mtx", &csr));
    expect_rows(keep_csr(csr), SQUARE(2, 4, -1, -1, 5), 0);
    OK(mopla_vector_read(ctx, "A.mtx", 2, alone));
    EXPECT_SAME(alone, VECTOR(2, 7), 2);
}

START_TEST(diagonal_blocks_go_by_rows_and_a_solution_is_no_right_hand_side)
{
    mopla_csr *csr;
    double *b;
    write_file("A.mtx", GENERAL "%%AMGX 2 2 diagonal solution\n4 4 1\n1 4 9\n1 2 3 4\n5 6 7 8\n1 1 1 1\n");
    OK(mopla_system_read(ctx, "A.mtx", &csr, &b));
    expect_rows(keep_csr(csr), SQUARE(4, 1, 2, 0, 9, 3, 4, 0, 0, 0, 0, 5, 6, 0, 0, 7, 8), 0);
    ck_assert_ptr_null(b);
}

START_TEST(a_file_without_its_vectors_is_still_a_matrix)
{
    mopla_csr *csr;
    OK(mopla_csr_read(ctx, write_file("A.mtx", GENERAL "%%NVAMG 1 1 sorted rhs\n" ENTRIES), &csr));
    expect_rows(keep_csr(csr), SQUARE(2, 4, -1, -1, 5), 0);
}

START_TEST(a_long_vector_may_be_on_one_line)
{
    enum { N = 5000 };
    char *text = scratch(N + 100, 8), *end = text + sprintf(text, "%s%d 1 0\n", GENERAL "%%AMGX rhs\n", N);
    double *b = filled(N, NAN);
    for (int i = 0; i < N; i++)
        end += sprintf(end, "%d ", i % 1000);
    OK(mopla_vector_read(ctx, write_file("A.mtx", text), N, b));
    for (int i = 0; i < N; i++)
        EXPECT_NEAR(b[i], i % 1000, 0);
}

static const struct {
    const char *text, *words;
} faults[] = {
    {GENERAL "%%AMGX rhs\n" ENTRIES, "right-hand side of 2 values, but the file has 0"},
    {GENERAL "%%AMGX rhs solution\n" ENTRIES "1\n1\n1\n", "and solution of 4 values, but the file has 3"},
    {GENERAL "%%AMGX rhs\n" ENTRIES "1\n1\n1\n", "of 2 values, but the file has 3"},
    {GENERAL "%%AMGX rhs\n" ENTRIES "2\n1\n1\n1\n", "line 11: there are more numbers"},
    {GENERAL "%%AMGX rhs\n" ENTRIES "2\n1.5\n", "may be cut short"},
    {GENERAL "%%AMGX rhs solution\n" ENTRIES "2\n1.5\n2.5\n0\n0\n", "both or neither"},
    {GENERAL "%%AMGX rhs\n3 3 0\n1,500 2\n", "may be within a number"},
    {GENERAL "%%AMGX rhs\n" ENTRIES "1\nnan\n", "line 9: the value 'nan' is not finite"},
    {GENERAL "%%AMGX rhs\n2 2 2\n1 1 1\n1\n1\n", "line 5: entry 2 of 2 has 1 fields"},
    {GENERAL "%%AMGX sorted\n" ENTRIES "1\n1\n", "more than the 4 entries"},
    {GENERAL "%%AMGXL rhs\n" ENTRIES "1\n1\n", "more than the 4 entries"},
    {GENERAL "%%AMGX base0\n2 2 1\n2 0 1\n", "(2, 0) is outside the 2 x 2 matrix: the AmgX line says base0"},
    {GENERAL "%%AMGX diagonal\n2 2 0\n1\n", "after 1 of the 2 values of the diagonal"},
    {GENERAL "%%AMGX diagonal\n2 2 0\n1\n1\n1\n", "more numbers"},
    {GENERAL "%%AMGX 1000 diagonal rhs\n2000000000 2000000000 0\n1\n", "after 1 of the 2000000000000 values"},
    {GENERAL "%%AMGX 2 diagonal\n3 3 0\n", "none of 2 x 2 blocks"},
    {GENERAL "%%AMGX 0 diagonal\n3 3 0\n", "none of 0 x 0 blocks"},
    {SYMMETRIC "%%AMGX 2 diagonal\n2 2 0\n", "needs a banner"},
    {"%%NVAMGBinary\n", "AmgX's binary format"},
};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
    mopla_csr *csr;
    double *b;
    FAILS(mopla_system_read(ctx, write_file("A.mtx", faults[_i].text), &csr, &b), MOPLA_INVALID_INPUT,
          faults[_i].words);
    ck_assert(!csr && !b);
    FAILS(mopla_system_read(ctx, "A.mtx", &csr, NULL), MOPLA_INVALID_INPUT, "NULL");
}

TEST_FILE(host, amgx)
{
    tcase_add_loop_test(tests, a_system_reads_in_each_form, 0, sizeof spellings / sizeof *spellings);
    tcase_add_test(tests, diagonal_blocks_go_by_rows_and_a_solution_is_no_right_hand_side);
    tcase_add_test(tests, a_file_without_its_vectors_is_still_a_matrix);
    tcase_add_test(tests, a_long_vector_may_be_on_one_line);
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_cause, 0, sizeof faults / sizeof *faults);
}
