/* CG's policy: when to check the true residual, and then whether to go on, restart, widen A or stop.
 *
 * While A is read narrow, r is replaced by the true residual each time that it has fallen well below its
 * peak, and the search direction is kept (reliable updates; Clark et al. 2010). At full width that would only
 * cost iterations, so r is checked when it meets the tolerance. */
#include <float.h>
#include <inttypes.h>

#include "dense/vector.h"
#include "solvers/krylov/cg/batch.h"
#include "solvers/krylov/cg/convergence.h"

static const double reliable_fall = 0.1;
enum { EARLY_ITERATIONS = 64 };

/* What an iteration can call for, in rising order of precedence. */
typedef enum event { NOTHING, CHECK_DUE, HOPELESS, LIMIT, BREAKDOWN, CANCELLED } event;

static event explain_breakdown(const cg *c, int64_t k)
{
    const double rho = (c->has_negative_M ? -1 : 1) * c->fetched[cg_slot(k - 1)].rho,
                 curvature = (c->has_negative_A ? -1 : 1) * c->fetched[cg_slot(k)].curvature;
    c->s->watch.by_matrix = rho > 0;
    const char *cause = !isfinite(rho) ? "the preconditioner gave a value that is not finite"
                        : rho <= 0 ? "the preconditioner is not positive definite, which for a Jacobi one "
                                     "means that the matrix is not"
                        : !isfinite(curvature) ? "the matrix gave a value that is not finite"
                        : curvature > 0        ? "the step is too long for a double"
                        : curvature == 0
                            ? "the matrix is not positive definite, or is so small that products underflow"
                            : "the matrix is not positive definite";
    context_set_message(c->ctx, "CG broke down at iteration %" PRId64 ": %s", k, cause);
    return BREAKDOWN;
}

static bool looks_singular(const cg *c)
{
    return c->spectrum.greatest_condition > 1 / DBL_EPSILON;
}

/* Set too_narrow if the rounding of A is likely to slow CG down. Rounding A perturbs the system by about the
 * condition number times the roundoff. A smaller perturbation still undoes superlinear convergence, which can
 * double the iterations; the rougher the steps, the more there is to undo. Once the condition estimate has
 * settled, much of the work is done, and a restart would lose more than it could save.
 *
 * Steps that are very rough from the start, on a matrix that is not well conditioned, show a spectrum with
 * gaps. That is not waited for, as a restart then still costs little. A fine mesh gives steps a third as
 * rough, or less. */
static void judge_narrow_reading(cg *c)
{
    const double condition = c->spectrum.greatest_condition;
    c->too_narrow |=
        c->s->report.iterations <= EARLY_ITERATIONS && condition > 400 && c->spectrum.latest_roughness > 0.07;
    if (condition < 1.25 * c->judged_condition)
        return;
    c->judged_condition = condition;
    const double perturbation =
        condition * mopla_format_roundoff(operator_format(c->s->solver->A, c->s->width));
    c->too_narrow |= perturbation > 0.125 || perturbation * c->spectrum.roughness > 1.5e-3;
}

/* Update the estimates and the report from iteration k's fetched reductions, and return what it calls for. */
static event review(cg *c, int64_t k)
{
    solve *s = c->s;
    const cg_reductions *now = &c->fetched[cg_slot(k)];
    c->alpha = cg_alpha(c, k);
    if (c->alpha == 0)
        return explain_breakdown(c, k);
    s->report.iterations = k;
    c->may_turn = false;
    lanczos_add(&c->spectrum, fabs(c->alpha), cg_beta(c, k));
    s->report.condition_estimate = c->spectrum.greatest_condition;
    judge_narrow_reading(c);
    if (cg_is_weighed(c, k) && now->squares > 0)
        c->weighting = sqrt(now->weighted_squares / now->squares);
    c->residual = sqrt(now->squares) * c->weighting * s->unit;
    c->peak = fmax(c->peak, c->residual);
    s->watch.least = fmin(s->watch.least, c->residual);
    /* The residual may rise for any number of iterations and then fall; but not if the matrix is singular. */
    const bool hopeless = has_stagnated(&c->progress, s, c->residual) && looks_singular(c);
    if (!solve_call_monitor(s, c->residual, false))
        return CANCELLED;
    if (k >= s->solver->options.max_iterations)
        return LIMIT;
    if (c->residual <= c->target || (solve_is_lossy(s) && c->residual <= reliable_fall * c->peak))
        return CHECK_DUE;
    if (solve_may_widen(s) && c->too_narrow)
        return CHECK_DUE;
    if (looks_singular(c) && k > 2 * c->checked + GRACE_ITERATIONS) /* r may be far from the true residual */
        return CHECK_DUE;
    return hopeless ? HOPELESS : NOTHING;
}

/* What the iterations up to `end` call for. A back end that runs ahead may have gone a few past that. */
static mopla_status review_batch(cg *c, int64_t end, event *result)
{
    PASS(context_fetch(c->ctx, c->ring, c->fetched, sizeof c->fetched));
    c->s->pending_alpha = cg_alpha(c, end);
    for (int64_t k = c->s->report.iterations + 1; k <= end; k++) {
        const event next = review(c, k);
        if (next == BREAKDOWN) { /* after a call for a check, it may only mean that r has reached zero */
            *result = *result == NOTHING ? BREAKDOWN : *result;
            break;
        }
        *result = next > *result ? next : *result;
    }
    return MOPLA_OK;
}

/* Go on from the true residual, which a check has left in z. `gap` is how far the recurrence had drifted from
 * it. */
static mopla_status resume(cg *c, bool restart, double gap)
{
    solve *s = c->s;
    const int64_t k = s->report.iterations;
    solve_rescale(s, restart, c->z, c->r);
    lifting_clear(c->ctx, &s->solver->lifting, c->r);
    c->checked = k;
    c->restarted = restart ? k : c->restarted;
    c->residual = c->peak = s->checked;
    /* Aim below the tolerance by the drift to be expected, but look again before FP64 runs out of digits; and
     * soon, if the last cycle ended in noise. */
    const double allowance = solve_is_lossy(s) ? 0 : fmin(gap, s->tolerance / 2);
    c->target = fmax(s->tolerance - allowance, s->checked * (restart && s->stalls > 0 ? 0.1 : DBL_EPSILON));
    PASS(cg_step_residual(c, k, (device_ratio){0}));
    if (restart || !s->weights)
        return MOPLA_OK;
    /* A gap that is small in the weighted norm can be large in M's, and would then spoil the directions. */
    cg_reductions now;
    PASS(context_fetch(c->ctx, &c->ring[cg_slot(k)], &now, sizeof now));
    c->restarted = fabs(now.rho) <= 2 * fabs(c->fetched[cg_slot(k)].rho) ? c->restarted : k;
    c->weighting = now.squares > 0 ? s->checked / s->unit / sqrt(now.squares) : 1;
    return MOPLA_OK;
}

/* Along a null vector the curvature is rounding, and its sign does not show that A is indefinite. */
static mopla_stop stop_for(const cg *c, event e)
{
    return e == BREAKDOWN && !(c->s->watch.by_matrix && looks_singular(c)) ? MOPLA_STOP_BREAKDOWN
           : e == LIMIT                                                    ? MOPLA_STOP_LIMIT
           : e == CANCELLED                                                ? MOPLA_STOP_CANCELLED
                                                                           : MOPLA_STOP_STAGNATED;
}

/* *gap = the norm of the true residual minus the recurrence's r, which is overwritten. The check may have
 * changed the weights. */
static mopla_status measure_gap(cg *c, double *gap)
{
    const solve *s = c->s;
    const equation_weights *W = &s->solver->weights;
    if (s->weights) {
        PASS(weights_norm(W, c->r, s->checked / s->unit, &c->residual));
        c->residual *= s->unit;
    }
    vector_axpby(c->ctx, c->n, 1, c->z, -s->unit, c->r);
    return s->weights ? weights_norm(W, c->r, s->checked, gap) : vector_norm(c->ctx, c->n, c->r, gap);
}

static mopla_status begin_afresh(cg *c)
{
    watch_begin(c->s);
    c->spectrum = (lanczos){0};
    c->progress = stagnation_begin(c->s);
    c->has_turned = false;
    return resume(c, true, 0);
}

/* A negative definite A or M shows as a breakdown of the very first step, whose signs CG then takes. */
static void turn_signs(cg *c, event *e)
{
    const int64_t k = c->s->report.iterations + 1;
    const double rho = c->fetched[cg_slot(k - 1)].rho, curvature = c->fetched[cg_slot(k)].curvature;
    if (*e != BREAKDOWN || !c->may_turn || !(curvature < 0))
        return;
    c->has_negative_A = c->has_turned = true;
    c->has_negative_M = rho < 0;
    c->may_turn = false;
    *e = CHECK_DUE;
}

/* If M changes, CG is to check its iterate and restart; or to stop, if M now needs another method. Another
 * column's solve may have changed it too. */
static mopla_status let_preconditioner_change(cg *c, event *e)
{
    solve *s = c->s;
    mopla_stop stop = STILL_RUNNING;
    if (*e == LIMIT || *e == CANCELLED)
        return MOPLA_OK;
    if (*e != BREAKDOWN && !c->has_turned && c->residual > c->target && !watch_has_new_preconditioner(s))
        PASS(watch_iteration(s, c->residual, &stop));
    *e = stop != STILL_RUNNING && !s->watch.reason ? HOPELESS : *e;
    if (s->watch.reason || watch_has_new_preconditioner(s))
        PASS(ladder_climb(s));
    s->watch.is_left = s->solver->method != MOPLA_METHOD_CG;
    *e = watch_has_new_preconditioner(s) ? CHECK_DUE : *e;
    return MOPLA_OK;
}

/* After a check that did not end the solve: widen, give up or go on. */
static mopla_status after_failed_check(cg *c, event e)
{
    solve *s = c->s;
    if (s->watch.is_left) {
        s->report.stop = MOPLA_STOP_STAGNATED;
        return MOPLA_OK;
    }
    if (c->has_turned || watch_has_new_preconditioner(s))
        return begin_afresh(c);
    if (s->reweighed) {
        c->progress = stagnation_begin(s);
        s->watch.least = s->watch.recorded_least = s->checked;
        s->watch.recorded_at = s->report.iterations;
    }
    if (s->reweighed && s->M != s->solver->M) {
        c->spectrum = (lanczos){0};
        return resume(c, true, 0);
    }
    double gap;
    PASS(measure_gap(c, &gap));
    const bool gaining = solve_is_gaining(s, c->residual, gap) && !(s->stalls > 0 && looks_singular(c));
    if (solve_may_widen(s) &&
        (e != CHECK_DUE || !gaining || !(gap <= reliable_fall * c->residual) || c->too_narrow)) {
        /* Restarting loses at most the iterations so far. A direction built on the rounded matrix can cost
         * several times the whole solve. */
        solve_widen(s);
        c->spectrum = (lanczos){0};
        c->progress = stagnation_begin(s);
        return resume(c, true, 0);
    }
    if (!gaining) {
        s->report.stop = MOPLA_STOP_STAGNATED;
        return MOPLA_OK;
    }
    return resume(c, c->alpha == 0 || !(gap <= c->residual), gap);
}

/* Check the true residual after an event. Either sets the report's stop, or leaves all ready to go on. */
static mopla_status check(cg *c, event e)
{
    solve *s = c->s;
    if (c->alpha != 0)
        vector_axpby(c->ctx, c->n, c->alpha, c->p, 1, s->correction);
    PASS(solve_check(s, (e == LIMIT || e == CANCELLED) && s->stalls == 0, c->z));
    if (!solve_call_monitor(s, s->checked, true))
        e = CANCELLED;
    if (solve_verdict(s) != STILL_RUNNING) {
        s->report.stop = solve_verdict(s);
    } else if (!isfinite(s->checked)) {
        s->report.stop = MOPLA_STOP_BREAKDOWN;
        if (e != BREAKDOWN)
            context_set_message(c->ctx, "CG broke down: the iterate or its residual is not finite");
    } else if (e == CHECK_DUE || ((e == BREAKDOWN || e == HOPELESS) && solve_may_widen(s))) {
        return after_failed_check(c, e);
    } else {
        s->report.stop = stop_for(c, e);
    }
    return MOPLA_OK;
}

mopla_status cg_begin(solve *s, cg *c)
{
    mopla_solver *solver = s->solver;
    *c = (cg){.s = s,
              .ctx = solver->ctx,
              .n = solver->n,
              .r = solver->vectors[1],
              .z = solver->vectors[2],
              .p = solver->vectors[3],
              .ring = (cg_reductions *)solver->scalars,
              .weighting = 1,
              .may_turn = solver->form.sign < 0 || !can_read_rows(solver->A),
              .first_residual = s->checked};
    s->pending = c->p;
    return begin_afresh(c);
}

int64_t cg_plan_batch(const cg *c)
{
    return c->s->report.iterations + solve_batch_length(c->s, c->first_residual, c->residual, c->target);
}

mopla_status cg_judge_batch(cg *c, int64_t end)
{
    event e = NOTHING;
    PASS(review_batch(c, end, &e));
    turn_signs(c, &e);
    PASS(let_preconditioner_change(c, &e));
    return e == NOTHING ? MOPLA_OK : check(c, e);
}

mopla_status cg_solve(solve *s)
{
    mopla_status status;
    cg c;
    cg_recordings recordings = {0};
    TRY(cg_begin(s, &c));
    while (s->report.stop == STILL_RUNNING) {
        const int64_t end = cg_plan_batch(&c);
        TRY(cg_queue_batch(&c, &recordings, s->report.iterations, end));
        TRY(cg_judge_batch(&c, end));
    }
done:
    cg_forget_batches(&c, &recordings);
    return status;
}
