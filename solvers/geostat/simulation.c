/* A field is L e for standard normal e. To condition one, simulate at the data's sites too, and add the
 * kriging of what that misses the data by. */
#include "core/memory.h"
#include "core/random.h"
#include "dense/plan.h"
#include "solvers/geostat/geo.h"

/* Without a nugget, sites in one place have one value: keep one of each, and note it for the others. */
static int64_t merge_duplicates(int64_t count, bool merge, located *places, int64_t *kept_as)
{
    int64_t kept = 0;
    sort_by_position(count, places);
    for (int64_t k = 0; k < count; k++) {
        const located place = places[k];
        if (!merge || kept == 0 || !same_position(&places[kept - 1], &place))
            places[kept++] = place;
        kept_as[place.index] = places[kept - 1].index;
    }
    return kept;
}

/* fields = L e, on the host. */
static mopla_status draw(cholesky *factor, uint64_t seed, int64_t replicas, double *fields)
{
    mopla_context *ctx = factor->base.ctx;
    const int64_t n = factor->base.info.rows, entries = n * replicas;
    mopla_status status;
    double *memory = NULL;
    for (int64_t k = 0; k < entries; k++)
        fields[k] = random_normal(random_mix(seed) + 1 + (uint64_t)(k / n), k % n);
    TRY(context_agree(ctx, DEVICE_NEW(ctx, 2 * entries, &memory)));
    TRY(context_agree(ctx,
                      ctx->backend->memory->upload(ctx, fields, memory, (size_t)entries * sizeof *fields)));
    TRY(mopla_cholesky_multiply(&factor->base, false, replicas, memory, n, memory + entries, n));
    TRY(context_agree(ctx, ctx->backend->memory->download(ctx, memory + entries, fields,
                                                          (size_t)entries * sizeof *fields)));
done:
    device_release(ctx, memory);
    return status;
}

/* Fields at places whose indices run from 0 to count - 1, by those. The places are overwritten. */
static mopla_status simulate(mopla_context *ctx, int64_t count, located *places, const mopla_covariance *c,
                             mopla_cholesky_options options, uint64_t seed, int64_t replicas, double *values)
{
    mopla_status status;
    int64_t *kept_as = NULL, tile_size = 0;
    double *fields = NULL;
    covariance_matrix *A = NULL;
    cholesky *factor = NULL;
    PASS(CHECK_SAME(ctx, "seed and number of replicas", (double)(seed >> 32), (uint32_t)seed,
                    (double)replicas));
    PASS(covariance_check_same(ctx, c));
    TRY(context_agree(ctx, HOST_NEW(ctx, count, &kept_as)));
    const int64_t n = merge_duplicates(count, c->nugget == 0, places, kept_as);
    TRY(context_agree(ctx, plan_likely_size(ctx, n, &options, &tile_size)));
    sort_by_boxes(n, tile_size, places);
    TRY(context_agree(ctx, HOST_NEW(ctx, n * replicas, &fields)));
    TRY(context_agree(ctx, covariance_matrix_create(ctx, n, places, &A)));
    TRY(covariance_matrix_factor(A, c, &options, &factor));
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

static mopla_status check_request(mopla_context *ctx, int64_t count, int64_t replicas, const double *values)
{
    if (replicas < 0 || replicas > INT32_MAX || (!values && count > 0 && replicas > 0))
        return INVALID(ctx, "a simulation needs 0 to %d replicas, and a place for their values", INT32_MAX);
    return host_check_capacity(ctx, "the simulation",
                               4.0 * (double)count * (double)replicas * sizeof(double));
}

mopla_status mopla_geo_simulate(mopla_context *ctx, const mopla_sites *given,
                                const mopla_covariance *parameters,
                                const mopla_cholesky_options *given_options, uint64_t seed, int64_t replicas,
                                double *values)
{
    mopla_sites sites;
    mopla_covariance c;
    mopla_cholesky_options options;
    mopla_status status;
    located *places = NULL;
    PASS(sites_read_together(ctx, "site", given, &sites));
    PASS(context_agree(ctx, covariance_read(ctx, parameters, false, &c)));
    PASS(context_agree(ctx, cholesky_read_options(ctx, given_options, &options)));
    PASS(context_agree(ctx, check_request(ctx, sites.count, replicas, values)));
    TRY(context_agree(ctx, HOST_NEW(ctx, sites.count, &places)));
    sites_locate(&sites, places);
    TRY(simulate(ctx, sites.count, places, &c, options, seed, replicas, values));
done:
    host_release(ctx, places);
    return status;
}

/* Given joint fields, with the targets first. */
static mopla_status condition(mopla_geo *geo, const mopla_sites *targets, int64_t replicas,
                              const double *joint, double *values)
{
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, m = targets->count;
    mopla_status status;
    double *misses = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, (n + geo->terms) * replicas, &misses)));
    double *coefficients = misses + n * replicas;
    for (int64_t r = 0; r < replicas; r++)
        for (int64_t i = 0; i < n; i++)
            misses[r * n + i] = geo->design[n * geo->terms + i] - joint[r * (m + n) + m + i];
    TRY(geo_whiten(geo, replicas, misses));
    for (int64_t r = 0; r < replicas; r++)
        regression_solve(&geo->whitened, misses + r * n, coefficients + r * geo->terms);
    TRY(geo_krige(geo, targets, replicas, misses, coefficients, values, NULL));
    for (int64_t r = 0; r < replicas; r++)
        for (int64_t i = 0; i < m; i++)
            values[r * m + i] += joint[r * (m + n) + i];
done:
    host_release(ctx, misses);
    return status;
}

mopla_status mopla_geo_simulate_conditional(mopla_geo *geo, const mopla_covariance *parameters,
                                            const mopla_sites *given, uint64_t seed, int64_t replicas,
                                            double *values)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = geo->ctx;
    mopla_sites targets;
    mopla_covariance c;
    PASS(context_agree(ctx, covariance_read(ctx, parameters, false, &c)));
    PASS(context_agree(ctx, geo_read_targets(geo, given, &targets)));
    const int64_t m = targets.count, both = m + geo->n;
    PASS(context_agree(ctx, check_request(ctx, m > 0 ? both : 0, replicas, values)));
    PASS(geo_evaluate(geo, &c));
    if (m == 0 || replicas == 0)
        return MOPLA_OK;
    mopla_status status;
    located *places = NULL;
    double *joint = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, both, &places)));
    TRY(context_agree(ctx, HOST_NEW(ctx, both * replicas, &joint)));
    sites_locate(&targets, places);
    for (int64_t i = 0; i < geo->n; i++) {
        places[m + i] = geo->places[i];
        places[m + i].index = m + i;
    }
    TRY(simulate(ctx, both, places, &c, geo->options, seed, replicas, joint));
    TRY(condition(geo, &targets, replicas, joint, values));
done:
    host_release(ctx, places);
    host_release(ctx, joint);
    return status;
}
