/* The covariances between targets. In the terms of kriging.c, with K those of the targets themselves,
 *
 *     covariances / sigma^2 = K - V' V + G' G,    G = R'^-1 X' - Q' V.
 *
 * An entry errs by no more than those on the diagonal allow, so the variances' own check serves for all. */
#include "core/memory.h"
#include "solvers/geostat/predict/kriging.h"

typedef struct joint {
    const tiling *t;
    covariance_matrix K;
    tile V, Q, between, projections;
} joint;

static mopla_status fill_band(void *data, int64_t i, int worker)
{
    (void)worker;
    joint *j = data;
    const tile band = tiling_band(j->t, &j->V, i);
    return j->K.base.kind->fill(&j->K.base, i * j->t->size, 0, &band);
}

static mopla_status multiply_strip(void *data, int64_t strip, int worker)
{
    (void)worker;
    const joint *j = data;
    const int64_t m = j->V.cols, first = strip * j->t->size, cols = min64(j->t->size, m - first);
    const tile V = tile_part(j->V, 0, first, j->V.rows, cols),
               between = tile_part(j->between, 0, first, m, cols);
    covariance_matrix own = j->K;
    own.whole.rows = own.whole.cols;
    PASS(own.base.kind->fill(&own.base, 0, first, &between));
    tiling_add_product(j->t, -1, j->V, true, V, between);
    if (j->Q.cols > 0)
        tiling_multiply(j->t, (tile_product){j->Q, V, tile_part(j->projections, 0, first, j->Q.cols, cols),
                                             true, .alpha = 1});
    return MOPLA_OK;
}

/* `fetched` gets K - V' V, and then Q' V. */
static mopla_status find_products(const mopla_geo *geo, const target_set *targets, double *fetched)
{
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, m = targets->count, terms = geo->terms;
    mopla_status status;
    joint j = {.t = &geo->factor->L.tiling};
    double *memory = NULL;
    TRY(context_agree(ctx, covariance_matrix_across(geo->A, m, targets->places, &j.K)));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, (n + m) * (m + terms), &memory)));
    j.between = tile_of_doubles(memory, m, m, m);
    j.projections = tile_of_doubles(memory + m * m, terms, m, terms);
    j.V = tile_of_doubles(memory + m * (m + terms), n, m, n);
    j.Q = tile_of_doubles(memory + m * (m + terms + n), n, terms, n);
    TRY(context_agree(ctx, ctx->backend->memory->upload(ctx, geo->whitened.Q, j.Q.data, tile_extent(&j.Q))));
    TRY(tiling_batch(j.t, j.t->count, fill_band, &j));
    TRY(triangle_solve(&geo->factor->L, false, &j.V));
    TRY(tiling_batch(j.t, divide_up(m, j.t->size), multiply_strip, &j));
    TRY(context_fetch(ctx, memory, fetched, (size_t)(m * (m + terms)) * sizeof *memory));
done:
    device_release(ctx, j.K.whole.cols.x);
    device_release(ctx, memory);
    return synchronize_all(ctx, status);
}

static void finish(const mopla_geo *geo, const mopla_covariance *c, const target_set *targets,
                   double *fetched, double *covariances)
{
    const int64_t m = targets->count, terms = geo->terms;
    double *G = fetched + m * m;
    for (int64_t i = 0; i < m; i++) {
        double x[MAX_TERMS];
        memcpy(x, target_terms(geo, targets, i), (size_t)terms * sizeof *x);
        regression_whiten(&geo->whitened, x);
        for (int k = 0; k < terms; k++)
            G[k + i * terms] = x[k] - G[k + i * terms];
        for (int64_t j = 0; j <= i; j++) {
            const int64_t a = targets->places[i].index, b = targets->places[j].index;
            const double entry =
                c->variance * (fetched[j + i * m] + host_dot(terms, G + i * terms, G + j * terms));
            covariances[a + b * m] = covariances[b + a * m] = i == j ? fmax(entry, 0) : entry;
        }
    }
}

static mopla_status predict_jointly(mopla_geo *geo, const mopla_covariance *c, target_set *targets,
                                    double *means, double *covariances)
{
    mopla_context *ctx = geo->ctx;
    const int64_t m = targets->count;
    mopla_status status;
    double *fetched = NULL;
    PASS(context_agree(ctx, means && covariances
                                ? host_check_capacity(ctx, "the matrix of covariances",
                                                      (double)(geo->n + 3 * m) * (double)m * sizeof(double))
                                : INVALID(ctx, "the place for the means or the covariances is NULL")));
    PASS(targets_evaluate(geo, c, targets));
    if (!geo->factor)
        return INVALID(ctx, "the covariances between targets need the exact likelihood. Conditional fields "
                            "have them too, with either");
    TRY(context_agree(ctx, HOST_NEW(ctx, m * (m + geo->terms), &fetched)));
    const mopla_status checked = geo_predict(geo, c, targets, 1, NULL, means, fetched);
    TRY(checked == MOPLA_NOT_CONVERGED ? MOPLA_OK : checked);
    TRY(find_products(geo, targets, fetched));
    finish(geo, c, targets, fetched, covariances);
    status = checked;
done:
    host_release(ctx, fetched);
    return status;
}

mopla_status mopla_geo_predict_jointly(mopla_geo *geo, const mopla_covariance *given,
                                       const mopla_sites *given_targets, double *means, double *covariances)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_covariance c;
    target_set targets;
    PASS(geo_read_covariance(geo, given, false, &c));
    mopla_status status = targets_read(geo, given_targets, &targets);
    if (status == MOPLA_OK && targets.count > 0)
        status = predict_jointly(geo, &c, &targets, means, covariances);
    targets_release(geo->ctx, &targets);
    return status;
}
