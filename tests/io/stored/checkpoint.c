#include "tests/support/support.h"

typedef struct saver {
    mopla_lsqr *lsqr;
    int calls, stop_at; /* saves at every call, or else cancels at this one */
} saver;

static const char *name_of(int call)
{
    char *name = scratch(32, 1);
    snprintf(name, 32, call % 2 ? "%d.state" : "%d.gz", call);
    return name;
}

static int save(void *user, const mopla_progress *progress)
{
    (void)progress;
    saver *s = user;
    if (s->stop_at < 0)
        OK(mopla_lsqr_save(s->lsqr, name_of(s->calls)));
    return s->calls++ == s->stop_at;
}

static lsqr_outcome resumed(mopla_operator *A, mopla_lsqr_options options, const char *path, const double *b)
{
    const mopla_operator_info info = info_of(A);
    double *x = on_device(info.cols, filled(info.cols, NAN));
    lsqr_outcome result = {.report = MOPLA_LSQR_REPORT_INIT};
    OK(mopla_lsqr_create(A, &options, &result.lsqr));
    result.status =
        mopla_lsqr_resume(keep_lsqr(result.lsqr), path, on_device(info.rows, b), x, &result.report);
    result.x = on_host(info.cols, x);
    return result;
}

static void expect_same_end(lsqr_outcome found, lsqr_outcome expected, int64_t n)
{
    ck_assert(found.status == expected.status && found.report.resumed_at >= 0);
    for (int64_t j = 0; j < n; j++)
        EXPECT_NEAR(found.x[j], expected.x[j], on_gpu() ? 1e-6 * expected.report.solution_norm : 0);
    if (on_gpu())
        return;
    double *errors = filled(2 * n, NAN);
    OK(mopla_lsqr_estimated_errors(found.lsqr, errors));
    OK(mopla_lsqr_estimated_errors(expected.lsqr, errors + n));
    EXPECT_SAME(errors, errors + n, n);
    ck_assert(found.report.iterations == expected.report.iterations &&
              found.report.widened_at == expected.report.widened_at);
}

/* With replacements; with damping; with widening; and with the restarts of a solve that stagnates. */
START_TEST(a_solve_goes_on_with_the_same_bits_from_any_call_of_its_monitor)
{
    const int m = 40, n = 8;
    double *dense = random_values(m * n);
    for (int i = 0; i < m && _i == 2; i++)
        dense[i * n] = dense[i * n + 1] + 1e-3 * dense[i * n];
    mopla_operator *A = packed(from_dense(m, n, dense), _i % 2 ? MOPLA_FP64 : MOPLA_BF16);
    const double *b = random_values(m), *x0 = random_values(n);
    mopla_lsqr_options options = lsqr_defaults();
    options.damp = _i == 1;
    options.scale = (mopla_scaling)(_i == 1);
    options.atol = _i == 3 ? 0 : options.atol;
    const lsqr_outcome whole = lsqr_from(A, options, b, x0);
    ck_assert((whole.report.widened_at >= 0) == (_i == 2) &&
              (whole.report.stop == MOPLA_STOP_STAGNATED) == (_i == 3));

    saver s = {.stop_at = -1};
    mopla_lsqr_options saving = options;
    saving.monitor = save;
    saving.monitor_user = &s;
    OK(mopla_lsqr_create(A, &saving, &s.lsqr));
    ck_assert(mopla_lsqr_solve(keep_lsqr(s.lsqr), on_device(m, b), on_device(n, x0), NULL) == whole.status);
    for (int call = 0, calls = s.calls; call < calls; call += on_slow_gpu() ? 13 : 1) {
        expect_same_end(resumed(A, options, name_of(call), b), whole, n);
        s = (saver){s.lsqr, 0, call};
        mopla_lsqr_solve(s.lsqr, on_device(m, b), on_device(n, x0), NULL);
        OK(mopla_lsqr_save(s.lsqr, "cancelled"));
        expect_same_end(resumed(A, options, "cancelled", b), whole, n);
    }
    OK(mopla_lsqr_save(whole.lsqr, "ended"));
    expect_same_end(resumed(A, options, "ended", b), whole, n);
}

/* Through the solve, the search for a shorter solution, and its end. */
START_TEST(so_does_a_preconditioned_solve)
{
    if (skips_very_long_run())
        return;
    const mopla_csr *csr = fixed_effects(1000, 300, 0);
    mopla_operator *A = packed(csr, MOPLA_AUTO);
    const double *b = random_values(csr->rows), *x0 = random_values(csr->cols);
    const lsqr_outcome whole = lsqr_from(A, lsqr_defaults(), b, x0);
    ck_assert(whole.report.solved_at > 0 && whole.report.scale == MOPLA_SCALING_BLOCKS);
    saver s = {.stop_at = -1};
    mopla_lsqr_options saving = lsqr_defaults();
    saving.monitor = save;
    saving.monitor_user = &s;
    OK(mopla_lsqr_create(A, &saving, &s.lsqr));
    OK(mopla_lsqr_solve(keep_lsqr(s.lsqr), on_device(csr->rows, b), on_device(csr->cols, x0), NULL));
    OK(mopla_lsqr_save(s.lsqr, name_of(s.calls)));
    for (int call = 0; call <= s.calls; call++) {
        const lsqr_outcome found = resumed(A, lsqr_defaults(), name_of(call), b);
        OK(found.status);
        for (int64_t j = 0; j < csr->cols; j++)
            EXPECT_NEAR(found.x[j], whole.x[j], on_gpu() ? 1e-6 * whole.report.solution_norm : 0);
        ck_assert(on_gpu() || found.report.iterations == whole.report.iterations);
    }
}

START_TEST(a_solve_may_go_on_in_another_layout_or_format)
{
    const mopla_csr *csr = generated("gaia:1");
    const double *b = gaia_rhs("gaia:1");
    mopla_lsqr_options options = lsqr_defaults();
    options.max_iterations = 5;
    OK(mopla_lsqr_save(lsqr_from(gaia_runs("gaia:1", _i ? MOPLA_FP32 : MOPLA_FP64), options, b, NULL).lsqr,
                       "state"));
    const lsqr_outcome result =
        resumed(packed(csr, _i ? MOPLA_FP64 : MOPLA_FP32), lsqr_defaults(), "state", b);
    OK(result.status);
    ck_assert_int_eq(result.report.resumed_at, 5);
    expect_least_squares(csr, lsqr_defaults(), b, result);
}

static mopla_operator *small(double first, double second)
{
    return packed(from_dense(3, 2, VECTOR(first, 0, second, 1, 1, 1)), MOPLA_AUTO);
}

START_TEST(a_checkpoint_of_another_problem_is_refused)
{
    const double b[] = {1, 2, 4};
    mopla_lsqr_options options = lsqr_defaults();
    OK(mopla_lsqr_save(lsqr_from(small(1, 2), options, b, NULL).lsqr, "state"));
    OK(resumed(small(1, 2), options, "state", b).status);
    mopla_operator *const others[] = {small(1 + 1e-9, 2), small(-1, 2), small(2, 1)};
    for (int k = 0; k < 3; k++)
        FAILS(resumed(others[k], options, "state", b).status, MOPLA_INVALID_INPUT, "its matrix differs");
    FAILS(resumed(small(1, 2), options, "state", VECTOR(2, 1, 4)).status, MOPLA_INVALID_INPUT,
          "right-hand side");
    FAILS(resumed(packed(SQUARE(1, 1), MOPLA_AUTO), options, "state", b).status, MOPLA_INVALID_INPUT,
          "of 3 x 2");
    options.scale = MOPLA_SCALING_COLUMNS;
    FAILS(resumed(small(1, 2), options, "state", b).status, MOPLA_INVALID_INPUT, "scaling");
    options.damp = 1;
    FAILS(resumed(small(1, 2), options, "state", b).status, MOPLA_INVALID_INPUT, "damping");
    FAILS(resumed(small(1, 2), options, "absent", b).status, MOPLA_INVALID_INPUT, "cannot open absent");
}

START_TEST(a_checkpoint_with_any_byte_changed_or_of_any_other_length_is_refused)
{
    const lsqr_outcome result = lsqr_from(small(1, 2), lsqr_defaults(), VECTOR(1, 2, 4), NULL);
    FAILS(mopla_lsqr_save(result.lsqr, "absent/state"), MOPLA_CANNOT_WRITE, "absent/state");
    OK(mopla_lsqr_save(result.lsqr, "state"));
    unsigned char bytes[1024] = {0};
    FILE *file = fopen("state", "rb");
    ck_assert(file);
    const size_t length = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    double *b = on_device(3, VECTOR(1, 2, 4)), *x = on_device(2, VECTOR(0, 0));
    for (size_t at = 0; at < length; at += on_slow_gpu() ? 17 : 1) {
        OK(mopla_file_write(ctx, "bad", at, bytes));
        FAILS(mopla_lsqr_resume(result.lsqr, "bad", b, x, NULL), MOPLA_INVALID_INPUT, "damaged");
        bytes[at] ^= 4;
        OK(mopla_file_write(ctx, "bad", length, bytes));
        FAILS(mopla_lsqr_resume(result.lsqr, "bad", b, x, NULL), MOPLA_INVALID_INPUT,
              at == 17 ? "version 1026" : "damaged");
        bytes[at] ^= 4;
    }
    OK(mopla_file_write(ctx, "bad", length + 1, bytes));
    FAILS(mopla_lsqr_resume(result.lsqr, "bad", b, x, NULL), MOPLA_INVALID_INPUT, "too long");
    FAILS(mopla_lsqr_save(result.lsqr, "state"), MOPLA_INVALID_INPUT, "nothing to save");
    OK(mopla_lsqr_resume(result.lsqr, "state", b, x, NULL));
}

TEST_FILE(kernels, checkpoint)
{
    tcase_add_loop_test(tests, a_solve_goes_on_with_the_same_bits_from_any_call_of_its_monitor, 0, 4);
    tcase_add_test(tests, so_does_a_preconditioned_solve);
    tcase_add_loop_test(tests, a_solve_may_go_on_in_another_layout_or_format, 0, 2);
    tcase_add_test(tests, a_checkpoint_of_another_problem_is_refused);
    tcase_add_test(tests, a_checkpoint_with_any_byte_changed_or_of_any_other_length_is_refused);
}
