/* BiCGSTAB (van der Vorst 1992), preconditioned on the right:
 *
 *     p = r + beta (p - omega v),  v = A M p,  r -= alpha v,  x += alpha M p      alpha = rho / (shadow . v)
 *     t = A M r,  x += omega M r,  r -= omega t,  rho = shadow . r                omega = (t . r) / (t . t)
 *
 * Where a divisor vanishes it restarts from the true residual. While A is read narrow, it also does so
 * once r has sunk into the rounding: replacing r and keeping the directions can cost many times the
 * iterations. With weights W it runs on W A M W^-1. */
#include <float.h>

#include "dense/vector.h"
#include "solvers/krylov/kernels.h"
#include "solvers/krylov/solver.h"

static const double least_cosine = 0.01;

typedef struct bicgstab {
    solve *s;
    mopla_context *ctx;
    int64_t n;
    double *r, *t, *z, *p, *v, *shadow;
    double rho, turn, omega; /* turn is beta; it is 0 after a restart */
    double started, residual, target, shadow_norm;
    int breakdowns; /* since the last step that was completed */
    bool broken;
    stagnation progress;
} bicgstab;

/* sums[0] = ||x|| and sums[1] = x . y. */
static mopla_status measure(const bicgstab *c, const double *x, const double *y, double sums[2])
{
    mopla_context *ctx = c->ctx;
    const packed_columns column = {view_of_doubles(y), c->n, c->n, 1};
    double *on_device = c->s->solver->scalars, fetched[3];
    ctx->backend->krylov->project(ctx, &column, &(projection){x, x, on_device, on_device + 3});
    ctx->communicator->sum(ctx, on_device, 3);
    PASS(context_fetch(ctx, on_device, fetched, sizeof fetched));
    sums[0] = sqrt(fetched[2]);
    sums[1] = fetched[0];
    return fetched[2] > 0x1p-900 && fetched[2] <= DBL_MAX ? MOPLA_OK : vector_norm(ctx, c->n, x, &sums[0]);
}

/* image = A M x, and *direction = M x. */
static mopla_status multiply(const bicgstab *c, const double *x, double *image, const double **direction)
{
    PASS(solve_precondition(c->s, x, image, c->z, direction));
    PASS(operator_apply(c->s->solver->A, c->s->width, *direction, image, NULL));
    solve_weigh(c->s, image);
    return MOPLA_OK;
}

/* Move the iterate along a direction, and the residual along its image. Sets rho. */
static mopla_status advance(bicgstab *c, double step, const double *direction, const double *image)
{
    double sums[2];
    vector_axpby(c->ctx, c->n, step, direction, 1, c->s->correction);
    vector_axpby(c->ctx, c->n, -step, image, 1, c->r);
    PASS(measure(c, c->r, c->shadow, sums));
    c->residual = sums[0];
    c->rho = sums[1];
    return MOPLA_OK;
}

/* Whether a product with the shadow is no more than its own rounding error. */
static bool is_lost(const bicgstab *c, double dot, double norm)
{
    return !(fabs(dot) > DBL_EPSILON / 64 * c->shadow_norm * norm);
}

static mopla_status iterate(bicgstab *c, mopla_stop *stop)
{
    const double *direction, rho = c->rho;
    double sums[2];
    if (c->turn != 0)
        vector_axpby(c->ctx, c->n, -c->omega, c->v, 1, c->p);
    vector_axpby(c->ctx, c->n, 1, c->r, c->turn, c->p);
    PASS(multiply(c, c->p, c->v, &direction));
    PASS(measure(c, c->v, c->shadow, sums));
    if (!isfinite(sums[0])) {
        *stop = solve_overflowed(c->s);
        return MOPLA_OK;
    }
    if ((c->broken = is_lost(c, sums[1], sums[0])))
        return MOPLA_OK;
    const double alpha = rho / sums[1];
    PASS(advance(c, alpha, direction, c->v));
    c->turn = 0;
    if (c->residual > c->target) {
        PASS(multiply(c, c->r, c->t, &direction));
        PASS(measure(c, c->t, c->r, sums));
        /* A tiny omega would wipe out rho (Sleijpen and van der Vorst 1995). */
        const double norm = sums[0], cosine = sums[1] / (norm * c->residual);
        c->omega = (fabs(cosine) < least_cosine ? copysign(0.7, cosine) : cosine) * c->residual / norm;
        if (isfinite(c->omega)) {
            PASS(advance(c, c->omega, direction, c->t));
            c->turn = (c->rho / rho) * (alpha / c->omega);
        }
        c->broken = c->turn == 0 || is_lost(c, c->rho, c->residual);
    }
    c->breakdowns = 0;
    *stop = solve_count(c->s, c->residual * c->s->unit);
    return MOPLA_OK;
}

/* Start again from the true residual, which a check has left in t. */
static mopla_status restart(bicgstab *c)
{
    solve *s = c->s;
    double sums[2];
    solve_rescale(s, true, c->t, c->r);
    solve_weigh(s, c->r);
    /* A residual that is orthogonal to its own image, as all are if A is skew, cannot be the shadow. */
    if (c->breakdowns > 0)
        vector_randomise(c->ctx, s->solver->A->distribution.rows, (uint64_t)c->breakdowns, c->shadow);
    else
        vector_copy(c->ctx, c->n, c->r, c->shadow);
    PASS(measure(c, c->shadow, c->r, sums));
    c->shadow_norm = sums[0];
    c->rho = sums[1];
    c->turn = 0;
    c->broken = false;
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
            PASS(iterate(&c, &stop));
            hopeless = has_stagnated(&c.progress, s, c.residual * s->unit) || !(c.residual < 0x1p200);
        } while (stop == STILL_RUNNING && !c.broken && !hopeless && c.residual > c.target);
        PASS(solve_conclude(s, stop, c.t));
        if (s->reweighed)
            c.progress = stagnation_begin(s);
        else if (s->report.stop == STILL_RUNNING)
            after_failed_check(&c, hopeless);
    }
    return MOPLA_OK;
}
