/* Row weights and covariances, against the dense inverse of the weighted normal matrix. */
#include "tests/support/support.h"

typedef struct weighted_fit {
    lsqr_outcome result;
    int64_t n;
    const long double *solution;
    double variance; /* s^2 */
} weighted_fit;

/* Every seventh row has the weight 0. */
static weighted_fit fit(mopla_operator *A, const mopla_csr *csr, mopla_lsqr_options options, double spread)
{
    const int64_t m = csr->rows, n = csr->cols;
    double *b = random_values(m), *roots = random_values(m), *weights = filled(m, 0),
           *weighted_b = filled(m, 0);
    for (int64_t i = 0; i < m; i++) {
        roots[i] = i % 7 == 6 ? 0 : pow(spread, roots[i]);
        weights[i] = roots[i] * roots[i];
        weighted_b[i] = roots[i] * b[i];
    }
    const mopla_csr *weighted = with_rows_times(csr, roots);
    options.weights = on_device(m, weights);
    weighted_fit f = {lsqr_from(A, options, b, NULL), n, dense_solution(weighted, options.damp, weighted_b),
                      0};
    OK(f.result.status);
    expect_least_squares(weighted, options, weighted_b, f.result);
    const int64_t freedom = m - m / 7 - (options.damp > 0 ? 0 : n);
    f.variance = pow(hypot(f.result.report.residual_norm, options.damp * f.result.report.solution_norm), 2) /
                 (double)freedom;
    return f;
}

static double covariance_at(const weighted_fit *f, int64_t i, int64_t j)
{
    return f->variance * (double)f->solution[i * (2 * f->n + 1) + f->n + j];
}

static double errors_product(const weighted_fit *f, int64_t i, int64_t j)
{
    return sqrt(covariance_at(f, i, i) * covariance_at(f, j, j));
}

/* Packed, reordered, wrapped and as functions; and with weights so unlike that the row guard is needed. */
START_TEST(weights_scale_the_rows_in_every_form)
{
    const mopla_csr *csr = _i == 1 ? generated("transport:3") : from_dense(40, 6, random_values(240));
    mopla_operator *A = _i == 1   ? reordered(csr, MOPLA_FP64)
                        : _i == 2 ? wrapped_matrix(csr_on_device(csr, 32, 32, 0))
                        : _i == 3 ? as_functions(packed(csr, MOPLA_AUTO))
                                  : packed(csr, MOPLA_AUTO);
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = _i == 1;
    const weighted_fit f = fit(A, csr, options, _i == 4 ? 200 : 3);
    double *errors = on_device(f.n, filled(f.n, NAN));
    OK(mopla_lsqr_estimated_errors(f.result.lsqr, errors));
    errors = on_host(f.n, errors);
    for (int64_t j = 0; j < f.n; j++) {
        EXPECT_NEAR(f.result.x[j], (double)f.solution[j * (2 * f.n + 1) + 2 * f.n], 1e-6 * errors[j]);
        EXPECT_NEAR(errors[j] * errors[j] / covariance_at(&f, j, j), 1, 1e-9);
    }
}

START_TEST(bad_weights_are_named_and_new_ones_forget_the_last_solve)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.weights = on_device(2, VECTOR(1, 3));
    const lsqr_outcome result =
        lsqr_from(packed(from_dense(2, 1, VECTOR(1, 1)), MOPLA_AUTO), options, VECTOR(0, 4), NULL);
    EXPECT_NEAR(result.x[0], 3, 1e-14);
    double variance;
    OK(mopla_lsqr_set_options(result.lsqr, &options));
    OK(mopla_lsqr_covariance(result.lsqr, 1, &(int64_t){0}, &variance));
    EXPECT_NEAR(variance, 12.0 / 4, 1e-14);
    OK(mopla_lsqr_save(result.lsqr, "state"));
    options.weights = on_device(2, VECTOR(1, -1));
    FAILS(mopla_lsqr_set_options(result.lsqr, &options), MOPLA_INVALID_INPUT, "weight of row 2 is -1");
    options.weights = on_device(2, VECTOR(3, 1));
    OK(mopla_lsqr_set_options(result.lsqr, &options));
    FAILS(mopla_lsqr_covariance(result.lsqr, 1, &(int64_t){0}, &variance), MOPLA_INVALID_INPUT,
          "need a solve");
    double *b = on_device(2, VECTOR(0, 4)), *x = on_device(1, VECTOR(0));
    FAILS(mopla_lsqr_resume(result.lsqr, "state", b, x, NULL), MOPLA_INVALID_INPUT, "weighting");
    OK(mopla_lsqr_solve(result.lsqr, b, x, NULL));
    EXPECT_NEAR(on_host(1, x)[0], 1, 1e-14);
}

static weighted_fit fit_gaia(int form, int stars)
{
    char problem[32];
    snprintf(problem, sizeof problem, "gaia:%d", stars);
    const mopla_csr *csr = generated(problem);
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = form == 2 ? MOPLA_SCALING_COLUMNS : MOPLA_SCALING_BLOCKS;
    options.damp = form == 1 ? 3 : 0;
    return fit(form == 0   ? gaia_runs(problem, MOPLA_AUTO)
               : form == 1 ? packed(csr, MOPLA_AUTO)
                           : wrapped_matrix(csr_on_device(csr, 64, 32, 0)),
               csr, options, 2);
}

START_TEST(chosen_covariances_are_those_of_the_dense_inverse)
{
    if (_i > 0 && skips_long_run())
        return;
    const weighted_fit f = fit_gaia(_i, on_slow_gpu() ? 1 : 30);
    const int count = on_slow_gpu() ? 2 : _i == 1 ? 13 : 10;
    int64_t *chosen = scratch(count, sizeof *chosen);
    double *found = filled(count * count, NAN);
    for (int k = 0; k < count; k++)
        chosen[k] = (f.n - 1 + 17 * k * k) % f.n;
    OK(mopla_lsqr_covariance(f.result.lsqr, count, chosen, found));
    for (int k = 0; k < count * count; k++) {
        const int64_t i = chosen[k / count], j = chosen[k % count];
        EXPECT_NEAR(found[k], covariance_at(&f, i, j), 1e-6 * errors_product(&f, i, j));
    }
}

/* The stars' own blocks alone would be too small, by more than the stated accuracy. */
START_TEST(each_stars_covariance_is_within_its_stated_accuracy)
{
    if (skips_very_long_run())
        return;
    const int stars = 30;
    const weighted_fit f = fit_gaia(_i, stars);
    double *found = on_device(5 * f.n, filled(5 * f.n, NAN)), bias = 0;
    mopla_lsqr_errors_info info = MOPLA_LSQR_ERRORS_INFO_INIT;
    OK(mopla_lsqr_block_covariances(f.result.lsqr, 5, 5, stars - 1, found));
    OK(mopla_lsqr_describe_errors(f.result.lsqr, &info));
    ck_assert_double_le(info.block_error, 0.01);
    found = on_host(5 * f.n, found);
    for (int64_t k = 0; k < 5 * f.n; k++) {
        const int64_t i = k % f.n, j = i / 5 * 5 + k / f.n;
        if (i < 5 || i >= 5 * stars) {
            ck_assert(found[k] == 0);
            continue;
        }
        EXPECT_NEAR(found[k], covariance_at(&f, i, j), 4 * info.block_error * errors_product(&f, i, j));
        bias += i == j ? (found[k] / covariance_at(&f, i, j) - 1) / (5 * (stars - 1)) : 0;
    }
    EXPECT_NEAR(bias, 0, info.block_error / 2);
}

/* Columns c, d and d + gap e. The first unknown's covariances are those with the columns c, d and e. An empty
 * last column adds a null space. */
START_TEST(nearly_dependent_columns_do_not_spoil_the_others_variance)
{
    if (skips_very_long_run())
        return;
    enum { M = 1500, N = 100 };
    double *dense = random_values(M * N), *b = random_values(M), variance, error;
    for (int k = 0; k < M * N; k++)
        dense[k] = round(64 * dense[k]);
    const long double *solution = dense_solution(from_dense(M, N, dense), 0, b);
    for (int i = 0; i < M; i++)
        dense[i * N + 2] = dense[i * N + 1] + 0x1p-22 * dense[i * N + 2];
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = MOPLA_SCALING_COLUMNS;
    mopla_csr csr = *from_dense(M, N, dense);
    csr.cols += _i;
    const lsqr_outcome result = lsqr_from(packed(&csr, MOPLA_AUTO), options, b, NULL);
    const double expected = (double)solution[N] * pow(result.report.residual_norm, 2) / (M - N);
    OK(mopla_lsqr_covariance(result.lsqr, 1, &(int64_t){0}, &variance));
    OK(mopla_lsqr_exact_errors(result.lsqr, 1, &(int64_t){0}, &error));
    EXPECT_NEAR(variance / expected, 1, 1e-6);
    EXPECT_NEAR(error * error / expected, 1, 1e-8);
}

/* Two pairs, of which the second is seen only as its sum. */
START_TEST(undetermined_unknowns_have_no_bound_and_shared_rows_are_refused)
{
    const mopla_csr *csr =
        from_dense(5, 4, VECTOR(1, 0, 0, 0, 0, 1, 0, 0, 1, 1, 0, 0, 0, 0, 1, 1, 0, 0, 1, 1));
    const lsqr_outcome result =
        lsqr_from(packed(csr, MOPLA_AUTO), lsqr_defaults(), VECTOR(1, 1, -1, 1, 1), NULL);
    double chosen[9], *blocks = on_device(8, filled(8, NAN));
    OK(mopla_lsqr_covariance(result.lsqr, 3, (const int64_t[]){0, 2, 1}, chosen));
    OK(mopla_lsqr_block_covariances(result.lsqr, 0, 2, 2, blocks));
    /* The residual's square is 3, with 2 degrees of freedom, and the first pair's inverse is (2, -1; -1, 2)
     * / 3. */
    const double *found = on_host(8, blocks);
    for (int k = 0; k < 9; k++)
        ck_assert(k % 3 == 1 || k / 3 == 1 ? isinf(chosen[k]) : fabs(chosen[k] - (k % 4 ? -0.5 : 1)) < 1e-9);
    for (int k = 0; k < 8; k++)
        ck_assert(k % 4 >= 2 ? isinf(found[k]) : fabs(found[k] - (k % 5 ? -0.5 : 1)) < 1e-9);
    FAILS(mopla_lsqr_block_covariances(result.lsqr, 0, 1, 4, blocks), MOPLA_INVALID_INPUT, "share no row");
    FAILS(mopla_lsqr_block_covariances(result.lsqr, 1, 2, 2, blocks), MOPLA_INVALID_INPUT, "do not fit");
}

TEST_FILE(kernels, lsqr_covariance)
{
    tcase_add_loop_test(tests, weights_scale_the_rows_in_every_form, 0, 5);
    tcase_add_test(tests, bad_weights_are_named_and_new_ones_forget_the_last_solve);
    tcase_add_loop_test(tests, chosen_covariances_are_those_of_the_dense_inverse, 0, 3);
    tcase_add_loop_test(tests, each_stars_covariance_is_within_its_stated_accuracy, 0, 2);
    tcase_add_loop_test(tests, nearly_dependent_columns_do_not_spoil_the_others_variance, 0, 2);
    tcase_add_test(tests, undetermined_unknowns_have_no_bound_and_shared_rows_are_refused);
}
