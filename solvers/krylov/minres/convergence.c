/* MINRES's policy: when to check the true residual, and then whether to go on, restart or stop.
 *
 * The recurrence knows the residual only in M's norm. So the true one is taken to fall as that does, and is
 * checked each time that it should have fallen a thousandfold. A check leaves the recurrence as it is, unless
 * the two have parted. */
#include <inttypes.h>

#include "solvers/krylov/minres/recurrence.h"

static const double checked_fall = 1e-3;
enum { CHECKED_ITERATIONS = 100 };

static double expected_residual(const minres *c)
{
    return c->s->checked * fabs(c->eta / c->checked_eta);
}

static mopla_stop stop_for(const minres *c, minres_outcome outcome)
{
    if (outcome != MINRES_NOT_DEFINITE)
        return outcome == MINRES_NOT_FINITE ? solve_overflowed(c->s) : STILL_RUNNING;
    context_set_message(c->ctx,
                        "MINRES broke down at iteration %" PRId64 ": the preconditioner is not definite",
                        c->s->report.iterations + 1);
    return MOPLA_STOP_BREAKDOWN;
}

/* Iterate until a check is due. *stop is set to what ends the solve unless that check finds it converged. */
static mopla_status run_to_check(minres *c, minres_outcome *outcome, mopla_stop *stop)
{
    solve *s = c->s;
    const double target = fmax(0.8 * s->tolerance, s->checked * (s->stalls > 0 ? 0.1 : checked_fall));
    const int64_t due = 2 * s->report.iterations - s->watch.began + CHECKED_ITERATIONS;
    c->checked_eta = c->eta;
    while (*outcome == MINRES_EXTENDED && *stop == STILL_RUNNING && expected_residual(c) > target &&
           s->report.iterations < due) {
        PASS(minres_iterate(c, outcome));
        if ((*stop = stop_for(c, *outcome)) != STILL_RUNNING)
            break;
        const double residual = expected_residual(c);
        *stop = solve_count(s, residual);
        PASS(watch_iteration(s, residual, stop));
        /* The residual never rises, so only a fall of 1% counts as one. */
        if (*stop == STILL_RUNNING &&
            has_stagnated(&c->progress, s, floor(100 * log(fabs(c->eta) * s->unit))))
            *stop = MOPLA_STOP_STAGNATED;
    }
    return MOPLA_OK;
}

mopla_status minres_solve(solve *s)
{
    double *const *vectors = s->solver->vectors;
    minres c = {s,
                s->solver->ctx,
                s->solver->n,
                .v = vectors[1],
                .q = vectors[2],
                .z = vectors[3],
                .old_v = vectors[4],
                .w = vectors[5],
                .old_w = vectors[6],
                .progress = stagnation_begin(s)};
    minres_outcome outcome = MINRES_EXHAUSTED;
    while (s->report.stop == STILL_RUNNING) {
        const bool restarts = outcome == MINRES_EXHAUSTED;
        solve_rescale(s, restarts, c.q, restarts ? c.v : c.q);
        if (restarts)
            PASS(minres_begin(&c, &outcome));
        mopla_stop stop = stop_for(&c, outcome);
        PASS(run_to_check(&c, &outcome, &stop));
        const double expected = c.checked_eta != 0 ? expected_residual(&c) : 0, before = s->checked;
        const mopla_operator *M = s->M;
        PASS(solve_conclude(s, stop, c.q));
        if (s->report.stop != STILL_RUNNING)
            break;
        const bool has_parted =
            !s->reweighed && s->checked > 4 * expected && s->checked > sqrt(expected) * sqrt(before);
        s->watch.recorded_least *= s->checked / s->watch.least;
        s->watch.least = s->checked;
        if (!s->reweighed &&
            !solve_is_gaining(s, expected, has_parted || outcome == MINRES_EXHAUSTED ? INFINITY : 0))
            s->report.stop = MOPLA_STOP_STAGNATED;
        if (has_parted || s->M != M) {
            outcome = MINRES_EXHAUSTED;
            c.progress = stagnation_begin(s);
        }
    }
    return MOPLA_OK;
}
