/* `mopla lsqr`: what was asked and what came of it. */
#ifndef MOPLA_CLI_LSQR_LSQR_H
#define MOPLA_CLI_LSQR_LSQR_H

#include <stdio.h>

#include "cli/common/flags.h"
#include "cli/common/monitor.h"
#include "cli/common/ranks.h"
#include "cli/common/vectors.h"

#define SCALINGS "none|columns|auto|blocks"
#define LAYOUTS "auto|runs|csr"
enum { LAYOUT_AUTO, LAYOUT_RUNS, LAYOUT_CSR };

typedef struct lsqr_request {
    const char *problem, *rhs, *x0, *out, *errors_out, *exact_errors, *checkpoint, *plot;
    const char *weights, *covariance, *blocks_out;
    int64_t blocks, block_size;
    int scale, layout;
    bool discard_exact;
    double checkpoint_seconds;
    mopla_sparse_options matrix;
    mopla_lsqr_options solver;
} lsqr_request;

/* Unknowns, from 0, and what was found of them. The results are NaN until then. */
typedef struct chosen_unknowns {
    int64_t count, *list;
    double *values, *results;
} chosen_unknowns;

typedef struct lsqr_outcome {
    const char *name, *rhs; /* the second is the file that b came from, or NULL */
    mopla_status status;
    char message[1024];  /* the solve's */
    bool as_runs, known; /* `known`: b is a generated problem's, whose solution is known */
    mopla_operator_info matrix;
    mopla_lsqr_report report;
    mopla_lsqr_errors_info errors;
    double known_error; /* the root mean square of x minus the known solution */
    chosen_unknowns exact, covariance;
    traffic sent;
    double setup_seconds, solve_seconds;
} lsqr_outcome;

typedef struct lsqr_job {
    const invocation *run;
    const lsqr_request *request;
    lsqr_outcome outcome;
    int64_t m, n; /* this rank's lengths */
    vector_share rows, cols;
    double *host, *b, *x, *weights; /* the first carries a vector to and from files */
    double *stored_b;               /* from the matrix's file, or NULL */
    mopla_operator *A;
    mopla_lsqr *lsqr;
    progress_monitor w;
    double saved_at;
} lsqr_job;

static inline int worse(int exit_status, int other)
{
    return other > exit_status ? other : exit_status;
}

/* errors.c. These return an exit status, and are collective. */

/* Check what the request says of the unknowns, before the solve. */
int choose_unknowns(lsqr_job *job);
/* Find the standard errors and covariances that were asked for. x is in `host`, and both are overwritten. */
int deliver_errors(lsqr_job *job);
void release_unknowns(lsqr_outcome *outcome);

/* report.c */

void print_lsqr_summary(FILE *stream, const invocation *run, const lsqr_request *request,
                        const lsqr_outcome *outcome);
void print_lsqr_json(const invocation *run, const lsqr_outcome *outcome);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int lsqr_command(const invocation *tuning, int argc, char **argv);

#endif
