/* The targets follow the data as further points of a pass. Whitening a column at a target, and multiplying by
 * its deviation, leaves its entry less the kriging of that from the neighbours. For the mean's terms x that
 * is u, and for values, whose entry is 0, it is -y. Then
 *
 *     mean = y + u' beta,    variance / sigma^2 = the neighbours' + ||R'^-1 u||^2.
 *
 * A target is given noise of sigma^2, which keeps its block definite at a site, and is taken off afterwards.
 */
#include "solvers/geostat/predict/local.h"

#include "core/memory.h"

typedef struct local_kriging {
    const mopla_geo *geo;
    const mopla_covariance *c;
    const target_set *targets;
    int64_t count;
    site_tree tree;
    covariance_block block; /* of the data and then the targets */
    double *coefficients;   /* terms x count */
    double *columns;        /* for all the points: the terms, the values, and one more */
} local_kriging;

static void find_nearest(const void *data, int32_t point, int count, int32_t *nearest)
{
    const local_kriging *k = data;
    const int32_t target = point - (int32_t)k->geo->n;
    site_point mapped;
    metric_map(&k->geo->ordered_by, 1, &k->targets->places[target], &mapped);
    site_tree_find_nearest(&k->tree, &mapped, k->targets->are_the_sites ? target : -1, count, nearest);
}

static mopla_status join_points(local_kriging *k)
{
    const mopla_geo *geo = k->geo;
    const int64_t n = geo->n, m = k->targets->count;
    site_point *places;
    if (n + m > INT32_MAX)
        return INVALID(geo->ctx, "the sites and the targets together must be at most %d", INT32_MAX);
    PASS(HOST_NEW(geo->ctx, n + m, &places));
    for (int64_t i = 0; i < n + m; i++) {
        places[i] = i < n ? geo->places[i] : k->targets->places[i - n];
        places[i].noise = i < n ? places[i].noise : k->c->variance;
    }
    const mopla_status status = points_create(geo->ctx, &geo->A->metric, n + m, places, &k->block.rows);
    host_release(geo->ctx, places);
    return status;
}

/* Each column's mean, by generalised least squares. */
static mopla_status fit_means(const local_kriging *k, const double *values)
{
    const mopla_geo *geo = k->geo;
    const pass_request r = {values, (int)k->count, .whitened = k->columns};
    if (values == geo->design + geo->n * geo->terms) {
        memcpy(k->coefficients, geo->coefficients, (size_t)geo->terms * sizeof *k->coefficients);
        return MOPLA_OK;
    }
    PASS(neighbours_pass(&geo->neighbours, &geo->A->whole, &r));
    for (int64_t column = 0; column < k->count; column++)
        regression_solve(&geo->whitened, k->columns + column * geo->n, k->coefficients + column * geo->terms);
    return MOPLA_OK;
}

static void join_columns(const local_kriging *k, const double *values)
{
    const mopla_geo *geo = k->geo;
    const int64_t n = geo->n, m = k->targets->count;
    for (int64_t j = 0; j < geo->terms + k->count; j++) {
        double *column = k->columns + j * (n + m);
        memcpy(column, j < geo->terms ? geo->design + j * n : values + (j - geo->terms) * n,
               (size_t)n * sizeof *column);
        for (int64_t i = 0; i < m; i++)
            column[n + i] = j < geo->terms ? target_terms(geo, k->targets, i)[j] : 0;
    }
}

/* The pass has left its results in the columns. */
static void finish(const local_kriging *k, double *means, double *variances)
{
    const mopla_geo *geo = k->geo;
    const int64_t m = k->targets->count;
    for (int64_t i = 0; i < m; i++) {
        const int64_t index = k->targets->places[i].index;
        const double *whitened = k->columns + i, variance = whitened[(geo->terms + k->count) * m],
                     trend = host_dot(geo->terms, target_terms(geo, k->targets, i), geo->trend);
        double u[MAX_TERMS];
        for (int j = 0; j < geo->terms; j++)
            u[j] = whitened[j * m] * sqrt(variance);
        for (int64_t column = 0; column < k->count; column++)
            means[index + column * m] =
                trend + (host_dot(geo->terms, u, k->coefficients + column * geo->terms) -
                         whitened[(geo->terms + column) * m] * sqrt(variance));
        regression_whiten(&geo->whitened, u);
        if (variances)
            variances[index] =
                k->c->variance * (fmax(variance - 1 - k->block.nugget, 0) + host_dot(geo->terms, u, u));
    }
}

/* A target in a gap has all its nearest sites on one side, and none at the coarser scales that a site has
 * among the earlier ones. So it gets twice as many. */
mopla_status krige_locally(const mopla_geo *geo, const mopla_covariance *c, const target_set *targets,
                           int64_t count, const double *values, double *means, double *variances)
{
    local_kriging k = {geo, c, targets, count, .block = geo->A->whole};
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, m = k.targets->count, width = geo->terms + k.count;
    mopla_status status;
    neighbour_sets sets = {0};
    k.block.rows.x = NULL;
    TRY(context_agree(ctx, join_points(&k)));
    TRY(context_agree(ctx, site_tree_create(ctx, n, geo->tile_size, geo->mapped, &k.tree)));
    TRY(neighbours_create(ctx, n, m, (int)min64(2 * k.c->neighbours, n), find_nearest, &k, &sets));
    TRY(context_agree(ctx, HOST_NEW(ctx, (n + m) * (width + 1) + geo->terms * k.count, &k.columns)));
    k.coefficients = k.columns + (n + m) * (width + 1);
    TRY(fit_means(&k, values));
    join_columns(&k, values);
    status = neighbours_pass(&sets, &k.block, &(pass_request){k.columns, (int)width, .whitened = k.columns});
    TRY(status == MOPLA_NOT_DEFINITE ? explain_singular(ctx, k.c) : status);
    finish(&k, means, variances);
done:
    neighbours_release(&sets);
    site_tree_release(ctx, &k.tree);
    device_release(ctx, k.block.rows.x);
    host_release(ctx, k.columns);
    return status;
}
