/* Files of each format version, which every release must open. Those in tests/stored are never written again.
 */
#include "tests/support/support.h"

static void use_stored_files(void)
{
    const char *moved = getenv("MOPLA_STORED_FILES");
    ck_assert(setenv("stored", moved ? moved : STORED_FILES, 1) == 0);
    expect_exit("cp \"$stored\"/* .", 0);
}

START_TEST(a_plan_keeps_its_formats_and_ranges)
{
    use_stored_files();
    mopla_plan_info heat = MOPLA_PLAN_INFO_INIT, blurred = heat, values = heat;
    OK(mopla_plan_read(ctx, "plan-1.yaml"));
    OK(mopla_plan_describe(ctx, "heat", &heat));
    OK(mopla_plan_describe(ctx, "blurred", &blurred));
    OK(mopla_plan_describe(ctx, "matrix", &values));
    ck_assert(heat.format == MOPLA_FIXED16 && heat.scale == 0x1p-8 && heat.lowest == 0 &&
              heat.highest == 120);
    ck_assert(blurred.format == MOPLA_FP16 && blurred.scale == 0.25 && values.format == MOPLA_FP32);
}

/* Both were cut short after two iterations: version 1 on fp32 values, and version 2 with a preconditioner.
 * The system has the solution (1, 2, 3, 4). */
START_TEST(a_checkpoint_goes_on_to_the_solution)
{
    use_stored_files();
    const run result = expect_exit(
        _i == 1 ? "lsqr rays.mtx --rhs delays.txt --storage fp32 --checkpoint checkpoint-1.state --out x.mtx"
                : "lsqr rays.mtx --rhs delays.txt --scale blocks --checkpoint checkpoint-2.state --out x.mtx",
        0);
    ck_assert(strstr(result.out, "(2 of them before the checkpoint)"));
    double x[4];
    OK(mopla_vector_read(ctx, "x.mtx", 4, x));
    for (int j = 0; j < 4; j++)
        EXPECT_NEAR(x[j], j + 1, 1e-8);
}

START_TEST(a_model_predicts_as_its_numbers_do)
{
    use_stored_files();
    const run from_file = expect_exit("geo predict sites.csv --model model-1.json --at targets.csv", 0);
    const run from_flags = expect_exit("geo predict sites.csv --at targets.csv --coords east,north --value "
                                       "zinc --covariates depth --mean linear "
                                       "--variance 2 --range 0.5 --smoothness 1.5 --nugget 0.25",
                                       0);
    ck_assert_str_eq(from_file.out, from_flags.out);
    const run from_notepad = expect_exit("{ printf '\\357\\273\\277'; sed 's/$/\\r/' model-1.json; } | "
                                         "geo predict sites.csv --model - --at targets.csv",
                                         0);
    ck_assert_str_eq(from_notepad.out, from_flags.out);
}

START_TEST(a_model_of_version_2_validates_as_its_numbers_do)
{
    use_stored_files();
    const run from_file = expect_exit("geo validate visits.csv --model model-2.json --out -", 0);
    const run from_flags =
        expect_exit("geo validate visits.csv --out - --coords east,north --value zinc --time day "
                    "--noise error --variance 2 --range 0.5 --smoothness 1.5 --nugget 0.25 --ratio 2 "
                    "--angle 120 --time-range 6 --likelihood neighbours --neighbours 2",
                    0);
    ck_assert_str_eq(from_file.out, from_flags.out);
    ck_assert(strstr(from_file.err, "approximate restricted log-likelihood"));
}

TEST_FILE(command, stored)
{
    tcase_add_test(tests, a_plan_keeps_its_formats_and_ranges);
    tcase_add_loop_test(tests, a_checkpoint_goes_on_to_the_solution, 1, 3);
    tcase_add_test(tests, a_model_predicts_as_its_numbers_do);
    tcase_add_test(tests, a_model_of_version_2_validates_as_its_numbers_do);
}
