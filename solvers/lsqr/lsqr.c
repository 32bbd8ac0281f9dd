/* LSQR's public calls for a solve: the checks of its input, its starting state, and the report. */
#include "solvers/lsqr/lsqr.h"

#include <float.h>
#include <inttypes.h>

#include "accessor/view.h"
#include "dense/vector.h"
#include "solvers/rows.h"

mopla_status mopla_lsqr_create(mopla_operator *A, const mopla_lsqr_options *options, mopla_lsqr **created)
{
    mopla_context *ctx = A ? A->ctx : NULL;
    PASS(BEGIN_TOGETHER(ctx, "solver", created));
    PASS(operator_check_split(A, "LSQR"));
    PASS(lsqr_create(A, options, created));
    const mopla_status status = has_entries(A) ? lsqr_prepare_guard(*created) : MOPLA_OK;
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
    PASS(operator_fused_product(lsqr->A, READ_EXACT,
                                &(fused_product){.alpha = scale, .x = v, .u = lsqr->u, .Atu = Atu}));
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
    lsqr_scale(lsqr, lsqr->options.scale == MOPLA_SCALING_COLUMNS);
    if (!has_entries(lsqr->A))
        PASS(check_transpose(lsqr));
    if (lsqr->state.b_norm > 0)
        vector_copy(lsqr->ctx, lsqr->counted, run->x, lsqr->v.x);
    lsqr->ctx->communicator->sum(lsqr->ctx, lsqr->v.x + lsqr->cols.own,
                                 lsqr->cols.shared); /* the first rank's */
    vector_copy(lsqr->ctx, lsqr->n, lsqr->v.x, lsqr->best);
    return MOPLA_OK;
}

static mopla_lsqr_report report_of(const lsqr_run *run)
{
    const mopla_lsqr *lsqr = run->lsqr;
    const lsqr_state *s = &lsqr->state;
    const mopla_operator *A = lsqr->A;
    const int64_t workspace =
        (lsqr->guard.sizes ? 3 * lsqr->rows.total + lsqr->cols.total : 0) + lsqr->rows.total +
        LSQR_SUM_COUNT +
        COLUMN_VECTORS * (lsqr->cols.total + (context_ranks(lsqr->ctx) - 1) * lsqr->cols.shared);
    mopla_lsqr_report report = {.size = sizeof report,
                                .residual_norm = INFINITY,
                                .normal_residual_norm = INFINITY,
                                .widened_at = -1,
                                .resumed_at = run->resumed_at,
                                .matrix_bytes = A->info.bytes,
                                .workspace_bytes =
                                    workspace * (int64_t)sizeof(double) + operator_fused_bytes(A),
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
    report.scale = s->scaled ? MOPLA_SCALING_COLUMNS : MOPLA_SCALING_NONE;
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
    return lsqr_converge(run);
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
