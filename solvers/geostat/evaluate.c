/* Evaluating a covariance on a data set: whitening the design, by the factor or by the neighbours, and
 * fitting the mean by generalised least squares. */
#include <float.h>
#include <inttypes.h>

#include "core/memory.h"
#include "solvers/geostat/geo.h"

static mopla_status regress(mopla_geo *geo)
{
    regression *whitened = &geo->whitened;
    const int dependent = regression_factor(whitened);
    if (dependent >= 0)
        return geo_refuse_term(geo, dependent);
    geo->squares = regression_solve(whitened, whitened->Q + geo->n * geo->terms, geo->coefficients);
    geo->is_evaluated = true;
    return MOPLA_OK;
}

static mopla_status evaluate_exactly(mopla_geo *geo, double accuracy)
{
    mopla_cholesky_options options = geo->options;
    mopla_status status;
    options.accuracy = accuracy;
    geo_discard_evaluation(geo);
    neighbours_release(&geo->neighbours);
    TRY(covariance_matrix_factor(geo->A, &geo->evaluated, &options, &geo->factor));
    geo->log_determinant = geo->factor->report.log_determinant;
    memcpy(geo->whitened.Q, geo->design, (size_t)(geo->n * (geo->terms + 1)) * sizeof *geo->design);
    TRY(columns_solve(geo->factor, false, geo->terms + 1, geo->whitened.Q));
    TRY(regress(geo));
done:
    if (status != MOPLA_OK)
        geo_discard_evaluation(geo);
    return status;
}

mopla_status geo_tighten(mopla_geo *geo, double excess)
{
    return evaluate_exactly(geo, tighter_accuracy(geo->factor, excess));
}

/* No site has more neighbours than there are others. */
static mopla_status prepare_neighbours(mopla_geo *geo)
{
    const int count = (int)max64(1, min64(geo->evaluated.neighbours, geo->n - 1));
    mopla_status status = MOPLA_OK;
    geo_discard_evaluation(geo);
    if (geo->neighbours.pass.count != count) {
        neighbours_release(&geo->neighbours);
        status =
            neighbours_create_earlier(geo->ctx, geo->n, geo->tile_size, geo->mapped, count, &geo->neighbours);
    }
    if (status == MOPLA_OK)
        return covariance_matrix_set_unit(geo->A, &geo->evaluated);
    neighbours_release(&geo->neighbours);
    return status;
}

/* The request has only its slopes so far. */
static mopla_status pass_and_regress(mopla_geo *geo, pass_request r)
{
    const double *variances = geo->whitened.Q + geo->n * (geo->terms + 1);
    long double log_determinant = 0;
    r.columns = geo->design;
    r.column_count = geo->terms + 1;
    r.whitened = geo->whitened.Q;
    const mopla_status status = neighbours_pass(&geo->neighbours, &geo->A->whole, &r);
    PASS(status == MOPLA_NOT_DEFINITE ? explain_singular(geo->ctx, &geo->evaluated) : status);
    for (int64_t i = 0; i < geo->n; i++)
        log_determinant += log(variances[i]);
    geo->log_determinant = (double)log_determinant;
    return regress(geo);
}

/* A ratio that has been through a change of scale may be off in its last bits. */
static bool same_but_for_scale(const mopla_geo *geo, const mopla_covariance *a, const mopla_covariance *b)
{
    const double share = a->nugget / a->variance;
    bool same = a->kernel == b->kernel && (geo->most_noise == 0 || a->variance == b->variance) &&
                fabs(share - b->nugget / b->variance) <= 4 * DBL_EPSILON * share;
    for (int p = RANGE; p < PARAMETERS; p++)
        same &= p == NUGGET || !parameter_applies(a, geo->ordered_by.space, p) ||
                parameter_of(a, p) == parameter_of(b, p);
    return same;
}

static bool is_evaluated_for(const mopla_geo *geo, const mopla_covariance *c)
{
    const mopla_covariance *last = &geo->evaluated;
    return geo->is_evaluated && same_but_for_scale(geo, last, c) &&
           (geo->factor
                ? c->likelihood != MOPLA_LIKELIHOOD_NEIGHBOURS
                : c->neighbours == last->neighbours &&
                      (c->likelihood == MOPLA_LIKELIHOOD_NEIGHBOURS || c->likelihood == last->likelihood));
}

static mopla_status check_and_order(mopla_geo *geo, const mopla_covariance *c)
{
    PASS(covariance_check_same(geo->ctx, c));
    if (c->nugget == 0 && geo->duplicate[0] >= 0)
        return INVALID(
            geo->ctx, "sites %" PRId64 " and %" PRId64 " are in the same place, which needs a nugget above 0",
            geo->duplicate[0] + 1, geo->duplicate[1] + 1);
    if (c->reml && geo->n == geo->terms)
        return INVALID(geo->ctx, "REML needs more sites than the %d term(s) of the mean", geo->terms);
    return geo->holds_order ? MOPLA_OK : geo_order_for(geo, c);
}

mopla_status geo_evaluate(mopla_geo *geo, const mopla_covariance *c)
{
    PASS(check_and_order(geo, c));
    if (is_evaluated_for(geo, c))
        return MOPLA_OK;
    geo->evaluated = *c;
    if (c->likelihood != MOPLA_LIKELIHOOD_NEIGHBOURS) {
        const mopla_status status = evaluate_exactly(geo, geo->options.accuracy);
        if (!turns_to_neighbours(geo->ctx, geo->n, c, status))
            return status;
    }
    PASS(prepare_neighbours(geo));
    return pass_and_regress(geo, (pass_request){0});
}

void geo_find_residuals(const mopla_geo *geo, double *residuals)
{
    memcpy(residuals, geo->design + geo->terms * geo->n, (size_t)geo->n * sizeof *residuals);
    for (int k = 0; k < geo->terms; k++)
        for (int64_t i = 0; i < geo->n; i++)
            residuals[i] -= geo->coefficients[k] * geo->design[i + k * geo->n];
}

/* X R^-1, whose whitened squares have the slopes of log det X' C^-1 X. */
static void find_orthonormal_terms(const mopla_geo *geo, double *columns)
{
    for (int64_t i = 0; i < geo->n; i++) {
        double terms[MAX_TERMS];
        for (int k = 0; k < geo->terms; k++)
            terms[k] = geo->design[i + k * geo->n];
        regression_whiten(&geo->whitened, terms);
        for (int k = 0; k < geo->terms; k++)
            columns[i + k * geo->n] = terms[k];
    }
}

mopla_status geo_differentiate(mopla_geo *geo, const mopla_covariance *c, likelihood_slopes *slopes)
{
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    pass_slope described[MOST_SLOPES];
    double *residuals = NULL, totals[MOST_SLOPES * (SITE_INFORMATION + MOST_SLOPES)];
    pass_request r = {
        .slopes = described, .residual_count = 1 + (c->reml ? geo->terms : 0), .totals = totals};
    PASS(c->reml ? geo_evaluate(geo, c) : check_and_order(geo, c));
    geo->evaluated = *c;
    PASS(prepare_neighbours(geo));
    PASS(context_agree(ctx, slopes_describe(slopes, geo->A, c, described, &r.slope_count)));
    TRY(context_agree(ctx, HOST_NEW(ctx, geo->n * r.residual_count, &residuals)));
    geo_find_residuals(geo, residuals);
    if (c->reml)
        find_orthonormal_terms(geo, residuals + geo->n);
    r.residuals = residuals;
    TRY(pass_and_regress(geo, r));
    slopes_take(slopes, totals);
done:
    host_release(ctx, residuals);
    return status;
}

const mopla_operator *mopla_geo_factor(const mopla_geo *geo)
{
    return geo ? (const mopla_operator *)geo->factor : NULL;
}
