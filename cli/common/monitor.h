/* A solver's monitor that shows progress, answers Ctrl-C and keeps the history for a plot. */
#ifndef MOPLA_CLI_COMMON_MONITOR_H
#define MOPLA_CLI_COMMON_MONITOR_H

#include "cli/common/flags.h"

typedef struct progress_monitor {
    bool shows_progress, keeps_history, shown, short_of_memory;
    double shown_at, deadline;
    char fit[160]; /* a fit's best, as it is shown */
    /* Work comes in rounds, each of which goes from 0 to 1: factorisations, or a pass over targets. */
    int round, expected_rounds;
    double done, first_done, round_began, start_up, last_heard;
    mopla_progress *history;
    size_t length, capacity;
} progress_monitor;

bool shows_progress(const invocation *run);
void monitor_begin(progress_monitor *w, const invocation *run, bool keeps_history);
void monitor_termination(void); /* from now on, answer SIGTERM as Ctrl-C */
int monitor_solve(void *w, const mopla_progress *progress);
int monitor_ranking(void *w, const mopla_progress *progress);
void monitor_expect(progress_monitor *w, int rounds); /* from now on; 0 if it is not known */
int monitor_work(void *w, double done);
int monitor_fit(void *w, int64_t evaluations, const mopla_covariance *best, double log_likelihood);
void monitor_end(progress_monitor *w); /* the history is still the caller's to free */

#endif
