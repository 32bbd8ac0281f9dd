/* Standard errors by each of their methods, on layouts whose errors are known in closed form. */
#include "tests/support/support.h"

static double *errors_of(mopla_lsqr *lsqr, int64_t n, mopla_lsqr_errors_info *info)
{
    double *errors = on_device(n, filled(n, NAN));
    *info = (mopla_lsqr_errors_info)MOPLA_LSQR_ERRORS_INFO_INIT;
    OK(mopla_lsqr_estimated_errors(lsqr, errors));
    OK(mopla_lsqr_describe_errors(lsqr, info));
    return on_host(n, errors);
}

/* Pairs (p, q), each observed as p, q and p + q, so that each has a variance of 2/3. The first `twins` pairs
 * are seen only as p + q, and are undetermined. Unknown j's unit is j % 3 + 1. */
static const mopla_csr *pairs(int count, int twins)
{
    matrix *A = matrix_new(3 * count, 2 * count, 6 * count);
    for (int row = 0; row < 3 * count; row++)
        for (int member = 0, j = row / 3 * 2; member < 2; member++, j++)
            if (row / 3 < twins || row % 3 != 1 - member)
                matrix_add(A, row, j, j % 3 + 1);
    return matrix_done(A);
}

/* From the factor; by a solve for each; by sampling; and with so many twins that the rank is sampled too. */
START_TEST(errors_are_within_their_stated_accuracy)
{
    const int count = (int[]){8, 8, 300, 2100, 2100}[_i], twins = (int[]){0, 3, 20, 0, 1000}[_i],
              n = 2 * count;
    const lsqr_outcome result =
        lsqr_from(packed(pairs(count, twins), MOPLA_AUTO), lsqr_defaults(), random_values(3 * count), NULL);
    OK(result.status);
    mopla_lsqr_errors_info info;
    const double *errors = errors_of(result.lsqr, n, &info);
    const double s = result.report.residual_norm / sqrt(count + twins);
    const bool sampled = n > 512;
    ck_assert(sampled ? info.relative_error == 1.0 / 32 : info.relative_error <= 1e-6);
    if (twins < 1000)
        ck_assert_int_eq(info.rank, n - twins);
    EXPECT_NEAR(info.deviation / s, 1, twins < 1000 ? 1e-12 : 3 * 0.005);
    double squares = 0;
    for (int j = 0; j < n; j++) {
        ck_assert(isinf(errors[j]) == (j < 2 * twins));
        const double off = j < 2 * twins ? 0 : errors[j] * (j % 3 + 1) / (info.deviation * sqrt(2.0 / 3)) - 1;
        EXPECT_NEAR(off, 0, (sampled ? 4.8 : 1) * info.relative_error);
        squares += off * off;
    }
    ck_assert_double_le(sqrt(squares / (n - 2 * twins)), info.relative_error);
}

/* With damping d the pair's matrix is [2 + d^2, 1; 1, 2 + d^2], in unit units. */
START_TEST(damping_counts_in_the_errors)
{
    const int count = _i ? 2100 : 4, n = 2 * count;
    matrix *A = matrix_new(3 * count, n, 4 * count);
    for (int row = 0; row < 3 * count; row++)
        for (int member = 0; member < 2; member++)
            if (row % 3 != 1 - member)
                matrix_add(A, row, row / 3 * 2 + member, 1);
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = 2;
    const lsqr_outcome result =
        lsqr_from(packed(matrix_done(A), MOPLA_AUTO), options, random_values(3 * count), NULL);
    double *errors = on_device(n, filled(n, NAN));
    OK(mopla_lsqr_unit_errors(result.lsqr, errors));
    const double mean_square = pow(norm_of(n, on_host(n, errors)), 2) / n;
    EXPECT_NEAR(mean_square * 35 / 6, 1, _i ? 5 * sqrt(2.0 / 512 / count) : 1e-14);
}

TEST_FILE(kernels, lsqr_errors)
{
    const bool small = getenv("MOPLA_TEST_SMALL");
    if (small)
        skip_unadded("the sampled standard errors, as MOPLA_TEST_SMALL is set");
    tcase_add_loop_test(tests, errors_are_within_their_stated_accuracy, 0, small ? 2 : 5);
    tcase_add_loop_test(tests, damping_counts_in_the_errors, 0, small ? 1 : 2);
}
