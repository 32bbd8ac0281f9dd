#include "cli/common/monitor.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/common/flags.h"
#include "cli/common/print.h"
#include "cli/common/trial.h"

static volatile sig_atomic_t interrupted;

static void note_interrupt(int signal_number)
{
    (void)signal_number;
    interrupted = 1;
}

/* A signal ends the solve at its next iteration. A second Ctrl-C ends the process; but a scheduler and a
 * wrapper may both send SIGTERM. */
static void answer(int signal_number)
{
    const struct sigaction action = {.sa_handler = note_interrupt,
                                     .sa_flags =
                                         (int)(SA_RESTART | (signal_number == SIGINT ? SA_RESETHAND : 0))};
    sigaction(signal_number, &action, NULL);
}

void monitor_termination(void)
{
    answer(SIGTERM);
}

bool shows_progress(const invocation *run)
{
    return !run->quiet && isatty(STDERR_FILENO);
}

void monitor_begin(progress_monitor *w, const invocation *run, bool keeps_history)
{
    *w = (progress_monitor){.shows_progress = shows_progress(run),
                            .keeps_history = keeps_history,
                            .shown_at = seconds_now(),
                            .done = INFINITY,
                            .last_heard = seconds_now(),
                            .deadline = seconds_now() + trial_time_limit(run)};
    answer(SIGINT);
}

static bool should_stop(const progress_monitor *w)
{
    return interrupted || (isfinite(w->deadline) && seconds_now() > w->deadline);
}

static void remember(progress_monitor *w, const mopla_progress *progress)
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

/* Five times a second at most. */
static bool is_due(progress_monitor *w)
{
    if (!w->shows_progress || seconds_now() - w->shown_at < 0.2)
        return false;
    w->shown_at = seconds_now();
    return w->shown = true;
}

static int monitor_iteration(progress_monitor *w, const mopla_progress *progress, const char *measure)
{
    if (w->keeps_history && progress->column == 0 && !w->short_of_memory)
        remember(w, progress);
    if (!is_due(w))
        return should_stop(w);
    fprintf(stderr, "\riteration %" PRId64 ": %s %.2e", progress->iteration, measure,
            progress->relative_residual);
    if (progress->relative_normal_residual > 0)
        fprintf(stderr, ", normal residual %.2e", progress->relative_normal_residual);
    fprintf(stderr, ", reading %s\033[K", mopla_format_name(progress->format));
    return should_stop(w);
}

int monitor_solve(void *w, const mopla_progress *progress)
{
    return monitor_iteration(w, progress, "residual");
}

int monitor_ranking(void *w, const mopla_progress *progress)
{
    return monitor_iteration(w, progress, "error bound");
}

void monitor_expect(progress_monitor *w, int rounds)
{
    w->round = 0;
    w->expected_rounds = rounds;
    w->last_heard = seconds_now();
    *w->fit = '\0';
}

static void print_time_left(double seconds)
{
    const bool in_hours = seconds >= 5400, in_minutes = seconds >= 90;
    fprintf(stderr, ", about %.*f %s left", in_hours,
            in_hours     ? seconds / 3600
            : in_minutes ? seconds / 60
                         : ceil(seconds),
            in_hours     ? "h"
            : in_minutes ? "min"
                         : "s");
}

/* A round's time is its start-up, which is over at the first call, and the rest at the pace since. */
int monitor_work(void *user, double done)
{
    progress_monitor *w = user;
    const double now = seconds_now();
    if (done < w->done) {
        w->round++;
        w->start_up = now - w->last_heard;
        w->round_began = now;
        w->first_done = done;
    }
    w->done = done;
    w->last_heard = now;
    if (!is_due(w))
        return should_stop(w);
    const double pace = (now - w->round_began) / (done - w->first_done);
    const int later_rounds = w->expected_rounds - w->round;
    fprintf(stderr, "\r%3.0f%%", 100 * done);
    if (w->expected_rounds > 0)
        fprintf(stderr, " of factor %d", w->round);
    if (isfinite(pace) && (w->expected_rounds == 0 || later_rounds >= 0))
        print_time_left(pace * (1 - done) + fmax(later_rounds, 0) * (w->start_up + pace));
    fprintf(stderr, "%s\033[K", w->fit);
    return should_stop(w);
}

int monitor_fit(void *user, int64_t evaluations, const mopla_covariance *best, double log_likelihood)
{
    progress_monitor *w = user;
    snprintf(w->fit, sizeof w->fit, "; best so far %.3f, at range %.4g", log_likelihood, best->range);
    w->last_heard = seconds_now();
    if (w->round == 0 && is_due(w))
        fprintf(stderr, "\revaluation %" PRId64 "%s\033[K", evaluations + 1, w->fit);
    return should_stop(w);
}

void monitor_end(progress_monitor *w)
{
    signal(SIGINT, SIG_DFL);
    if (w->shown)
        fputs("\r\033[K", stderr);
}
