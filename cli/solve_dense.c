/* `solve --method lu` and `cholesky`: factor the matrix as a dense one, and refine. */
#include <string.h>

#include "cli/solve.h"

/* The rows of a matrix that Mopla has read are sorted. */
static int fill_from_csr(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                         int64_t leading)
{
    const mopla_csr *csr = user;
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    for (int j = 0; j < cols; j++)
        memset(block + j * leading, 0, (size_t)rows * sizeof *block);
    for (int i = 0; i < rows; i++) {
        int64_t e = start[first_row + i];
        const int64_t end = start[first_row + i + 1];
        for (int64_t high = end; e < high;) {
            const int64_t middle = e + (high - e) / 2;
            if (column[middle] < first_col)
                e = middle + 1;
            else
                high = middle;
        }
        for (; e < end && column[e] < first_col + cols; e++)
            block[i + (column[e] - first_col) * leading] = csr->value[e];
    }
    return 0;
}

static mopla_status factor(const solve_request *request, mopla_operator *dense, watch *w, mopla_operator **F)
{
    mopla_cholesky_options cholesky = request->cholesky;
    mopla_lu_options lu = request->lu;
    cholesky.monitor = lu.monitor = watch_work;
    cholesky.monitor_user = lu.monitor_user = w;
    return request->method == METHOD_LU ? mopla_lu_create(dense, &lu, F)
                                        : mopla_cholesky_create(dense, &cholesky, F);
}

/* A solver that makes no iteration measures x against the sparse matrix, in the 2-norm as the other methods
 * do. */
static mopla_status create_checker(const solve_request *request, linear_system *s)
{
    mopla_solver_options options = request->solver;
    options.method =
        request->method == METHOD_LU ? MOPLA_METHOD_GMRES : MOPLA_METHOD_CG; /* which tests symmetry */
    options.restart = 1;
    options.max_iterations = 0;
    return mopla_solver_create(s->A, NULL, &options, &s->solver);
}

static mopla_status refine(const solve_request *request, mopla_operator *dense, linear_system *s, watch *w,
                           solve_outcome *outcome)
{
    mopla_refine_options options = MOPLA_REFINE_OPTIONS_INIT;
    options.monitor = watch_work;
    options.monitor_user = w;
    const mopla_status refined =
        mopla_refine(dense, s->M, &options, 1, s->b, s->n, s->x, s->n, &outcome->refinement);
    if (refined != MOPLA_OK && refined != MOPLA_NOT_CONVERGED)
        return refined;
    const mopla_status checked = mopla_solve(s->solver, s->b, s->x, &outcome->report);
    if (checked != MOPLA_OK && checked != MOPLA_NOT_CONVERGED)
        return checked;
    const bool met = refined == MOPLA_OK && (checked == MOPLA_OK || !request->has_tolerance);
    outcome->report.iterations = outcome->refinement.steps + outcome->refinement.gmres_iterations;
    outcome->report.stop = met ? MOPLA_STOP_CONVERGED : MOPLA_STOP_STAGNATED;
    if (checked != MOPLA_OK || !met)
        snprintf(outcome->message, sizeof outcome->message,
                 "%s: the backward error is %.1e, and the relative residual %.1e",
                 refined == MOPLA_OK ? "the matrix is too ill-conditioned for a smaller residual"
                                     : "refinement stalled",
                 outcome->refinement.backward_error, outcome->report.relative_residual);
    return met ? MOPLA_OK : MOPLA_NOT_CONVERGED;
}

mopla_status solve_densely(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                           linear_system *s, watch *w, solve_outcome *outcome)
{
    mopla_status status;
    mopla_operator *dense = NULL;
    TRY(create_checker(request, s));
    TRY((request->method == METHOD_LU ? mopla_dense_create : mopla_symmetric_create)(ctx, s->n, fill_from_csr,
                                                                                     (void *)csr, &dense));
    double start = seconds_now();
    status = factor(request, dense, w, &s->M);
    outcome->setup_seconds += seconds_now() - start;
    outcome->factor = s->M;
    TRY(status);
    start = seconds_now();
    status = refine(request, dense, s, w, outcome);
    outcome->solve_seconds = seconds_now() - start;
done:
    mopla_operator_destroy(dense);
    return status;
}
