/* Predictions, and their check. For a target's weights w and a column's a, an error E in C moves the variance
 * by w' E w, which is at most ||w|| ||E w||, and the mean by w' E a, which refinement has measured. An error
 * e in the target's correlations moves the variance by 2 w' e. FP64's errors are also in the target's own
 * correlations, which have the weight 1.
 *
 * A batch that fails is done again with a tighter factor; those before it stand. */
#include "solvers/geostat/predict/kriging.h"
#include "solvers/geostat/predict/local.h"

/* The errors are to first order, which holds while C^-1 E is small. */
static const double largest_distortion = 0.25;

/* A variance falls to zero at a site, and FP64 cannot follow it there. So close to one, it counts as at least
 * this share of the model's. */
static const double least_variance = 1e-12;

/* Of the errors that are estimates and not bounds. */
static const double margin = 2;

typedef struct prediction {
    mopla_geo *geo;
    const mopla_covariance *c;
    const target_set *targets;
    int64_t count;
    const double *values;
    kriging_weights *w;
    double *means, *variances;
    bool with_variances; /* for the caller, or to judge the means by */
    int64_t done;
    double excess; /* the last batch's largest error, over what is allowed */
} prediction;

static double distortion_of(const prediction *p)
{
    const cholesky *factor = p->geo->factor;
    return ENTRY_ERROR * p->w->inverse_trace +
           (is_rounded(factor) ? factor->report.log_determinant_error : 0);
}

/* A site's variance, given the others, is at least 1 / trace C^-1. A target is taken to have as much where it
 * is as far from them, and a variance falls at most as the square of the distance. */
static double variance_at_least(const prediction *p, const neighbour *near, const kriged *result)
{
    const double tau = geo_least_noise(p->geo), bound = p->with_variances && near->site < 0
                                                            ? tau / ((double)p->geo->n + tau)
                                                            : result->variance;
    return fmax(bound, near->close ? least_variance : 1e-4 / p->w->inverse_trace);
}

static double excess_at(const prediction *p, const neighbour *near, const kriged *result)
{
    const kriging_weights *w = p->w;
    const double variance = fmax(result->variance, near->close ? least_variance : 0),
                 weight_squares = probes_mean_square(1, result->predictions + w->probes),
                 all_squares = weight_squares + (near->site < 0);
    double mean_error = 0, variance_error = p->with_variances ? ENTRY_ERROR * all_squares : 0;
    if (p->with_variances && w->error_probes)
        variance_error +=
            sqrt(weight_squares) * (sqrt(probes_mean_square(1, result->predictions + w->error_probes)) +
                                    2 * sqrt(result->error_squares));
    for (int64_t column = 0; column < w->count; column++) {
        const double error =
            ENTRY_ERROR * sqrt(all_squares) * w->sizes[column] +
            (w->corrections ? margin * fabs(result->predictions[w->corrections + column]) : 0);
        mean_error = isfinite(error + result->predictions[column]) ? fmax(mean_error, error) : INFINITY;
    }
    const double by_bound =
        mean_error / (ALLOWED_ERROR * sqrt(p->c->variance * variance_at_least(p, near, result)));
    if (!p->with_variances)
        return by_bound;
    /* Means alone need only know their deviations roughly, or a bound on them. */
    const double allowed = p->variances ? ALLOWED_ERROR : 0.5,
                 by_variance = fmax(mean_error / (ALLOWED_ERROR * sqrt(p->c->variance * variance)),
                                    variance_error / (allowed * variance));
    return p->variances ? by_variance : fmin(by_bound, by_variance);
}

static void take_batch(prediction *p, const kriging *k)
{
    const int64_t m = p->targets->count;
    for (int64_t i = k->first; i < k->end; i++) {
        const neighbour *near = &p->targets->neighbours[i];
        const kriged result = kriging_finish(k, i);
        const int64_t index = p->targets->places[i].index;
        for (int64_t column = 0; column < p->count; column++)
            p->means[index + column * m] =
                result.trend + (result.predictions[column] +
                                (near->site < 0 ? 0 : p->values[near->site + column * p->geo->n]));
        if (p->variances)
            p->variances[index] = result.variance * p->c->variance;
        if (p->geo->automatic)
            p->excess = fmax(p->excess, excess_at(p, near, &result));
    }
}

/* Go on from the targets that are done, and stop at a batch that fails if something might mend it. */
static mopla_status predict_rest(prediction *p)
{
    mopla_context *ctx = p->geo->ctx;
    const kriging_weights *w = p->w;
    const bool can_mend = is_rounded(p->geo->factor) || !p->with_variances;
    mopla_status status;
    kriging k;
    p->excess = p->geo->automatic ? largest_error(ctx, distortion_of(p) / largest_distortion) : 0;
    if (p->excess > 1 && can_mend)
        return MOPLA_OK;
    TRY(kriging_begin(&k, p->geo, p->targets, w,
                      w->error_probes && !p->with_variances ? w->error_probes : w->width, p->with_variances));
    for (; p->done < p->targets->count; p->done = k.end) {
        TRY(kriging_sum(&k, p->done));
        take_batch(p, &k);
        p->excess = largest_error(ctx, p->excess);
        if (p->excess > 1 && can_mend)
            break;
    }
done:
    kriging_end(&k);
    return synchronize_all(ctx, status);
}

static mopla_status predict_until_right(prediction *p)
{
    mopla_geo *geo = p->geo;
    for (;;) {
        const mopla_status status =
            p->w->residuals ? MOPLA_OK : weights_create(geo, p->count, p->values, p->w);
        if (status != MOPLA_OK) {
            weights_release(geo->ctx, p->w);
            return status;
        }
        PASS(predict_rest(p));
        if (p->done == p->targets->count)
            break;
        if (!p->with_variances) {
            p->with_variances = true;
        } else {
            weights_release(geo->ctx, p->w);
            PASS(geo_tighten(geo, p->excess));
            p->with_variances = p->variances;
        }
    }
    return p->excess <= 1 ? MOPLA_OK
                          : beyond_fp64(geo->ctx, p->c,
                                        p->variances ? "the means to within 0.01 of a deviation and the "
                                                       "variances to within 1%"
                                                     : "the means to within 0.01 of a deviation");
}

mopla_status geo_predict(mopla_geo *geo, const mopla_covariance *c, const target_set *targets, int64_t count,
                         const double *values, double *means, double *variances)
{
    kriging_weights others = {0};
    prediction p = {.geo = geo,
                    .c = c,
                    .targets = targets,
                    .count = count,
                    .values = values ? values : geo->design + geo->n * geo->terms,
                    .w = values ? &others : &geo->weights,
                    .means = means,
                    .variances = variances,
                    .with_variances = variances};
    PASS(CHECK_SAME(geo->ctx, "choice of variances or none", p.with_variances));
    const mopla_status status = targets->count == 0 ? MOPLA_OK
                                : geo->factor
                                    ? predict_until_right(&p)
                                    : krige_locally(geo, c, targets, count, p.values, means, variances);
    weights_release(geo->ctx, &others);
    return status;
}

mopla_status mopla_geo_predict(mopla_geo *geo, const mopla_covariance *given,
                               const mopla_sites *given_targets, double *means, double *variances)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    mopla_covariance c;
    target_set targets;
    PASS(geo_read_covariance(geo, given, false, &c));
    TRY(targets_read(geo, given_targets, &targets));
    TRY(context_agree(ctx, means || targets.count == 0 ? MOPLA_OK
                                                       : INVALID(ctx, "the place for the means is NULL")));
    TRY(targets_evaluate(geo, &c, &targets));
    if (means)
        TRY(geo_predict(geo, &c, &targets, 1, NULL, means, variances));
done:
    targets_release(ctx, &targets);
    return status;
}
