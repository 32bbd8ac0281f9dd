#include "tests/support/support.h"

static mopla_table *table_of(const char *text)
{
    mopla_table *table;
    OK(mopla_table_read(ctx, write_file("t.csv", text), &table));
    return keep_table(table);
}

/* The first that fails, or else OK. */
static mopla_status read_column(mopla_table *table, const char *name, double *values)
{
    int64_t column;
    STEP(mopla_table_find(table, name, &column));
    for (int64_t row = 0; row < mopla_table_rows(table); row++)
        STEP(mopla_table_number(table, row, column, &values[row]));
    return MOPLA_OK;
}

static const char *const same_table[] = {
    "x,y,zinc\n1,2.5,-3\n4,5,1234.5\n",
    "\xef\xbb\xbf\"\",\"X\",\"Y\",\"Zinc\"\r\n\"1\",1,2.5,-3\r\n\"2\",4,5,1234.5",
    "\"x\" \"y\" \"zinc\"\n\"1\" 1 2.5 -3\n\"2\" 4 5 1234.5\n",
    "\"x\",\"y\",\"zinc\"\n\"a\",1,2.5,-3\n\"b\",4,5,1234.5\n",
    "sep=;\nx;y;zinc\n1;2,5;-3\n4;5;1234,5\n",
    "Soil survey, 2024,,\n,,\nx,y,zinc,\n1,2.5,-3,\n,,,\n\n4,5,1234.5,\n",
    "Zinc in the flood plain of the river\nYear: 2024\n\nx\ty\tzinc\n1\t2.5\t\u22123\n4\t5\t1.2345E+03\n",
    "  x    y    zinc\n  1  2.5      -3\n  4    5  1234.5\n",
    "# x y zinc\n1 2.5 -3\n4 5 1234.5\n",
    "x , y , zinc, note\n1, \"2,5\", -3, \"wet,\nand \"\"soft\"\"\"\n4, 5, \"1234,5\"\n",
    "site,x,y,zinc\n# 1,1,2.5,-3\n# checked in May\n# 2,4,5,1234.5\n",
    "#x,y,zinc\n1,2.5,-3\n4,5,1234.5\n",
    "x,y,zinc,plots\n1,2.5,-3,3\n4,5,1234.5,\"3,4\"\n",
    "\"x\";\"y\";\"zinc\"\n1;2,500;-3\n4;5;1234,500\n",
    "\"x\"\t\"y\"\t\"zinc\"\t\"note\"\n\"1\"\t1\t2.5\t-3\t\n\"2\"\t4\t5\t1234.5\t\n",
    "x|y|zinc\r1|2.5|-3\r4|5|1234.5\r",
};

START_TEST(a_table_reads_alike_however_it_was_saved)
{
    mopla_table *table = table_of(same_table[_i]);
    double values[2];
    ck_assert_int_eq(mopla_table_rows(table), 2);
    OK(read_column(table, "x", values));
    EXPECT_SAME(values, VECTOR(1, 4), 2);
    OK(read_column(table, "Y", values));
    EXPECT_SAME(values, VECTOR(2.5, 5), 2);
    OK(read_column(table, "zinc", values));
    EXPECT_SAME(values, VECTOR(-3, 1234.5), 2);
}

START_TEST(a_table_may_have_no_header_or_one_column_or_gaps)
{
    double values[4];
    OK(read_column(table_of("A title\n1,2\n3,4\n"), "2", values));
    EXPECT_SAME(values, VECTOR(2, 4), 2);
    OK(read_column(table_of("0,5;1,25\n3;4\n"), "1", values));
    EXPECT_SAME(values, VECTOR(0.5, 3), 2);
    OK(read_column(table_of("x;v\n1;6,929\n2;7,039\n"), "v", values));
    EXPECT_SAME(values, VECTOR(6.929, 7.039), 2);
    OK(read_column(table_of("x\n0.5\n"), "x", values));
    OK(read_column(table_of("x,y,2018,2019,2020\n7,8,1,1,9\n"), "2020", values + 1));
    EXPECT_SAME(values, VECTOR(0.5, 9), 2);
    mopla_table *table = table_of("x,v\n1,NA\n\n2,\n3\n4,#N/A\n");
    OK(read_column(table, "v", values));
    ck_assert(mopla_table_rows(table) == 4 && mopla_table_line(table, 1) == 4 && isnan(values[0]) &&
              isnan(values[1]) && isnan(values[2]) && isnan(values[3]));
}

static const struct {
    const char *text, *column, *words;
} refusals[] = {
    {"", "x", "is empty"},
    {"x,y\n1,2\n", "z", "no column 'z': its columns are x, y"},
    {"1,2\n", "x", "no header"},
    {"x,x\n1,2\n", "x", "2 columns called 'x'"},
    {"x,y\n1,high\n2,3\n", "y", "line 2: 'high' is not a number, in column 'y'"},
    {"x,y\nlow,high\n2,3\n4,5\n", "y", "line 2: 'high' is not a number"},
    {"x,y\n1,2\n3,<0.5\n", "y", "line 3: '<0.5'"},
    {"x,y\n1,2\n3,Inf\n", "y", "not finite"},
    {"x,y\n1,\"1,234\"\n", "y", "thousands"},
    {"x;y\n0,5;1.234\n", "y", "thousands"},
    {"x\n0,5\n1,5\n", "x", "decimal commas"},
    {"x,y\n1,2\n3,4\n5,6,7\n", "x", "line 4: there are 3 cells"},
    {"x,y\n1,2\n\"3,4\n5,6\n", "x", "line 3: a quote is opened"},
    {"x y z\n1 2 3\n4 6\n7 8 9\n", "x", "line 3: there are 2 cells"},
    {"site,x\na,1\nTotal,1\n", "x", "line 3: the row 'Total'"},
    {"site,x\na,1\nMean,1\nSD,0\n", "x", "line 3: the row 'Mean'"},
    {"0,1,2\n5,6,0.5\n7,8,1.0\n9,9,2.5\n", "1", "pandas"},
    {",0,1\n0,6,1\n1,8,1\n2,9,2\n", "1", "pandas"},
    {"x,y,note\n1,2,\"wet\n3,4,dry\n5,6,7\"\n8,9,\n", "x", "line 4: a quote ends here"},
    {"x,plots\n0.5,3\n1.5,\"3,4\"\n", "plots", "line 3: the file has decimal points"},
    {"PK\3\4", "x", "save it as CSV"},
};

START_TEST(what_is_wrong_or_ambiguous_is_named)
{
    mopla_table *table;
    double values[4];
    mopla_status status = mopla_table_read(ctx, write_file("t.csv", refusals[_i].text), &table);
    if (status == MOPLA_OK)
        status = read_column(keep_table(table), refusals[_i].column, values);
    FAILS(status, MOPLA_INVALID_INPUT, refusals[_i].words);
}

TEST_FILE(host, table)
{
    tcase_add_loop_test(tests, a_table_reads_alike_however_it_was_saved, 0,
                        sizeof same_table / sizeof *same_table);
    tcase_add_test(tests, a_table_may_have_no_header_or_one_column_or_gaps);
    tcase_add_loop_test(tests, what_is_wrong_or_ambiguous_is_named, 0, sizeof refusals / sizeof *refusals);
}
