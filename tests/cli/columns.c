/* `mopla solve` with several right-hand sides, and with reordering. */
#include "tests/support/support.h"

static void write_matrix(void)
{
    write_file("A.mtx",
               "%%MatrixMarket matrix coordinate real symmetric\n3 3 4\n1 1 2\n2 1 1\n2 2 3\n3 3 4\n");
}

static void expect_solutions(void)
{
    int64_t columns;
    double *X;
    OK(mopla_columns_read(ctx, "X.mtx", 3, &columns, &X));
    ck_assert_int_eq(columns, 2);
    for (int i = 0; i < 6; i++)
        EXPECT_NEAR(X[i], VECTOR(1, 1, 1, 0.5, -1, 0)[i], 1e-9);
    mopla_columns_destroy(ctx, X);
}

static const char *const tables[] = {
    "%%MatrixMarket matrix array real general\n3 2\n3\n4\n4\n0\n-2.5\n0\n",
    "%%MatrixMarket matrix coordinate real general\n3 2 4\n1 1 3\n2 1 4\n3 1 4\n2 2 -2.5\n",
    "3 0\n4 -2.5\n4 0\n",
    "Load cases\nwind,snow\n3.0,0\n4,-2.5\n\n4,0\n",
    "3, 0\r\n4, -2.5\r\n4, 0\r\n",
    "wind;snow\n3;0,0\n4;-2,5\n4;0\n",
    "3,0\t0,0\n4,0\t-2,5\n4,0\t0,0\n",
    "\"3\",\"0\"\n\"4\",\"-2.5\"\n\"4\",\"0\"\n",
};

START_TEST(columns_are_read_as_people_save_them)
{
    int64_t columns;
    double *B;
    OK(mopla_columns_read(ctx, write_file("B", tables[_i]), 3, &columns, &B));
    ck_assert_int_eq(columns, 2);
    EXPECT_SAME(B, VECTOR(3, 4, 4, 0, -2.5, 0), 6);
    mopla_columns_destroy(ctx, B);
}

START_TEST(doubtful_columns_are_refused)
{
    const char *const cases[][2] = {{"3,5\n4,5\n4,0\n", "two columns or have a decimal comma"},
                                    {",b\n0,3.0\n1,4.0\n2,4.0\n", "may only number the rows"},
                                    {"3 0\n4\n4 0\n", "the first row of numbers has 2"},
                                    {"3.0,,1\n4.0,2,\n4.0,,1\n", "empty"},
                                    {"5\t\t7\n\t6\t8\n5\t6\t\n", "empty"},
                                    {"5;\n;6\n7;\n", "empty"},
                                    {"1,234.5\n2,345.6\n9,876.5\n", "thousands"},
                                    {"1 234,5\n2 345,6\n9 876,5\n", "thousands"},
                                    {"1,5 # n.b.\n2,5\n3,25\n", "decimal comma"},
                                    {"a 1\nb 2\nc 3\n", "column of names"},
                                    {"3 0\n4 1\n", "2 rows of 2 fields"}};
    int64_t columns;
    double *B;
    FAILS(mopla_columns_read(ctx, write_file("B", cases[_i][0]), 3, &columns, &B), MOPLA_INVALID_INPUT,
          cases[_i][1]);
}

START_TEST(each_column_is_solved_and_reported)
{
    const char *const scripts[] = {"solve A.mtx --rhs B --out X.mtx --json --reorder on --cache-bytes 0",
                                   "solve A.mtx --rhs B --out X.mtx --json --method lu"};
    write_matrix();
    write_file("B", tables[2]);
    const char *out = expect_exit(scripts[_i], 0).out;
    ck_assert(strstr(out, "\"columns\": [") &&
              strstr(out, _i ? "\"reordered\": false" : "\"reordered\": true"));
    expect_solutions();
    ck_assert(
        strstr(expect_exit("solve A.mtx --rhs B --x0 X.mtx", 0).out, "column 2        converged after 0"));
}

START_TEST(the_worst_column_sets_the_exit_status)
{
    write_matrix();
    write_file("B", "3 0\n-4 0\n4 4\n");
    const char *out = expect_exit("solve A.mtx --rhs B --max-iter 1 --precond none", 1).out;
    ck_assert(strstr(out, "column 1        limit reached") && strstr(out, "column 2        converged"));
    write_file("x", "1\n2\n3\n");
    ck_assert(strstr(expect_exit("solve A.mtx --rhs B --x0 x", 2).err, "--x0 has 1 column, but b has 2"));
}

TEST_FILE(command, columns)
{
    tcase_add_loop_test(tests, columns_are_read_as_people_save_them, 0, sizeof tables / sizeof *tables);
    tcase_add_loop_test(tests, doubtful_columns_are_refused, 0, 11);
    tcase_add_loop_test(tests, each_column_is_solved_and_reported, 0, 2);
    tcase_add_test(tests, the_worst_column_sets_the_exit_status);
}
