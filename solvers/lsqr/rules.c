/* LSQR's stopping rules. The iteration converges by two, in its own scaling of the columns. An iterate that
 * meets one of those must also pass the tests that units could otherwise fool: the same rule in the other
 * scaling, and one on the light rows. Each test gives an excess, the measured norm over the allowed one. */
#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

enum { SLACK = 8, LEAST_WEIGHT = 1 << 10, GUARD_STREAM = 300 };

static double excess(double measured, double allowed)
{
    return measured <= allowed && allowed == 0 ? 0 : measured / allowed;
}

typedef struct rule_excess {
    double residual, normal;
} rule_excess;

static rule_excess excess_of(const lsqr_run *run, const lsqr_norms *norms, double atol, double btol)
{
    const lsqr_state *s = &run->lsqr->state;
    atol *= s->matrix_norm;
    if (!isfinite(norms->residual + norms->normal + norms->x))
        return (rule_excess){INFINITY, INFINITY};
    return (rule_excess){run->pull ? INFINITY : excess(norms->residual, btol * s->b_norm + atol * norms->x),
                         excess(norms->normal, atol * norms->residual)};
}

static mopla_lsqr_rule rule_met(rule_excess e)
{
    return e.residual <= 1 ? MOPLA_RULE_RESIDUAL
           : e.normal <= 1 ? MOPLA_RULE_NORMAL_RESIDUAL
                           : MOPLA_RULE_NONE;
}

mopla_lsqr_rule lsqr_rule_for(const lsqr_run *run, const lsqr_norms *norms, double aim)
{
    return rule_met(excess_of(run, norms, aim * run->lsqr->options.atol, aim * run->lsqr->options.btol));
}

/* The checked norms with each column scaled by its own size. */
static mopla_status measure_by_columns(const lsqr_run *run, lsqr_norms *norms)
{
    *norms = run->checked;
    if (run->lsqr->state.scaled)
        return MOPLA_OK;
    column_pass pass = lsqr_pass_of(run->lsqr, STAGE_JUDGE);
    lsqr_sums sums;
    pass.v.x = run->x;
    PASS(lsqr_pass(run->lsqr, pass, &sums));
    norms->normal = sqrt(sums.after[0]);
    norms->x = sqrt(sums.after[1]);
    return MOPLA_OK;
}

lsqr_norms lsqr_norms_as_given(const lsqr_run *run)
{
    const lsqr_state *s = &run->lsqr->state;
    lsqr_norms norms = run->checked;
    if (s->scaled) {
        norms.normal = norms.plain_normal / s->typical_norm / s->unit;
        norms.x = norms.plain_x / s->unit * s->typical_norm;
    }
    return norms;
}

/* A column with a large offset, as of years or their squares, keeps what matters in its low digits, and
 * SciPy's default of 1e-6 misses it. Such a column shows in unlike norms or in a large condition estimate,
 * and then Mopla's own default takes over. A still looser atol is deliberate, and stays. */
double lsqr_column_atol(const mopla_lsqr *lsqr)
{
    const lsqr_state *s = &lsqr->state;
    const double atol = lsqr->options.atol, usual = (mopla_lsqr_options)MOPLA_LSQR_OPTIONS_INIT.atol;
    const bool delicate = s->column_spread > UNLIKE_COLUMNS || s->condition > 30 * (double)lsqr->cols.total;
    const bool may_tighten = lsqr->observed > lsqr->cols.total && s->iteration < lsqr->options.max_iterations;
    return SLACK * (delicate && may_tighten && atol <= 1e-6 ? fmin(atol, usual) : atol);
}

/* Rounding can decide the first rule only if atol is below it. Then u serves for a compensated residual, and
 * the recurrence has to start again. */
static mopla_status compensate(lsqr_run *run, const lsqr_norms *by_columns)
{
    mopla_lsqr *lsqr = run->lsqr;
    lsqr_state *s = &lsqr->state;
    lsqr_norms *norms = &run->checked;
    const double allowed = lsqr->options.btol * s->b_norm + lsqr->options.atol * s->matrix_norm * norms->x;
    if (!has_entries(lsqr->A) ||
        !(fabs(allowed - norms->residual) < DBL_EPSILON * s->matrix_norm * by_columns->x))
        return MOPLA_OK;
    rows_find_residual(lsqr->A, run->b, run->x, lsqr->u, NULL);
    lsqr_weigh(lsqr, lsqr->u);
    s->started = run->has_residual = false;
    PASS(vector_norm(lsqr->ctx, lsqr->m, lsqr->u, &norms->plain_residual));
    norms->residual = hypot(norms->plain_residual / s->unit, s->damp * (norms->plain_x / s->unit));
    return MOPLA_OK;
}

static mopla_status find_guarded_residual(const lsqr_run *run)
{
    mopla_lsqr *lsqr = run->lsqr;
    const row_guard *g = &lsqr->guard;
    if (has_entries(lsqr->A)) {
        rows_find_residual(lsqr->A, run->b, run->x, g->residual, g->terms);
        return MOPLA_OK;
    }
    PASS(rows_estimate_terms(lsqr->A, run->b, run->x, g->residual, g->Atu, g->terms));
    return operator_fused_product(lsqr->A, READ_EXACT,
                                  &(fused_product){-1, run->x, 1, run->b, .u = g->residual});
}

static mopla_status equilibrated_norm(const mopla_lsqr *lsqr, const double *by_rows, double *norm)
{
    vector_divide(lsqr->ctx, lsqr->m, by_rows, lsqr->guard.sizes, lsqr->guard.terms);
    return vector_norm(lsqr->ctx, lsqr->m, lsqr->guard.terms, norm);
}

/* ||N^-1 (A' u - damp^2 x)||, in units and for the columns' own sizes. Overwrites u. */
static mopla_status normal_norm(const lsqr_run *run, double *u, double damp, double *norm)
{
    const mopla_lsqr *lsqr = run->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const double per_unit = 1 / lsqr->state.unit;
    double *Atu = lsqr->guard.Atu;
    lsqr_weigh(lsqr, u);
    vector_axpby(ctx, lsqr->counted, -damp, run->x, 0, Atu);
    vector_axpby(ctx, lsqr->counted, damp * per_unit, Atu, 0, Atu);
    vector_zero(ctx, lsqr->n - lsqr->counted, Atu + lsqr->counted);
    PASS(operator_fused_product(lsqr->A, READ_EXACT,
                                &(fused_product){.keep = per_unit, .from = u, .Atu = Atu}));
    ctx->communicator->sum(ctx, Atu + lsqr->cols.own, lsqr->cols.shared);
    vector_divide(ctx, lsqr->n, Atu, lsqr->v.sizes, Atu);
    return vector_norm(ctx, lsqr->counted, Atu, norm);
}

/* Heavy rows make ||b|| and ||B|| so large that both rules can pass while the light rows are ignored. So
 * either the equilibrated equations must all be met, or B' r must be small beside the terms that it sums.
 * Random signs on r give their size. */
static mopla_status guard_light_rows(const lsqr_run *run, double *result)
{
    mopla_lsqr *lsqr = run->lsqr;
    mopla_context *ctx = lsqr->ctx;
    const lsqr_state *s = &lsqr->state;
    const row_guard *g = &lsqr->guard;
    const double atol = lsqr->options.atol;
    double terms, residual, pull, normal;
    PASS(find_guarded_residual(run));
    lsqr_weigh(lsqr, g->residual);
    lsqr_weigh(lsqr, g->terms);
    PASS(equilibrated_norm(lsqr, g->terms, &terms));
    PASS(equilibrated_norm(lsqr, g->residual, &residual));

    vector_randomise(ctx, lsqr->rows, GUARD_STREAM, g->terms);
    vector_multiply(ctx, lsqr->m, g->terms, g->residual, g->terms);
    PASS(normal_norm(run, g->terms, 0, &pull));
    PASS(normal_norm(run, g->residual, s->damp, &normal));
    pull = hypot(pull * sqrt((double)lsqr->rows.total),
                 s->matrix_norm * s->damp * (run->checked.plain_x / s->unit));
    *result = fmin(excess(residual, SLACK * (atol + lsqr->options.btol) * terms),
                   excess(normal, LEAST_WEIGHT * atol * pull));
    return MOPLA_OK;
}

static rule_excess worse(rule_excess a, rule_excess b)
{
    return (rule_excess){fmax(a.residual, b.residual), fmax(a.normal, b.normal)};
}

mopla_status lsqr_judge(lsqr_run *run)
{
    const mopla_lsqr *lsqr = run->lsqr;
    const double atol = lsqr->options.atol, btol = lsqr->options.btol;
    run->shortfall = 0;
    run->rule = lsqr_rule_for(run, &run->checked, 1);
    if (run->rule == MOPLA_RULE_NONE || run->inner)
        return MOPLA_OK;
    lsqr_norms by_columns;
    PASS(measure_by_columns(run, &by_columns));
    if (run->rule == MOPLA_RULE_RESIDUAL)
        PASS(compensate(run, &by_columns));
    by_columns.residual = run->checked.residual;
    const rule_excess own = excess_of(run, &run->checked, atol, btol);
    const lsqr_norms asked = lsqr_keeps_units(lsqr->state.scale) ? lsqr_norms_as_given(run) : run->checked;
    rule_excess all = worse(excess_of(run, &asked, atol, btol),
                            excess_of(run, &by_columns, lsqr_column_atol(lsqr), SLACK * btol));
    if (lsqr->guard.spread > UNEVEN_ROWS && rule_met(all) != MOPLA_RULE_NONE) {
        double light;
        PASS(guard_light_rows(run, &light));
        run->rows_hide = !(light <= 1);
        all = worse(all, (rule_excess){light, light});
    }
    run->rule = rule_met(all);
    /* As the iteration's own rule sees it: both norms are taken to fall together. */
    if (run->rule == MOPLA_RULE_NONE)
        run->shortfall = fmax(1, fmin(all.residual, all.normal) / fmin(own.residual, own.normal));
    return MOPLA_OK;
}
