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
#define METHODS "auto|cg|gmres|bicgstab|relax|minres|fgmres|direct|cholesky|lu"
enum { METHOD_CHOLESKY = MOPLA_METHOD_DIRECT + 1, METHOD_LU };

#define PRECONDITIONERS "auto|amg|ilu|block-jacobi|jacobi|none"
enum {
    PRECONDITIONER_AUTO,
    PRECONDITIONER_AMG,
    PRECONDITIONER_ILU,
    PRECONDITIONER_BLOCK_JACOBI,
    PRECONDITIONER_JACOBI,
    PRECONDITIONER_NONE
};

#define REORDERINGS "auto|on|off"

typedef struct solve_request {
    const char *problem, *rhs, *x0, *out, *plot, *coords, *near_null, *null_space, *fields, *schur;
    int method, preconditioner, tiles, reorder;
    bool has_tolerance; /* the flag was given */
    lu_flags dense;
    int64_t max_block, block_size;
    mopla_sparse_options matrix;
    mopla_block_jacobi_options blocks;
    mopla_ilu_options ilu; /* drop and fill are negative until they are given or settled */
    mopla_solver_options solver;
    mopla_cholesky_options cholesky;
    mopla_lu_options lu;
} solve_request;

static inline bool is_dense(const solve_request *request)
{
    return request->method >= METHOD_CHOLESKY;
}

static inline bool takes_preconditioner(const solve_request *request)
{
    return !is_dense(request) && request->method != MOPLA_METHOD_RELAX &&
           request->method != MOPLA_METHOD_DIRECT;
}

static inline bool uses_blocks(const solve_request *request)
{
    return request->preconditioner == PRECONDITIONER_BLOCK_JACOBI ||
           request->preconditioner == PRECONDITIONER_JACOBI;
}

static inline bool may_use_multigrid(const solve_request *request)
{
    return request->preconditioner == PRECONDITIONER_AUTO || request->preconditioner == PRECONDITIONER_AMG;
}

/* The words of --null-space are in the order of mopla_null_space, and any other names a file. */
static inline mopla_null_space null_space_kind(const solve_request *request)
{
    const int choice = find_choice("none|auto|constant", request->null_space);
    return choice < 0 ? MOPLA_NULL_GIVEN : (mopla_null_space)choice;
}

typedef struct solve_outcome {
    const char *name, *rhs; /* the second is the file that b came from, or NULL */
    mopla_status status;
    mopla_operator_info matrix, preconditioner;
    mopla_report report;   /* with several columns, the worst of each figure */
    mopla_report *reports; /* of each column */
    int64_t columns;
    const mopla_operator *factor, *M; /* either may be NULL */
    const mopla_solver *solver;       /* of an iterative method, once it is made */
    bool partitioned;
    mopla_refine_report refinement;
    char message[1024]; /* in place of the context's; a warning, if the status is good */
    traffic sent;
    double setup_seconds, solve_seconds;
} solve_outcome;

/* The system, with `host` to carry whole columns to and from files. */
typedef struct linear_system {
    vector_share share;
    int64_t columns;
    double *host, *b, *x;
    double *stored_b; /* from the matrix's file, until the columns are loaded; or NULL */
    mopla_operator *A, *M;
    mopla_solver *solver;
    mopla_points *points; /* or NULL */
    /* With --fields or --coords: each unknown's number within the first field, or -1 for those of the second.
     * Otherwise NULL. */
    int64_t *place, second_count;
    bool points_skip_second; /* they cover only the first field */
    /* If the rows were partitioned: the user's number of each, and room for one whole column. Otherwise NULL.
     */
    int64_t *order;
    double *ordered;
} linear_system;

static inline int64_t user_row(const linear_system *s, int64_t row)
{
    return s->order ? s->order[row] : row;
}

/* columns.c. All are collective. */

/* MOPLA_OUT_OF_MEMORY, with its message, unless every rank has the room that it asked for. */
mopla_status agree_on_room(mopla_context *ctx, bool has_room, solve_outcome *outcome);

/* Read b and x, or make them, and give the outcome a report for each column. */
mopla_status load_columns(mopla_context *ctx, const solve_request *request, linear_system *s,
                          solve_outcome *outcome);

/* Gather b or x in s->host, on the first rank; and share s->host out again. Whole columns are in the user's
 * order. */
mopla_status fetch_columns(mopla_context *ctx, const linear_system *s, const double *columns);
mopla_status upload_columns(mopla_context *ctx, const linear_system *s, const double *whole, double *columns);

/* Solve for all the columns, and sum their reports up. */
mopla_status solve_columns(const linear_system *s, solve_outcome *outcome);

/* fields.c */

/* Set s->place, from --fields or the diagonal, if anything depends on it. Collective. */
mopla_status load_fields(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                         linear_system *s, solve_outcome *outcome);

/* Read a matrix that is near the Schur complement, and approximate its inverse. For one rank. */
mopla_status create_schur_inverse(mopla_context *ctx, const char *path, mopla_operator **inverse,
                                  solve_outcome *outcome);

/* hints.c. Those that return a status are collective. */

/* Read or generate the points of the n unknowns, if multigrid can use any. */
mopla_status load_points(mopla_context *ctx, const solve_request *request, int64_t n, linear_system *s,
                         solve_outcome *outcome);

/* The unknowns to a node, if the request says that every node is that many consecutive ones; or 0. */
int64_t regular_node_size(const solve_request *request, const linear_system *s, int64_t n);

/* Make s->M as multigrid or the automatic preconditioner; and tell s->solver of the null space. Both
 * overwrite s->host. */
mopla_status create_multigrid(mopla_context *ctx, const solve_request *request, linear_system *s,
                              solve_outcome *outcome);
mopla_status set_null_space(mopla_context *ctx, const solve_request *request, const linear_system *s,
                            solve_outcome *outcome);

/* request.c */

/* Refuse flags that do not go together, and make the choices that follow from others. Returns an exit status.
 */
int settle_request(const invocation *run, solve_request *request);

/* dense.c. Factor csr as a dense matrix, into s->M, and refine. */
mopla_status solve_densely(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                           linear_system *s, progress_monitor *w, solve_outcome *outcome);

/* report.c */

void print_solve_summary(FILE *stream, const invocation *run, const solve_request *request,
                         const solve_outcome *outcome);
void print_solve_json(const invocation *run, const solve_request *request, const solve_outcome *outcome);

/* Returns the exit status. argv[0] is the command's name; for `tuning`, see invocation_begin. */
int solve_command(const invocation *tuning, int argc, char **argv);

/* triangle.c. Collective. */
void warn_of_one_triangle(const char *name, const mopla_csr *csr);

#endif
