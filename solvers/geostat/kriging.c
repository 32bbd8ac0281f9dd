/* Universal kriging, for a batch of targets at a time. With k their correlations with the data, v = L^-1 k, Q
 * R the whitened design, e the whitened residual and x the targets' terms,
 *
 *     mean = x' beta + v' e,    variance / sigma^2 = 1 - v' v + ||R'^-1 x - Q' v||^2.
 *
 * Without variances, v' e is k' L'^-1 e, which needs no solve for each target. */
#include "core/memory.h"
#include "solvers/geostat/geo.h"

typedef struct kriging {
    const mopla_geo *geo;
    const tiling *t;
    covariance_block block;
    bool with_variances;
    tile V;       /* n x the batch */
    tile weights; /* n x (the residuals, and with variances Q) */
    tile sums;    /* weights' V, and after it each column's squares */
    int strips;
    double *fetched;
} kriging;

static mopla_status fill_band(void *data, int64_t i, int worker)
{
    (void)worker;
    const kriging *k = data;
    covariance_block block = k->block;
    const tile band = tiling_band(k->t, &k->V, i);
    block.rows.x += i * k->t->size;
    k->t->kernels->covariance(k->t->ctx, &block, &band);
    return MOPLA_OK;
}

static double *squares_after(const tile *sums, double *memory)
{
    return memory + (int64_t)sums->rows * sums->cols;
}

static mopla_status sum_strip(void *data, int64_t strip, int worker)
{
    (void)worker;
    const kriging *k = data;
    const int64_t first = strip * k->V.cols / k->strips, cols = (strip + 1) * k->V.cols / k->strips - first;
    const tile V = tile_part(k->V, 0, first, k->V.rows, cols),
               sums = tile_part(k->sums, 0, first, k->sums.rows, cols);
    k->t->kernels->multiply(k->t->ctx, &(tile_product){k->weights, V, sums, true, false, 1, 0, false});
    k->t->kernels->measure(k->t->ctx, &V, 1, squares_after(&k->sums, k->sums.data) + first);
    return MOPLA_OK;
}

/* Leave the sums of the next `count` targets on the host. */
static mopla_status sum_batch(kriging *k, int64_t count)
{
    mopla_context *ctx = k->t->ctx;
    k->V.cols = k->sums.cols = (int)count;
    k->strips = (int)min64(count, k->t->traits.workers);
    PASS(tiling_batch(k->t, k->t->count, fill_band, k));
    if (k->with_variances)
        PASS(triangle_solve(&k->geo->factor->L, false, &k->V));
    PASS(tiling_batch(k->t, k->strips, sum_strip, k));
    k->block.cols.x += count;
    return ctx->backend->memory->download(ctx, k->sums.data, k->fetched,
                                          (size_t)((k->sums.rows + 1) * count) * sizeof(double));
}

static double variance_of(const mopla_geo *geo, double *terms, const double *projections, double squares)
{
    double variance = 1 - squares;
    regression_whiten(&geo->whitened, terms);
    for (int j = 0; j < geo->terms; j++)
        variance += (terms[j] - projections[j]) * (terms[j] - projections[j]);
    return fmax(variance, 0);
}

/* A batch is about a column of tiles, which is as much as the factorisation had as workspace. */
static mopla_status prepare(kriging *k, int64_t batch, int64_t count, const double *residuals)
{
    const mopla_geo *geo = k->geo;
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, width = count + (k->with_variances ? geo->terms : 0);
    double *memory;
    PASS(context_agree(ctx, HOST_NEW(ctx, (width + 1) * batch, &k->fetched)));
    const mopla_status status = DEVICE_NEW(ctx, n * (batch + width) + (width + 1) * batch, &memory);
    k->V = tile_of_doubles(memory, n, batch, n);
    PASS(context_agree(ctx, status));
    k->weights = tile_of_doubles(memory + n * batch, n, width, n);
    k->sums = tile_of_doubles(memory + n * (batch + width), width, batch, width);
    PASS(context_agree(ctx, ctx->backend->memory->upload(ctx, residuals, k->weights.data,
                                                         (size_t)(n * count) * sizeof(double))));
    if (!k->with_variances)
        return triangle_solve(&geo->factor->L, true, &k->weights);
    return ctx->backend->memory->upload(ctx, geo->whitened.Q, tile_column(&k->weights, count).data,
                                        (size_t)(n * geo->terms) * sizeof(double));
}

mopla_status geo_krige(const mopla_geo *geo, const mopla_sites *targets, int64_t count,
                       const double *residuals, const double *coefficients, double *means, double *variances)
{
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    kriging k = {
        .geo = geo, .t = &geo->factor->L.tiling, .block = geo->A->whole, .with_variances = variances};
    const int64_t m = targets->count, batch = min64(m, geo->factor->low_rank ? 256 : max64(k.t->size, 256));
    located *places = NULL;
    points all = {0};
    PASS(CHECK_SAME(ctx, "choice of variances or none", k.with_variances));
    TRY(context_agree(ctx, HOST_NEW(ctx, m, &places)));
    sites_locate(targets, places);
    TRY(context_agree(ctx, points_create(ctx, m, places, &all)));
    k.block.cols = all;
    k.block.nugget = 0;
    TRY(context_agree(ctx, prepare(&k, batch, count, residuals)));
    for (int64_t i = 0; i < m; i++) {
        if (i % batch == 0) {
            TRY(cholesky_announce(ctx, &geo->options, (double)i / (double)m));
            TRY(context_agree(ctx, sum_batch(&k, min64(batch, m - i))));
        }
        const double *sums = k.fetched + i % batch * k.sums.rows;
        double terms[MAX_TERMS];
        geo_terms(geo, targets, i, terms);
        for (int64_t column = 0; column < count; column++)
            means[i + column * m] =
                host_dot(geo->terms, terms, geo->trend) +
                (host_dot(geo->terms, terms, coefficients + column * geo->terms) + sums[column]);
        if (variances)
            variances[i] =
                variance_of(geo, terms, sums + count, squares_after(&k.sums, k.fetched)[i % batch]);
    }
done:
    host_release(ctx, places);
    host_release(ctx, k.fetched);
    device_release(ctx, all.x);
    device_release(ctx, k.V.data);
    return settle_together(ctx, status);
}

mopla_status mopla_geo_predict(mopla_geo *geo, const mopla_covariance *given,
                               const mopla_sites *given_targets, double *means, double *variances)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_covariance c;
    mopla_sites targets;
    PASS(context_agree(geo->ctx, covariance_read(geo->ctx, given, false, &c)));
    PASS(context_agree(geo->ctx, geo_read_targets(geo, given_targets, &targets)));
    PASS(context_agree(geo->ctx, means || targets.count == 0
                                     ? MOPLA_OK
                                     : INVALID(geo->ctx, "the place for the means is NULL")));
    PASS(geo_evaluate(geo, &c));
    PASS(geo_krige(geo, &targets, 1, geo->whitened.Q + geo->n * geo->terms, geo->coefficients, means,
                   variances));
    for (int64_t i = 0; variances && i < targets.count; i++)
        variances[i] *= c.variance;
    return MOPLA_OK;
}
