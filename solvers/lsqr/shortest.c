/* The shortest solution after a preconditioned solve. That solve's step d from the start is the shortest in
 * M^-1's norm, and so may have a part in A's null space.
 *
 * Solving A z = 0 from z = M d leaves M^-1 z = d - A' y for some y. So if z vanishes, d is in the range of
 * A', and is the shortest. Otherwise z ends as a null vector K d, for a symmetric K whose range is the null
 * space. CG with the preconditioner K then takes d's part in that space away, at one such solve a step. Where
 * that would take many, plain LSQR starts again. */
#include <float.h>

#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

/* The trial and a solve for z have budgets of iterations. After its free steps, CG must be on course to end
 * within the most. */
enum { TRIAL_BUDGET = 500, LEAST_BUDGET = 200, FREE_STEPS = 3, MOST_STEPS = 8 };

enum { MOST_MOVES = 3 }; /* of x, each of which its next iterations may partly undo */

enum { ROUNDINGS = 8 }; /* that blur a product with A */

typedef enum null_outcome { Z_VANISHED, Z_IS_NULL, Z_UNDECIDED } null_outcome;

typedef struct shortening {
    lsqr_run *run;     /* its x holds what remains of d */
    double negligible; /* a part of d in the null space */
    double null_ratio; /* ||A z|| / ||N z||, below which a move along z keeps the stopping rule, and the light
                          columns' unknowns */
    null_outcome outcome;
    double excess; /* of the last z, over the negligible */
} shortening;

static mopla_status measure_remainder(mopla_lsqr *inner, double *scaled, double *twice_scaled)
{
    lsqr_sums sums;
    PASS(lsqr_pass(inner, lsqr_pass_of(inner, STAGE_REMAINDER), &sums));
    *scaled = sqrt(sums.after[0]);
    *twice_scaled = sqrt(sums.after[1]);
    return MOPLA_OK;
}

/* Its iterations count as the solve's own, and the monitor sees the answer's norms. */
static bool may_go_on(shortening *job, const mopla_lsqr *inner)
{
    lsqr_run *run = job->run;
    const lsqr_state *s = &run->lsqr->state;
    if (run->cancellation.acknowledged || s->iteration >= run->lsqr->options.max_iterations) {
        run->stop = run->cancellation.acknowledged ? MOPLA_STOP_CANCELLED : MOPLA_STOP_LIMIT;
        return false;
    }
    return inner->state.iteration < max64(LEAST_BUDGET, 3 * s->solved_at) && !lsqr_is_ill_conditioned(inner);
}

/* N^2 z stands in for M^-1 z. It starts as d if M is the inverse diagonal, and the limit is scaled to match.
 * A z that ends far smaller than it began is blurred by rounding, so the solve starts again from there. */
static mopla_status iterate_on_z(shortening *job, lsqr_run *inner_run, double d_norm)
{
    mopla_lsqr *inner = inner_run->lsqr;
    lsqr_state *s = &inner->state;
    double first, size, image, blur = INFINITY;
    PASS(measure_remainder(inner, &first, &image));
    const double limit = job->negligible * fmin(s->typical_norm / s->unit, image / d_norm);
    for (job->outcome = Z_UNDECIDED;;) {
        PASS(measure_remainder(inner, &size, &image));
        job->excess = image / limit;
        if (job->excess <= 1 || size <= 64 * DBL_EPSILON * first) {
            job->outcome = Z_VANISHED;
            return MOPLA_OK;
        }
        if (s->residual <= blur) {
            s->started = false;
            PASS(lsqr_check(inner_run));
            s->step = 0;
            s->residual = inner_run->checked.residual;
            blur = ROUNDINGS * DBL_EPSILON * size;
        }
        if (s->residual <= job->null_ratio * size)
            job->outcome = Z_IS_NULL;
        if (job->outcome == Z_IS_NULL || !isfinite(size) || !may_go_on(job, inner))
            return MOPLA_OK;
        if (!s->started)
            PASS(lsqr_restart(inner_run));
        PASS(lsqr_iterate(inner_run));
        job->run->lsqr->state.iteration++;
        lsqr_report_progress(job->run, &job->run->checked, false);
    }
}

/* z = K d. The inner solve borrows all the workspace but x, and leaves out the damping. */
static mopla_status find_null_vector(shortening *job)
{
    mopla_lsqr *lsqr = job->run->lsqr, inner = *lsqr;
    const lsqr_state *s = &lsqr->state;
    double *z = inner.v.x = lsqr->pre.z, d_norm;
    PASS(vector_norm(lsqr->ctx, lsqr->counted, job->run->x, &d_norm));
    job->outcome = Z_VANISHED;
    if (d_norm <= job->negligible)
        return MOPLA_OK;
    inner.state = (lsqr_state){.unit = s->unit,
                               .matrix_norm = s->matrix_norm,
                               .typical_norm = s->typical_norm,
                               .preconditioned = true};
    lsqr_combine_columns(lsqr, s->typical_norm, job->run->x, 0, lsqr->v.q);
    PASS(operator_apply(lsqr->pre.M, READ_EXACT, lsqr->v.q, z, NULL));
    lsqr_combine_columns(lsqr, s->typical_norm, z, 0, z);
    PASS(iterate_on_z(job, &(lsqr_run){.lsqr = &inner, .x = z, .inner = true}, d_norm));
    if (job->outcome == Z_VANISHED)
        lsqr->state.condition = fmax(s->condition, inner.state.condition);
    lsqr_combine_columns(lsqr, inner.state.step, lsqr->v.w, 1, z);
    return MOPLA_OK;
}

/* A step of CG along z, made orthogonal to the last direction. Directions have norm 1. */
static mopla_status take_null_vector(shortening *job, bool is_first)
{
    const mopla_lsqr *lsqr = job->run->lsqr;
    double *direction = lsqr->pre.direction, overlap = 0, norm;
    if (!is_first)
        PASS(vector_dot(lsqr->ctx, lsqr->counted, direction, lsqr->pre.z, &overlap));
    lsqr_combine_columns(lsqr, 1, lsqr->pre.z, -overlap, direction);
    PASS(vector_norm(lsqr->ctx, lsqr->counted, direction, &norm));
    lsqr_combine_columns(lsqr, norm > 0 ? 1 / norm : 0, direction, 0, direction);
    PASS(vector_dot(lsqr->ctx, lsqr->counted, direction, job->run->x, &overlap));
    lsqr_combine_columns(lsqr, -overlap, direction, 1, job->run->x);
    return MOPLA_OK;
}

static mopla_status take_null_vectors(shortening *job, int64_t *steps)
{
    double first_excess = 0;
    for (*steps = 0;; ++*steps) {
        PASS(find_null_vector(job));
        if (job->outcome != Z_IS_NULL)
            return MOPLA_OK;
        first_excess = *steps == 0 ? job->excess : first_excess;
        const bool on_course = job->excess < pow(first_excess, 1 - (double)*steps / MOST_STEPS);
        if (*steps >= FREE_STEPS && !on_course) {
            job->outcome = Z_UNDECIDED;
            return MOPLA_OK;
        }
        PASS(take_null_vector(job, *steps == 0));
    }
}

static shortening shortening_of(lsqr_run *run)
{
    const mopla_lsqr_options *o = &run->lsqr->options;
    const lsqr_state *s = &run->lsqr->state;
    const lsqr_norms *norms = &run->checked;
    const double allowed = run->rule == MOPLA_RULE_RESIDUAL
                               ? o->btol * s->b_norm + o->atol * s->matrix_norm * norms->x
                               : o->atol * s->matrix_norm * norms->residual;
    const double share = fmin(fmax(sqrt(o->atol + o->btol) / 16, 1e-9), 1e-4);
    const double ratio = fmin(fmin(allowed / norms->x, share / s->column_spread) / 16, 1e-8);
    return (shortening){run, share * norms->plain_x, fmax(ratio, 4 * ROUNDINGS * DBL_EPSILON), Z_VANISHED, 0};
}

/* Damping leaves one solution, which is within ||B' r|| / damp^2. */
static bool is_in_doubt(const shortening *job)
{
    const lsqr_state *s = &job->run->lsqr->state;
    return s->confirmed_at != s->iteration &&
           !(s->damp > 0 && job->run->checked.plain_normal / s->damp <= s->damp * job->negligible);
}

/* The checked iterate stays the best one, until plain LSQR beats it. */
static void go_on_plainly(lsqr_run *run, const double *from)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    const lsqr_norms reached = lsqr_norms_as_given(run);
    vector_copy(lsqr->ctx, lsqr->n, run->x, lsqr->best);
    vector_copy(lsqr->ctx, lsqr->n, from, lsqr->v.x);
    s->step = 0;
    vector_zero(lsqr->ctx, lsqr->n, lsqr->v.w);
    vector_zero(lsqr->ctx, lsqr->n, lsqr->v.p);
    lsqr_change_norms(lsqr, false);
    s->best = reached;
    run->stop = MOPLA_STOP_ERROR;
}

/* Meanwhile the state is that of a solve that will start again at the answer, so a checkpoint repeats the
 * search from its beginning. With damping, the answer lies in the range of A' wherever it starts. */
static mopla_status shorten(shortening *job)
{
    lsqr_run *run = job->run;
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    const double start_share = s->damp == 0, atol = lsqr_column_atol(lsqr);
    int64_t steps;
    s->iteration = s->solved_at = s->searching ? s->solved_at : s->iteration;
    s->checked_at = min64(s->checked_at, s->iteration);
    s->searching = true;
    s->started = false;
    s->step = 0;
    vector_copy(lsqr->ctx, lsqr->n, run->x, lsqr->v.x);
    lsqr_combine_columns(lsqr, -start_share, lsqr->pre.start, 1, run->x);
    cancel_begin(lsqr->ctx, &run->cancellation);
    const mopla_status status = take_null_vectors(job, &steps);
    cancel_end(lsqr->ctx, &run->cancellation);
    s->searching = status != MOPLA_OK || run->stop == MOPLA_STOP_CANCELLED || run->stop == MOPLA_STOP_LIMIT;
    const bool has_failed = job->outcome != Z_VANISHED || (steps > 0 && s->moves >= MOST_MOVES);
    s->confirmed_at = s->searching || has_failed ? -1 : s->iteration;
    if (s->searching || has_failed || steps == 0) {
        vector_copy(lsqr->ctx, lsqr->n, lsqr->v.x, run->x);
        if (has_failed && !s->searching)
            go_on_plainly(run, lsqr->pre.start);
        else if (!s->searching && lsqr_column_atol(lsqr) < atol) /* it has met nearly dependent columns */
            run->stop = MOPLA_STOP_ERROR;
        return status;
    }
    /* The shorter x is checked, and may need a few more iterations. */
    lsqr_combine_columns(lsqr, start_share, lsqr->pre.start, 1, run->x);
    vector_copy(lsqr->ctx, lsqr->n, run->x, lsqr->v.x);
    s->moves++;
    s->stalls = 0;
    s->residual_last_halved = s->normal_last_halved = s->best.residual = INFINITY;
    run->stop = MOPLA_STOP_ERROR;
    return MOPLA_OK;
}

/* A problem that stays ill-conditioned, such as tomography, gains little and often has a large null space.
 * So Mopla's own preconditioner is only on trial, unless plain LSQR would fare far worse or damping may
 * spare the search. */
static bool is_on_trial(const mopla_lsqr *lsqr)
{
    const lsqr_state *s = &lsqr->state;
    return !lsqr->pre.given && s->damp == 0 && s->column_spread <= UNLIKE_COLUMNS && s->solved_at < 0;
}

/* Act on the end of a preconditioned solve. Its own rules are a little stricter than plain LSQR's, which so
 * has the last word on a solve that stagnates. */
static mopla_status follow_up(lsqr_run *run)
{
    const mopla_lsqr *lsqr = run->lsqr;
    if (run->stop == MOPLA_STOP_CANCELLED ||
        (run->stop == MOPLA_STOP_LIMIT && lsqr->state.iteration >= lsqr->options.max_iterations))
        return MOPLA_OK;
    shortening job = shortening_of(run);
    if (run->stop != MOPLA_STOP_CONVERGED && !lsqr_has_reached_rounding(run))
        go_on_plainly(run, lsqr->pre.start);
    else if (is_in_doubt(&job))
        PASS(shorten(&job));
    if (run->stop == MOPLA_STOP_STAGNATED)
        go_on_plainly(run, run->x);
    return MOPLA_OK;
}

mopla_status lsqr_converge_to_shortest(lsqr_run *run)
{
    const lsqr_state *s = &run->lsqr->state;
    while (run->stop == MOPLA_STOP_ERROR) {
        const bool may_lengthen = s->preconditioned && lsqr_keeps_units(s->scale);
        run->pause_at = may_lengthen && is_on_trial(run->lsqr) ? TRIAL_BUDGET : 0;
        PASS(lsqr_converge(run));
        if (may_lengthen)
            PASS(follow_up(run));
    }
    return MOPLA_OK;
}
