/* Check has no skipped tests, so they are counted here, in memory that a test's own process shares. */
#include <stdarg.h>
#include <sys/mman.h>

#include "tests/support/support.h"

skip_counts *count_skips(void)
{
    static skip_counts *counts;
    if (!counts)
        counts = mmap(NULL, sizeof *counts, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (counts == MAP_FAILED)
        abort();
    return counts;
}

__attribute__((format(printf, 1, 0))) static void say_why(const char *format, va_list arguments)
{
    char reason[256];
    vsnprintf(reason, sizeof reason, format, arguments);
    printf("skipped: %s\n", reason);
    fflush(stdout);
}

void skip_test(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_why(format, arguments);
    va_end(arguments);
    count_skips()->begun++;
}

void skip_unadded(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_why(format, arguments);
    va_end(arguments);
    count_skips()->unadded++;
}

bool skips_very_long_run(void)
{
    if (!on_slow_gpu())
        return skips_long_run();
    skip_test("a very long run, as MOPLA_TEST_SMALL is set");
    return true;
}

bool skips_long_run(void)
{
#ifdef __SANITIZE_ADDRESS__
    const bool is_slow = true;
#else
    const bool is_slow = on_slow_gpu();
#endif
    const bool skips = is_slow && getenv("MOPLA_SKIP_LONG");
    if (skips)
        skip_test("a long run in the emulator or under the sanitizers, as MOPLA_SKIP_LONG is set");
    return skips;
}
