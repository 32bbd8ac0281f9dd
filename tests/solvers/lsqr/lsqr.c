#include "tests/support/support.h"

enum { FORMS = 3 };

static mopla_operator *in_form(int form, const mopla_csr *csr)
{
    return form == 0   ? packed(csr, MOPLA_AUTO)
           : form == 1 ? wrapped_matrix(csr_on_device(csr, 32, 32, 0))
                       : as_functions(packed(csr, MOPLA_AUTO));
}

static const mopla_csr *three_by_two(void)
{
    return from_dense(3, 2, VECTOR(1, 0, 0, 1, 1, 1));
}

static double *estimated_errors(lsqr_outcome result, int64_t n)
{
    double *errors = on_device(n, filled(n, NAN));
    OK(mopla_lsqr_estimated_errors(result.lsqr, errors));
    return on_host(n, errors);
}

START_TEST(damping_pulls_toward_zero_from_any_start)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = 1;
    const lsqr_outcome result = lsqr_from(in_form(_i, SQUARE(1, 1)), options, VECTOR(2), VECTOR(4));
    OK(result.status);
    EXPECT_NEAR(result.x[0], 1, 1e-14);
}

START_TEST(both_calls_give_the_errors_of_a_small_problem_exactly)
{
    const lsqr_outcome result =
        lsqr_from(in_form(_i, three_by_two()), lsqr_defaults(), VECTOR(1, 1, 0), NULL);
    double exact[2];
    OK(mopla_lsqr_exact_errors(result.lsqr, 2, (const int64_t[]){1, 0}, exact));
    for (int j = 0; j < 2; j++) {
        EXPECT_NEAR(result.x[j], 1.0 / 3, 1e-14);
        EXPECT_NEAR(exact[j], sqrt(8.0 / 9), 1e-14);
        EXPECT_NEAR(estimated_errors(result, 2)[j], sqrt(8.0 / 9), 1e-14);
    }
}

START_TEST(reaching_the_limit_is_a_failure_that_keeps_the_iterate)
{
    const mopla_csr *csr = SQUARE(3, 1, 0, 0, 0, 2, 0, 0, 0, 3);
    mopla_lsqr_options options = lsqr_defaults();
    options.max_iterations = 1;
    const lsqr_outcome result = lsqr_from(in_form(_i, csr), options, filled(3, 1), NULL);
    FAILS(result.status, MOPLA_NOT_CONVERGED, "limit reached after 1 iteration,");
    ck_assert(result.report.stop == MOPLA_STOP_LIMIT && result.report.rule == MOPLA_RULE_NONE);
    EXPECT_NEAR(result.x[2], 3.0 / 7, 1e-14);
    expect_least_squares(csr, options, filled(3, 1), result);
}

START_TEST(a_zero_right_hand_side_gives_zero_from_any_start)
{
    const lsqr_outcome result =
        lsqr_from(in_form(_i, three_by_two()), lsqr_defaults(), VECTOR(0, 0, 0), VECTOR(1, 1));
    OK(result.status);
    EXPECT_SAME(result.x, VECTOR(0, 0), 2);
}

START_TEST(empty_rows_and_columns_are_fine_and_undetermined_unknowns_have_no_bound)
{
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = (mopla_scaling)(_i / FORMS);
    const mopla_csr *csr =
        from_dense(5, 4, VECTOR(2, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 2, 0, 0, 0, 0, 0, 0, 0));
    const lsqr_outcome result =
        lsqr_from(in_form(_i % FORMS, csr), options, VECTOR(1, 1, 4, 3, 0), VECTOR(0, 7, 0, 0));
    OK(result.status);
    for (int j = 0; j < 4; j++)
        EXPECT_NEAR(result.x[j], VECTOR(1, 7, 2, 2)[j], 1e-13);
    double errors[3];
    OK(mopla_lsqr_exact_errors(result.lsqr, 3, (const int64_t[]){0, 1, 2}, errors));
    const double *all = estimated_errors(result, 4);
    /* The residual's square is 3, the rank 2 of 5 rows, and the first column's square 8. */
    EXPECT_NEAR(errors[0], sqrt(3.0 / 3 / 8), 1e-13);
    EXPECT_NEAR(all[0], errors[0], 1e-13);
    ck_assert(isinf(errors[1]) && isinf(errors[2]) && isinf(all[1]) && isinf(all[2]) && isinf(all[3]));
    for (int rows = 0; rows < 3; rows++) {
        const lsqr_outcome none = lsqr_from(in_form(_i % FORMS, matrix_done(matrix_new(rows, 2 - rows, 0))),
                                            options, VECTOR(3, 4), NULL);
        ck_assert(none.status == MOPLA_OK && none.report.iterations == 0 &&
                  none.report.residual_norm == VECTOR(0, 3, 5)[rows]);
    }
}

START_TEST(scaling_keeps_the_meaning_of_the_damping)
{
    const int m = 30, n = 8;
    double *dense = random_values(m * n);
    for (int k = 0; k < m * n; k++)
        dense[k] *= pow(3, k % n - 4);
    const mopla_csr *csr = from_dense(m, n, dense);
    const double *b = random_values(m);
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = 0.5;
    options.atol = 1e-13;
    options.scale = (mopla_scaling)(_i % 2);
    const lsqr_outcome result = lsqr_from(_i / 2 < FORMS ? in_form(_i / 2, csr) : packed(csr, MOPLA_FP16),
                                          options, b, random_values(n));
    OK(result.status);
    expect_least_squares(csr, options, b, result);
    const long double *solution = dense_solution(csr, options.damp, b);
    for (int j = 0; j < n; j++)
        EXPECT_NEAR(result.x[j], (double)solution[j * (2 * n + 1) + 2 * n], 1e-9);
    const int64_t chosen = 2;
    double error;
    OK(mopla_lsqr_exact_errors(result.lsqr, 1, &chosen, &error));
    const double deviation =
        hypot(result.report.residual_norm, options.damp * result.report.solution_norm) / sqrt(m);
    EXPECT_NEAR(error, deviation * sqrt((double)solution[chosen * (2 * n + 1) + n + chosen]), 1e-10 * error);
}

START_TEST(the_size_of_the_data_does_not_matter)
{
    const double sizes[][2] = {{1e200, 1e200}, {1e-200, 1e-200}, {1e150, 1e-120}, {1e-150, 1e120}},
                 a = sizes[_i][0], c = sizes[_i][1];
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = (mopla_scaling)(_i % 2);
    options.damp = a;
    const lsqr_outcome result = lsqr_from(packed(from_dense(3, 2, VECTOR(a, 0, 0, a, a, a)), MOPLA_AUTO),
                                          options, VECTOR(c, 2 * c, 0), NULL);
    OK(result.status);
    EXPECT_NEAR(result.x[0] * a / c, 1.0 / 8, 1e-13);
    EXPECT_NEAR(result.x[1] * a / c, 5.0 / 8, 1e-13);
    ck_assert(isnormal(estimated_errors(result, 2)[0]));
}

START_TEST(a_solution_outside_a_double_is_no_success)
{
    const double a = _i ? 1e300 : 1e-300;
    const lsqr_outcome result =
        lsqr_from(packed(SQUARE(1, a), MOPLA_AUTO), lsqr_defaults(), VECTOR(1 / a), NULL);
    ck_assert(result.status == MOPLA_NOT_CONVERGED && isfinite(result.x[0]) && result.report.iterations < 20);
}

/* The rounded matrix's own solution is further off than this, even at 48 bits. */
START_TEST(every_storage_ends_at_the_fp64_solution)
{
    const int m = 60, n = 6;
    const mopla_csr *csr = from_dense(m, n, random_values(m * n));
    const double *b = random_values(m);
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = 1e-15;
    const lsqr_outcome result = lsqr_from(packed(csr, (mopla_format)_i), options, b, NULL);
    OK(result.status);
    ck_assert(result.report.matrix_formats == (mopla_format_set)1 << _i && result.report.widened_at < 0);
    const long double *solution = dense_solution(csr, 0, b);
    for (int j = 0; j < n; j++)
        EXPECT_NEAR(result.x[j], (double)solution[j * (2 * n + 1) + 2 * n], 2e-14);
}

/* Columns that differ only by `gap`. */
static const mopla_csr *nearly_dependent(int m, int n, double gap)
{
    double *dense = random_values(m * n);
    for (int i = 0; i < m; i++)
        dense[i * n + 1] = dense[i * n] + gap * dense[i * n + 1];
    return from_dense(m, n, dense);
}

static mopla_operator *dense_runs(const mopla_csr *csr)
{
    const mopla_section all = mopla_section_runs(1, csr->cols, 0);
    const mopla_sparse_options options = storing_as(MOPLA_AUTO);
    mopla_run_builder *builder;
    mopla_operator *A;
    OK(mopla_run_builder_create(ctx, csr->rows, csr->cols, 1, &all, &options, &builder));
    OK(mopla_run_builder_append(builder, csr->rows, scratch(csr->rows, sizeof(int64_t)), csr->value));
    OK(mopla_run_builder_finish(builder, &A));
    mopla_run_builder_destroy(builder);
    return keep_operator(A);
}

START_TEST(a_format_that_is_too_narrow_is_left)
{
    const mopla_csr *csr = nearly_dependent(300, 24, 1e-5);
    const double *b = random_values(300);
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = MOPLA_SCALING_NONE;
    const lsqr_outcome result = lsqr_from(_i ? packed(csr, MOPLA_BF16) : dense_runs(csr), options, b, NULL);
    OK(result.status);
    ck_assert(result.report.widened_at > 0 && result.report.matrix_formats >> MOPLA_FP64 & 1);
    expect_least_squares(csr, lsqr_defaults(), b, result);
}

START_TEST(automatic_storage_reads_all_where_heads_save_little_or_could_lengthen_the_solution)
{
    const mopla_csr *csr = from_dense(40, _i ? 41 : 2, random_values(40 * 41));
    mopla_operator *A = _i == 2 ? packed_as_if_large(generated("gaia:1")) : dense_runs(csr);
    mopla_lsqr_options options = lsqr_defaults();
    options.max_iterations = 1;
    ck_assert(info_of(A).iteration_formats == 1 << MOPLA_SEG32);
    ck_assert(lsqr_from(A, options, random_values(info_of(A).rows), NULL).report.matrix_formats ==
              1 << MOPLA_FP64);
}

START_TEST(conlim_and_an_unreachable_tolerance_end_promptly_with_the_best_iterate)
{
    const mopla_csr *csr = nearly_dependent(40, 10, _i ? 0 : 1e-6);
    const double *b = random_values(40);
    mopla_lsqr_options options = lsqr_defaults();
    options.conlim = _i ? 0 : 1e4;
    options.atol = _i ? 0 : options.atol;
    const lsqr_outcome result = lsqr_from(packed(csr, MOPLA_AUTO), options, b, NULL);
    FAILS(result.status, MOPLA_NOT_CONVERGED, _i ? "stagnated" : "raise conlim");
    ck_assert(result.report.stop == (_i ? MOPLA_STOP_STAGNATED : MOPLA_STOP_ILL_CONDITIONED) &&
              result.report.iterations < 100);
    expect_least_squares(csr, options, b, result);
    if (_i)
        ck_assert(result.report.normal_residual_norm < 1e-13 && fabs(result.x[0] - result.x[1]) < 1e-6);
}

START_TEST(gaia_is_solved_alike_in_runs_and_csr_and_has_the_dense_standard_errors)
{
    if (_i > 0 && skips_long_run())
        return;
    const char *problem = on_slow_gpu() ? "gaia:2" : "gaia:24";
    const mopla_csr *csr = generated(problem);
    const int64_t n = csr->cols, width = 2 * n + 1;
    const double *b = gaia_rhs(problem);
    mopla_lsqr_options options = lsqr_defaults();
    options.scale = MOPLA_SCALING_COLUMNS;
    const lsqr_outcome result =
        lsqr_from(_i ? packed(csr, MOPLA_SEG32) : gaia_runs(problem, MOPLA_AUTO), options, b, NULL);
    OK(result.status);
    ck_assert(result.report.matrix_formats >> MOPLA_SEG32 & 1);
    expect_least_squares(csr, options, b, result);
    const long double *solution = dense_solution(csr, 0, b);
    const double deviation = result.report.residual_norm / sqrt((double)(csr->rows - n));
    EXPECT_NEAR(deviation, 0.01, 4 * 0.01 / sqrt(2.0 * (double)(csr->rows - n)));
    for (int64_t j = 0; j < n; j++) {
        const double error = deviation * sqrt((double)solution[j * width + n + j]);
        double known, found;
        OK(mopla_problem_solution(ctx, problem, j, 1, &known));
        EXPECT_NEAR(result.x[j], (double)solution[j * width + 2 * n], 1e-4 * error);
        EXPECT_NEAR(result.x[j], known, 4.5 * error);
        if (j % (on_slow_gpu() ? n : 11) == 10) {
            OK(mopla_lsqr_exact_errors(result.lsqr, 1, &j, &found));
            EXPECT_NEAR(found, error, 1e-10 * error);
        }
    }
}

typedef struct history {
    int calls, checks;
    int64_t cancel_at;
    mopla_progress last;
} history;

static int record(void *user, const mopla_progress *progress)
{
    history *h = user;
    h->calls++;
    h->checks += progress->checked;
    h->last = *progress;
    return progress->iteration == h->cancel_at;
}

START_TEST(the_monitor_sees_every_iteration_and_can_cancel)
{
    const mopla_csr *csr = from_dense(30, 10, random_values(300));
    const double *b = random_values(30);
    history h = {.cancel_at = _i ? 3 : -1};
    mopla_lsqr_options options = lsqr_defaults();
    options.monitor = record;
    options.monitor_user = &h;
    const lsqr_outcome result = lsqr_from(packed(csr, MOPLA_AUTO), options, b, NULL);
    ck_assert(result.status == (_i ? MOPLA_CANCELLED : MOPLA_OK) &&
              h.calls - h.checks == result.report.iterations);
    ck_assert(h.last.iteration == result.report.iterations && h.last.checked == !_i &&
              (!_i || h.last.iteration == 3));
    EXPECT_NEAR(h.last.relative_residual, result.report.residual_norm / norm_of(30, b), 1e-13);
    EXPECT_NEAR(h.last.relative_normal_residual,
                result.report.normal_residual_norm / result.report.matrix_norm / result.report.residual_norm,
                1e-13);
    expect_least_squares(csr, options, b, result);
}

/* The identity of order 2, which goes wrong after `*user` calls: with NaN if that is odd, and else by
 * failing. */
static int unreliable(void *user, const double *x, double *y)
{
    int *left = user;
    double host[2];
    *left -= 2;
    if (mopla_vector_download(ctx, 2, x, host) != MOPLA_OK || (*left < 0 && *left % 2 == 0))
        return 7;
    host[1] *= *left < 0 ? NAN : 3;
    return mopla_vector_upload(ctx, 2, host, y);
}

START_TEST(a_function_that_goes_wrong_at_any_call_is_no_success)
{
    for (int calls = 0, left = -1; left < 0; calls++) {
        mopla_operator *A;
        left = 2 * calls + _i;
        OK(mopla_operator_create_with_transpose(ctx, 2, 2, unreliable, unreliable, &left, &A));
        const lsqr_outcome result = lsqr_from(keep_operator(A), lsqr_defaults(), VECTOR(1, 1), NULL);
        ck_assert(left >= 0 ? result.status == MOPLA_OK
                  : _i      ? result.status != MOPLA_OK && isfinite(result.x[1])
                            : result.status == MOPLA_CALLBACK_FAILED);
        ck_assert((mopla_lsqr_save(result.lsqr, "state") == MOPLA_INVALID_INPUT) ==
                  (result.status != MOPLA_OK));
    }
}

START_TEST(bad_arguments_are_named)
{
    mopla_operator *A = packed(three_by_two(), MOPLA_AUTO);
    FAILS(lsqr_from(A, lsqr_defaults(), VECTOR(1, 1, NAN), NULL).status, MOPLA_INVALID_INPUT,
          "entry 3 of the right-hand side");
    const lsqr_outcome failed = lsqr_from(A, lsqr_defaults(), VECTOR(1, 1, 1), VECTOR(0, INFINITY));
    FAILS(failed.status, MOPLA_INVALID_INPUT, "entry 2 of the starting vector");
    double error;
    FAILS(mopla_lsqr_exact_errors(failed.lsqr, 1, &(int64_t){0}, &error), MOPLA_INVALID_INPUT,
          "need a solve");
    FAILS(mopla_lsqr_exact_errors(lsqr_from(A, lsqr_defaults(), VECTOR(1, 1, 1), NULL).lsqr, 1, &(int64_t){2},
                                  &error),
          MOPLA_INVALID_INPUT, "no unknown 2");
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = NAN;
    FAILS(mopla_lsqr_set_options(failed.lsqr, &options), MOPLA_INVALID_INPUT, "damp is nan");
}

START_TEST(an_unreachable_tolerance_does_not_run_off_along_a_null_vector)
{
    enum { M = 35, N = 24, RANK = 8 };
    for (int trial = 0; trial < (on_slow_gpu() ? 1 : 10); trial++) {
        const double *left = random_values(M * RANK), *right = random_values(RANK * N), *b = random_values(M);
        double *dense = filled(M * N, 0);
        for (int k = 0; k < M * N * RANK; k++)
            dense[k / RANK] += left[k / RANK / N * RANK + k % RANK] * right[k % RANK * N + k / RANK % N];
        mopla_operator *A = packed(from_dense(M, N, dense), MOPLA_AUTO);
        mopla_lsqr_options options = lsqr_defaults();
        const double shortest = lsqr_from(A, options, b, NULL).report.solution_norm;
        options.atol = 0;
        EXPECT_NEAR(lsqr_from(A, options, b, NULL).report.solution_norm, shortest, 1e-6 * shortest);
    }
}

START_TEST(exact_errors_do_not_depend_on_a_low_conlim_or_the_storage)
{
    const mopla_csr *csr =
        _i ? from_dense(3, 5, random_values(15)) : from_dense(3, 2, VECTOR(1, 1, 1, 1.01, 1, 0.99));
    mopla_lsqr_options options = lsqr_defaults();
    options.conlim = _i ? 1e8 : 10;
    options.atol = _i ? options.atol : 0.1;
    double error;
    OK(mopla_lsqr_exact_errors(lsqr_from(packed(csr, MOPLA_FP32), options, VECTOR(1, 0, 2), NULL).lsqr, 1,
                               (const int64_t[]){0}, &error));
    ck_assert(_i ? isinf(error) : isfinite(error));
}

START_TEST(duplicates_that_cancel_do_not_inflate_the_norm)
{
    const mopla_csr csr = mopla_csr_from_int64(2, 2, (const int64_t[]){0, 2, 3}, (const int64_t[]){0, 0, 1},
                                               VECTOR(0x1p40, 1 - 0x1p40, 2));
    mopla_lsqr_options options = lsqr_defaults();
    options.atol = 1e-3;
    const lsqr_outcome result =
        lsqr_from(wrapped_matrix(csr_on_device(&csr, 64, 64, 0)), options, VECTOR(1, 3), NULL);
    EXPECT_NEAR(result.x[1], 1.5, 0.01);
    EXPECT_NEAR(result.report.matrix_norm, sqrt(5), 1);
}

static int apply_forward(void *A, const double *x, double *y)
{
    return mopla_apply(A, 1, x, 0, y);
}

START_TEST(a_wrong_transpose_is_named)
{
    mopla_operator *A;
    OK(mopla_operator_create_with_transpose(ctx, 2, 2, apply_forward, apply_forward,
                                            packed(SQUARE(2, 1, 5, -5, 2), MOPLA_AUTO), &A));
    FAILS(lsqr_from(keep_operator(A), lsqr_defaults(), VECTOR(1, 1), NULL).status, MOPLA_INVALID_INPUT,
          "not the transpose");
}

TEST_FILE(kernels, lsqr)
{
    tcase_add_test(tests, an_unreachable_tolerance_does_not_run_off_along_a_null_vector);
    tcase_add_loop_test(tests, exact_errors_do_not_depend_on_a_low_conlim_or_the_storage, 0, 2);
    tcase_add_test(tests, duplicates_that_cancel_do_not_inflate_the_norm);
    tcase_add_test(tests, a_wrong_transpose_is_named);
    tcase_add_loop_test(tests, damping_pulls_toward_zero_from_any_start, 0, FORMS);
    tcase_add_loop_test(tests, both_calls_give_the_errors_of_a_small_problem_exactly, 0, FORMS);
    tcase_add_loop_test(tests, reaching_the_limit_is_a_failure_that_keeps_the_iterate, 0, FORMS);
    tcase_add_loop_test(tests, a_zero_right_hand_side_gives_zero_from_any_start, 0, FORMS);
    tcase_add_loop_test(tests, empty_rows_and_columns_are_fine_and_undetermined_unknowns_have_no_bound, 0,
                        2 * FORMS);
    tcase_add_loop_test(tests, scaling_keeps_the_meaning_of_the_damping, 0, 2 * FORMS + 2);
    tcase_add_loop_test(tests, the_size_of_the_data_does_not_matter, 0, 4);
    tcase_add_loop_test(tests, a_solution_outside_a_double_is_no_success, 0, 2);
    tcase_add_loop_test(tests, every_storage_ends_at_the_fp64_solution, FIRST_FORMAT, FORMATS_END);
    tcase_add_loop_test(tests, a_format_that_is_too_narrow_is_left, 0, 2);
    tcase_add_loop_test(
        tests, automatic_storage_reads_all_where_heads_save_little_or_could_lengthen_the_solution, 0, 3);
    tcase_add_loop_test(tests, conlim_and_an_unreachable_tolerance_end_promptly_with_the_best_iterate, 0, 2);
    tcase_add_loop_test(tests, gaia_is_solved_alike_in_runs_and_csr_and_has_the_dense_standard_errors, 0, 2);
    tcase_add_loop_test(tests, the_monitor_sees_every_iteration_and_can_cancel, 0, 2);
    tcase_add_loop_test(tests, a_function_that_goes_wrong_at_any_call_is_no_success, 0, 2);
    tcase_add_test(tests, bad_arguments_are_named);
}
