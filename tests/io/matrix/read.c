#include <unistd.h>

#include "tests/support/support.h"

#define GENERAL "%%MatrixMarket matrix coordinate real general\n"
#define SYMMETRIC "%%MatrixMarket matrix coordinate real symmetric\n"

/* Each is [2.5 -1; -1 400]. */
static const char *const spellings[] = {
    GENERAL "2 2 4\n1 1 2.5\n1 2 -1\n2 1 -1\n2 2 400\n",
    "\xef\xbb\xbf%%MATRIXMARKET Matrix Coordinate REAL Symmetric\r\n% note\r\n\r\n 2 2 3\r\n\t2 2 4D+02\r\n1 "
    "1 2.5\r\n1 2 -1",
    "%MatrixMarket matrix coordinate real symmetric\r2 2 4\r1 1 2\r2 1 -1\r1 1 +.5\r2 2 400 % the last\r",
    "Stiffness, run 7\n\n" SYMMETRIC "2,2,3\n1,1,2.5\n,,\n2, 1, -1\n\"2\",\"2\",\"400\"\n",
    "%%MatrixMarket;matrix;coordinate;real;symmetric\n2;2;3;;\n1;1;2,5;;\n2;1;-1,000;;\n2;2;4,0E+02;;\n",
    SYMMETRIC "2,2,3\n1,1,\"2,5\"\n2,1,-1\n2,2,\"400,0\"\n",
    SYMMETRIC "2.0 2.0 3.0\n1.0e+00 1.0e+00 2.5\n2 1 -1\n2 2 0.4+003\n",
    SYMMETRIC "2\u00a02 3\n1 1 25e\u22121\n2 1 \u22121\n2 2 400\n",
    "%%MatrixMarket matrix array real general\n2 2\n2.5\n-1\n-1\n400\n",
    "%%MatrixMarket matrix array real symmetric\n2 2\n2.5\n-1\n400\n",
};

START_TEST(a_file_as_people_save_it_reads_as_a_clean_one)
{
    mopla_csr *csr;
    OK(mopla_csr_read(ctx, write_file("A.mtx", spellings[_i]), &csr));
    ck_assert_int_eq(row_begin(keep_csr(csr), 2), 4);
    EXPECT_SAME(csr->value, VECTOR(2.5, -1, -1, 400), 4);
}

static const struct {
    const char *text, *words;
} faults[] = {
    {"", "is empty"},
    {"2 2 1\n1 1 1\n", "no banner"},
    {"%%MatrixMarket matrix coordinate complex general\n", "line 1: the values are complex"},
    {"%%MatrixMarket matrix coordinate real\n", "banner must read"},
    {GENERAL "% only a comment\n", "before its size line"},
    {GENERAL "2 2\n", "line 2: the size line has 2 numbers"},
    {GENERAL "2 2 3\n1 1 1\n2 2 1\n", "ends after 2 of the 3"},
    {GENERAL "2 2 2\n1 1 1\n2 2", "line 4: entry 2 of 2 has 2 fields"},
    {GENERAL "2 2 1\n1 1 1\n2 2 1\n", "line 4: there are more than the 1"},
    {GENERAL "2 2 1\n1 3 1\n", "line 3: the entry (1, 3) is outside"},
    {GENERAL "2 2 1\n0 1 1\n", "counts from 1"},
    {GENERAL "2 2 1\n1.5 1 1\n", "'1.5' is not a whole number"},
    {GENERAL "2 2 2\n1 1 2,5\n2 2 1.234\n", "the point on line 4 may mark thousands"},
    {GENERAL "2 2 2\n1 1 1.234\n2 2 2,5\n", "the point on line 3 may mark thousands"},
    {GENERAL "2 2 1\n1 1 NaN\n", "line 3: the value 'NaN' is not finite"},
    {GENERAL "2 2 1\n1 1 1e999\n", "not finite"},
    {GENERAL "2 2 1\n1 1 1.5x\n", "'1.5x' is not a number"},
    {GENERAL "2 2 1\n1 1 1,234\n", "thousands"},
    {GENERAL "2 2 1\n1 1 1 0\n", "has 4 fields"},
    {GENERAL "1 1 2\n1 1 1e308\n1 1 1e308\n", "duplicates' sum"},
    {GENERAL "-2 2 1\n", "each dimension"},
    {GENERAL "3000000000 3 1\n", "each dimension"},
    {GENERAL "99999999999999999999999 3 1\n", "too large"},
    {GENERAL "2000000000 2000000000 1\n1 1 1\n", "rows empty"},
    {GENERAL "2000000000 2000000000 900000000000000000\n1 1 1\n", "ends after 1 of"},
    {"%%MatrixMarket matrix array real general\n2000000000 2000000000\n1\n", "ends after 1 of"},
    {SYMMETRIC "2 3 1\n", "cannot be symmetric"},
    {SYMMETRIC "2 2 2\n1 2 1\n2 1 1\n", "line 3 is in the upper and line 4 in the lower"},
    {"%%MatrixMarket matrix coordinate real skew-symmetric\n2 2 1\n1 1 1\n", "zeros on its diagonal"},
    {"MATLAB 5.0 MAT-file", "MATLAB"},
    {"Title\n   4   1   1   2\nRUA                  2   2   2   0\n", "Harwell-Boeing"},
};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
    mopla_csr *csr;
    FAILS(mopla_csr_read(ctx, write_file("A.mtx", faults[_i].text), &csr), MOPLA_INVALID_INPUT,
          faults[_i].words);
    ck_assert_ptr_nonnull(strstr(mopla_context_message(ctx), "A.mtx"));
}

START_TEST(damaged_and_foreign_files_are_named)
{
    mopla_csr *csr;
    FAILS(mopla_csr_read(ctx, "absent.mtx", &csr), MOPLA_INVALID_INPUT, "cannot open absent.mtx");
    FAILS(mopla_csr_read(ctx, ".", &csr), MOPLA_INVALID_INPUT, "cannot read");
    OK(mopla_csr_write(ctx, "A.mtx.gz", generated("diffusion:5")));
    ck_assert(truncate("A.mtx.gz", 3000) == 0);
    FAILS(mopla_csr_read(ctx, "A.mtx.gz", &csr), MOPLA_INVALID_INPUT, "gzip data is truncated");
    char *bytes = scratch(3 << 20, 1);
    memcpy(bytes + 257, "ustar", 6);
    OK(mopla_file_write(ctx, "A.tar.gz", 512, bytes));
    FAILS(mopla_csr_read(ctx, "A.tar.gz", &csr), MOPLA_INVALID_INPUT, "tar -xf");
    OK(mopla_file_write(ctx, "wide.mtx", 6, "\xff\xfe%\0%\0"));
    FAILS(mopla_csr_read(ctx, "wide.mtx", &csr), MOPLA_INVALID_INPUT, "UTF-16");
    OK(mopla_file_write(ctx, "long.mtx", 3 << 20, memset(bytes, '%', 3 << 20)));
    FAILS(mopla_csr_read(ctx, "long.mtx", &csr), MOPLA_INVALID_INPUT, "longer than the limit");
}

/* A CRLF that straddles two reads is still one line ending. */
START_TEST(lines_are_counted_across_reads)
{
    const int lines = 200000;
    char *text = scratch(3 * lines + 100, 1), *end = stpcpy(text, GENERAL);
    for (int i = 0; i < lines; i++)
        end = stpcpy(end, "%\r\n");
    stpcpy(end, "x\r\n");
    mopla_csr *csr;
    FAILS(mopla_csr_read(ctx, write_file("A.mtx", text), &csr), MOPLA_INVALID_INPUT, "line 200002:");
}

/* Plain lines are parsed in parallel, and the others one by one. */
START_TEST(a_long_file_of_mixed_lines_keeps_every_entry_and_line_number)
{
    static const char *const odd[] = {"%d,1,%d\n", "%d 1 %dD0\n", "%d 1 %d %% note\n", "%d 1 %d\r"};
    const int rows = 150000;
    char *text = scratch(30 * rows, 1), *end = text + sprintf(text, "%s%d 1 %d\n", GENERAL, rows, rows);
    for (int row = 1; row <= rows; row++)
        end += sprintf(end,
                       row % 20011 == 0 ? odd[row % 4]
                       : row % 3        ? "%d 1 %d\n"
                                        : " %d\t1 %d. \r\n",
                       row, -row);
    mopla_csr *csr;
    OK(mopla_csr_read(ctx, write_file("A.mtx", text), &csr));
    keep_csr(csr);
    for (int row = 0; row < rows; row++)
        EXPECT(row_begin(csr, row + 1) == row + 1 && csr->value[row] == -row - 1, "row %d", row + 1);
    strstr(text, "\n140002 1")[8] = '2';
    FAILS(mopla_csr_read(ctx, write_file("A.mtx", text), &csr), MOPLA_INVALID_INPUT, "line 140004:");
}

static const char *const vectors[] = {
    "1.5\n0\n-2\n",
    "Load case 2\nb\n\n\"1,5\"\r\n0\r\n# end\r\n-2",
    "%%MatrixMarket matrix array real general\n3 1\n1.5\n0\n-2\n",
    "%%MatrixMarket matrix coordinate real general\n1 3 2\n1 3 -2\n1 1 1.5\n",
    "%%MatrixMarket vector coordinate real general\n3 2\n1 1.5\n3 -2\n",
};

START_TEST(a_vector_reads_in_each_form)
{
    double x[4] = {9, 9, 9, 9};
    FAILS(mopla_vector_read(ctx, write_file("b", vectors[_i]), 2, x), MOPLA_INVALID_INPUT,
          "has 3 values, but 2 are needed");
    FAILS(mopla_vector_read(ctx, "b", 4, x), MOPLA_INVALID_INPUT, "has 3 values, but 4");
    ck_assert(x[0] == 9);
    OK(mopla_vector_read(ctx, "b", 3, x));
    EXPECT_SAME(x, VECTOR(1.5, 0, -2, 9), 4);
}

START_TEST(a_bad_vector_is_refused_with_its_cause)
{
    double x[2];
    FAILS(mopla_vector_read(ctx, write_file("b", "nan\n1\n2\n"), 2, x), MOPLA_INVALID_INPUT, "line 1");
    FAILS(mopla_vector_read(ctx, write_file("b", "1\nNA\n2\n"), 2, x), MOPLA_INVALID_INPUT, "line 2: 'NA'");
    FAILS(mopla_vector_read(ctx, write_file("b", "1\n#DIV/0!\n2\n"), 2, x), MOPLA_INVALID_INPUT,
          "line 2: '#DIV/0!'");
    FAILS(mopla_vector_read(ctx, write_file("b", "#N/A\n1\n2\n"), 2, x), MOPLA_INVALID_INPUT, "line 1");
    FAILS(mopla_vector_read(ctx, write_file("b", "1 0.5\n2 0.7\n"), 2, x), MOPLA_INVALID_INPUT,
          "one number a line");
    FAILS(mopla_vector_read(ctx, write_file("b", "node,load\n1,10\n2,25\n"), 2, x), MOPLA_INVALID_INPUT,
          "two columns");
    FAILS(mopla_vector_read(ctx, write_file("b", spellings[0]), 2, x), MOPLA_INVALID_INPUT, "2 x 2 matrix");
}

TEST_FILE(host, read)
{
    tcase_add_loop_test(tests, a_file_as_people_save_it_reads_as_a_clean_one, 0,
                        sizeof spellings / sizeof *spellings);
    tcase_add_loop_test(tests, a_bad_file_is_refused_with_its_cause, 0, sizeof faults / sizeof *faults);
    tcase_add_test(tests, damaged_and_foreign_files_are_named);
    tcase_add_test(tests, a_long_file_of_mixed_lines_keeps_every_entry_and_line_number);
    tcase_add_test(tests, lines_are_counted_across_reads);
    tcase_add_loop_test(tests, a_vector_reads_in_each_form, 0, sizeof vectors / sizeof *vectors);
    tcase_add_test(tests, a_bad_vector_is_refused_with_its_cause);
}
