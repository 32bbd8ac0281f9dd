/* GMRES's policy: the first shape of the basis, when a cycle ends, and whether to widen, lengthen or stop.
 *
 * Rounding A and V makes A M V_k = V_(k+1) H inexact, so a cycle also ends once its residual has fallen to
 * the level of that error, the noise. Each restart takes the true residual. */
#include "accessor/plan/plan.h"
#include "accessor/view.h"
#include "solvers/krylov/gmres/recurrence.h"

enum { REFINING_RESTART = 4, FIRST_RESTART = 30, LAST_RESTART = 480, CACHED_BASIS_BYTES = 1 << 24 };

basis_shape gmres_first_shape(const mopla_solver *solver, mopla_method method,
                              const mopla_solver_options *options)
{
    if (method == MOPLA_METHOD_DIRECT)
        return (basis_shape){MOPLA_FP64, (int)max64(1, min64(REFINING_RESTART, solver->order)), true, false};
    const int64_t length = options->restart > 0 ? options->restart : FIRST_RESTART;
    const bool varies = method == MOPLA_METHOD_FGMRES || options->flexible == MOPLA_FLEXIBLE_ALWAYS ||
                        (options->flexible == MOPLA_FLEXIBLE_AUTO && solver->M &&
                         operator_format(solver->M, READ_EXACT) == MOPLA_AUTO);
    const mopla_format storage = plan_storage(solver->ctx, ID_BASIS, options->basis_storage);
    basis_shape shape = {MOPLA_FP64, (int)max64(1, min64(length, solver->order)), solver->given_M && varies,
                         storage == MOPLA_AUTO};
    if (storage != MOPLA_AUTO)
        shape.format = storage;
    else if (operator_storage(solver->A)->may_widen ||
             basis_bytes(solver->order, shape) >= CACHED_BASIS_BYTES)
        shape.format = MOPLA_FP32;
    return shape;
}

/* Iterate until the basis is full, or the residual meets the tolerance or the noise. *stop is set to what
 * ends the solve unless the next check finds it converged. */
static mopla_status run_cycle(gmres *c, mopla_stop *stop)
{
    solve *s = c->s;
    PASS(gmres_begin_cycle(c));
    for (bool going = true; going;) {
        gmres_outcome outcome;
        PASS(gmres_iterate(c, &outcome));
        if (outcome == GMRES_NOT_FINITE) {
            *stop = solve_overflowed(s);
            break;
        }
        *stop = solve_count(s, c->residual * s->unit);
        PASS(watch_iteration(s, c->residual * s->unit, stop));
        going = outcome == GMRES_EXTENDED && *stop == STILL_RUNNING && c->steps < c->basis->V.count &&
                c->residual > fmax(s->tolerance / s->unit, c->noise);
    }
    return MOPLA_OK;
}

/* Change to a larger basis if memory is plentiful, and say whether that happened. */
static bool reshape(gmres *c, basis_shape shape)
{
    mopla_context *ctx = c->ctx;
    krylov_basis other = {0};
    const mopla_status status = basis_bytes(c->n, shape) <= ctx->backend->memory->free_bytes(ctx) / 2
                                    ? basis_create(ctx, c->n, shape, &other)
                                    : MOPLA_OUT_OF_MEMORY;
    const bool granted = context_agree(ctx, status) == MOPLA_OK;
    basis_release(granted ? c->basis : &other);
    if (granted)
        *c->basis = other;
    return granted;
}

static bool widen(gmres *c)
{
    basis_shape wide = c->basis->shape;
    wide.format = MOPLA_FP64;
    const bool matrix = solve_may_widen(c->s), basis = c->s->solver->first_shape.may_widen &&
                                                       c->basis->shape.format != MOPLA_FP64 &&
                                                       reshape(c, wide);
    if (matrix)
        solve_widen(c->s);
    c->s->stalls = basis ? 0 : c->s->stalls;
    return matrix || basis;
}

static bool lengthen(gmres *c)
{
    basis_shape longer = c->basis->shape;
    longer.length = (int)min64(min64(2 * (int64_t)longer.length, LAST_RESTART), c->s->solver->order);
    return c->s->solver->options.restart == 0 && longer.length > c->basis->shape.length && reshape(c, longer);
}

/* After a check that did not end the solve: widen if rounding has spoilt the cycle, lengthen if it was too
 * short to gain, or give up. */
static void after_failed_check(gmres *c)
{
    solve *s = c->s;
    const double reached = s->checked / s->unit, gap = fabs(reached - c->residual);
    if (fmax(gap, c->noise) > 0.01 * c->beta && widen(c))
        return;
    if (c->residual > 0.8 * c->beta && c->steps == c->basis->shape.length && lengthen(c))
        return;
    s->stalls += c->residual > 0.999 * c->beta;
    if (!solve_is_gaining(s, c->residual * s->unit, gap * s->unit) && !widen(c))
        s->report.stop = MOPLA_STOP_STAGNATED;
}

mopla_status gmres_solve(solve *s)
{
    mopla_solver *solver = s->solver;
    gmres c = {.s = s,
               .ctx = solver->ctx,
               .basis = &solver->basis,
               .n = solver->n,
               .v = solver->vectors[1],
               .w = solver->vectors[2],
               .z = solver->vectors[3]};
    while (s->report.stop == STILL_RUNNING) {
        mopla_stop stop = STILL_RUNNING;
        PASS(run_cycle(&c, &stop));
        PASS(gmres_add_correction(&c));
        PASS(solve_conclude(s, stop, c.w));
        if (s->reweighed && !s->watch.reason)
            watch_begin(s);
        else if (s->report.stop == STILL_RUNNING)
            after_failed_check(&c);
    }
    return MOPLA_OK;
}
