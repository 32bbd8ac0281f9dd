/* A field is L e for standard normal e. To condition one, simulate at the data's sites too, and add the
 * kriging of what that misses the data by. */
#include "core/memory.h"
#include "core/random.h"
#include "dense/cholesky/tile_choice.h"
#include "solvers/geostat/predict/kriging.h"

/* Without a nugget, sites in one place have one value: keep one of each, and note it for the others. */
static int64_t merge_duplicates(int64_t count, bool merge, site_point *places, int64_t *kept_as)
{
    int64_t kept = 0;
    sort_by_position(count, places);
    for (int64_t k = 0; k < count; k++) {
        const site_point place = places[k];
        if (!merge || kept == 0 || !same_position(&places[kept - 1], &place))
            places[kept++] = place;
        kept_as[place.index] = places[kept - 1].index;
    }
    return kept;
}

/* fields = L e, on the host. */
static mopla_status draw(cholesky *factor, uint64_t seed, int64_t replicas, double *fields)
{
    const int64_t n = factor->base.info.rows;
    for (int64_t k = 0; k < n * replicas; k++)
        fields[k] = random_normal(random_mix(seed) + 1 + (uint64_t)(k / n), k % n);
    return columns_multiply(factor, false, replicas, fields);
}

/* Any combination of a field's values has its variance to within the norm of C^-1 E, which is what the
 * factor's probes measure. Beyond FP64 a field is still one of a covariance that is right to its last bits.
 */
static mopla_status factor_for_fields(covariance_matrix *A, const mopla_covariance *c,
                                      mopla_cholesky_options options, bool automatic, cholesky **factor)
{
    for (;;) {
        PASS(covariance_matrix_factor(A, c, &options, factor));
        const double excess =
            largest_error(A->base.ctx, (*factor)->report.log_determinant_error / ALLOWED_ERROR);
        if (!automatic || !is_rounded(*factor) || excess <= 1)
            return MOPLA_OK;
        options.accuracy = tighter_accuracy(*factor, excess);
        mopla_operator_destroy(&(*factor)->base);
        *factor = NULL;
    }
}

/* Fields at places whose indices run from 0 to count - 1, by those. The places are overwritten. */
static mopla_status simulate(mopla_context *ctx, int64_t count, site_point *places, const mopla_covariance *c,
                             mopla_cholesky_options options, bool automatic, uint64_t seed, int64_t replicas,
                             double *values)
{
    mopla_status status;
    int64_t *kept_as = NULL, tile_size = 0;
    double *fields = NULL;
    covariance_matrix *A = NULL;
    cholesky *factor = NULL;
    PASS(CHECK_SAME(ctx, "seed and number of replicas", (double)(seed >> 32), (uint32_t)seed,
                    (double)replicas));
    PASS(CHECK_SAME(ctx, "accuracy", automatic));
    PASS(covariance_check_same(ctx, c));
    TRY(context_agree(ctx, HOST_NEW(ctx, count, &kept_as)));
    const int64_t n = merge_duplicates(count, c->nugget == 0, places, kept_as);
    TRY(context_agree(ctx, likely_tile_size(ctx, n, &options, &tile_size)));
    kd_order(n, tile_size, places);
    TRY(context_agree(ctx, HOST_NEW(ctx, n * replicas, &fields)));
    TRY(context_agree(ctx, covariance_matrix_create(ctx, n, places, &A)));
    TRY(factor_for_fields(A, c, options, automatic, &factor));
    TRY(draw(factor, seed, replicas, fields));
    for (int64_t r = 0; r < replicas; r++) {
        for (int64_t k = 0; k < n; k++)
            values[r * count + places[k].index] = sqrt(c->variance) * fields[r * n + k];
        for (int64_t i = 0; i < count; i++)
            values[r * count + i] = values[r * count + kept_as[i]];
    }
done:
    mopla_operator_destroy((mopla_operator *)factor);
    mopla_operator_destroy((mopla_operator *)A);
    host_release(ctx, kept_as);
    host_release(ctx, fields);
    return status;
}

/* The work takes `copies` of all the fields. */
static mopla_status check_request(mopla_context *ctx, int64_t count, int64_t replicas, double copies,
                                  const double *values)
{
    if (replicas < 0 || replicas > INT32_MAX || (!values && count > 0 && replicas > 0))
        return INVALID(ctx, "a simulation needs 0 to %d replicas, and a place for their values", INT32_MAX);
    return host_check_capacity(ctx, "the simulation",
                               copies * (double)count * (double)replicas * sizeof(double));
}

mopla_status mopla_geo_simulate(mopla_context *ctx, const mopla_sites *given,
                                const mopla_covariance *parameters,
                                const mopla_cholesky_options *given_options, uint64_t seed, int64_t replicas,
                                double *values)
{
    mopla_sites sites;
    mopla_covariance c;
    mopla_cholesky_options options;
    bool automatic = false;
    mopla_status status;
    site_point *places = NULL;
    PASS(sites_read_together(ctx, "site", given, &sites));
    PASS(context_agree(ctx, covariance_read(ctx, parameters, false, &c)));
    PASS(context_agree(ctx, accuracy_read_options(ctx, given_options, &options, &automatic)));
    PASS(context_agree(ctx, check_request(ctx, sites.count, replicas, 4, values)));
    TRY(context_agree(ctx, HOST_NEW(ctx, sites.count, &places)));
    sites_locate(&sites, places);
    TRY(simulate(ctx, sites.count, places, &c, options, automatic, seed, replicas, values));
done:
    host_release(ctx, places);
    return status;
}

/* Given joint fields, with the targets first. */
static mopla_status condition(mopla_geo *geo, const mopla_covariance *c, const target_set *targets,
                              int64_t replicas, const double *joint, double *values)
{
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, m = targets->sites.count;
    mopla_status status;
    double *misses = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, n * replicas, &misses)));
    for (int64_t r = 0; r < replicas; r++)
        for (int64_t i = 0; i < n; i++)
            misses[r * n + i] = geo->design[n * geo->terms + i] - joint[r * (m + n) + m + i];
    status = geo_predict(geo, c, targets, replicas, misses, values, NULL);
    for (int64_t r = 0; r < replicas && (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED); r++)
        for (int64_t i = 0; i < m; i++)
            values[r * m + i] += joint[r * (m + n) + i];
done:
    host_release(ctx, misses);
    return status;
}

static mopla_status simulate_at_targets(mopla_geo *geo, const mopla_covariance *c, const target_set *targets,
                                        uint64_t seed, int64_t replicas, double *values)
{
    mopla_context *ctx = geo->ctx;
    const int64_t m = targets->sites.count, both = m + geo->n;
    mopla_status status;
    site_point *places = NULL;
    double *joint = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, both, &places)));
    TRY(context_agree(ctx, HOST_NEW(ctx, both * replicas, &joint)));
    for (int64_t i = 0; i < both; i++) {
        places[i] = i < m ? targets->places[i] : geo->places[i - m];
        places[i].index = i;
    }
    TRY(simulate(ctx, both, places, c, geo->options, geo->automatic, seed, replicas, joint));
    TRY(condition(geo, c, targets, replicas, joint, values));
done:
    host_release(ctx, places);
    host_release(ctx, joint);
    return status;
}

mopla_status mopla_geo_simulate_conditional(mopla_geo *geo, const mopla_covariance *parameters,
                                            const mopla_sites *given, uint64_t seed, int64_t replicas,
                                            double *values)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    mopla_covariance c;
    target_set targets;
    PASS(context_agree(ctx, covariance_read(ctx, parameters, false, &c)));
    TRY(targets_read(geo, &c, given, &targets));
    const int64_t m = targets.sites.count;
    TRY(context_agree(ctx,
                      check_request(ctx, m > 0 ? m + geo->n : 0, replicas, geo->automatic ? 6 : 4, values)));
    TRY(geo_evaluate(geo, &c));
    if (m > 0 && replicas > 0)
        TRY(simulate_at_targets(geo, &c, &targets, seed, replicas, values));
done:
    targets_release(ctx, &targets);
    return status;
}
