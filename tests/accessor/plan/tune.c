/* The tuner, on work whose time is modelled, so that the best plan is known. */
#include "tests/support/support.h"

enum { IDS = 6 };

typedef struct model {
    mopla_context *ctx;
    int runs, cancel_at;
    double fixed_seconds, error_floor, offset;
} model;

/* Buffer k takes time by its bytes, and its rounding errors count 10^-2k. */
static mopla_status work(void *user, mopla_trial *trial)
{
    model *m = user;
    const double values[] = {0.1, 0.7 + m->offset, 1.0 / 3};
    if (++m->runs == m->cancel_at)
        return MOPLA_CANCELLED;
    trial->seconds = m->fixed_seconds;
    trial->error = m->error_floor;
    for (int k = 0; k < IDS; k++) {
        mopla_buffer *buffer;
        double stored[3] = {0};
        STEP(mopla_buffer_create(m->ctx, (char[]){(char)('a' + k), 0}, 3, &buffer));
        mopla_status packed = mopla_buffer_pack(buffer, values);
        packed = packed == MOPLA_OK ? mopla_buffer_upload(buffer) : packed;
        packed = packed == MOPLA_OK ? mopla_buffer_unpack(buffer, stored) : packed;
        trial->seconds += (double)mopla_buffer_bytes(buffer);
        mopla_buffer_destroy(buffer);
        STEP(packed);
        for (int i = 0; i < 3; i++)
            trial->error += fabs(stored[i] - values[i]) * pow(100, -k);
    }
    return MOPLA_OK;
}

static int bits_of(const char *id)
{
    mopla_plan_info info = MOPLA_PLAN_INFO_INIT;
    OK(mopla_plan_describe(ctx, id, &info));
    return mopla_format_bits(info.format);
}

START_TEST(it_finds_the_best_of_half_a_million_plans_in_a_few_dozen_runs)
{
    model m = {.ctx = ctx};
    mopla_tuning *tuning;
    mopla_tune_options options = MOPLA_TUNE_OPTIONS_INIT;
    options.max_error = 1e-10;
    OK(mopla_tune(ctx, work, &m, &options, &tuning));
    const int best[IDS] = {64, 32, 32, 16, 16, 16};
    for (int k = 0; k < IDS; k++)
        ck_assert_int_eq(bits_of(mopla_tuning_id(tuning, k)), best[k]);
    ck_assert(!mopla_tuning_id(tuning, IDS) && mopla_tuning_count(tuning) <= 5 * IDS + 7 && m.runs <= 45);
    int chosen = 0;
    for (int64_t k = 0; k < mopla_tuning_count(tuning); k++) {
        mopla_candidate_info c = MOPLA_CANDIDATE_INFO_INIT;
        OK(mopla_tuning_describe(tuning, k, &c));
        ck_assert(!c.chosen || (c.error <= 1e-10 && c.runs == 4 && c.seconds == 66));
        ck_assert(k > 0 ||
                  (c.error == 0 && c.on_front && strcmp(mopla_tuning_choice(tuning, 0, 0), "fp64") == 0));
        chosen += c.chosen;
    }
    ck_assert_int_eq(chosen, 1);
    mopla_tuning_destroy(tuning);

    OK(mopla_plan_write(ctx, "plan.yaml"));
    use_threads(1);
    OK(mopla_plan_read(ctx, "plan.yaml"));
    mopla_trial again = {0};
    OK(work(&(model){.ctx = ctx}, &again));
    ck_assert(again.error <= 1e-10 && again.seconds == 66);
}

START_TEST(a_gain_within_the_noise_and_a_failure_leave_the_plan_as_it_was)
{
    mopla_plan_entry single = MOPLA_PLAN_ENTRY_INIT;
    single.format = MOPLA_FP32;
    OK(mopla_plan_set(ctx, "f", &single));
    ck_assert(mopla_tune(ctx, work, &(model){ctx, .cancel_at = 1}, NULL, NULL) == MOPLA_CANCELLED);
    ck_assert(mopla_tune(ctx, work, &(model){ctx, .cancel_at = 9}, NULL, NULL) == MOPLA_CANCELLED);
    FAILS(mopla_tune(ctx, work, &(model){ctx, .error_floor = 1}, NULL, NULL), MOPLA_NOT_CONVERGED,
          "even FP64");
    FAILS(mopla_tune(ctx, work, &(model){ctx, .error_floor = NAN}, NULL, NULL), MOPLA_NOT_CONVERGED,
          "even FP64");
    ck_assert(bits_of("e") == 64 && bits_of("f") == 32);
    OK(mopla_tune(ctx, work, &(model){ctx, .fixed_seconds = 1e4}, NULL, NULL));
    ck_assert(bits_of("e") == 64 && bits_of("f") == 32);
}

START_TEST(tuning_again_records_the_ranges_again_and_fp64_has_none)
{
    mopla_tune_options options = MOPLA_TUNE_OPTIONS_INIT;
    options.max_error = 1e-10;
    OK(mopla_tune(ctx, work, &(model){.ctx = ctx}, &options, NULL));
    OK(mopla_tune(ctx, work, &(model){ctx, .offset = 2}, &options, NULL));
    mopla_plan_info wide = MOPLA_PLAN_INFO_INIT, narrow = wide;
    OK(mopla_plan_describe(ctx, "a", &wide));
    OK(mopla_plan_describe(ctx, "f", &narrow));
    ck_assert(wide.format == MOPLA_FP64 && isnan(wide.highest) && narrow.highest > 2.7);
}

/* `user` is the status of each run after the reference. */
static mopla_status careless_work(void *user, mopla_trial *trial)
{
    mopla_buffer *buffer;
    STEP(mopla_buffer_create(ctx, "a", 1, &buffer));
    mopla_buffer_destroy(buffer);
    return trial->is_reference ? MOPLA_OK : *(mopla_status *)user;
}

START_TEST(a_fault_of_the_function_is_not_blamed_on_precision)
{
    FAILS(mopla_tune(ctx, careless_work, &(mopla_status){MOPLA_OK}, NULL, NULL), MOPLA_INVALID_INPUT,
          "did not set");
    ck_assert(mopla_tune(ctx, careless_work, &(mopla_status){MOPLA_SINGULAR}, NULL, NULL) == MOPLA_SINGULAR);
}

static mopla_status whole_job(model *m)
{
    STEP(mopla_context_create(&target, &m->ctx));
    STEP(mopla_plan_read(m->ctx, "plan.yaml"));
    mopla_tuning *tuning;
    mopla_candidate_info reference = MOPLA_CANDIDATE_INFO_INIT;
    STEP(mopla_tune(m->ctx, work, m, NULL, &tuning));
    const mopla_status described = mopla_tuning_describe(tuning, 0, &reference);
    mopla_tuning_destroy(tuning);
    STEP(described);
    return mopla_plan_write(m->ctx, "out.yaml");
}

/* After the reference, a failure only rules out that plan. */
START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    const int64_t live = allocated.live;
    int refused = 0;
    write_file("plan.yaml", "version: 1\nbuffers: {a: fp32}");
    for (int failing = 1; failing < 45; failing++) {
        model m = {0};
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = whole_job(&m);
        EXPECT(status == MOPLA_OUT_OF_MEMORY || (status == MOPLA_OK && m.runs > 1), "allocation %d: %s",
               failing, mopla_context_message(m.ctx));
        refused += status != MOPLA_OK;
        mopla_context_destroy(m.ctx);
        EXPECT(allocated.live == live, "allocation %d leaks", failing);
    }
    ck_assert(refused > 2 * IDS && refused < 44);
}

TEST_FILE(kernels, tune)
{
    tcase_add_test(tests, it_finds_the_best_of_half_a_million_plans_in_a_few_dozen_runs);
    tcase_add_test(tests, a_gain_within_the_noise_and_a_failure_leave_the_plan_as_it_was);
    tcase_add_test(tests, tuning_again_records_the_ranges_again_and_fp64_has_none);
    tcase_add_test(tests, a_fault_of_the_function_is_not_blamed_on_precision);
    tcase_add_test(tests, each_failed_allocation_is_reported_and_leaks_nothing);
}
