/* `mopla tune`: what was asked. */
#ifndef MOPLA_CLI_TUNE_TUNE_H
#define MOPLA_CLI_TUNE_TUNE_H

#include <stdio.h>

#include "cli/common/flags.h"

typedef struct tune_request {
    const char *name, *out, *plot;
    mopla_tune_options options;
} tune_request;

/* report.c. `tuning` is NULL after a failure. */
void print_tune_summary(FILE *stream, const tune_request *request, const mopla_tuning *tuning);
void print_tune_json(const invocation *run, const tune_request *request, const mopla_tuning *tuning,
                     mopla_status status);
int plot_front(const invocation *run, const tune_request *request, const mopla_tuning *tuning);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int tune_command(const invocation *tuning, int argc, char **argv);

#endif
