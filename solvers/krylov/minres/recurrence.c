/* Preconditioned MINRES (Paige and Saunders 1975). Lanczos's method makes v and z = M v, with gamma^2 = z .
 * v:
 *
 *     new v = A z / gamma - (delta / gamma) v - (gamma / old gamma) old v,    delta = z . A z / gamma^2
 *
 * Givens rotations turn its tridiagonal matrix into a triangle, whose columns give the directions w. */
#include "solvers/krylov/minres/recurrence.h"

#include <float.h>
#include <stdlib.h>

#include "dense/vector.h"

static void exchange(double **a, double **b)
{
    double *const first = *a;
    *a = *b;
    *b = first;
}

/* z = M v and *norm = sqrt(sign z . v). Far from 1, v and z are scaled to keep later products in range, and
 * *scaled is their norm. */
static mopla_status precondition(minres *c, double *v, double *z, double *norm, double *scaled,
                                 minres_outcome *outcome)
{
    double square = 0;
    if (c->s->M) {
        PASS(operator_apply(c->s->M, READ_EXACT, v, z, NULL));
        lifting_clear(c->ctx, &c->s->solver->lifting, z);
        PASS(vector_dot(c->ctx, c->n, v, z, &square));
        c->sign = c->sign != 0 ? c->sign : copysign(1, square);
        *norm = sqrt(fabs(square));
    } else {
        vector_copy(c->ctx, c->n, v, z);
        PASS(vector_norm(c->ctx, c->n, v, norm));
        c->sign = 1;
    }
    *outcome = !isfinite(*norm)       ? MINRES_NOT_FINITE
               : c->sign * square < 0 ? MINRES_NOT_DEFINITE
               : *norm < DBL_MIN      ? MINRES_EXHAUSTED
                                      : MINRES_EXTENDED;
    *scaled = *norm;
    if (*outcome == MINRES_EXTENDED && abs(ilogb(*norm)) > 16) {
        const double factor = 1 / unit_near(*norm);
        vector_axpby(c->ctx, c->n, factor, v, 0, v);
        vector_axpby(c->ctx, c->n, factor, z, 0, z);
        *scaled *= factor;
    }
    return MOPLA_OK;
}

mopla_status minres_begin(minres *c, minres_outcome *outcome)
{
    if (solver_lifts(c->s->solver))
        lifting_clear(c->ctx, &c->s->solver->lifting, c->v);
    vector_zero(c->ctx, c->n, c->old_v);
    vector_zero(c->ctx, c->n, c->w);
    vector_zero(c->ctx, c->n, c->old_w);
    c->sign = c->below = c->sine[0] = c->sine[1] = 0;
    c->cosine[0] = c->cosine[1] = c->old_gamma = 1;
    return precondition(c, c->v, c->z, &c->eta, &c->gamma, outcome);
}

mopla_status minres_iterate(minres *c, minres_outcome *outcome)
{
    mopla_context *ctx = c->ctx;
    const double gamma = c->gamma, along = c->sign / gamma;
    double delta, below;
    PASS(operator_apply(c->s->solver->A, c->s->width, c->z, c->q, ctx->scalars));
    ctx->communicator->sum(ctx, ctx->scalars, 1);
    PASS(context_fetch(ctx, ctx->scalars, &delta, sizeof delta));
    delta /= gamma * gamma;
    vector_axpby(ctx, c->n, along, c->q, -c->below / c->old_gamma, c->old_v);
    vector_axpby(ctx, c->n, -delta / gamma, c->v, 1, c->old_v);
    exchange(&c->v, &c->old_v);
    c->old_gamma = gamma;
    PASS(precondition(c, c->v, c->q, &below, &c->gamma, outcome));
    exchange(&c->z, &c->q);
    if (*outcome == MINRES_NOT_FINITE)
        return MOPLA_OK;
    if (*outcome == MINRES_NOT_DEFINITE && below > 1e-6 * hypot(delta, c->below))
        return MOPLA_OK;
    *outcome = *outcome == MINRES_NOT_DEFINITE ? MINRES_EXHAUSTED : *outcome; /* by rounding */

    const double top = c->cosine[0] * delta - c->cosine[1] * c->sine[0] * c->below, pivot = hypot(top, below),
                 first = c->sine[0] * delta + c->cosine[1] * c->cosine[0] * c->below,
                 second = c->sine[1] * c->below;
    if (!(pivot > DBL_EPSILON * hypot(delta, c->below))) {
        *outcome = MINRES_EXHAUSTED;
        return MOPLA_OK;
    }
    c->cosine[1] = c->cosine[0];
    c->sine[1] = c->sine[0];
    c->cosine[0] = top / pivot;
    c->sine[0] = below / pivot;
    c->below = below;
    vector_axpby(ctx, c->n, along / pivot, c->q, -second / pivot, c->old_w);
    vector_axpby(ctx, c->n, -first / pivot, c->w, 1, c->old_w);
    exchange(&c->w, &c->old_w);
    vector_axpby(ctx, c->n, c->cosine[0] * c->eta, c->w, 1, c->s->correction);
    c->eta *= -c->sine[0];
    return MOPLA_OK;
}
