/* Watching how the residual falls, for a preconditioner that can change. */
#include "solvers/krylov/solver.h"

void watch_begin(solve *s)
{
    const int64_t k = s->report.iterations;
    s->watch = (rate_watch){s->M ? s->M->revision : 0, k, k, s->checked, s->checked, .reason = NULL};
}

bool watch_has_new_preconditioner(const solve *s)
{
    return can_change(s->M) && s->M->revision != s->watch.revision;
}

mopla_status watch_report(solve *s, mopla_stop stop)
{
    const mopla_solver *solver = s->solver;
    rate_watch *w = &s->watch;
    const int64_t k = s->report.iterations;
    const convergence_record record = {
        solver->method,
        solver->options.method == MOPLA_METHOD_AUTO,
        s->leader->null_space.count > 0,
        solver->method == MOPLA_METHOD_GMRES || solver->method == MOPLA_METHOD_FGMRES
            ? solver->basis.shape.length
            : 0,
        k - w->began,
        log(w->recorded_least / w->least) / (double)max64(k - w->recorded_at, 1),
        log(w->least / s->tolerance),
        solver->options.max_iterations - k,
        stop != STILL_RUNNING,
        stop == MOPLA_STOP_BREAKDOWN,
        stop == MOPLA_STOP_BREAKDOWN && w->by_matrix};
    w->iterations_left = record.rate > 0 ? record.remaining / record.rate : INFINITY;
    w->recorded_at = k;
    w->recorded_least = w->least;
    return s->M->kind->judge(s->M, &record, &w->reason);
}

/* Whether a solve that has no rung left crawls so that it could not end within the default limit. CG's
 * residual may stand still for long and then fall, so it goes on unless A is singular. */
static bool is_hopeless(const solve *s)
{
    const preconditioner_traits M = operator_preconditioner_traits(s->M);
    return M.advice && (s->solver->method != MOPLA_METHOD_CG || M.is_singular) &&
           s->report.iterations - s->watch.began > GRACE_ITERATIONS &&
           s->watch.iterations_left >
               (double)max64(iteration_limit(-1, 0), s->solver->options.max_iterations);
}

mopla_status watch_iteration(solve *s, double residual, mopla_stop *stop)
{
    rate_watch *w = &s->watch;
    w->least = fmin(w->least, residual);
    if (*stop != STILL_RUNNING || !can_change(s->M) || w->least <= s->tolerance ||
        2 * (s->report.iterations - w->began) < 3 * (w->recorded_at - w->began))
        return MOPLA_OK;
    PASS(watch_report(s, STILL_RUNNING));
    *stop = w->reason || is_hopeless(s) ? MOPLA_STOP_STAGNATED : STILL_RUNNING;
    return MOPLA_OK;
}
