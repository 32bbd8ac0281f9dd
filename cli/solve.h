/* `mopla solve`: what was asked and what came of it. */
#ifndef MOPLA_CLI_SOLVE_H
#define MOPLA_CLI_SOLVE_H

#include <stdio.h>

#include "cli/cli.h"

#define PRECONDITIONERS "none|jacobi|block-jacobi"
enum { PRECONDITIONER_NONE, PRECONDITIONER_JACOBI, PRECONDITIONER_BLOCK_JACOBI };

typedef struct solve_request {
    const char *problem, *rhs, *x0, *out, *plot;
    int method, preconditioner, arithmetic;
    int64_t max_block;
    mopla_sparse_options matrix;
    mopla_block_jacobi_options blocks;
    mopla_solver_options solver;
} solve_request;

typedef struct solve_outcome {
    const char *name;
    mopla_status status;
    mopla_operator_info matrix, preconditioner;
    mopla_report report;
    double setup_seconds, solve_seconds;
} solve_outcome;

void print_solve_summary(FILE *stream, const invocation *run, const solve_request *request,
                         const solve_outcome *outcome);
void print_solve_json(const invocation *run, const solve_request *request, const solve_outcome *outcome);

#endif
