/* mopla_tests SUITE DEVICE [INSTRUCTION_SET]. In place of a suite, a folder such as tests/solvers/krylov runs
 * the tests under it. CK_RUN_CASE picks one file's tests. */
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/support.h"

enum { EXIT_SKIPPED = 77 };

static test_file *files;

void register_test_file(test_file *file)
{
    file->next = files;
    files = file;
}

/* Absent, and not just broken. In a process of its own: CUDA does not survive the fork that each test runs
 * in. Without forks, as on a GPU node, the device has to be there. */
static bool device_is_absent(void)
{
    const char *forks = getenv("CK_FORK");
    if (forks && strcmp(forks, "no") == 0)
        return false;
    if (fork() == 0) {
        mopla_context *probe;
        const bool failed = mopla_context_create(&target, &probe) == MOPLA_DEVICE_ERROR;
        const char *message = mopla_context_message(probe);
        const bool absent = failed && (strstr(message, "this CPU") || strstr(message, "NVIDIA driver") ||
                                       strstr(message, "no GPU"));
        if (absent)
            printf("skipped: %s\n", message);
        mopla_context_destroy(probe);
        exit(absent ? EXIT_SKIPPED : EXIT_SUCCESS);
    }
    int status;
    return wait(&status) > 0 && WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIPPED;
}

static bool can_run(const char *suite)
{
    if ((strcmp(suite, "data") == 0 || strcmp(suite, "convergence") == 0) &&
        access(data_path("spd", "expected.tsv"), R_OK) != 0) {
        printf("skipped: there is no %s; set MOPLA_TEST_DATA\n", data_path("spd", "expected.tsv"));
        return false;
    }
    return !device_is_absent();
}

static bool is_chosen(const test_file *file, const char *choice)
{
    const bool is_folder = strncmp(choice, "tests/", strlen("tests/")) == 0;
    return is_folder ? strstr(file->path, choice) && strcmp(file->suite, "huge") != 0
                     : strcmp(file->suite, choice) == 0;
}

/* Check's own summary would count the skipped tests as passed. */
static int summarise(SRunner *runner, const skip_counts *skips)
{
    const int failed = srunner_ntests_failed(runner),
              passed = srunner_ntests_run(runner) - failed - skips->begun;
    TestResult **failures = srunner_failures(runner);
    for (int k = 0; k < failed; k++)
        printf("%s:%d: in %s: %s\n", tr_lfile(failures[k]), tr_lno(failures[k]), tr_tcname(failures[k]),
               tr_msg(failures[k]));
    free((void *)failures);
    printf("%d passed, %d failed, %d skipped\n", passed, failed, skips->begun + skips->unadded);
    return failed == 0 && passed > 0                          ? EXIT_SUCCESS
           : failed == 0 && skips->begun + skips->unadded > 0 ? EXIT_SKIPPED
                                                              : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr,
                "usage: mopla_tests SUITE DEVICE [INSTRUCTION_SET]; docs/development.md lists the suites\n");
        return EXIT_FAILURE;
    }
    target.device = argv[2];
    target.instruction_set = argv[3];
#ifdef WITH_EMULATOR
    emulator_count_allocations(&allocated);
    if (device_is_absent())
        return EXIT_FAILURE;
#endif
    if (!can_run(argv[1]))
        return EXIT_SKIPPED;

    command_device = target.device;
    if (strcmp(argv[1], "command") == 0) /* a GPU may admit only one process at a time */
        target.device = "cpu";

    const skip_counts *skips = count_skips();
    Suite *suite = suite_create(argv[1]);
    for (const test_file *file = files; file; file = file->next) {
        if (!is_chosen(file, argv[1]))
            continue;
        TCase *tests = tcase_create(file->name);
        tcase_add_checked_fixture(tests, test_begin, test_end);
        tcase_set_timeout(tests, 600); /* only to end a hang */
        file->add(tests);
        suite_add_tcase(suite, tests);
    }
    fflush(stdout);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, getenv("CK_VERBOSITY") ? CK_ENV : CK_SILENT);
    const int exit_status = summarise(runner, skips);
    srunner_free(runner);
    return exit_status;
}
