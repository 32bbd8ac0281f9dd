/* `solve --method lu` and `cholesky`: factor the matrix as a dense one, and refine. */
#include "cli/common/messages.h"
#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/common/ranks.h"
#include "cli/common/vectors.h"
#include "cli/solve/solve.h"

static mopla_status factor(const solve_request *request, mopla_operator *dense, progress_monitor *w,
                           mopla_operator **F)
{
    mopla_cholesky_options cholesky = request->cholesky;
    mopla_lu_options lu = request->lu;
    cholesky.monitor = lu.monitor = monitor_work;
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
    options.basis_storage = MOPLA_FP64;
    options.max_iterations = 0;
    return mopla_solver_create(s->A, NULL, &options, &s->solver);
}

/* Dense work has whole vectors on every rank. Returns refinement's status. */
static mopla_status refine_whole(mopla_context *ctx, mopla_operator *dense, linear_system *s,
                                 const mopla_refine_options *options, mopla_refine_report *report)
{
    const int64_t n = s->share.total, all = n * s->columns;
    mopla_status status;
    double *b = NULL;
    TRY(create_vector(ctx, 2 * all, &b));
    TRY(fetch_columns(ctx, s, s->b));
    ranks_share(s->host, (size_t)all * sizeof *s->host);
    TRY(mopla_context_agree(ctx, mopla_vector_upload(ctx, all, s->host, b)));
    const mopla_status refined = mopla_refine(dense, s->M, options, s->columns, b, n, b + all, n, report);
    TRY(refined == MOPLA_NOT_CONVERGED ? MOPLA_OK : refined);
    TRY(mopla_context_agree(ctx, mopla_vector_download(ctx, all, b + all, s->host)));
    TRY(upload_columns(ctx, s, s->host, s->x));
    status = refined;
done:
    mopla_vector_destroy(ctx, b);
    return status;
}

static mopla_status refine(mopla_context *ctx, const solve_request *request, mopla_operator *dense,
                           linear_system *s, progress_monitor *w, solve_outcome *outcome)
{
    mopla_refine_options options = MOPLA_REFINE_OPTIONS_INIT;
    options.monitor = monitor_work;
    options.monitor_user = w;
    const mopla_status refined = refine_whole(ctx, dense, s, &options, &outcome->refinement);
    if (refined != MOPLA_OK && refined != MOPLA_NOT_CONVERGED)
        return refined;
    const mopla_status checked = solve_columns(s, outcome);
    if (checked != MOPLA_OK && checked != MOPLA_NOT_CONVERGED)
        return checked;
    const bool met = refined == MOPLA_OK && (checked == MOPLA_OK || !request->has_tolerance);
    outcome->report.iterations = outcome->refinement.steps + outcome->refinement.gmres_iterations;
    outcome->report.stop = met ? MOPLA_STOP_CONVERGED : MOPLA_STOP_STAGNATED;
    for (mopla_report *column = outcome->reports; column < outcome->reports + s->columns; column++) {
        const bool passed = refined == MOPLA_OK && (met || column->stop == MOPLA_STOP_CONVERGED);
        column->iterations = outcome->report.iterations;
        column->stop = passed ? MOPLA_STOP_CONVERGED : MOPLA_STOP_STAGNATED;
    }
    if (checked != MOPLA_OK || !met)
        snprintf(outcome->message, sizeof outcome->message,
                 "%s: the backward error is %.1e, and the relative residual %.1e",
                 refined == MOPLA_OK ? "the matrix is too ill-conditioned for a smaller residual"
                                     : "refinement stalled",
                 outcome->refinement.backward_error, outcome->report.relative_residual);
    return met ? MOPLA_OK : MOPLA_NOT_CONVERGED;
}

mopla_status solve_densely(mopla_context *ctx, const solve_request *request, const mopla_csr *csr,
                           linear_system *s, progress_monitor *w, solve_outcome *outcome)
{
    mopla_status status;
    mopla_operator *dense = NULL;
    TRY(create_checker(request, s));
    TRY((request->method == METHOD_LU ? mopla_dense_wrap_csr : mopla_symmetric_wrap_csr)(ctx, csr, &dense));
    double start = seconds_now();
    status = factor(request, dense, w, &s->M);
    outcome->setup_seconds += seconds_now() - start;
    outcome->factor = s->M;
    TRY(status);
    start = seconds_now();
    status = refine(ctx, request, dense, s, w, outcome);
    outcome->solve_seconds = seconds_now() - start;
done:
    mopla_operator_destroy(dense);
    return status;
}
