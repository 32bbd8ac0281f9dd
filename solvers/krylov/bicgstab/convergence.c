/* BiCGSTAB's policy: when to check the true residual, and then whether to restart, widen A or stop.
 *
 * Where a divisor vanishes it restarts from the true residual. While A is read narrow, it also restarts once
 * ||r|| has fallen to the level of A's rounding: replacing r and keeping the directions can cost many times
 * the iterations. */
#include "solvers/krylov/bicgstab/recurrence.h"

/* Start again from the true residual, which a check has left in t. */
static mopla_status restart(bicgstab *c)
{
    solve *s = c->s;
    solve_rescale(s, true, c->t, c->r);
    solve_weigh(s, c->r);
    PASS(bicgstab_begin(c));
    c->started = s->checked;
    c->residual = s->checked / s->unit;
    c->target = fmax(solve_target(s) / s->unit, c->residual * fmin(0.1, 4 * solve_roundoff(s)));
    return MOPLA_OK;
}

/* After a check that did not end the solve: widen, give up or go on. */
static void after_failed_check(bicgstab *c, bool hopeless)
{
    solve *s = c->s;
    const double expected = c->residual * s->unit, gap = fabs(s->checked - expected);
    const bool gaining = solve_is_gaining(s, expected, gap) && !hopeless;
    c->breakdowns += c->broken;
    if (solve_may_widen(s) && (!gaining || gap > 1e-3 * c->started)) {
        solve_widen(s);
        c->progress = stagnation_begin(s);
    } else if (c->breakdowns > 3) {
        s->report.stop = MOPLA_STOP_BREAKDOWN;
        context_set_message(c->ctx, "BiCGSTAB broke down at each restart: the matrix may be singular");
    } else if (!gaining) {
        s->report.stop = MOPLA_STOP_STAGNATED;
    }
}

mopla_status bicgstab_solve(solve *s)
{
    double *const *vectors = s->solver->vectors;
    bicgstab c = {.s = s,
                  .ctx = s->solver->ctx,
                  .n = s->solver->n,
                  .r = vectors[1],
                  .t = vectors[2],
                  .z = vectors[3],
                  .p = vectors[4],
                  .v = vectors[5],
                  .shadow = vectors[6],
                  .progress = stagnation_begin(s)};
    while (s->report.stop == STILL_RUNNING) {
        mopla_stop stop = STILL_RUNNING;
        bool hopeless;
        PASS(restart(&c));
        do {
            PASS(bicgstab_iterate(&c, &stop));
            PASS(watch_iteration(s, c.residual * s->unit, &stop));
            hopeless = has_stagnated(&c.progress, s, c.residual * s->unit) || !(c.residual < 0x1p200);
        } while (stop == STILL_RUNNING && !c.broken && !hopeless && c.residual > c.target);
        PASS(solve_conclude(s, stop, c.t));
        if (s->reweighed && !s->watch.reason)
            watch_begin(s);
        if (s->reweighed)
            c.progress = stagnation_begin(s);
        else if (s->report.stop == STILL_RUNNING)
            after_failed_check(&c, hopeless);
    }
    return MOPLA_OK;
}
