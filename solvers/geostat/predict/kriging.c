/* Universal kriging, for a batch of targets at a time. With k their correlations with the data, v = L^-1 k, Q
 * R the whitened design, e the whitened residual and x the targets' terms,
 *
 *     mean = x' beta + v' e,    variance / sigma^2 = 1 - v' v + ||R'^-1 x - Q' v||^2.
 *
 * Without variances, v' e is k' L'^-1 e, which needs no solve for each target. Many targets get their means
 * so too, and v' v from the factor's border. */
#include "solvers/geostat/predict/kriging.h"

#include "core/memory.h"

static mopla_status fill_band(void *data, int64_t i, int worker)
{
    (void)worker;
    kriging *k = data;
    const tile band = tiling_band(k->t, &k->V, i);
    return k->K.base.kind->fill(&k->K.base, i * k->t->size, k->first, &band);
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
    k->t->kernels->gemm(k->t->ctx, &(tile_product){k->weights, V, sums, true, .alpha = 1});
    k->t->kernels->measure(k->t->ctx, &V, 1, squares_after(&k->sums, k->sums.data) + first);
    return MOPLA_OK;
}

/* Leave the batch's sums on the host. */
static mopla_status sum_batch(kriging *k)
{
    mopla_context *ctx = k->t->ctx;
    if (k->border.F) {
        double *squares = squares_after(&k->sums, k->fetched);
        const border_results results = {tile_of_doubles(k->fetched, k->sums.rows, k->sums.cols, k->sums.rows),
                                        squares, squares + k->sums.cols};
        return border_solve(&k->border, &k->K.base, k->first, &results);
    }
    PASS(tiling_batch(k->t, k->t->count, fill_band, k));
    if (k->with_variances)
        PASS(triangle_solve(&k->geo->factor->L, false, &k->V));
    PASS(tiling_batch(k->t, k->strips, sum_strip, k));
    return ctx->backend->memory->download(ctx, k->sums.data, k->fetched,
                                          (size_t)(k->sums.rows + 1) * (size_t)k->sums.cols * sizeof(double));
}

mopla_status kriging_sum(kriging *k, int64_t first)
{
    mopla_context *ctx = k->t->ctx;
    const int64_t m = k->targets->count, count = min64(k->batch, m - first);
    PASS(cholesky_call_monitor(ctx, &k->geo->options, (double)first / (double)m));
    k->first = first;
    k->end = first + count;
    k->V.cols = k->sums.cols = (int)count;
    k->strips = (int)min64(count, k->t->traits.workers);
    return context_agree(ctx, sum_batch(k));
}

static double variance_of(const mopla_geo *geo, double *terms, const double *projections, double squares)
{
    double variance = 1 - squares;
    regression_whiten(&geo->whitened, terms);
    for (int j = 0; j < geo->terms; j++)
        variance += (terms[j] - projections[j]) * (terms[j] - projections[j]);
    return fmax(variance, 0);
}

/* Where the field is known, only the terms' differences from the site's are uncertain. */
static double variance_at_site(const mopla_geo *geo, double *terms)
{
    regression_whiten(&geo->whitened, terms);
    return host_dot(geo->terms, terms, terms);
}

/* With noise of at least tau, C is at least k k' + tau I, which bounds the variance by tau / (k' k + tau). */
kriged kriging_finish(const kriging *k, int64_t target)
{
    const mopla_geo *geo = k->geo;
    const int64_t site = k->targets->neighbours[target].site;
    const double squares = squares_after(&k->sums, k->fetched)[target - k->first], tau = geo_least_noise(geo);
    double terms[MAX_TERMS], *sums = k->fetched + (target - k->first) * k->sums.rows;
    memcpy(terms, target_terms(geo, k->targets, target), (size_t)geo->terms * sizeof *terms);
    const double trend = host_dot(geo->terms, terms, geo->trend);
    for (int j = 0; j < geo->terms && site >= 0; j++)
        terms[j] -= geo->design[site + j * geo->n];
    for (int64_t column = 0; column < k->count; column++)
        sums[column] = host_dot(geo->terms, terms, k->coefficients + column * geo->terms) +
                       (site < 0 ? sums[column] : 0);
    return (kriged){trend, sums,
                    site >= 0           ? variance_at_site(geo, terms)
                    : k->with_variances ? variance_of(geo, terms, sums + k->count, squares)
                    : tau > 0           ? tau / (squares + tau)
                                        : 0,
                    k->border.F ? squares_after(&k->sums, k->fetched)[k->sums.cols + target - k->first] : 0};
}

static mopla_status prepare(kriging *k, const double *residuals, bool by_border)
{
    const mopla_geo *geo = k->geo;
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, batch = k->batch, width = k->count + (k->with_variances ? geo->terms : 0);
    PASS(context_agree(ctx, HOST_NEW(ctx, (width + 2) * batch, &k->fetched)));
    PASS(context_agree(
        ctx, DEVICE_NEW(ctx, n * width + (width + 1) * batch + (by_border ? 0 : n * batch), &k->memory)));
    k->weights = tile_of_doubles(k->memory, n, width, n);
    k->sums = tile_of_doubles(k->memory + n * width, width, batch, width);
    k->V = tile_of_doubles(k->memory + n * width + (width + 1) * batch, n, batch, n);
    PASS(context_agree(ctx, ctx->backend->memory->upload(ctx, residuals, k->weights.data,
                                                         (size_t)(n * k->count) * sizeof(double))));
    if (k->with_variances)
        PASS(context_agree(ctx, ctx->backend->memory->upload(ctx, geo->whitened.Q, k->memory + n * k->count,
                                                             (size_t)(n * geo->terms) * sizeof(double))));
    if (by_border || !k->with_variances)
        PASS(triangle_solve(&geo->factor->L, true, &k->weights));
    return by_border ? border_create(geo->factor, k->weights, &k->border) : MOPLA_OK;
}

/* A plain batch is about a column of tiles, which is as much as the factorisation had as workspace. */
mopla_status kriging_begin(kriging *k, const mopla_geo *geo, const target_set *targets,
                           const kriging_weights *w, int64_t count, bool with_variances)
{
    mopla_context *ctx = geo->ctx;
    const cholesky *factor = geo->factor;
    const bool by_border = with_variances && border_pays(factor, targets->count);
    *k = (kriging){.geo = geo,
                   .targets = targets,
                   .coefficients = w->coefficients,
                   .count = count,
                   .with_variances = with_variances,
                   .batch = min64(targets->count, by_border          ? border_batch(factor)
                                                  : factor->low_rank ? 256
                                                                     : max64(factor->L.tiling.size, 256)),
                   .t = &factor->L.tiling};
    PASS(context_agree(ctx, covariance_matrix_across(geo->A, targets->count, targets->places, &k->K)));
    return context_agree(ctx, prepare(k, w->residuals, by_border));
}

void kriging_end(kriging *k)
{
    mopla_context *ctx = k->geo->ctx;
    border_release(&k->border);
    host_release(ctx, k->fetched);
    device_release(ctx, k->K.whole.cols.x);
    device_release(ctx, k->memory);
}
