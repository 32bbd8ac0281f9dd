/* `mopla lsqr`: what was asked and what came of it. */
#ifndef MOPLA_CLI_LSQR_LSQR_H
#define MOPLA_CLI_LSQR_LSQR_H

#include <stdio.h>

#include "cli/common/flags.h"
#include "cli/common/ranks.h"

#define SCALINGS "none|columns"
#define LAYOUTS "auto|runs|csr"
enum { LAYOUT_AUTO, LAYOUT_RUNS, LAYOUT_CSR };

typedef struct lsqr_request {
    const char *problem, *rhs, *x0, *out, *errors_out, *exact_errors, *checkpoint, *plot;
    int scale, layout;
    bool discard_exact;
    double checkpoint_seconds;
    mopla_sparse_options matrix;
    mopla_lsqr_options solver;
} lsqr_request;

typedef struct lsqr_outcome {
    const char *name;
    mopla_status status;
    char message[1024];  /* the solve's */
    bool as_runs, known; /* `known`: b is a generated problem's, whose solution is known */
    mopla_operator_info matrix;
    mopla_lsqr_report report;
    mopla_lsqr_errors_info errors;
    double known_error; /* the root mean square of x minus the known solution */
    int64_t chosen_count, *chosen;
    double *chosen_values, *chosen_errors; /* an error is NaN until it is found */
    traffic sent;
    double setup_seconds, solve_seconds;
} lsqr_outcome;

/* report.c */

void print_lsqr_summary(FILE *stream, const invocation *run, const lsqr_request *request,
                        const lsqr_outcome *outcome);
void print_lsqr_json(const invocation *run, const lsqr_request *request, const lsqr_outcome *outcome);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int lsqr_command(const invocation *tuning, int argc, char **argv);

#endif
