/* One run of a command under `mopla tune`. The command hands over its answer, and neither prints nor writes
 * it. */
#ifndef MOPLA_CLI_COMMON_TRIAL_H
#define MOPLA_CLI_COMMON_TRIAL_H

#include "cli/common/flags.h"

enum { TUNE_OUTPUTS = 2 };

typedef struct trial {
    const char
        *outputs[TUNE_OUTPUTS]; /* tune's own files, which the command may not name; each may be NULL */
    double *reference;          /* the answer from FP64 storage, on the first rank */
    /* The run in progress. */
    mopla_trial *measures;
    bool answered;
    mopla_status status;
    int exit_status;
} trial;

/* The seconds that the command may take: infinite outside a trial. */
double trial_time_limit(const invocation *run);

/* Record the time, and the error of the first rank's n numbers in the 1- or 2-norm. Returns an exit status.
 */
int trial_answer(const invocation *run, mopla_status status, double seconds, int64_t n, const double *answer,
                 int norm);

#endif
