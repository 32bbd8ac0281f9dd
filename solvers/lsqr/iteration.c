/* LSQR, with one fused product and one wait an iteration:
 *
 *     x += (phi / rho) w,  w = v - (theta / rho) w          with the last iteration's factors
 *     beta u = B v - alpha u,  alpha v = B' u - beta v      u and v are scaled as they are read
 *     rho = hypot(rho_bar, beta),  theta = alpha beta / rho,  rho_bar = -alpha rho_bar / rho
 *     phi = tau / rho,  tau = -theta phi
 *
 * The classical start has u = r. That would lead a rounded matrix to its own solution, so it starts with
 * u = 0, rho_bar = 0 and tau v = B' r from the exact matrix. The same recurrence is then CG on the normal
 * equations, whose residual tau v can be replaced by the true one at any time.
 *
 * A preconditioner M is used without a factor of it: v is M times a vector that follows the recurrence, and
 * alpha is their inner product's root (Arridge, Betcke and Harhanen 2014). */

#include "dense/vector.h"
#include "solvers/lsqr/kernels.h"
#include "solvers/lsqr/lsqr.h"

column_pass lsqr_pass_of(const mopla_lsqr *lsqr, column_stage stage)
{
    const lsqr_state *s = &lsqr->state;
    return (column_pass){.stage = stage,
                         .v = lsqr->v,
                         .preconditioned = s->preconditioned,
                         .damp = s->damp,
                         .scale = 1 / s->unit,
                         .per_length = s->length != 0 ? 1 / s->length : 0,
                         .step = s->step,
                         .turn = s->turn,
                         .keep = s->beta > 0 ? -s->alpha / s->beta : 0,
                         .tau = s->tau,
                         .typical_norm = s->typical_norm,
                         .u_squares = {&lsqr->sums->rows, &lsqr->sums->before[0]}};
}

static column_pass skip_columns(column_pass pass, int64_t count)
{
    column_vectors *v = &pass.v;
    *v = (column_vectors){v->norms + count,  v->x + count,     v->w + count,   v->p + count,
                          v->damped + count, v->sizes + count, v->Atu + count, v->q ? v->q + count : NULL};
    pass.from = pass.from ? pass.from + count : NULL;
    pass.to = pass.to ? pass.to + count : NULL;
    return pass;
}

mopla_status lsqr_pass(mopla_lsqr *lsqr, column_pass pass, lsqr_sums *fetched)
{
    mopla_context *ctx = lsqr->ctx;
    const lsqr_kernels *kernels = ctx->backend->lsqr;
    kernels->pass_columns(ctx, lsqr->counted, &pass,
                          pass.stage == STAGE_UPDATE ? lsqr->sums->before : lsqr->sums->after);
    if (lsqr->counted < lsqr->n) {
        pass = skip_columns(pass, lsqr->counted);
        kernels->pass_columns(ctx, lsqr->n - lsqr->counted, &pass, ctx->scalars);
    }
    if (!fetched)
        return MOPLA_OK;
    ctx->communicator->sum(ctx, lsqr->sums->after, COLUMN_SUMS);
    return context_fetch(ctx, lsqr->sums, fetched, sizeof *fetched);
}

mopla_status lsqr_fused_product(mopla_lsqr *lsqr, read_precision width, fused_product s)
{
    s.roots = lsqr->roots;
    PASS(operator_fused_product(lsqr->A, width, &s));
    lsqr->ctx->communicator->sum(lsqr->ctx, lsqr->v.Atu + lsqr->cols.own,
                                 lsqr->cols.shared + 1 + COLUMN_SUMS);
    return MOPLA_OK;
}

void lsqr_combine_columns(const mopla_lsqr *lsqr, double alpha, const double *x, double beta, double *y)
{
    const distribution cols = lsqr->cols;
    vector_axpby(lsqr->ctx, cols.own, alpha, x, beta, y);
    if (cols.shared > 0)
        vector_axpby(lsqr->ctx, cols.shared, alpha, x + cols.own, beta, y + cols.own);
}

static mopla_status find_sizes(mopla_lsqr *lsqr, column_record *s)
{
    lsqr_sums sums;
    column_pass pass = lsqr_pass_of(lsqr, STAGE_NORMS);
    for (int attempt = 0; attempt < 2; attempt++) { /* with vector_norm's three scales */
        pass.scale = attempt == 0 ? 1 : sums.after[0] < 1 ? 0x1p600 : 0x1p-600;
        PASS(operator_column_squares(lsqr->A, pass.scale, lsqr->roots, lsqr->u, lsqr->best, lsqr->v.Atu));
        PASS(lsqr_pass(lsqr, pass, &sums));
        if (sums.after[0] >= 0x1p-600 && sums.after[0] <= 0x1p900)
            break;
    }
    const double used = sums.after[1];
    s->matrix_norm = sqrt(used);
    s->typical_norm = pass.typical_norm = sums.after[0] == 0 ? 1 : sqrt(sums.after[0] / used) / pass.scale;
    if (!isfinite(s->typical_norm) || !isfinite(1 / s->typical_norm))
        return INVALID(lsqr->ctx,
                       "the matrix gave a value that is not finite, or its norm is outside a double's range");
    double largest, least;
    PASS(lsqr_pass(lsqr, pass, NULL));
    PASS(vector_range(lsqr->ctx, lsqr->n, lsqr->v.sizes, &largest, &least));
    s->spread = fmax(largest / least, 1);
    return MOPLA_OK;
}

mopla_status lsqr_measure_columns(mopla_lsqr *lsqr)
{
    lsqr_state *s = &lsqr->state;
    column_record *known = &lsqr->measured;
    if (known->revision != lsqr->A->revision || known->damp != s->damp || !owns_entries(lsqr->A)) {
        *known = (column_record){-1, .damp = s->damp};
        PASS(find_sizes(lsqr, known));
        known->revision = lsqr->A->revision;
    }
    s->matrix_norm = known->matrix_norm;
    s->typical_norm = known->typical_norm;
    s->column_spread = known->spread;
    return MOPLA_OK;
}

void lsqr_scale(mopla_lsqr *lsqr, bool scaled)
{
    if (scaled)
        vector_copy(lsqr->ctx, lsqr->n, lsqr->v.sizes, lsqr->v.norms);
    else
        lsqr->ctx->backend->vector->fill(lsqr->ctx, lsqr->n, lsqr->state.typical_norm, lsqr->v.norms);
    lsqr->state.scaled = scaled;
    lsqr->A_signature = NAN;
}

static bool is_classical(const lsqr_run *run)
{
    return !run->lsqr->state.narrow && !run->pull;
}

static void estimate_condition(lsqr_state *s, double beta, double w_squares)
{
    s->bidiagonal_squares += s->preconditioned ? 1 : s->alpha * s->alpha + beta * beta;
    s->w_squares += w_squares;
    if (s->narrow)
        lanczos_add(&s->spectrum, s->per_rho * s->per_rho, s->turn * s->turn);
    s->condition = fmax(s->condition, fmin(sqrt(s->bidiagonal_squares), s->matrix_norm) * sqrt(s->w_squares));
}

/* p = M q, and the sums of column_pair. */
static mopla_status precondition(mopla_lsqr *lsqr, lsqr_sums *sums)
{
    PASS(operator_apply(lsqr->pre.M, READ_EXACT, lsqr->v.q, lsqr->v.p, NULL));
    PASS(lsqr_pass(lsqr, lsqr_pass_of(lsqr, STAGE_PAIR), sums));
    if (sums->after[0] < 0 && lsqr->pre.M == lsqr->pre.given)
        return FAILURE(lsqr->ctx, MOPLA_NOT_DEFINITE, "the preconditioner is not positive definite");
    lsqr->state.normal_share = sums->after[0] > 0 ? sqrt(sums->after[1] / sums->after[0]) : 1;
    return MOPLA_OK;
}

mopla_status lsqr_iterate(lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    lsqr_sums sums;
    column_pass pass = lsqr_pass_of(lsqr, STAGE_UPDATE);
    PASS(lsqr_pass(lsqr, pass, NULL));
    PASS(lsqr_fused_product(lsqr, s->narrow ? READ_NARROW : READ_EXACT,
                            (fused_product){pass.per_length, lsqr->v.p, pass.keep, lsqr->u, .u = lsqr->u,
                                            .Atu = lsqr->v.Atu, .squares = &lsqr->sums->rows}));
    pass.stage = s->preconditioned ? STAGE_DUAL : STAGE_DIRECT;
    PASS(lsqr_pass(lsqr, pass, s->preconditioned ? NULL : &sums));
    if (s->preconditioned)
        PASS(precondition(lsqr, &sums));

    const double beta = sqrt(sums.rows + sums.before[0]), alpha = sqrt(sums.after[0]),
                 rho = hypot(s->rho_bar, beta);
    s->iteration++;
    s->x_norm = sqrt(sums.before[1]);
    s->per_rho = rho != 0 ? 1 / rho : 0;
    estimate_condition(s, beta, sums.before[2] * s->per_rho * s->per_rho);
    if (rho == 0) /* B w = 0 */
        s->condition = INFINITY;
    const double phi = s->tau * s->per_rho, sine = beta * s->per_rho, theta = sine * alpha;
    s->residual = is_classical(run)
                      ? sine * s->residual
                      : sqrt(fmax(0, s->residual * s->residual + (run->pull ? phi : -phi) * phi));
    s->rho_bar *= -alpha * s->per_rho;
    s->tau = -theta * phi;
    s->step = phi * s->per_rho * s->unit;
    s->turn = -theta * s->per_rho;
    s->alpha = s->length = alpha;
    s->beta = beta;
    s->peak = fmax(s->peak, fabs(s->tau));
    return MOPLA_OK;
}

/* The fused product for r = b - A x, in units. */
static fused_product residual_of(const lsqr_run *run, double x_norm)
{
    const double per_unit = 1 / run->lsqr->state.unit;
    return (fused_product){
        .alpha = -per_unit, .x = x_norm != 0 ? run->x : NULL, .keep = run->b ? per_unit : 0, .from = run->b};
}

mopla_status lsqr_check(lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const lsqr_state *s = &lsqr->state;
    if (run->x != lsqr->v.x)
        vector_copy(ctx, lsqr->n, lsqr->v.x, run->x);
    lsqr_combine_columns(lsqr, s->step, lsqr->v.w, 1, run->x);
    vector_zero(ctx, lsqr->n, lsqr->v.Atu);
    double x_norm;
    PASS(vector_norm(ctx, lsqr->counted, run->x, &x_norm));
    fused_product residual = residual_of(run, x_norm);
    residual.Atu = lsqr->v.Atu;
    residual.squares = &lsqr->sums->rows;
    run->has_residual = !s->started && is_classical(run); /* so u is not in use */
    residual.u = run->has_residual ? lsqr->u : NULL;
    if (residual.x || residual.from || residual.u)
        PASS(lsqr_fused_product(lsqr, READ_EXACT, residual));
    else
        vector_zero(ctx, 1, residual.squares);
    column_pass pass = lsqr_pass_of(lsqr, STAGE_MEASURE);
    pass.v.x = run->x;
    pass.from = run->pull;
    lsqr_sums sums;
    PASS(lsqr_pass(lsqr, pass, &sums));
    run->checked = (lsqr_norms){.residual = hypot(sqrt(sums.rows), s->damp * (x_norm / s->unit)),
                                .normal = sqrt(sums.after[0]),
                                .x = sqrt(sums.after[1]),
                                .gap = sqrt(sums.after[2]),
                                .plain_residual = sqrt(sums.rows) * s->unit,
                                .plain_normal = sqrt(sums.after[3]) * s->typical_norm * s->unit,
                                .plain_x = x_norm};
    return MOPLA_OK;
}

/* tau keeps its sign if `keeps_sign`. */
static mopla_status take_true_residual(lsqr_run *run, bool keeps_sign)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    s->peak = run->checked.normal;
    s->normal_share = 1;
    if (s->preconditioned) {
        lsqr_sums sums;
        vector_multiply(lsqr->ctx, lsqr->n, lsqr->v.Atu, lsqr->v.norms, lsqr->v.q);
        vector_multiply(lsqr->ctx, lsqr->n, lsqr->v.q, lsqr->v.norms, lsqr->v.q);
        PASS(precondition(lsqr, &sums));
        s->peak = sqrt(sums.after[0]);
    } else {
        vector_copy(lsqr->ctx, lsqr->n, lsqr->v.Atu, lsqr->v.p);
    }
    s->tau = s->length = keeps_sign ? copysign(s->peak, s->tau) : s->peak;
    s->residual = run->checked.residual;
    s->x_norm = run->checked.x;
    return MOPLA_OK;
}

mopla_status lsqr_replace_residual(lsqr_run *run)
{
    lsqr_state *s = &run->lsqr->state;
    const double before = s->tau;
    PASS(take_true_residual(run, true));
    s->alpha *= s->tau / before;
    s->turn *= s->tau / before;
    return MOPLA_OK;
}

mopla_status lsqr_restart(lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    PASS(take_true_residual(run, false));
    s->started = true;
    s->alpha = s->beta = s->rho_bar = s->turn = s->bidiagonal_squares = s->w_squares = 0;
    if (!is_classical(run))
        return MOPLA_OK;
    s->beta = s->residual;
    s->alpha = s->rho_bar = s->tau / s->beta;
    lsqr_combine_columns(lsqr, -1 / s->unit, run->x, 0, lsqr->v.damped);
    lsqr_combine_columns(lsqr, s->damp, lsqr->v.damped, 0, lsqr->v.damped);
    fused_product residual = residual_of(run, run->checked.plain_x);
    residual.u = lsqr->u;
    return run->has_residual ? MOPLA_OK : operator_fused_product(lsqr->A, READ_EXACT, &residual);
}
