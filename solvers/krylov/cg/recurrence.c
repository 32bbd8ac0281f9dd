/* Preconditioned conjugate gradients (Hestenes and Stiefel 1952). Iteration k makes three passes, of which a
 * banded matrix joins the first two:
 *
 *     x += alpha_(k-1) p,  p = z + beta_k p         beta_k = rho_(k-1) / rho_(k-2)
 *     q = A p,  curvature_k = p . q
 *     r -= alpha_k q,  z = M r,  rho_k = r . z      alpha_k = rho_(k-1) / curvature_k
 *
 * q and z share one vector. The kernels divide for themselves, so the host need not wait for a sum. */
#include "solvers/krylov/cg/recurrence.h"

static device_ratio alpha_of(const cg *c, const double *rho, const double *curvature)
{
    return (device_ratio){rho, curvature, {c->has_negative_M, c->has_negative_A}};
}

static direction_update direction_of(cg *c, int64_t k)
{
    const cg_reductions *last = &c->ring[cg_slot(k - 1)], *before = &c->ring[cg_slot(k - 2)];
    const device_ratio none = {0};
    const device_ratio last_alpha = alpha_of(c, &before->rho, &last->curvature);
    const device_ratio beta = {&last->rho, &before->rho, {c->has_negative_M, c->has_negative_M}};
    return (direction_update){k - 1 > c->checked ? last_alpha : none, k - 1 > c->restarted ? beta : none,
                              c->z, c->p, c->s->correction};
}

static mopla_status step_along(cg *c, int64_t k)
{
    double *curvature = &c->ring[cg_slot(k)].curvature;
    const device_ratio alpha = alpha_of(c, &c->ring[cg_slot(k - 1)].rho, curvature);
    c->ctx->communicator->sum(c->ctx, curvature, 1);
    return cg_step_residual(c, k, alpha);
}

mopla_status cg_iterate(cg *c, int64_t k)
{
    const direction_update d = direction_of(c, k);
    PASS(operator_cg_update_direction(c->s->solver->A, c->s->width, &d, &c->ring[cg_slot(k)].curvature));
    return step_along(c, k);
}

void cg_before_product(cg *c, int64_t k)
{
    const direction_update d = direction_of(c, k);
    c->ctx->backend->vector->cg_update_direction(c->ctx, c->n, d.alpha, d.beta, d.z, d.p, d.x);
}

mopla_status cg_after_product(cg *c, int64_t k)
{
    const mopla_view p = view_of_doubles(c->p);
    c->ctx->backend->vector->dot(c->ctx, c->n, &p, c->z, &c->ring[cg_slot(k)].curvature);
    return step_along(c, k);
}

mopla_status cg_step_residual(cg *c, int64_t k, device_ratio alpha)
{
    const residual_update d = {alpha, c->r, c->z, &c->ring[cg_slot(k)].rho};
    if (c->s->M)
        PASS(operator_cg_update_residual(c->s->M, &d));
    else
        c->ctx->backend->vector->diagonal_cg_update_residual(c->ctx, c->n, NULL, &d);
    lifting_clear(c->ctx, &c->s->solver->lifting, c->z);
    if (cg_is_weighed(c, k))
        weights_sum_squares(&c->s->solver->weights, 1, c->r, &c->ring[cg_slot(k)].weighted_squares);
    c->ctx->communicator->sum(c->ctx, d.sums, 2 + cg_is_weighed(c, k));
    return MOPLA_OK;
}

double cg_alpha(const cg *c, int64_t k)
{
    return ratio_value(alpha_of(c, &c->fetched[cg_slot(k - 1)].rho, &c->fetched[cg_slot(k)].curvature));
}

double cg_beta(const cg *c, int64_t k)
{
    return k - 1 > c->restarted ? c->fetched[cg_slot(k - 1)].rho / c->fetched[cg_slot(k - 2)].rho : 0;
}
