/* `solve --method cholesky`: a narrow factor, with which CG refines the answer against the exact matrix. */
#include <string.h>

#include "cli/solve.h"

/* A factor that needs more steps than this is too narrow for the matrix's condition, and FP64 takes over. */
enum { PATIENCE = 30 };

/* The rows of a matrix that Mopla has read are sorted. As it is symmetric, they serve as its columns. */
static int fill_from_csr(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                         int64_t leading)
{
    const mopla_csr *csr = user;
    const int64_t *start = csr->row_start;
    const int32_t *column = csr->column;
    for (int j = 0; j < cols; j++, block += leading) {
        int64_t e = start[first_col + j];
        const int64_t end = start[first_col + j + 1];
        for (int64_t high = end; e < high;) {
            const int64_t middle = e + (high - e) / 2;
            if (column[middle] < first_row)
                e = middle + 1;
            else
                high = middle;
        }
        memset(block, 0, (size_t)rows * sizeof *block);
        for (; e < end && column[e] < first_row + rows; e++)
            block[column[e] - first_row] = csr->value[e];
    }
    return 0;
}

static mopla_status factor_and_refine(mopla_operator *dense, const mopla_cholesky_options *factoring,
                                      const mopla_solver_options *refining, linear_system *s,
                                      solve_outcome *outcome)
{
    mopla_solver_destroy(s->solver);
    mopla_operator_destroy(s->M);
    s->solver = NULL;
    const int64_t earlier = outcome->report.iterations;
    outcome->report = (mopla_report)MOPLA_REPORT_INIT;
    double start = seconds_now();
    mopla_status status = mopla_cholesky_create(dense, factoring, &s->M);
    outcome->factor = s->M;
    if (status == MOPLA_OK)
        status = mopla_solver_create(s->A, s->M, refining, &s->solver);
    outcome->setup_seconds += seconds_now() - start;
    start = seconds_now();
    if (status == MOPLA_OK)
        status = mopla_solve(s->solver, s->b, s->x, &outcome->report);
    outcome->solve_seconds += seconds_now() - start;
    outcome->report.iterations += earlier;
    return status;
}

mopla_status solve_by_cholesky(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                               linear_system *s, watch *w, solve_outcome *outcome)
{
    mopla_status status;
    mopla_operator *dense = NULL;
    mopla_cholesky_options factoring = request->cholesky;
    mopla_solver_options refining = request->solver;
    factoring.monitor = watch_work;
    refining.monitor = watch_monitor;
    factoring.monitor_user = refining.monitor_user = w;
    const bool may_widen =
        factoring.accuracy > 0 && (refining.max_iterations < 0 || refining.max_iterations > PATIENCE);
    refining.max_iterations = may_widen ? PATIENCE : refining.max_iterations;
    TRY(mopla_solver_create(s->A, NULL, &refining,
                            &s->solver)); /* which refuses a matrix that is not symmetric */
    TRY(mopla_symmetric_create(ctx, s->n, fill_from_csr, (void *)csr, &dense));
    status = factor_and_refine(dense, &factoring, &refining, s, outcome);
    if (status == MOPLA_NOT_CONVERGED && may_widen && outcome->report.stop != MOPLA_STOP_STAGNATED) {
        factoring.accuracy = 0;
        refining.max_iterations = request->solver.max_iterations < 0
                                      ? -1
                                      : request->solver.max_iterations - outcome->report.iterations;
        status = factor_and_refine(dense, &factoring, &refining, s, outcome);
    }
done:
    mopla_operator_destroy(dense);
    return status;
}
