/* Changing the preconditioner or the method during a solve. The preconditioner hears how the residual falls,
 * and decides for itself. An automatic method then follows it, and turns from CG to MINRES to GMRES where one
 * fails. */
#include "core/parallel.h"
#include "dense/vector.h"
#include "solvers/krylov/solver.h"

mopla_status ladder_suit_method(mopla_solver *solver)
{
    const char *reason;
    if (!can_change(solver->M) || !method_is_lanczos(solver->options.method))
        return MOPLA_OK;
    PASS(solver->M->kind->judge(solver->M, &(convergence_record){.method = solver->options.method}, &reason));
    return reason ? solver->M->kind->change(solver->M) : MOPLA_OK;
}

static mopla_status begin_next_attempt(solve *s, double now, const char *ending)
{
    PASS(method_prepare(s->solver, &s->solver->options));
    attempt_end(s, now, ending);
    attempt_begin(s, now);
    return MOPLA_OK;
}

mopla_status ladder_climb(solve *s)
{
    mopla_context *ctx = s->solver->ctx;
    const char *reason = watch_has_new_preconditioner(s) ? NULL : s->watch.reason;
    const double start = clock_now();
    char message[MESSAGE_BYTES];
    s->watch.reason = NULL;
    if (reason) {
        memcpy(message, ctx->message, sizeof message);
        PASS(s->M->kind->change(s->M));
        memcpy(ctx->message, message, sizeof message);
        s->report.setup_seconds += clock_now() - start;
    }
    return watch_has_new_preconditioner(s)
               ? begin_next_attempt(s, start, reason ? reason : "changed for another column")
               : MOPLA_OK;
}

/* Run again from the best x. */
static mopla_status retry(solve *s)
{
    mopla_solver *solver = s->solver;
    if (!s->weights && method_starts_weighted(solver))
        PASS(solve_take_weights(s, true));
    vector_zero(solver->ctx, solver->n, s->correction);
    PASS(solve_conclude(s, STILL_RUNNING, solver->vectors[2]));
    if (s->report.stop != STILL_RUNNING)
        return MOPLA_OK;
    PASS(solve_lift(s, solver->vectors[2]));
    s->last_halved = s->checked;
    s->stalls = 0;
    s->report.condition_estimate = 0;
    s->report.stop = solve_verdict(s);
    return s->report.stop == STILL_RUNNING ? method_run(s) : MOPLA_OK;
}

/* Ask M for another rung, until one can be built or none is left. */
static mopla_status climb_when_stuck(solve *s, bool *has_changed)
{
    while (can_change(s->M) && !watch_has_new_preconditioner(s)) {
        PASS(watch_report(s, s->report.stop));
        if (!s->watch.reason)
            break;
        PASS(ladder_climb(s));
    }
    *has_changed = watch_has_new_preconditioner(s);
    return MOPLA_OK;
}

/* A large saddle point gets a safer method before any other rung. */
static mopla_status leave_bicgstab(solve *s, const char *ending)
{
    s->solver->has_bicgstab_failed = true;
    return begin_next_attempt(s, clock_now(), ending);
}

/* Make the next change that may help. */
static mopla_status change_something(solve *s, bool *has_changed)
{
    mopla_solver *solver = s->solver;
    const mopla_method method = solver->method;
    const mopla_stop stop = s->report.stop;
    const bool cg_broke_down = method == MOPLA_METHOD_CG && stop == MOPLA_STOP_BREAKDOWN;
    const bool is_first_try = solver->options.method == MOPLA_METHOD_AUTO && method == MOPLA_METHOD_BICGSTAB;
    bool is_at_floor = false;
    *has_changed = true;
    if (is_first_try && s->watch.reason)
        return leave_bicgstab(s, s->watch.reason);
    if (s->watch.reason || s->watch.is_left)
        return s->watch.is_left ? MOPLA_OK : ladder_climb(s);
    if (!cg_broke_down && (!s->weights || s->by_size_only) && weights_spread(&solver->weights) > FAR_SPREAD)
        return solve_take_weights(s, false);
    if (stop == MOPLA_STOP_STAGNATED)
        PASS(solve_is_at_floor(s, &is_at_floor));
    *has_changed = false;
    if (is_at_floor || solve_is_acceptable(s))
        return MOPLA_OK;
    if ((*has_changed = is_first_try))
        return leave_bicgstab(s, mopla_stop_name(stop));
    PASS(climb_when_stuck(s, has_changed));
    if (!*has_changed && solver->options.method == MOPLA_METHOD_AUTO && stop == MOPLA_STOP_BREAKDOWN &&
        method_is_lanczos(method)) {
        solver->least_method = cg_broke_down ? MOPLA_METHOD_MINRES : MOPLA_METHOD_GMRES;
        *has_changed = true;
        return begin_next_attempt(s, clock_now(), "breakdown");
    }
    if (!*has_changed && method == MOPLA_METHOD_MINRES && stop == MOPLA_STOP_BREAKDOWN &&
        operator_preconditioner_traits(s->M).is_automatic) { /* no rung is definite for this A */
        s->M = NULL;
        *has_changed = true;
        return begin_next_attempt(s, clock_now(), "breakdown");
    }
    s->advice = *has_changed ? NULL : operator_preconditioner_traits(s->M).advice;
    return MOPLA_OK;
}

mopla_status ladder_recover(solve *s)
{
    const mopla_report *report = &s->report;
    for (bool has_changed = true;
         has_changed && report->iterations < s->solver->options.max_iterations &&
         (report->stop == MOPLA_STOP_STAGNATED || report->stop == MOPLA_STOP_BREAKDOWN);) {
        PASS(change_something(s, &has_changed));
        if (has_changed)
            PASS(retry(s));
    }
    if (report->stop == MOPLA_STOP_LIMIT && report->iterations > GRACE_ITERATIONS)
        s->advice = operator_preconditioner_traits(s->M).advice;
    return MOPLA_OK;
}
