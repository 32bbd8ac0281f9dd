/* Input past the limits of docs/limits.md. Much of it is endless, or would take far more memory than there
 * is. The files' own tests have the rest. */
#include "tests/support/support.h"

#define MATRIX "echo '%%MatrixMarket matrix coordinate real general'; "
#define MODEL " --variance 1 --range 1"

/* ASan, CUDA and a large team of threads each reserve more than this. */
#ifdef __SANITIZE_ADDRESS__
#define MEMORY_CAP ""
#else
#define MEMORY_CAP "ulimit -v 1000000; export OMP_NUM_THREADS=2; "
#endif

static const struct {
    const char *script;
    int exit_status;
    const char *words;
} refusals[] = {
    {"yes | tr -d '\\n' | solve -", 2, "longer than the limit"},
    {"yes title | solve -", 2, "next 100 lines"},
    {"{ " MATRIX "echo 2147483648 1 1; } | solve -", 2, "2147483647"},
    {"{ " MATRIX "echo 20000000 1 1; } | solve -", 2, "rows empty"},
    {"{ " MATRIX "echo 1 2147483647 1; echo 1 1 1; } | lsqr -", 2, "columns empty"},
    {"{ " MATRIX "echo 9 9 1000000000000000; yes 1 1 1; } | solve -", 3, "header promises"},
    {"{ " MATRIX "echo 9 9 1; yes 1 1 1; } | solve -", 2, "more than the 1 entries"},
    {"solve --problem poisson:1300", 2, "the limit is"},
    {"pagerank --problem rmat:31", 2, "the limit is"},
    {"seq -s, 70000 | geo loglik -" MODEL, 2, "more columns than the limit"},
    {"seq 99999 >big; truncate -s 256M big; geo loglik big" MODEL, 2, "limit of 256 MiB"},
    {"yes $(seq -s, 999) | geo loglik -" MODEL, 2, "limit of 256 MiB"},
    {"seq -s, 70 | sed p | geo loglik - --coords 1 --value 2 --covariates $(seq -s, 3 63)" MODEL, 2,
     "at most 60"},
    {"{ echo '['; yes 1,; } | geo simulate --sites 4 --model -", 2, "a model's limit"},
    {"geo simulate --sites 4 --tile-size 8193" MODEL, 2, "to 8192"},
    {"yes '# a plan' | solve --problem poisson:2 --plan -", 2, "limit"},
    {"{ echo version: 1; echo buffers:; seq -f '  a%g: fp32' 501; } | solve --problem poisson:2 --plan -", 2,
     "500 ids"},
    {"solve --problem poisson:2 --method gmres --restart 2001", 2, "to 2000"},
    {"solve --problem poisson:2 --threads 4097", 2, "to 4096"},
    {"\"$mopla\" linpack --size 2000000", 3, "memory"},
};

START_TEST(input_past_a_limit_is_refused)
{
    char script[512];
    snprintf(script, sizeof script, "%s%s", strcmp(command_device, "cpu") == 0 ? MEMORY_CAP : "",
             refusals[_i].script);
    const run result = expect_exit(script, refusals[_i].exit_status);
    EXPECT(strstr(result.err, refusals[_i].words), "%s", result.err);
}

TEST_FILE(command, limits)
{
    tcase_add_loop_test(tests, input_past_a_limit_is_refused, 0, sizeof refusals / sizeof *refusals);
}
