/* The standard errors of a least-squares solution: the public calls, and their choice of method. */
#include "core/memory.h"
#include "dense/vector.h"
#include "solvers/lsqr/variances.h"

enum { LARGEST_GRAM = 4096, SAMPLES = 512 };

static const double worst_gram_error = 0.01, solved_error = 1e-6;

static mopla_status solve_for_each(analysis *a, double *variances)
{
    const mopla_lsqr *lsqr = a->lsqr;
    for (int64_t j = 0; j < lsqr->cols.total; j++) {
        const int64_t place = distribution_place(lsqr->cols, j);
        double null_square, variance = INFINITY;
        PASS(vector_entry(lsqr->ctx, lsqr->cols, a->null_squares, j, &null_square));
        if (null_square < UNDETERMINED_SQUARE)
            PASS(analysis_find_variance(a, j, &variance));
        if (place >= 0)
            lsqr->ctx->backend->vector->fill(lsqr->ctx, 1, variance, variances + place);
    }
    return MOPLA_OK;
}

/* A variance is the mean square of z_j, with a relative standard deviation of sqrt(2 / SAMPLES) at most. It
 * means nothing for an undetermined unknown. */
static mopla_status sample_variances(analysis *a, double *variances)
{
    mopla_context *ctx = a->lsqr->ctx;
    const int64_t n = a->lsqr->n;
    PASS(batch_begin(a));
    vector_zero(ctx, n, variances);
    for (int first = 0; first < SAMPLES; first += a->batch.room) {
        PASS(batch_draw_samples(a, first));
        for (int k = 0; k < a->batch.room; k++) {
            vector_multiply(ctx, n, a->batch.solutions[k], a->batch.solutions[k], a->z);
            vector_axpby(ctx, n, 1 / (PROBE_SQUARE * SAMPLES), a->z, 1, variances);
        }
    }
    return MOPLA_OK;
}

/* Of the scaled unknowns, by the cheapest method that will do. */
static mopla_status find_variances(mopla_lsqr *lsqr, analysis *a, double *variances, double *error)
{
    const int64_t n = lsqr->cols.total;
    *error = INFINITY;
    if (n > 0 && n <= LARGEST_GRAM && (n <= lsqr->observed || lsqr->state.damp > 0))
        PASS(analysis_invert_gram(a, variances, error));
    if (*error <= worst_gram_error) {
        take_rank(lsqr, n);
        return MOPLA_OK;
    }
    PASS(analysis_probe_null_space(a));
    *error = n <= SAMPLES ? solved_error : 1 / sqrt(2.0 * SAMPLES);
    return n <= SAMPLES ? solve_for_each(a, variances) : sample_variances(a, variances);
}

static mopla_status find_all(mopla_lsqr *lsqr, bool with_deviation, double *errors)
{
    PASS(check_solved(lsqr, errors || (lsqr && lsqr->n == 0)));
    PASS(context_agree(lsqr->ctx, CHECK_ON_DEVICE(lsqr->ctx, "errors", lsqr->n, errors)));
    mopla_status status;
    analysis a;
    double error;
    TRY(analysis_begin(lsqr, &a));
    TRY(find_variances(lsqr, &a, errors, &error));
    if (with_deviation)
        TRY(analysis_find_deviation(&a, lsqr));
    TRY(lsqr_pass(a.lsqr,
                  (column_pass){STAGE_ERRORS, a.lsqr->v, .scale = with_deviation ? lsqr->errors.deviation : 1,
                                .from = a.null_squares, .to = errors},
                  NULL));
    lsqr->errors.relative_error = error;
done:
    status = synchronize_all(lsqr->ctx, status);
    analysis_end(&a);
    return status;
}

mopla_status mopla_lsqr_estimated_errors(mopla_lsqr *lsqr, double *errors)
{
    return find_all(lsqr, true, errors);
}

mopla_status mopla_lsqr_unit_errors(mopla_lsqr *lsqr, double *errors)
{
    return find_all(lsqr, false, errors);
}

mopla_status mopla_lsqr_describe_errors(const mopla_lsqr *lsqr, mopla_lsqr_errors_info *info)
{
    return lsqr ? sized_write(lsqr->ctx, "mopla_lsqr_errors_info", &lsqr->errors, info) : MOPLA_INVALID_INPUT;
}

static mopla_status find_one(mopla_lsqr *lsqr, analysis *a, int64_t unknown, double *error)
{
    double variance, norm;
    PASS(analysis_find_variance(a, unknown, &variance));
    if (isfinite(variance))
        PASS(analysis_find_deviation(a, lsqr));
    PASS(vector_entry(lsqr->ctx, lsqr->cols, a->lsqr->v.norms, unknown, &norm));
    *error = isinf(variance) ? variance : lsqr->errors.deviation * sqrt(variance) / norm;
    return MOPLA_OK;
}

mopla_status mopla_lsqr_exact_errors(mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns, double *errors)
{
    PASS(check_unknowns(lsqr, count, unknowns, errors));
    mopla_status status;
    analysis a;
    for (int64_t k = 0; k < count; k++)
        errors[k] = NAN;
    TRY(analysis_begin(lsqr, &a));
    if (count > 0)
        TRY(analysis_probe_null_space(&a));
    for (int64_t k = 0; k < count; k++) {
        const mopla_status found = find_one(lsqr, &a, unknowns[k], &errors[k]);
        if (found != MOPLA_OK && (status = found) != MOPLA_NOT_CONVERGED)
            break;
    }
done:
    status = synchronize_all(lsqr->ctx, status);
    analysis_end(&a);
    return status;
}
