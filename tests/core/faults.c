/* Fails each allocation of a whole job in turn. */
#include "tests/support.h"

static const char *const problems[] = {"unstructured:200", "elasticity:2", "gaia:1", "rmat:2", "transport:2"};

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    const int64_t live = allocated.live;
    for (int64_t failing = 1;; failing++) {
        job j = {0};
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = job_run(&j, problems[_i]);
        const bool failed = allocated.made >= allocated.fail_at;
        EXPECT(status == (failed ? MOPLA_OUT_OF_MEMORY : MOPLA_OK), "allocation %d: %s", (int)failing,
               mopla_status_name(status));
        EXPECT(!failed || strstr(mopla_context_message(j.ctx), "memory"), "allocation %d has no message",
               (int)failing);
        job_destroy(&j);
        EXPECT(allocated.live == live, "allocation %d leaks", (int)failing);
        if (!failed) {
            ck_assert_int_gt(failing, _i < 3 ? 50 : 30);
            return;
        }
    }
}

void add_faults_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_failed_allocation_is_reported_and_leaks_nothing, 0, 5);
}
