/* LSQR's public calls for a solve: the checks of its input, its starting state, and the report. */
#include "solvers/lsqr/lsqr.h"

#include <float.h>
#include <inttypes.h>

#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/rows.h"

/* Take now what a solve would otherwise allocate. */
static mopla_status prepare(mopla_lsqr *lsqr)
{
    if (has_entries(lsqr->A))
        PASS(lsqr_prepare_guard(lsqr));
    if (lsqr_may_precondition(lsqr)) {
        lsqr_reset(lsqr);
        PASS(lsqr_measure_columns(lsqr));
    }
    return lsqr_prepare_preconditioner(lsqr, false);
}

mopla_status mopla_lsqr_create(mopla_operator *A, const mopla_lsqr_options *options, mopla_lsqr **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "solver", created));
    PASS(operator_check_split(A, "LSQR"));
    PASS(lsqr_create(A, options, created));
    const mopla_status status = synchronize_all(ctx, prepare(*created));
    if (status != MOPLA_OK) {
        mopla_lsqr_destroy(*created);
        *created = NULL;
    }
    return status;
}

/* v . A' (A v) is the square of A v. The tolerance allows for functions that compute in FP32. */
static mopla_status check_transpose(mopla_lsqr *lsqr)
{
    mopla_context *ctx = lsqr->ctx;
    double *v = lsqr->best, *Atu = lsqr->v.Atu, norm, dot;
    const double scale = 1 / lsqr->state.typical_norm;
    vector_randomise(ctx, lsqr->cols, SIGNATURE_STREAM, v);
    vector_zero(ctx, lsqr->n, Atu);
    PASS(operator_fused_product(
        lsqr->A, READ_EXACT,
        &(fused_product){.alpha = scale, .x = v, .u = lsqr->u, .Atu = Atu, .roots = lsqr->roots}));
    lsqr_weigh(lsqr, lsqr->u);
    PASS(vector_norm(ctx, lsqr->m, lsqr->u, &norm));
    PASS(vector_dot(ctx, lsqr->n, v, Atu, &dot));
    if (fabs(scale * dot - norm * norm) > 1e-3 * (norm * norm + 1))
        return INVALID(ctx,
                       "the second function is not the transpose of the first: for a random v, v . A' A v is "
                       "%.3g times the square of A v",
                       scale * dot / (norm * norm));
    return MOPLA_OK;
}

static mopla_status begin_anew(lsqr_run *run, const void *data)
{
    (void)data;
    mopla_lsqr *lsqr = run->lsqr;
    PASS(context_agree(lsqr->ctx, vector_check_finite(lsqr->ctx, "the starting vector", lsqr->cols, run->x)));
    lsqr_reset(lsqr);
    PASS(lsqr_measure_rhs(lsqr, run->b));
    PASS(lsqr_measure_columns(lsqr));
    PASS(lsqr_prepare_preconditioner(lsqr, false));
    lsqr_state *s = &lsqr->state;
    s->preconditioned = lsqr->pre.M != NULL;
    if (s->preconditioned &&
        operator_storage(lsqr->A)->may_widen) { /* too few iterations to repay the checks */
        s->narrow = false;
        s->narrow_format = MOPLA_AUTO;
    }
    lsqr_scale(lsqr, s->preconditioned || !lsqr_keeps_units(s->scale));
    if (!has_entries(lsqr->A))
        PASS(check_transpose(lsqr));
    if (lsqr->state.b_norm > 0)
        vector_copy(lsqr->ctx, lsqr->counted, run->x, lsqr->v.x);
    lsqr->ctx->communicator->sum(lsqr->ctx, lsqr->v.x + lsqr->cols.own,
                                 lsqr->cols.shared); /* the first rank's */
    vector_copy(lsqr->ctx, lsqr->n, lsqr->v.x, lsqr->best);
    if (s->preconditioned) {
        vector_copy(lsqr->ctx, lsqr->n, lsqr->v.x, lsqr->pre.start);
        vector_zero(lsqr->ctx, lsqr->n, lsqr->v.q);
    }
    return MOPLA_OK;
}

static int64_t workspace_bytes(const mopla_lsqr *lsqr)
{
    const int64_t m = lsqr->rows.total,
                  n = lsqr->cols.total + (context_ranks(lsqr->ctx) - 1) * lsqr->cols.shared;
    const int64_t doubles = m + COLUMN_VECTORS * n + LSQR_SUM_COUNT + (lsqr->guard.sizes ? 3 * m + n : 0) +
                            (lsqr->roots ? m : 0) + (lsqr->v.q ? 4 * n : 0);
    return doubles * (int64_t)sizeof(double) + operator_fused_bytes(lsqr->A) +
           (lsqr->pre.band ? lsqr->pre.band->info.bytes : 0);
}

static mopla_lsqr_report report_of(const lsqr_run *run)
{
    const mopla_lsqr *lsqr = run->lsqr;
    const lsqr_state *s = &lsqr->state;
    const mopla_operator *A = lsqr->A;
    mopla_lsqr_report report = {.size = sizeof report,
                                .residual_norm = INFINITY,
                                .normal_residual_norm = INFINITY,
                                .widened_at = -1,
                                .resumed_at = run->resumed_at,
                                .matrix_bytes = A->info.bytes,
                                .workspace_bytes = workspace_bytes(lsqr),
                                .solved_at = -1,
                                .rounded_matrix = A->info.rounded};
    if (run->stop == MOPLA_STOP_ERROR)
        return report;
    report.stop = run->stop;
    report.rule = run->stop == MOPLA_STOP_CONVERGED ? run->rule : MOPLA_RULE_NONE;
    report.iterations = s->iteration;
    report.residual_norm = run->checked.plain_residual;
    report.normal_residual_norm = run->checked.plain_normal;
    report.solution_norm = run->checked.plain_x;
    report.matrix_norm = s->matrix_norm * s->typical_norm;
    report.condition_estimate = s->condition;
    report.solved_at = s->solved_at;
    report.scale = s->preconditioned ? MOPLA_SCALING_BLOCKS
                   : s->scaled       ? MOPLA_SCALING_COLUMNS
                                     : MOPLA_SCALING_NONE;
    report.checks = s->checks;
    report.widened_at = s->widened_at;
    report.matrix_formats =
        (format_set_of((mopla_format)s->narrow_format) | format_set_of(lsqr_format(lsqr))) &
        ~format_set_of(MOPLA_AUTO);
    return report;
}

mopla_status lsqr_explain(const lsqr_run *run)
{
    mopla_context *ctx = run->lsqr->ctx;
    const lsqr_state *s = &run->lsqr->state;
    if (run->stop == MOPLA_STOP_CONVERGED)
        return MOPLA_OK;
    if (run->stop == MOPLA_STOP_BREAKDOWN)
        return FAILURE(ctx, MOPLA_NOT_CONVERGED,
                       "LSQR broke down after %" PRId64
                       " iterations: the iterate or its residual is not finite",
                       s->iteration);
    context_set_message(ctx,
                        "%s after %" PRId64 " iteration%s, at a relative residual of %.2e and a relative "
                        "normal residual of %.2e, where atol is %g",
                        mopla_stop_name(run->stop), s->iteration, s->iteration == 1 ? "" : "s",
                        s->b_norm > 0 ? run->checked.residual / s->b_norm : 0,
                        run->checked.normal / (s->matrix_norm * run->checked.residual),
                        run->lsqr->options.atol);
    if (s->solved_at >= 0 && run->stop != MOPLA_STOP_STAGNATED &&
        lsqr_rule_for(run, &run->checked, 1) != MOPLA_RULE_NONE)
        context_set_message(ctx, "%s; x is a solution, but is not yet known to be the shortest",
                            ctx->message);
    if (run->rows_hide)
        context_set_message(
            ctx, "%s; the rows differ in size by %.0e, and the heavy ones hide the light ones' residual",
            ctx->message, run->lsqr->guard.spread);
    if (run->stop == MOPLA_STOP_ILL_CONDITIONED)
        context_set_message(ctx, "%s; the condition estimate is %.1e, so %sdamp%s", ctx->message,
                            s->condition, s->scaled ? "" : "scale the columns or ",
                            s->condition * DBL_EPSILON < 1 ? ", or raise conlim" : "");
    return run->stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED;
}

static mopla_status begin_and_converge(lsqr_run *run, lsqr_beginning begin, const void *data)
{
    mopla_lsqr *lsqr = run->lsqr;
    PASS(context_agree(lsqr->ctx, check_system(lsqr->ctx, lsqr->rows, run->b, lsqr->cols, run->x)));
    PASS(lsqr_prepare_guard(lsqr));
    PASS(begin(run, data));
    lsqr->has_state = true;
    PASS(lsqr_try_equilibrated(run));
    return lsqr_converge_to_shortest(run);
}

mopla_status lsqr_solve_from(mopla_lsqr *lsqr, lsqr_beginning begin, const void *data, const double *b,
                             double *x, mopla_lsqr_report *result)
{
    if (!lsqr)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = lsqr->ctx;
    if (lsqr->solving)
        return INVALID(ctx, "a solve cannot be started from its own monitor");
    lsqr_run run = {.lsqr = lsqr, .b = b, .x = x, .resumed_at = -1};
    mopla_lsqr_report report = report_of(&run);
    PASS(context_agree(ctx, sized_write(ctx, "mopla_lsqr_report", &report, result)));
    lsqr->solving = true;
    lsqr->has_state = false;
    lsqr->misfit = lsqr->A_signature = NAN;
    lsqr->errors = (mopla_lsqr_errors_info)MOPLA_LSQR_ERRORS_INFO_INIT;
    const mopla_status status = synchronize_all(ctx, begin_and_converge(&run, begin, data));
    lsqr->solving = false;
    lsqr->has_state = status == MOPLA_OK && run.stop != MOPLA_STOP_BREAKDOWN;
    PASS(status);
    if (lsqr->has_state)
        lsqr->misfit = run.checked.residual * lsqr->state.unit;
    report = report_of(&run);
    PASS(sized_write(ctx, "mopla_lsqr_report", &report, result));
    return lsqr_explain(&run);
}

mopla_status mopla_lsqr_solve(mopla_lsqr *lsqr, const double *b, double *x, mopla_lsqr_report *report)
{
    return lsqr_solve_from(lsqr, begin_anew, NULL, b, x, report);
}
