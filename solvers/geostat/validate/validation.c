/* Cross-validation, and its scores. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/random.h"
#include "solvers/geostat/predict/kriging.h"
#include "solvers/geostat/validate/leave_one_out.h"

static const double normal_quantile = 1.959963984540054; /* of 97.5% */

/* The arrays are in the data's order. */
typedef struct validation {
    mopla_geo *geo;
    const mopla_covariance *c;
    double *misses, *variances; /* each measurement less its prediction, and the variance of that */
    int64_t *folds;             /* of each site */
} validation;

static double value_at(const mopla_geo *geo, int64_t i)
{
    double value = geo->design[i + geo->terms * geo->n], trend = 0;
    for (int k = 0; k < geo->terms; k++)
        trend += geo->design[i + k * geo->n] * geo->trend[k];
    return trend + value;
}

static void take_targets(const validation *v, int64_t fold, target_set *t)
{
    const mopla_geo *geo = v->geo;
    for (int64_t i = 0, taken = 0; i < geo->n; i++) {
        if (v->folds[i] != fold)
            continue;
        t->places[taken] = geo->places[i];
        t->places[taken].index = taken;
        for (int k = 0; k < geo->terms; k++)
            t->terms[taken * geo->terms + k] = geo->design[i + k * geo->n];
        taken++;
    }
}

/* Predict a fold's sites from `from`, which is the rest; or is all of them, and then each is left out in
 * turn. */
static mopla_status predict_fold(const validation *v, int64_t fold, mopla_geo *from)
{
    const mopla_geo *geo = v->geo;
    const int64_t m = from == geo ? geo->n : geo->n - from->n;
    mopla_status status;
    target_set targets;
    double *results = NULL;
    TRY(targets_create(geo, m, &targets));
    TRY(context_agree(geo->ctx, HOST_NEW(geo->ctx, 2 * m, &results)));
    take_targets(v, fold, &targets);
    targets.are_the_sites = from == geo;
    if (from != geo)
        TRY(targets_evaluate(from, v->c, &targets));
    status = geo_predict(from, v->c, &targets, 1, NULL, results, results + m);
    for (int64_t i = 0, taken = 0; i < geo->n && (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED); i++)
        if (v->folds[i] == fold) {
            v->misses[i] = value_at(geo, i) - results[taken];
            v->variances[i] = results[m + taken++] + v->c->nugget + geo->places[i].noise;
        }
done:
    targets_release(geo->ctx, &targets);
    host_release(geo->ctx, results);
    return status;
}

/* By Fisher and Yates's shuffle of the caller's order. `dealt` has room for each site. */
static void deal(const validation *v, int64_t folds, uint64_t seed, int64_t *dealt)
{
    for (int64_t i = 0; i < v->geo->n; i++) {
        const int64_t other = (int64_t)(random_uniform(random_mix(seed), i) * (double)(i + 1));
        dealt[i] = other < i ? dealt[other] : 0;
        dealt[other] = i % folds;
    }
    for (int64_t i = 0; i < v->geo->n; i++)
        v->folds[i] = dealt[v->geo->places[i].index];
}

/* The whole data's factor makes way for the parts'. */
static mopla_status predict_folds(const validation *v, int64_t folds, uint64_t seed)
{
    mopla_status worst = MOPLA_OK;
    geo_discard_evaluation(v->geo);
    deal(v, folds, seed, v->folds + v->geo->n);
    for (int64_t fold = 0; fold < folds; fold++) {
        mopla_geo *rest;
        mopla_status status = geo_create_without(v->geo, v->folds, fold, &rest);
        if (status == MOPLA_OK)
            status = predict_fold(v, fold, rest);
        mopla_geo_destroy(rest);
        PASS(status == MOPLA_NOT_CONVERGED ? MOPLA_OK : status);
        worst = status == MOPLA_OK ? worst : status;
    }
    return worst;
}

static mopla_status predict_each(const validation *v)
{
    PASS(geo_evaluate(v->geo, v->c));
    memset(v->folds, 0, (size_t)v->geo->n * sizeof *v->folds);
    return v->geo->factor ? leave_one_out(v->geo, v->c, v->misses, v->variances) : predict_fold(v, 0, v->geo);
}

/* Of a normal prediction (Gneiting and Raftery 2007). */
static double crps_of(double miss, double deviation)
{
    const double z = miss / deviation;
    return deviation > 0
               ? miss * erf(z * M_SQRT1_2) + deviation * (M_SQRT2 * exp(-z * z / 2) - 1) / sqrt(M_PI)
               : fabs(miss);
}

static mopla_scores deliver(const validation *v, double *means, double *variances)
{
    const mopla_geo *geo = v->geo;
    const double n = (double)geo->n;
    double crps = 0, covered = 0;
    for (int64_t i = 0; i < geo->n; i++) {
        crps += crps_of(v->misses[i], sqrt(v->variances[i]));
        covered += fabs(v->misses[i]) <= normal_quantile * sqrt(v->variances[i]);
        if (means)
            means[geo->places[i].index] = value_at(geo, i) - v->misses[i];
        if (variances)
            variances[geo->places[i].index] = v->variances[i];
    }
    return (mopla_scores){sizeof(mopla_scores), sqrt(host_dot(geo->n, v->misses, v->misses) / n), crps / n,
                          covered / n};
}

static mopla_status check_folds(const mopla_geo *geo, int64_t folds)
{
    if (folds < 0 || folds == 1 || folds > geo->n)
        return INVALID(geo->ctx, "%" PRId64 " site(s) cannot be dealt into %" PRId64 " fold(s)", geo->n,
                       folds);
    if (geo->n - (folds > 0 ? divide_up(geo->n, folds) : 1) < max64(geo->terms, 1))
        return INVALID(geo->ctx, "too few sites would be left to fit the mean");
    return MOPLA_OK;
}

mopla_status mopla_geo_validate(mopla_geo *geo, const mopla_covariance *given, int64_t folds, uint64_t seed,
                                double *means, double *variances, mopla_scores *scores)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    mopla_covariance c;
    mopla_scores found = MOPLA_SCORES_INIT;
    validation v = {geo, .c = &c};
    PASS(geo_read_covariance(geo, given, false, &c));
    PASS(CHECK_SAME(ctx, "folds and seed", (double)folds, (double)(seed >> 32), (uint32_t)seed));
    PASS(context_agree(ctx, sized_write(ctx, "mopla_scores", &found, scores)));
    PASS(check_folds(geo, folds));
    c.reml = false; /* it changes no prediction, and would ask for one more site */
    TRY(context_agree(ctx, HOST_NEW(ctx, 2 * geo->n, &v.misses)));
    TRY(context_agree(ctx, HOST_NEW(ctx, 2 * geo->n, &v.folds)));
    v.variances = v.misses + geo->n;
    status = folds == 0 || folds == geo->n ? predict_each(&v) : predict_folds(&v, folds, seed);
    if (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED) {
        found = deliver(&v, means, variances);
        sized_write(ctx, "mopla_scores", &found, scores);
    }
done:
    host_release(ctx, v.misses);
    host_release(ctx, v.folds);
    return status;
}
