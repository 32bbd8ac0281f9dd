/* Fails each allocation of a whole job in turn. */
#include "tests/support.h"

START_TEST(each_failed_allocation_is_reported_and_leaks_nothing)
{
    const int64_t live = allocated.live;
    for (int64_t failing = 1;; failing++) {
        job j = {0};
        allocated.fail_at = allocated.made + failing;
        const mopla_status status = job_run(&j, _i == 2 ? "gaia:1"
                                                : _i    ? "elasticity:2"
                                                        : "unstructured:200");
        const bool failed = allocated.made >= allocated.fail_at;
        EXPECT(status == (failed ? MOPLA_OUT_OF_MEMORY : MOPLA_OK), "allocation %d: %s", (int)failing,
               mopla_status_name(status));
        EXPECT(!failed || strstr(mopla_context_message(j.ctx), "memory"), "allocation %d has no message",
               (int)failing);
        job_destroy(&j);
        EXPECT(allocated.live == live, "allocation %d leaks", (int)failing);
        if (!failed) {
            ck_assert_int_gt(failing, 50);
            return;
        }
    }
}

void add_faults_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_failed_allocation_is_reported_and_leaks_nothing, 0, 3);
}
