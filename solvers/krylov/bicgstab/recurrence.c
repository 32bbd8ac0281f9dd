/* BiCGSTAB (van der Vorst 1992), preconditioned on the right:
 *
 *     p = r + beta (p - omega v),  v = A M p,  r -= alpha v,  x += alpha M p      alpha = rho / (shadow . v)
 *     t = A M r,  x += omega M r,  r -= omega t,  rho = shadow . r                omega = (t . r) / (t . t)
 *
 * The next beta is (rho / previous rho) (alpha / omega). With weights W it runs on W A M W^-1. */
#include "solvers/krylov/bicgstab/recurrence.h"

#include <float.h>

#include "dense/vector.h"
#include "solvers/krylov/kernels.h"

static const double least_cosine = 0.01;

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

/* *direction = M x, and Ad = A *direction. */
static mopla_status multiply(const bicgstab *c, const double *x, double *Ad, const double **direction)
{
    PASS(solve_precondition(c->s, x, Ad, c->z, direction));
    PASS(operator_apply(c->s->solver->A, c->s->width, *direction, Ad, NULL));
    solve_weigh(c->s, Ad);
    return MOPLA_OK;
}

/* x += step direction, r -= step Ad, rho = shadow . r, for Ad = A direction. */
static mopla_status take_step(bicgstab *c, double step, const double *direction, const double *Ad)
{
    double sums[2];
    vector_axpby(c->ctx, c->n, step, direction, 1, c->s->correction);
    vector_axpby(c->ctx, c->n, -step, Ad, 1, c->r);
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

mopla_status bicgstab_begin(bicgstab *c)
{
    double sums[2];
    /* r cannot be the shadow if r . A M r = 0, as for a skew A. After a breakdown the shadow is random. */
    if (c->breakdowns > 0)
        vector_randomise(c->ctx, c->s->solver->A->distribution.rows, (uint64_t)c->breakdowns, c->shadow);
    else
        vector_copy(c->ctx, c->n, c->r, c->shadow);
    PASS(measure(c, c->shadow, c->r, sums));
    c->shadow_norm = sums[0];
    c->rho = sums[1];
    c->beta = 0;
    c->broken = false;
    return MOPLA_OK;
}

mopla_status bicgstab_iterate(bicgstab *c, mopla_stop *stop)
{
    const double *direction, rho = c->rho;
    double sums[2];
    if (c->beta != 0)
        vector_axpby(c->ctx, c->n, -c->omega, c->v, 1, c->p);
    vector_axpby(c->ctx, c->n, 1, c->r, c->beta, c->p);
    PASS(multiply(c, c->p, c->v, &direction));
    PASS(measure(c, c->v, c->shadow, sums));
    if (!isfinite(sums[0])) {
        *stop = solve_overflowed(c->s);
        return MOPLA_OK;
    }
    if ((c->broken = is_lost(c, sums[1], sums[0])))
        return MOPLA_OK;
    const double alpha = rho / sums[1];
    PASS(take_step(c, alpha, direction, c->v));
    c->beta = 0;
    if (c->residual > c->target) {
        PASS(multiply(c, c->r, c->t, &direction));
        PASS(measure(c, c->t, c->r, sums));
        /* A tiny omega would wipe out rho (Sleijpen and van der Vorst 1995). */
        const double norm = sums[0], cosine = sums[1] / (norm * c->residual);
        c->omega = (fabs(cosine) < least_cosine ? copysign(0.7, cosine) : cosine) * c->residual / norm;
        if (isfinite(c->omega)) {
            PASS(take_step(c, c->omega, direction, c->t));
            c->beta = (c->rho / rho) * (alpha / c->omega);
        }
        c->broken = c->beta == 0 || is_lost(c, c->rho, c->residual);
    }
    c->breakdowns = 0;
    *stop = solve_count(c->s, c->residual * c->s->unit);
    return MOPLA_OK;
}
