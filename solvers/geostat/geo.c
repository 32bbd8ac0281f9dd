/* Data sets: their sites in order, and the design of their mean. */
#include "solvers/geostat/geo.h"

#include <float.h>
#include <inttypes.h>

#include "core/memory.h"
#include "dense/cholesky/tile_choice.h"

static int position_terms(const mopla_geo *geo)
{
    return geo->mean == MOPLA_MEAN_ZERO       ? 0
           : geo->mean == MOPLA_MEAN_CONSTANT ? 1
                                              : 1 + geo->shape.dimensions;
}

static double coordinate_term(const mopla_geo *geo, const double *at, int axis)
{
    return geo->shape.on_sphere && axis == 0 ? mopla_longitude_from(geo->west, at[0], at[1]) : at[axis];
}

void geo_terms(const mopla_geo *geo, const mopla_sites *sites, int64_t i, double *terms)
{
    const int first_covariate = position_terms(geo);
    for (int k = 0; k < geo->terms; k++) {
        const double term = k >= first_covariate
                                ? sites->covariates[i * sites->covariate_count + k - first_covariate]
                            : k > 0 ? coordinate_term(geo, sites->coordinates + i * sites->dimensions, k - 1)
                                    : 1;
        terms[k] = term - geo->centre[k];
    }
}

mopla_status geo_refuse_term(const mopla_geo *geo, int term)
{
    const bool covariate = term >= position_terms(geo);
    return INVALID(geo->ctx,
                   "the mean cannot be fitted: at these sites %s %d is constant, or a combination of the "
                   "terms before it; %s",
                   covariate ? "covariate" : "coordinate", covariate ? term - position_terms(geo) + 1 : term,
                   covariate ? "leave it out" : "use a constant mean");
}

void geo_discard_evaluation(mopla_geo *geo)
{
    mopla_operator_destroy((mopla_operator *)geo->factor);
    geo->factor = NULL;
    geo->is_evaluated = geo->sensitivity.known = false;
    weights_release(geo->ctx, &geo->weights);
}

/* Order the places by a metric. The rows of the design go with them. */
static mopla_status order_by(mopla_geo *geo, metric m)
{
    const int64_t n = geo->n;
    mopla_status status;
    site_point *work = NULL;
    TRY(context_agree(geo->ctx, HOST_NEW(geo->ctx, n, &work)));
    geo_discard_evaluation(geo);
    neighbours_release(&geo->neighbours);
    covariance_matrix_forget_places(geo->A);
    for (int k = 0; k <= geo->terms; k++)
        for (int64_t i = 0; i < n; i++)
            geo->whitened.Q[geo->places[i].index + k * n] = geo->design[i + k * n];
    geo->ordered_by = m;
    metric_order(&m, n, geo->tile_size, geo->places, geo->mapped, work);
    for (int k = 0; k <= geo->terms; k++)
        for (int64_t i = 0; i < n; i++)
            geo->design[i + k * n] = geo->whitened.Q[geo->places[i].index + k * n];
done:
    host_release(geo->ctx, work);
    return status;
}

bool geo_is_ordered_for(const mopla_geo *geo, const mopla_covariance *c)
{
    const metric wanted = metric_rounded(metric_for(geo->ordered_by, c));
    return same_metric(&wanted, &geo->ordered_by);
}

mopla_status geo_order_for(mopla_geo *geo, const mopla_covariance *c)
{
    return geo_is_ordered_for(geo, c) ? MOPLA_OK
                                      : order_by(geo, metric_rounded(metric_for(geo->ordered_by, c)));
}

static mopla_status take_memory(mopla_geo *geo)
{
    mopla_context *ctx = geo->ctx;
    geo->whitened.n = geo->n;
    geo->whitened.terms = geo->terms;
    PASS(likely_tile_size(ctx, geo->n, &geo->options, &geo->tile_size));
    PASS(HOST_NEW(ctx, geo->n, &geo->places));
    PASS(HOST_NEW(ctx, geo->n, &geo->mapped));
    PASS(HOST_NEW(ctx, geo->n * (geo->terms + 1), &geo->design));
    return HOST_NEW(ctx, geo->n * (geo->terms + 2), &geo->whitened.Q);
}

static mopla_status order_sites(mopla_geo *geo, const mopla_sites *sites)
{
    sites_locate(sites, geo->places);
    sort_by_position(geo->n, geo->places);
    geo->least_noise = geo->most_noise = geo->places[0].noise;
    for (const site_point *p = geo->places + 1; p < geo->places + geo->n; p++) {
        geo->least_noise = fmin(geo->least_noise, p->noise);
        geo->most_noise = fmax(geo->most_noise, p->noise);
        if (are_duplicates(p - 1, p) && (geo->duplicate[1] < 0 || p->index < geo->duplicate[1])) {
            geo->duplicate[0] = p[-1].index;
            geo->duplicate[1] = p->index;
        }
    }
    geo->ordered_by = metric_identity(space_of(sites), geo->places[0]);
    PASS(covariance_matrix_create(geo->ctx, space_of(sites), geo->n, geo->places, &geo->A));
    site_point *work;
    PASS(HOST_NEW(geo->ctx, geo->n, &work));
    metric_order(&geo->ordered_by, geo->n, geo->tile_size, geo->places, geo->mapped, work);
    host_release(geo->ctx, work);
    return MOPLA_OK;
}

static mopla_status build_design(mopla_geo *geo, const mopla_sites *sites, const double *values)
{
    const int64_t n = geo->n;
    double terms[MAX_TERMS], *y = geo->design + n * geo->terms;
    /* Any site is as good a centre as their mean, and subtracts exactly. */
    if (geo->mean != MOPLA_MEAN_ZERO) {
        geo_terms(geo, sites, geo->places[n / 2].index, terms);
        memcpy(geo->centre + 1, terms + 1, (size_t)(geo->terms - 1) * sizeof *terms);
    }
    for (int64_t i = 0; i < n; i++) {
        geo_terms(geo, sites, geo->places[i].index, terms);
        for (int k = 0; k < geo->terms; k++)
            geo->design[i + k * n] = terms[k];
        y[i] = values[geo->places[i].index];
    }
    memcpy(geo->whitened.Q, geo->design, (size_t)(n * geo->terms) * sizeof *geo->design);
    const int dependent = regression_factor(&geo->whitened);
    if (dependent >= 0)
        return geo_refuse_term(geo, dependent);
    const double size = sqrt(host_dot(n, y, y)), left = sqrt(regression_solve(&geo->whitened, y, geo->trend));
    geo->scatter = left > 8 * DBL_EPSILON * size ? left / sqrt((double)n) : 0;
    return MOPLA_OK;
}

static mopla_status check_data(mopla_context *ctx, const mopla_sites *sites, const double *values,
                               mopla_mean mean)
{
    if (sites->count == 0 || !values)
        return INVALID(ctx, "there are no data: a site with a value is the least");
    if ((unsigned)mean > MOPLA_MEAN_LINEAR)
        return INVALID(ctx, "%d is not a mean", (int)mean);
    return sites_check_values(ctx, sites, values);
}

static mopla_status create(mopla_context *ctx, const mopla_sites *given, const double *values,
                           mopla_mean mean, const mopla_cholesky_options *options, mopla_geo **created)
{
    if (created)
        *created = NULL;
    mopla_sites sites;
    PASS(sites_read_together(ctx, "site", given, &sites));
    PASS(check_data(ctx, &sites, values, mean));
    if (!created)
        return INVALID(ctx, "the place for the data's handle is NULL");
    mopla_status status;
    mopla_geo *geo;
    PASS(HOST_NEW(ctx, 1, &geo));
    *geo = (mopla_geo){
        .ctx = context_retain(ctx), .shape = sites, .mean = mean, .n = sites.count, .duplicate = {-1, -1}};
    geo->shape.coordinates = geo->shape.covariates = geo->shape.times = geo->shape.noise = NULL;
    geo->terms = position_terms(geo) + (int)sites.covariate_count;
    if (geo->terms > geo->n)
        TRY(INVALID(ctx, "the mean has %d terms, which %" PRId64 " site(s) cannot fit: use a simpler mean",
                    geo->terms, geo->n));
    TRY(accuracy_read_options(ctx, options, &geo->options, &geo->automatic));
    geo->first_accuracy = geo->options.accuracy;
    TRY(take_memory(geo));
    TRY(order_sites(geo, &sites));
    if (geo->duplicate[0] >= 0 || geo->most_noise > 0)
        TRY(sites_name_repeats(ctx, &sites, values, geo->repeats));
    if (sites.on_sphere && mean == MOPLA_MEAN_LINEAR)
        TRY(sites_find_west(ctx, &sites, &geo->west));
    TRY(build_design(geo, &sites, values));
    *created = geo;
    geo = NULL;
done:
    mopla_geo_destroy(geo);
    return status;
}

mopla_status mopla_geo_create(mopla_context *ctx, const mopla_sites *sites, const double *values,
                              mopla_mean mean, const mopla_cholesky_options *options, mopla_geo **created)
{
    mopla_status status = agree_if_usable(ctx, create(ctx, sites, values, mean, options, created));
    if (status == MOPLA_OK)
        status = context_check_same_array(ctx, "values and mean", (*created)->n * ((*created)->terms + 1),
                                          (*created)->design);
    if (status == MOPLA_OK)
        status = CHECK_SAME(ctx, "accuracy", (*created)->automatic);
    if (status != MOPLA_OK && created) {
        mopla_geo_destroy(*created);
        *created = NULL;
    }
    return status;
}

mopla_status geo_create_without(const mopla_geo *whole, const int64_t *folds, int64_t fold, mopla_geo **rest)
{
    mopla_context *ctx = whole->ctx;
    const mopla_status status = HOST_NEW(ctx, 1, rest);
    mopla_geo *geo = *rest;
    if (geo)
        *geo = (mopla_geo){context_retain(ctx),
                           whole->options,
                           whole->automatic,
                           .shape = whole->shape,
                           .mean = whole->mean,
                           .least_noise = whole->least_noise,
                           .most_noise = whole->most_noise,
                           .duplicate = {whole->duplicate[0], whole->duplicate[1]},
                           .terms = whole->terms};
    PASS(context_agree(ctx, status));
    memcpy(geo->trend, whole->trend, sizeof geo->trend);
    for (int64_t i = 0; i < whole->n; i++)
        geo->n += folds[i] != fold;
    PASS(context_agree(ctx, take_memory(geo)));
    for (int64_t i = 0, kept = 0; i < whole->n; i++) {
        if (folds[i] == fold)
            continue;
        for (int k = 0; k <= geo->terms; k++)
            geo->design[kept + k * geo->n] = whole->design[i + k * whole->n];
        geo->places[kept] = whole->places[i];
        geo->places[kept].index = kept;
        kept++;
    }
    PASS(context_agree(ctx,
                       covariance_matrix_create(ctx, whole->ordered_by.space, geo->n, geo->places, &geo->A)));
    return order_by(geo, whole->ordered_by);
}

void mopla_geo_destroy(mopla_geo *geo)
{
    if (!geo)
        return;
    mopla_context *ctx = geo->ctx;
    geo_discard_evaluation(geo);
    neighbours_release(&geo->neighbours);
    mopla_operator_destroy((mopla_operator *)geo->A);
    host_release(ctx, geo->places);
    host_release(ctx, geo->mapped);
    host_release(ctx, geo->design);
    host_release(ctx, geo->whitened.Q);
    host_release(ctx, geo);
    mopla_context_destroy(ctx);
}
