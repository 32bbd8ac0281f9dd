/* Relaxation's policy: when to check the true residual, and then whether to go on, widen slices of A or stop.
 * A slice is read with more planes only where its rounding slows convergence down. */
#include <inttypes.h>

#include "dense/vector.h"
#include "solvers/krylov/relax/recurrence.h"

/* A convergent run can rise too: by any factor in one of the two norms if it is badly scaled, and by many
 * orders in both where convection dominates. Any such rise magnifies rounding, so a small one is enough to
 * leave narrow values. */
static const double divergent_rise = 1e10, widening_rise = 100;

/* Go on from the true residual, which a check has left in r. */
static mopla_status resume(relax *c)
{
    solve *s = c->s;
    relax_restart(c);
    c->checked = s->report.iterations;
    c->started = c->residual = s->checked;
    c->target = solve_target(s);
    if (solve_is_lossy(s))
        c->target = fmax(c->target, s->checked * sqrt(solve_roundoff(s)));
    c->plain_norm = s->checked / s->unit;
    return s->weights ? vector_norm(c->ctx, c->n, c->r, &c->plain_norm) : MOPLA_OK;
}

/* Count a sweep with these norms, and return whether it calls for a check. */
static bool review(relax *c, sweep_squares squares, mopla_stop *stop)
{
    solve *s = c->s;
    const double rise = solve_is_lossy(s) ? widening_rise : divergent_rise,
                 update = sqrt(squares.update) * s->unit;
    const double plain = sqrt(squares.residual) * s->unit;
    /* A sweep knows only the plain norm. The weighted one is taken to fall as fast. */
    c->residual = s->weights ? c->started * (sqrt(squares.residual) / c->plain_norm) : plain;
    c->least = (sweep_squares){fmin(c->least.residual, plain), fmin(c->least.update, update)};
    c->diverging |=
        !isfinite(plain) || (plain > rise * c->least.residual && !(update < rise * c->least.update));
    *stop = solve_count(s, c->residual);
    /* Above its floor a residual can also stand still while it travels, by one row a sweep. */
    c->hopeless |=
        has_stagnated(&c->progress, s, s->weights ? s->checked : c->residual) &&
        (s->report.iterations - c->progress.least_at > s->solver->order || c->residual < 1e-8 * c->started);
    const bool overdue = s->weights ? s->report.iterations > c->checked + c->checked / 4 + 16
                                    : solve_is_lossy(s) && s->report.iterations > 2 * c->checked + 64;
    return *stop != STILL_RUNNING || c->diverging || c->hopeless || overdue || c->residual <= c->target;
}

/* Sweep until something calls for a check. A back end that runs ahead may go a few sweeps past that. */
static mopla_status sweep_until_check(relax *c, mopla_stop *stop)
{
    solve *s = c->s;
    sweep_squares fetched[MAX_QUEUED_ITERATIONS];
    for (bool due = false; !due;) {
        const int64_t count = c->residual >= c->first_residual
                                  ? 1
                                  : solve_batch_length(s, c->first_residual, c->residual, c->target);
        PASS(relax_sweep(c, count, fetched));
        for (int64_t k = 0; k < count; k++)
            due |= review(c, fetched[k], stop);
    }
    return MOPLA_OK;
}

/* A matrix without slices is widened whole. */
static mopla_status widen_slices(relax *c, bool gaining, bool *widened)
{
    solve *s = c->s;
    double norm;
    /* Rounding can change what a sweep gains by as much as the roundoff. */
    const bool slow = fabs(log(c->started / s->checked)) <
                      4 * solve_roundoff(s) * (double)(s->report.iterations - c->checked);
    if (!c->R->planes && solve_may_widen(s)) {
        if ((*widened = slow || !gaining))
            solve_widen(s);
        return MOPLA_OK;
    }
    vector_axpby(c->ctx, c->n, 1 / s->unit, c->r, 0, c->r);
    PASS(vector_norm(c->ctx, c->n, c->r, &norm));
    PASS(relaxation_widen(
        c->R,
        (widening){relax_step_of(c), .mean_square = norm * norm / (double)s->solver->order, .slow = slow},
        widened));
    vector_axpby(c->ctx, c->n, s->unit, c->r, 0, c->r);
    s->report.matrix_formats |= relaxation_formats(c->R, &s->format);
    if (s->format == MOPLA_FP64)
        solve_widen(s);
    s->stalls = *widened ? 0 : s->stalls;
    return MOPLA_OK;
}

/* After a check that did not end the solve: widen, give up or go on. */
static mopla_status after_failed_check(relax *c)
{
    solve *s = c->s;
    const bool gaining = s->weights || solve_is_gaining(s, c->residual, fabs(s->checked - c->residual));
    const bool lossy = solve_is_lossy(s);
    bool widened = false;
    if (lossy)
        PASS(widen_slices(c, gaining, &widened));
    if (lossy && (c->diverging || c->hopeless)) { /* rounding may be to blame: go back to the best x */
        solve_widen(s);
        vector_zero(c->ctx, c->n, s->correction);
        PASS(solve_check(s, false, c->r));
        c->diverging = c->hopeless = false;
        c->least = (sweep_squares){INFINITY, INFINITY};
        c->progress = stagnation_begin(s);
    } else if (c->diverging) {
        s->report.stop = MOPLA_STOP_DIVERGED;
    } else if (c->hopeless || !(gaining || widened)) {
        s->report.stop = MOPLA_STOP_STAGNATED;
    }
    return MOPLA_OK;
}

mopla_status relax_solve(solve *s)
{
    mopla_solver *solver = s->solver;
    relax c = {.s = s,
               .ctx = solver->ctx,
               .R = &solver->relaxation,
               .n = solver->n,
               .e = solver->vectors[1],
               .r = solver->vectors[2],
               .next = solver->vectors[3],
               .first_residual = s->checked,
               .least = {s->checked, INFINITY},
               .progress = stagnation_begin(s)};
    PASS(relaxation_begin(c.R));
    while (s->report.stop == STILL_RUNNING) {
        mopla_stop stop = STILL_RUNNING;
        PASS(resume(&c));
        PASS(sweep_until_check(&c, &stop));
        vector_axpby(c.ctx, c.n, 1, c.e, 1, s->correction);
        PASS(solve_conclude(s, stop, c.r));
        if (s->report.stop == MOPLA_STOP_BREAKDOWN && c.diverging)
            s->report.stop = MOPLA_STOP_DIVERGED;
        if (s->reweighed) {
            c.progress = stagnation_begin(s);
            c.first_residual = s->checked;
            c.hopeless = false;
        } else if (s->report.stop == STILL_RUNNING) {
            PASS(after_failed_check(&c));
        }
    }
    return MOPLA_OK;
}
