/* Solving for one column or for several. Those that go together each get a solver of their own, and share
 * only the products, so each has the checks and the verdict that it would have alone. */
#include <inttypes.h>

#include "core/memory.h"
#include "solvers/krylov/solver.h"

/* A call's columns, and the last of them that failed in the worst way. */
typedef struct column_job {
    mopla_solver *solvers[COLUMNS_AT_ONCE]; /* the caller's, and its duplicates */
    const double *B;
    double *X;
    int64_t ldb, ldx;
    mopla_report *reports;
    mopla_status status;
    int64_t failed;
    bool broke_down;
    char cause[MESSAGE_BYTES]; /* a later column may leave a message and still succeed */
} column_job;

static bool may_go_on(const column_job *job)
{
    return job->status == MOPLA_OK || job->status == MOPLA_NOT_CONVERGED;
}

/* The caller's reports may be of an older size than ours; the first tells. */
static mopla_report *report_of(const column_job *job, int64_t column)
{
    if (!job->reports)
        return NULL;
    mopla_report *report = (mopla_report *)((char *)job->reports + (size_t)column * job->reports->size);
    report->size = job->reports->size;
    return report;
}

static void end_column(column_job *job, solve *s, mopla_status status)
{
    status = solve_end(s, status, report_of(job, s->column));
    if (s->solver != s->leader) /* GMRES takes the columns by turns, so one basis at a time is enough */
        basis_release(&s->solver->basis);
    const bool broke_down = s->report.stop == MOPLA_STOP_BREAKDOWN;
    if (status == MOPLA_OK || !may_go_on(job) ||
        (status == MOPLA_NOT_CONVERGED && job->broke_down && !broke_down))
        return;
    job->broke_down = broke_down;
    job->status = status;
    job->failed = s->column;
    memcpy(job->cause, s->solver->ctx->message, sizeof job->cause);
}

static mopla_status run_alone(solve *s)
{
    PASS(method_run(s));
    return ladder_recover(s);
}

static void run_together(column_job *job, solve *const *solves, int count)
{
    mopla_context *ctx = job->solvers[0]->ctx;
    char causes[COLUMNS_AT_ONCE][MESSAGE_BYTES];
    const mopla_status status = cg_solve_together(solves, count, causes);
    for (int k = 0; k < count; k++) {
        if (status == MOPLA_OK)
            memcpy(ctx->message, causes[k], sizeof ctx->message);
        end_column(job, solves[k], status == MOPLA_OK ? ladder_recover(solves[k]) : status);
    }
}

static void solve_group(column_job *job, int64_t first, int count)
{
    mopla_context *ctx = job->solvers[0]->ctx;
    solve solves[COLUMNS_AT_ONCE], *waiting[COLUMNS_AT_ONCE];
    int waiting_count = 0;
    cancel_request cancellation;
    cancel_begin(ctx, &cancellation);
    if (first == 0)
        job->solvers[0]->attempt_count = 0;
    for (int k = 0; k < count && may_go_on(job); k++) {
        const int64_t j = first + k;
        solve *s = &solves[k];
        *s = solve_for(job->solvers[k], job->B ? job->B + j * job->ldb : NULL,
                       job->X ? job->X + j * job->ldx : NULL, &cancellation);
        s->leader = job->solvers[0];
        s->column = j;
        const mopla_status status = solve_begin(s, report_of(job, j));
        if (status != MOPLA_OK || s->report.stop != STILL_RUNNING)
            end_column(job, s, status);
        else if (count == 1 || s->solver->method != MOPLA_METHOD_CG)
            end_column(job, s, run_alone(s));
        else
            waiting[waiting_count++] = s;
    }
    if (waiting_count > 0)
        run_together(job, waiting, waiting_count);
    cancel_end(ctx, &cancellation);
}

mopla_status mopla_solve(mopla_solver *solver, const double *b, double *x, mopla_report *report)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    if (solver->running)
        return INVALID(solver->ctx, "a solve cannot be started from its own monitor");
    column_job job = {{solver}, b, x, .reports = report};
    solve_group(&job, 0, 1);
    return job.status;
}

/* How many columns should go together: as many as gain by it, and as half of the memory could hold. */
static int group_size(const column_job *job, int64_t columns)
{
    const mopla_solver *solver = job->solvers[0];
    mopla_context *ctx = solver->ctx;
    const int64_t n = solver->n, workspace = (MOST_VECTORS + 2) * (n + 1) * (int64_t)sizeof(double);
    if (columns < 2 || solver->method != MOPLA_METHOD_CG || !solver->A->kind->apply_together ||
        !operator_storage(solver->A)->is_costly)
        return 1;
    const int64_t room = columns_overlap(columns, job->B, job->ldb, n, job->X, job->ldx, n)
                             ? 0
                             : ctx->backend->memory->free_bytes(ctx) / 2 / workspace;
    const int64_t most = min64(COLUMNS_AT_ONCE, 1 - context_allreduce(ctx, REDUCE_MAX, -room));
    return (int)divide_up(columns, divide_up(columns, most));
}

mopla_status mopla_solve_columns(mopla_solver *solver, int64_t columns, const double *B, int64_t ldb,
                                 double *X, int64_t ldx, mopla_report *reports)
{
    if (!solver)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = solver->ctx;
    if (solver->running)
        return INVALID(ctx, "a solve cannot be started from its own monitor");
    PASS(context_agree(ctx, columns >= 0 && ldb >= solver->n && ldx >= solver->n
                                ? MOPLA_OK
                                : INVALID(ctx,
                                          "%" PRId64 " columns with ldb = %" PRId64 " and ldx = %" PRId64
                                          " do not suit order %" PRId64,
                                          columns, ldb, ldx, solver->n)));
    PASS(CHECK_SAME(ctx, "number of columns", (double)columns));
    mopla_status status = MOPLA_OK;
    column_job job = {{solver}, B, X, ldb, ldx, .reports = reports};
    const int wanted = group_size(&job, columns);
    int together = 1;
    while (together < wanted && (status = solver_duplicate(solver, &job.solvers[together])) == MOPLA_OK)
        together++;
    TRY(status == MOPLA_OUT_OF_MEMORY ? MOPLA_OK : status); /* fewer columns then go together */
    for (int64_t first = 0; first < columns && may_go_on(&job); first += together)
        solve_group(&job, first, (int)min64(together, columns - first));
    if (job.status != MOPLA_OK)
        status = FAILURE(ctx, job.status, "column %" PRId64 ": %s", job.failed + 1, job.cause);
done:
    for (int k = 1; k < together; k++)
        mopla_solver_destroy(job.solvers[k]);
    return status;
}
