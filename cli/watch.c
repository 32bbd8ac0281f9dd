#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

void watch_begin(watch *w, const invocation *run, bool keeps_history)
{
    *w = (watch){.shows_progress = !run->quiet && isatty(STDERR_FILENO),
                 .keeps_history = keeps_history,
                 .shown_at = seconds_now()};
    /* The first Ctrl-C ends the solve at its next iteration, and a second one the process. */
    const struct sigaction action = {.sa_handler = note_interrupt, .sa_flags = (int)SA_RESETHAND};
    sigaction(SIGINT, &action, NULL);
}

static void remember(watch *w, const mopla_progress *progress)
{
    if (w->length == w->capacity) {
        mopla_progress *longer = reallocarray(w->history, 2 * w->capacity + 1024, sizeof *longer);
        w->short_of_memory = !longer;
        if (!longer)
            return;
        w->history = longer;
        w->capacity = 2 * w->capacity + 1024;
    }
    w->history[w->length++] = *progress;
}

int watch_monitor(void *user, const mopla_progress *progress)
{
    watch *w = user;
    if (w->keeps_history && !w->short_of_memory)
        remember(w, progress);
    if (w->shows_progress && seconds_now() - w->shown_at > 0.2) {
        fprintf(stderr, "\riteration %" PRId64 ": residual %.2e, reading %s\033[K", progress->iteration,
                progress->relative_residual, mopla_format_name(progress->format));
        w->shown_at = seconds_now();
        w->shown = true;
    }
    return interrupted;
}

void watch_end(watch *w)
{
    signal(SIGINT, SIG_DFL);
    if (w->shown)
        fputs("\r\033[K", stderr);
}
