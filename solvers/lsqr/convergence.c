/* When LSQR checks the true residuals, and what it does about them. The monitor is called only where the
 * state is whole, and a check changes nothing until the monitor has seen it: so a solve that is saved at any
 * call, or cancelled, goes on with the same bits. */
#include <float.h>

#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

enum { MAX_STALLS = 4 };

mopla_format lsqr_format(const mopla_lsqr *lsqr)
{
    return operator_format(lsqr->A, lsqr->state.narrow ? READ_NARROW : READ_EXACT);
}

static lsqr_norms recurrence_of(const lsqr_state *s)
{
    return (lsqr_norms){.residual = s->residual, .normal = fabs(s->tau) * s->normal_share, .x = s->x_norm};
}

/* True if the recurrence's norms meet a stopping rule, or if one has reached FP64's rounding level and is at
 * most a quarter of the true norm when that last halved. */
static bool claims_success(const lsqr_run *run)
{
    const lsqr_state *s = &run->lsqr->state;
    const lsqr_norms claimed = recurrence_of(s);
    const double noise = DBL_EPSILON * s->matrix_norm;
    return lsqr_rule_for(run, &claimed, s->aim) != MOPLA_RULE_NONE ||
           (!run->pull && claimed.residual <= fmin(DBL_EPSILON * s->b_norm + noise * claimed.x,
                                                   s->residual_last_halved / 4)) ||
           claimed.normal <= fmin(8 * noise * claimed.residual, s->normal_last_halved / 4);
}

bool lsqr_is_ill_conditioned(const mopla_lsqr *lsqr)
{
    const double limit = lsqr->options.conlim;
    return lsqr->state.condition >= (limit > 0 ? fmin(limit, 1 / DBL_EPSILON) : 1 / DBL_EPSILON);
}

bool lsqr_has_reached_rounding(const lsqr_run *run)
{
    const double norm = run->lsqr->state.matrix_norm;
    return run->stop == MOPLA_STOP_STAGNATED &&
           run->checked.normal <= 64 * DBL_EPSILON * norm * (run->checked.residual + norm * run->checked.x);
}

/* Rounding moves the least singular value by about the condition number times the roundoff. A named format
 * is kept until that stops it converging. Automatic storage widens far sooner, once replacing the residual
 * starts to cost iterations. */
static bool is_too_narrow(const mopla_lsqr *lsqr)
{
    const lsqr_state *s = &lsqr->state;
    const double shift = sqrt(s->spectrum.greatest_condition) * mopla_format_roundoff(lsqr_format(lsqr));
    return s->narrow && shift > (operator_storage(lsqr->A)->may_widen ? 5e-5 : 0.5);
}

/* Unless scaling was asked for, LSQR goes without it for as long as it can, since it changes which of several
 * solutions is the shortest. A wide matrix always has several. */
static bool may_scale(const mopla_lsqr *lsqr)
{
    return !lsqr->state.scaled && lsqr->state.column_spread > 2;
}

static bool has_crawled(const mopla_lsqr *lsqr)
{
    const int64_t m = lsqr->rows.total, budget = 100 + (m < lsqr->cols.total ? 10 * m : 0);
    return may_scale(lsqr) && lsqr->state.column_spread > FAR_SPREAD && lsqr->state.iteration >= budget;
}

static bool is_due(const lsqr_run *run)
{
    const mopla_lsqr *lsqr = run->lsqr;
    const lsqr_state *s = &lsqr->state;
    if (!s->started)
        return true;
    if (s->checked_at == s->iteration)
        return false;
    return claims_success(run) || lsqr_is_ill_conditioned(lsqr) || is_too_narrow(lsqr) || has_crawled(lsqr) ||
           !isfinite(s->tau + s->step) ||
           (s->narrow && fabs(s->tau) <= cbrt(mopla_format_roundoff(lsqr_format(lsqr))) * s->peak);
}

void lsqr_report_progress(lsqr_run *run, const lsqr_norms *norms, bool checked)
{
    const mopla_lsqr *lsqr = run->lsqr;
    const lsqr_state *s = &lsqr->state;
    const double size = s->matrix_norm * norms->residual;
    const mopla_progress progress = {sizeof progress,
                                     s->iteration,
                                     s->b_norm > 0 ? norms->residual / s->b_norm : 0,
                                     checked,
                                     lsqr_format(lsqr),
                                     size > 0 ? norms->normal / size : 0,
                                     0};
    call_monitor(lsqr->ctx, &run->cancellation, lsqr->options.monitor, lsqr->options.monitor_user, &progress);
}

static bool is_finite(const lsqr_norms *norms)
{
    return isfinite(norms->residual + norms->normal + norms->x + norms->plain_x);
}

/* With the error of computing it, which can flatter an iterate that has run off along a null vector. */
static double assured_residual(const lsqr_state *s, const lsqr_norms *norms)
{
    return norms->residual + 8 * DBL_EPSILON * s->matrix_norm * norms->x;
}

/* Near a least-squares solution the residual is flat, and the normal residual tells iterates apart. */
static bool is_best(const lsqr_run *run)
{
    const lsqr_state *s = &run->lsqr->state;
    const double flat = 1e-12, now = assured_residual(s, &run->checked), best = assured_residual(s, &s->best);
    return is_finite(&run->checked) && (!(now >= (1 - flat) * best) ||
                                        (now <= (1 + flat) * best && run->checked.normal < s->best.normal));
}

static void count_gain(lsqr_run *run, bool expected)
{
    lsqr_state *s = &run->lsqr->state;
    const lsqr_norms *now = &run->checked;
    const bool less = now->residual <= s->residual_last_halved / 2,
               flatter = now->normal <= s->normal_last_halved / 2;
    s->residual_last_halved = less ? now->residual : s->residual_last_halved;
    s->normal_last_halved = flatter ? now->normal : s->normal_last_halved;
    s->stalls = less || flatter ? 0 : s->stalls + expected;
}

/* Going on with the rounded matrix's direction can take several times as long as starting again. */
static mopla_status widen(lsqr_run *run)
{
    lsqr_state *s = &run->lsqr->state;
    s->narrow = false;
    s->widened_at = s->iteration;
    s->stalls = 0;
    s->condition = 0;
    return lsqr_restart(run);
}

void lsqr_change_norms(mopla_lsqr *lsqr, bool scaled)
{
    lsqr_state *s = &lsqr->state;
    lsqr_scale(lsqr, scaled);
    s->preconditioned = false;
    s->started = false;
    s->spectrum = (lanczos){0};
    s->condition = 0;
    s->stalls = 0;
    s->aim = 1;
    s->residual_last_halved = s->normal_last_halved = s->best.residual = INFINITY;
}

/* A conlim below the default is there to regularise, and must end the solve. */
static bool should_scale(const lsqr_run *run, bool stalled)
{
    const mopla_lsqr *lsqr = run->lsqr;
    const double conlim = lsqr->options.conlim;
    const bool may_help = lsqr->state.column_spread > UNLIKE_COLUMNS || run->shortfall > 0;
    const bool at_limit = lsqr_is_ill_conditioned(lsqr) && (conlim == 0 || conlim >= USUAL_CONLIM);
    const bool stuck = !lsqr->state.narrow && may_help && (stalled || at_limit);
    const bool far = lsqr->state.column_spread > FAR_SPREAD && lsqr->rows.total >= lsqr->cols.total;
    return may_scale(lsqr) && (stuck || has_crawled(lsqr) || (far && run->shortfall > 0));
}

/* Act on a check that has failed. */
static mopla_status after_failed_check(lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    const bool starting = !s->started, drifted = !(run->checked.gap <= recurrence_of(s).normal / 2);
    const bool goes_on = !starting && !drifted && (s->narrow || s->aim == 1), was_near = s->aim < 1;
    if (!s->narrow && claims_success(run) && !starting)
        s->aim = fmin(s->aim, 0.5); /* so that the next check passes, or shows a drift */
    if (run->shortfall > 0)
        s->aim = fmin(s->aim, 0.5 / run->shortfall);
    s->searching = false;
    count_gain(run, !starting && !goes_on);
    if (is_best(run)) {
        s->best = run->checked;
        vector_copy(lsqr->ctx, lsqr->n, run->x, lsqr->best);
    }
    if (should_scale(run, s->stalls >= MAX_STALLS)) {
        lsqr_change_norms(lsqr, true);
        return MOPLA_OK;
    }
    const bool hopeless = lsqr_is_ill_conditioned(lsqr) || s->stalls >= MAX_STALLS;
    if (hopeless && !s->narrow) {
        run->stop = was_near || s->stalls >= MAX_STALLS ? MOPLA_STOP_STAGNATED : MOPLA_STOP_ILL_CONDITIONED;
        return MOPLA_OK;
    }
    s->checked_at = s->iteration;
    if (!starting && s->narrow &&
        (hopeless || is_too_narrow(lsqr) || (operator_storage(lsqr->A)->may_widen && drifted)))
        return widen(run);
    if (!goes_on)
        return lsqr_restart(run);
    return s->narrow ? lsqr_replace_residual(run) : MOPLA_OK;
}

static mopla_status iterate_and_check(lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    while (run->stop == MOPLA_STOP_ERROR) {
        const bool cut_short = run->cancellation.acknowledged ||
                               s->iteration >= lsqr->options.max_iterations ||
                               (run->pause_at > 0 && s->iteration >= run->pause_at);
        if (!cut_short && !is_due(run)) {
            PASS(lsqr_iterate(run));
            const lsqr_norms claimed = recurrence_of(s);
            lsqr_report_progress(run, &claimed, false);
            continue;
        }
        PASS(lsqr_check(run));
        lsqr_report_progress(run, &run->checked, true);
        s->checks++;
        PASS(lsqr_judge(run));
        if (!is_finite(&run->checked))
            run->stop = MOPLA_STOP_BREAKDOWN;
        else if (run->rule != MOPLA_RULE_NONE)
            run->stop = MOPLA_STOP_CONVERGED;
        else if (cut_short || run->cancellation.acknowledged)
            run->stop = run->cancellation.acknowledged ? MOPLA_STOP_CANCELLED : MOPLA_STOP_LIMIT;
        else
            PASS(after_failed_check(run));
    }
    if (run->stop != MOPLA_STOP_CONVERGED && !is_best(run) &&
        !(run->pull && run->stop == MOPLA_STOP_STAGNATED)) {
        run->checked = s->best;
        vector_copy(lsqr->ctx, lsqr->n, lsqr->best, run->x);
    }
    return MOPLA_OK;
}

mopla_status lsqr_converge(lsqr_run *run)
{
    const bool cancelled = run->cancellation.acknowledged;
    cancel_begin(run->lsqr->ctx, &run->cancellation);
    run->cancellation.acknowledged = cancelled;
    const mopla_status status = iterate_and_check(run);
    cancel_end(run->lsqr->ctx, &run->cancellation);
    return status;
}
