/* `mopla tune`: what was asked. */
#ifndef MOPLA_CLI_TUNE_TUNE_H
#define MOPLA_CLI_TUNE_TUNE_H

#include "cli/common/cli.h"

typedef struct tune_request {
    const char *name, *out, *plot;
    mopla_tune_options options;
} tune_request;

/* tune_report.c. After a failure there is no tuning. */
void print_tune_summary(FILE *stream, const tune_request *request, const mopla_tuning *tuning);
void print_tune_json(const invocation *run, const tune_request *request, const mopla_tuning *tuning,
                     mopla_status status);
int plot_front(const invocation *run, const tune_request *request, const mopla_tuning *tuning);

#endif
