/* What only the emulator can arrange. */
#include "tests/support/support.h"

START_TEST(memory_of_another_gpu_or_too_short_is_refused)
{
    const mopla_csr *elsewhere = csr_on_device(SQUARE(2, 1, 2, 3, 4), 32, 32, 0);
    use_device("cuda:1");
    mopla_operator *A = packed(elsewhere, MOPLA_AUTO);
    double *y = on_device(2, VECTOR(0, 0));
    FAILS(mopla_apply(A, 1, elsewhere->value, 0, y), MOPLA_INVALID_INPUT, "x is in another GPU's memory");
    FAILS(mopla_apply(A, 1, on_device(1, VECTOR(0)), 0, y), MOPLA_INVALID_INPUT, "x should have 16 bytes");
    EXPECT_SAME(applied(A, VECTOR(1, 1)), VECTOR(3, 7), 2);
}

START_TEST(a_kernel_that_faults_at_any_point_is_reported_and_leaks_nothing)
{
    const int64_t live = allocated.live;
    for (int64_t failing = 1;; failing++) {
        job j = {0};
        emulator_fail_kernel(failing);
        const mopla_status status =
            job_run(&j, ((const char *[]){"elasticity:1", "gaia:1", "rmat:2", "transport:2"})[_i]);
        const bool named = strstr(mopla_context_message(j.ctx), "launch failure");
        job_destroy(&j);
        const bool faulted = emulator_fail_kernel(0);
        EXPECT(faulted ? status == MOPLA_DEVICE_ERROR && named : status == MOPLA_OK, "kernel %d: %s",
               (int)failing, mopla_status_name(status));
        EXPECT(allocated.live == live, "kernel %d leaks", (int)failing);
        if (!faulted) {
            ck_assert_int_gt(failing, _i == 2 ? 20 : 50);
            return;
        }
    }
}

static const struct {
    const char *variable, *value, *words;
} absences[] = {{"EMULATED_GPUS", "0", "no GPU: no CUDA-capable device"},
                {"EMULATED_GPUS", "1", "no GPU 1: CUDA sees 1"},
                {"EMULATED_DRIVER", "0", "no NVIDIA driver"},
                {"EMULATED_DRIVER", "11080", "driver is too old: it serves CUDA 11.8"},
                {"MOPLA_CUDA_MODULE", "absent.so", "no CUDA module"},
                {"MOPLA_CUDA_MODULE", "/dev/null", "the CUDA module cannot be loaded"}};

START_TEST(the_command_says_which_part_is_missing)
{
    char script[256];
    snprintf(script, sizeof script, "%s=%s \"$mopla\" solve --problem poisson:2 --device cuda:1",
             absences[_i].variable, absences[_i].value);
    const run result = expect_exit(script, 3);
    EXPECT(strstr(result.err, absences[_i].words) && !*result.out, "%s", result.err);
}

START_TEST(the_command_lists_the_gpus)
{
    ck_assert(strstr(expect_exit("\"$mopla\" info", 0).out, "cuda:1  Emulated GPU"));
    ck_assert(strstr(expect_exit("\"$mopla\" info --json", 0).out, "\"cuda:1\""));
    ck_assert(strstr(expect_exit("EMULATED_DRIVER=0 \"$mopla\" info", 0).out, "no NVIDIA driver"));
}

TEST_FILE(emulated, emulated)
{
    tcase_add_test(tests, memory_of_another_gpu_or_too_short_is_refused);
    tcase_add_loop_test(tests, a_kernel_that_faults_at_any_point_is_reported_and_leaks_nothing, 0, 4);
    tcase_add_loop_test(tests, the_command_says_which_part_is_missing, 0, sizeof absences / sizeof *absences);
    tcase_add_test(tests, the_command_lists_the_gpus);
}
