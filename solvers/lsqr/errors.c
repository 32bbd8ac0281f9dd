/* The standard errors of a least-squares solution. */
#include <inttypes.h>

#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/lsqr.h"

/* A variance errs by the square of this times the condition number. */
static const double variance_atol = 1e-9;

/* A lower limit is set to regularise, and says nothing of what the data determine. */
static const double least_conlim = 1e8;

static mopla_status check_solved(const mopla_lsqr *lsqr, bool has_arrays)
{
    if (!lsqr)
        return MOPLA_INVALID_INPUT;
    if (isnan(lsqr->deviation))
        return INVALID(lsqr->ctx, "standard errors need a solve that has ended with an iterate");
    return context_agree(
        lsqr->ctx,
        has_arrays
            ? MOPLA_OK
            : INVALID(lsqr->ctx, "an array for the standard errors is NULL, or their count is negative"));
}

mopla_status mopla_lsqr_estimated_errors(mopla_lsqr *lsqr, double *errors)
{
    PASS(check_solved(lsqr, errors || (lsqr && lsqr->n == 0)));
    PASS(context_agree(lsqr->ctx, CHECK_ON_DEVICE(lsqr->ctx, "errors", lsqr->n, errors)));
    const column_pass pass = {STAGE_ERRORS, lsqr->v, .scale = lsqr->deviation, .per_rho = lsqr->state.per_rho,
                              .errors = errors};
    return settle_together(lsqr->ctx, lsqr_pass(lsqr, pass, NULL));
}

/* The root of entry j of the diagonal of ([A; damp I]' [A; damp I])^-1. For an inexact z, 2 z_j - ||B z||^2
 * errs only in the second order. */
static mopla_status find_deviation(mopla_lsqr *helper, const lsqr_state *start, int64_t j, double *z,
                                   double *deviation)
{
    mopla_context *ctx = helper->ctx;
    lsqr_run run = {.lsqr = helper, .x = z, .chosen = j};
    double norm, z_j;
    lsqr_reset(helper);
    helper->state = *start;
    PASS(lsqr_steer(&run));
    *deviation = INFINITY;
    if (run.stop == MOPLA_STOP_ILL_CONDITIONED)
        return MOPLA_OK;
    *deviation = NAN;
    if (run.stop != MOPLA_STOP_CONVERGED)
        return FAILURE(ctx, run.stop == MOPLA_STOP_CANCELLED ? MOPLA_CANCELLED : MOPLA_NOT_CONVERGED,
                       "the solve for the standard error of unknown %" PRId64
                       " did not converge: %s after %" PRId64 " iterations",
                       j + 1, mopla_stop_name(run.stop), helper->state.iteration);
    PASS(vector_entry(ctx, helper->cols, helper->v.norms, j, &norm));
    PASS(vector_entry(ctx, helper->cols, z, j, &z_j));
    *deviation = sqrt(2 * norm * z_j - run.checked.residual * run.checked.residual) / norm;
    return MOPLA_OK;
}

mopla_status mopla_lsqr_exact_errors(mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns, double *errors)
{
    PASS(check_solved(lsqr, count == 0 || (count > 0 && unknowns && errors)));
    mopla_context *ctx = lsqr->ctx;
    PASS(CHECK_SAME(ctx, "number of unknowns", (double)count));
    for (int64_t k = 0; k < count; k++) {
        PASS(CHECK_SAME(ctx, "unknowns", (double)unknowns[k]));
        if (unknowns[k] < 0 || unknowns[k] >= lsqr->cols.total)
            return INVALID(ctx, "there is no unknown %" PRId64 ": they are 0 to %" PRId64, unknowns[k],
                           lsqr->cols.total - 1);
    }
    mopla_status status;
    mopla_lsqr *helper = NULL;
    double *z = NULL, deviation = NAN;
    mopla_lsqr_options options = lsqr->options;
    options.damp = lsqr->state.damp;
    options.atol = variance_atol;
    options.conlim = options.conlim > 0 ? fmax(options.conlim, least_conlim) : 0;
    options.scale = MOPLA_SCALING_COLUMNS;
    TRY(mopla_lsqr_create(lsqr->A, &options, &helper));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, lsqr->n, &z)));
    lsqr_reset(helper);
    TRY(lsqr_measure_columns(helper));
    lsqr_state start = helper->state;
    start.narrow = false; /* rounding would hide that an unknown is undetermined */
    for (int64_t k = 0; k < count; k++) {
        const mopla_status found = find_deviation(helper, &start, unknowns[k], z, &deviation);
        if (found != MOPLA_OK && (status = found) != MOPLA_NOT_CONVERGED)
            break;
        errors[k] = isinf(deviation) ? deviation : deviation * lsqr->deviation;
    }
done:
    status = settle_together(ctx, status);
    device_release(ctx, z);
    mopla_lsqr_destroy(helper);
    return status;
}
