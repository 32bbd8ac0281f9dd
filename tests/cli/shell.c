/* Running the command through a shell, as its users do. */
#include <libgen.h>
#include <limits.h>
#include <sys/wait.h>

#include "tests/support/support.h"

static run shell(const char *script)
{
    char command[1024];
    char self[PATH_MAX];
    ck_assert(realpath("/proc/self/exe", self));
    setenv("programs", dirname(self), 1);
    snprintf(command, sizeof command,
             "mopla=$programs/mopla device=%s; solve() { \"$mopla\" solve --device $device \"$@\"; }; "
             "lsqr() { \"$mopla\" lsqr --device $device \"$@\"; }; "
             "pagerank() { \"$mopla\" pagerank --device $device \"$@\"; }; "
             "geo() { \"$mopla\" geo \"$@\" --device $device; }; { %s; } >stdout 2>stderr",
             command_device, script);
    const int status = system(command); // NOLINT(cert-env33-c)
    const run result = {WEXITSTATUS(status), read_file("stdout"), read_file("stderr")};
    ck_assert(remove("stdout") == 0 && remove("stderr") == 0);
    EXPECT(!strstr(result.err, "Sanitizer") && !strstr(result.err, "runtime error"), "%.3000s", result.err);
    return result;
}

run expect_exit(const char *script, int exit_status)
{
    const run result = shell(script);
    EXPECT(result.exit_status == exit_status, "%s ended with %d: %s", script, result.exit_status, result.err);
    return result;
}

bool can_plot(void)
{
    return system("command -v gnuplot >/dev/null") == 0; // NOLINT(cert-env33-c)
}
