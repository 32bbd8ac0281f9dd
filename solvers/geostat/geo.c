/* Data sets, their factor, and their mean by generalised least squares. */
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

static mopla_status refuse_term(const mopla_geo *geo, int term)
{
    const bool covariate = term >= position_terms(geo);
    return INVALID(geo->ctx,
                   "the mean cannot be fitted: at these sites %s %d is constant, or a combination of the "
                   "terms before it; %s",
                   covariate ? "covariate" : "coordinate", covariate ? term - position_terms(geo) + 1 : term,
                   covariate ? "leave it out" : "use a constant mean");
}

static mopla_status order_sites(mopla_geo *geo, const mopla_sites *sites)
{
    PASS(likely_tile_size(geo->ctx, geo->n, &geo->options, &geo->tile_size));
    PASS(HOST_NEW(geo->ctx, geo->n, &geo->places));
    sites_locate(sites, geo->places);
    sort_by_position(geo->n, geo->places);
    for (const site_point *p = geo->places + 1; p < geo->places + geo->n; p++)
        if (same_position(p - 1, p) && (geo->duplicate[1] < 0 || p->index < geo->duplicate[1])) {
            geo->duplicate[0] = p[-1].index;
            geo->duplicate[1] = p->index;
        }
    kd_order(geo->n, geo->tile_size, geo->places);
    return covariance_matrix_create(geo->ctx, geo->n, geo->places, &geo->A);
}

static mopla_status build_design(mopla_geo *geo, const mopla_sites *sites, const double *values)
{
    const int64_t n = geo->n;
    PASS(HOST_NEW(geo->ctx, n * (geo->terms + 1), &geo->design));
    PASS(HOST_NEW(geo->ctx, n * (geo->terms + 1), &geo->whitened.Q));
    double terms[MAX_TERMS], *y = geo->design + n * geo->terms;
    if (geo->mean !=
        MOPLA_MEAN_ZERO) { /* any site is as good a centre as their mean, and subtracts exactly */
        geo_terms(geo, sites, geo->places[n / 2].index, terms);
        memcpy(geo->centre + 1, terms + 1, (size_t)(geo->terms - 1) * sizeof *terms);
    }
    for (int64_t i = 0; i < n; i++) {
        geo_terms(geo, sites, geo->places[i].index, terms);
        for (int k = 0; k < geo->terms; k++)
            geo->design[i + k * n] = terms[k];
        y[i] = values[geo->places[i].index];
    }
    geo->whitened.n = n;
    geo->whitened.terms = geo->terms;
    memcpy(geo->whitened.Q, geo->design, (size_t)(n * geo->terms) * sizeof *geo->design);
    const int dependent = regression_factor(&geo->whitened);
    if (dependent >= 0)
        return refuse_term(geo, dependent);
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
    geo->shape.coordinates = geo->shape.covariates = NULL;
    geo->terms = position_terms(geo) + (int)sites.covariate_count;
    if (geo->terms > geo->n)
        TRY(INVALID(ctx, "the mean has %d terms, which %" PRId64 " site(s) cannot fit: use a simpler mean",
                    geo->terms, geo->n));
    TRY(accuracy_read_options(ctx, options, &geo->options, &geo->automatic));
    geo->first_accuracy = geo->options.accuracy;
    TRY(synchronize(ctx, order_sites(geo, &sites)));
    if (geo->duplicate[0] >= 0)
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

void geo_drop_factor(mopla_geo *geo)
{
    mopla_operator_destroy((mopla_operator *)geo->factor);
    geo->factor = NULL;
    geo->sensitivity.known = false;
    weights_release(geo->ctx, &geo->weights);
}

void mopla_geo_destroy(mopla_geo *geo)
{
    if (!geo)
        return;
    mopla_context *ctx = geo->ctx;
    geo_drop_factor(geo);
    mopla_operator_destroy((mopla_operator *)geo->A);
    host_release(ctx, geo->places);
    host_release(ctx, geo->design);
    host_release(ctx, geo->whitened.Q);
    host_release(ctx, geo);
    mopla_context_destroy(ctx);
}

static mopla_status factor_and_regress(mopla_geo *geo, double accuracy)
{
    regression *whitened = &geo->whitened;
    mopla_cholesky_options options = geo->options;
    options.accuracy = accuracy;
    PASS(covariance_matrix_factor(geo->A, &geo->factored, &options, &geo->factor));
    memcpy(whitened->Q, geo->design, (size_t)(geo->n * (geo->terms + 1)) * sizeof *geo->design);
    PASS(columns_solve(geo->factor, false, geo->terms + 1, whitened->Q));
    const int dependent = regression_factor(whitened);
    if (dependent >= 0)
        return refuse_term(geo, dependent);
    geo->squares = regression_solve(whitened, whitened->Q + geo->n * geo->terms, geo->coefficients);
    return MOPLA_OK;
}

static mopla_status factor_afresh(mopla_geo *geo, double accuracy)
{
    geo_drop_factor(geo);
    const mopla_status status = factor_and_regress(geo, accuracy);
    if (status != MOPLA_OK)
        geo_drop_factor(geo);
    return status;
}

mopla_status geo_tighten(mopla_geo *geo, double excess)
{
    return factor_afresh(geo, tighter_accuracy(geo->factor, excess));
}

/* A ratio that has been through a change of scale may be off in its last bits. */
static bool same_but_for_scale(const mopla_covariance *a, const mopla_covariance *b)
{
    const double ratio = a->nugget / a->variance;
    return a->kernel == b->kernel && a->range == b->range &&
           (a->kernel != MOPLA_KERNEL_MATERN || a->smoothness == b->smoothness) &&
           fabs(ratio - b->nugget / b->variance) <= 4 * DBL_EPSILON * ratio;
}

mopla_status geo_evaluate(mopla_geo *geo, const mopla_covariance *c)
{
    PASS(covariance_check_same(geo->ctx, c));
    if (c->nugget == 0 && geo->duplicate[0] >= 0)
        return INVALID(
            geo->ctx, "sites %" PRId64 " and %" PRId64 " are in the same place, which needs a nugget above 0",
            geo->duplicate[0] + 1, geo->duplicate[1] + 1);
    if (geo->factor && same_but_for_scale(&geo->factored, c))
        return MOPLA_OK;
    geo->factored = *c;
    return factor_afresh(geo, geo->options.accuracy);
}

const mopla_operator *mopla_geo_factor(const mopla_geo *geo)
{
    return geo ? (const mopla_operator *)geo->factor : NULL;
}
