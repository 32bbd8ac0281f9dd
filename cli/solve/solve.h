/* `mopla solve`: what was asked and what came of it. */
#ifndef MOPLA_CLI_SOLVE_SOLVE_H
#define MOPLA_CLI_SOLVE_SOLVE_H

#include <stdio.h>

#include "cli/common/factor_report.h"
#include "cli/common/flags.h"
#include "cli/common/monitor.h"
#include "cli/common/ranks.h"
#include "cli/common/vectors.h"

/* The choices of --method. Those of mopla_method come first, in its order. */
#define METHODS "auto|cg|gmres|bicgstab|relax|cholesky|lu"
enum { METHOD_CHOLESKY = MOPLA_METHOD_RELAX + 1, METHOD_LU };

#define PRECONDITIONERS "none|jacobi|block-jacobi"
enum { PRECONDITIONER_UNSAID = -1, PRECONDITIONER_NONE, PRECONDITIONER_JACOBI, PRECONDITIONER_BLOCK_JACOBI };

#define REORDERINGS "auto|on|off"

typedef struct solve_request {
    const char *problem, *rhs, *x0, *out, *plot;
    int method, preconditioner, tiles, reorder;
    bool has_tolerance, has_preconditioner; /* the flag was given */
    lu_flags dense;
    int64_t max_block;
    mopla_sparse_options matrix;
    mopla_block_jacobi_options blocks;
    mopla_solver_options solver;
    mopla_cholesky_options cholesky;
    mopla_lu_options lu;
} solve_request;

static inline bool is_dense(const solve_request *request)
{
    return request->method >= METHOD_CHOLESKY;
}

typedef struct solve_outcome {
    const char *name;
    mopla_status status;
    mopla_operator_info matrix, preconditioner;
    mopla_report report;   /* with several columns, the worst of each figure */
    mopla_report *reports; /* of each column */
    int64_t columns;
    const mopla_operator *factor; /* or NULL */
    mopla_refine_report refinement;
    char message[256]; /* in place of the context's; a warning, if the status is good */
    traffic sent;
    double setup_seconds, solve_seconds;
} solve_outcome;

/* The system, with `host` to carry whole columns to and from files. */
typedef struct linear_system {
    vector_share share;
    int64_t columns;
    double *host, *b, *x;
    mopla_operator *A, *M;
    mopla_solver *solver;
} linear_system;

/* columns.c. All are collective. */

/* Read b and x, or make them, and give the outcome a report for each column. */
mopla_status load_columns(mopla_context *ctx, const solve_request *request, linear_system *s,
                          solve_outcome *outcome);

/* Gather b or x in s->host, on the first rank; and share s->host out again. */
mopla_status fetch_columns(mopla_context *ctx, const linear_system *s, const double *columns);
mopla_status upload_columns(mopla_context *ctx, const linear_system *s, const double *whole, double *columns);

/* Solve for all the columns, and sum their reports up. */
mopla_status solve_columns(const linear_system *s, solve_outcome *outcome);

/* dense.c. Factor csr as a dense matrix, into s->M, and refine. */
mopla_status solve_densely(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                           linear_system *s, progress_monitor *w, solve_outcome *outcome);

/* report.c */

void print_solve_summary(FILE *stream, const invocation *run, const solve_request *request,
                         const solve_outcome *outcome);
void print_solve_json(const invocation *run, const solve_request *request, const solve_outcome *outcome);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int solve_command(const invocation *tuning, int argc, char **argv);

#endif
