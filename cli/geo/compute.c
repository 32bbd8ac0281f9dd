/* The library's calls for each action of `mopla geo`. */
#include <string.h>

#include "cli/common/monitor.h"
#include "cli/common/print.h"
#include "cli/geo/geo.h"

/* Of the model's variance: a target with less is at a site, where no change can be measured against it. */
static const double least_variance = 1e-12;

static mopla_status compute_values(mopla_context *ctx, const geo_request *request, const geo_outcome *o,
                                   const mopla_covariance *c, double *values, double *variances,
                                   mopla_scores *scores)
{
    const mopla_sites *targets = &o->targets.sites;
    const uint64_t seed = (uint64_t)request->seed;
    if (request->action == PREDICT)
        return mopla_geo_predict(o->geo, c, targets, values, variances);
    if (request->action == VALIDATE)
        return mopla_geo_validate(o->geo, c, request->folds, seed, values, variances, scores);
    return o->geo ? mopla_geo_simulate_conditional(o->geo, c, targets, seed, request->replicas, values)
                  : mopla_geo_simulate(ctx, targets, c, &request->cholesky, seed, request->replicas, values);
}

static void compare_values(geo_outcome *o, int64_t count, const double *values, const double *variances)
{
    const mopla_covariance *c = &o->covariance;
    double of_values = 0, of_variances = 0;
    for (int64_t i = 0; i < count; i++) {
        const double variance =
            o->variances ? fmax(o->variances[i], least_variance * c->variance) : c->variance + c->nugget;
        of_values += pow(values[i] - o->values[i], 2) / variance;
        of_variances += variances && o->variances ? pow((variances[i] - o->variances[i]) / variance, 2) : NAN;
    }
    o->doubled.values = sqrt(of_values / (double)count);
    o->doubled.variances = sqrt(of_variances / (double)count);
}

/* A fit has done this itself. If the covariance is singular with so many, there is just nothing to compare.
 */
static mopla_status double_neighbours(mopla_context *ctx, const geo_request *request, geo_outcome *o)
{
    const int64_t count = sites_of_values(request, o)->sites.count * request->replicas;
    mopla_covariance c = o->covariance;
    mopla_status status = MOPLA_OK;
    c.neighbours *= 2;
    o->doubled = (doubling){o->fit.doubling_change, o->fit.doubling_shift, NAN, NAN};
    if (request->action == LOGLIK) {
        mopla_likelihood doubled = {sizeof doubled, .log_likelihood = NAN};
        status = mopla_geo_likelihood(o->geo, &c, &doubled);
        o->doubled.log_likelihood = doubled.log_likelihood - o->likelihood.log_likelihood;
    } else if (o->values) {
        double *variances = o->variances ? o->values + 2 * count : NULL;
        status = compute_values(ctx, request, o, &c, o->values + count, variances, NULL);
        if (status == MOPLA_OK)
            compare_values(o, count, o->values + count, variances);
    }
    return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}

static void settle_likelihood(geo_outcome *o, bool by_neighbours)
{
    o->covariance.likelihood = by_neighbours ? MOPLA_LIKELIHOOD_NEIGHBOURS : MOPLA_LIKELIHOOD_EXACT;
    o->neighbours = by_neighbours ? (int)o->covariance.neighbours : 0;
}

static mopla_status compute_likelihood(geo_outcome *o)
{
    mopla_likelihood *likelihood = &o->likelihood;
    const mopla_status status = mopla_geo_likelihood(o->geo, &o->covariance, likelihood);
    o->inaccurate = status == MOPLA_NOT_CONVERGED;
    if (status != MOPLA_OK && !o->inaccurate)
        return status;
    memcpy(o->coefficients, likelihood->coefficients, (size_t)likelihood->terms * sizeof(double));
    memcpy(o->coefficient_errors, likelihood->coefficient_errors, (size_t)likelihood->terms * sizeof(double));
    likelihood->coefficients = o->coefficients;
    likelihood->coefficient_errors = o->coefficient_errors;
    settle_likelihood(o, likelihood->neighbours > 0);
    return MOPLA_OK;
}

/* Two for each parameter that changes the factor, and one before and after. */
static int usual_factors(const geo_request *request)
{
    int count = 2;
    for (int p = !request->noise; p < PARAMETERS; p++)
        count += 2 * (has_parameter(request, p) && isnan(request->parameters[p]) &&
                      (p != MOPLA_PARAMETER_SMOOTHNESS || request->kernel == MOPLA_KERNEL_MATERN));
    return count;
}

/* With values the log-likelihood only comes by the way, so one that cannot be had is left out. */
static mopla_status compute_with_data(mopla_context *ctx, const geo_request *request, progress_monitor *w,
                                      geo_outcome *o)
{
    mopla_status status, fitted = MOPLA_OK;
    const double start = seconds_now();
    TRY(mopla_geo_create(ctx, &o->data.sites, o->data.values, (mopla_mean)request->mean, &request->cholesky,
                         &o->geo));
    o->setup_seconds = seconds_now() - start;
    if (request->fits) {
        const mopla_fit_options options = {sizeof options, request->max_evaluations, true, monitor_fit, w};
        monitor_expect(w, usual_factors(request));
        fitted = mopla_geo_fit(o->geo, &o->covariance, &options, &o->fit);
        monitor_expect(w, 0);
        TRY(fitted == MOPLA_NOT_CONVERGED ? MOPLA_OK : fitted);
    }
    TRY(compute_likelihood(o));
    if (o->values) {
        o->likelihood.log_likelihood = o->inaccurate ? NAN : o->likelihood.log_likelihood;
        status = compute_values(ctx, request, o, &o->covariance, o->values, o->variances, &o->scores);
        o->inaccurate = status == MOPLA_NOT_CONVERGED;
        TRY(status);
    }
    return o->inaccurate ? MOPLA_NOT_CONVERGED : fitted;
done:
    o->likelihood.log_likelihood = o->likelihood.error = NAN;
    return status;
}

/* The library would make the automatic choice itself, but could not say which it was. */
static mopla_status simulate_plainly(mopla_context *ctx, const geo_request *request, geo_outcome *o)
{
    settle_likelihood(o, request->likelihood == MOPLA_LIKELIHOOD_NEIGHBOURS);
    const mopla_status status = compute_values(ctx, request, o, &o->covariance, o->values, NULL, NULL);
    if (status != MOPLA_OUT_OF_MEMORY || request->likelihood != MOPLA_LIKELIHOOD_AUTO)
        return status;
    settle_likelihood(o, true);
    return compute_values(ctx, request, o, &o->covariance, o->values, NULL, NULL);
}

void compute_geo(const invocation *run, geo_request *request, geo_outcome *o)
{
    progress_monitor w;
    monitor_begin(&w, run, false);
    request->cholesky.monitor = monitor_work;
    request->cholesky.monitor_user = &w;
    const double start = seconds_now();
    o->status = is_conditioned(request) ? compute_with_data(run->ctx, request, &w, o)
                                        : simulate_plainly(run->ctx, request, o);
    if (o->status == MOPLA_OK && o->neighbours > 0)
        o->status = double_neighbours(run->ctx, request, o);
    for (int64_t i = 0; request->action == PREDICT && request->noisy && i < o->targets.sites.count; i++)
        o->variances[i] += o->covariance.nugget;
    if (o->status == MOPLA_OK && request->action == VALIDATE && request->plot)
        o->status = mopla_geo_variogram(o->geo, &o->covariance, VARIOGRAM_BINS, o->variogram.distances,
                                        o->variogram.empirical, o->variogram.fitted);
    o->solve_seconds = seconds_now() - start - o->setup_seconds;
    request->cholesky.monitor_user = NULL;
    monitor_end(&w);
}
