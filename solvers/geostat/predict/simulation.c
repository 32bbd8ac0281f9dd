/* A field is L e for standard normal e. To condition one, simulate at the data's sites too, and add the
 * kriging of what that misses the data by. */
#include "core/memory.h"
#include "core/random.h"
#include "dense/cholesky/tile_choice.h"
#include "solvers/geostat/neighbours/fields.h"
#include "solvers/geostat/predict/kriging.h"

/* Without a nugget, sites in one place have one value: keep one of each, and note it for the others. */
static int64_t merge_duplicates(int64_t count, bool merge, site_point *places, int64_t *kept_as)
{
    int64_t kept = 0;
    sort_by_position(count, places);
    for (int64_t k = 0; k < count; k++) {
        const site_point place = places[k];
        if (!merge || kept == 0 || !are_duplicates(&places[kept - 1], &place))
            places[kept++] = place;
        kept_as[place.index] = places[kept - 1].index;
    }
    return kept;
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

typedef struct simulation {
    mopla_context *ctx;
    site_space space;
    const mopla_covariance *c;
    mopla_cholesky_options options;
    bool automatic;
    uint64_t seed;
    int64_t replicas;
} simulation;

/* fields = L e, on the host, for the factor or for what stands for it under the neighbour likelihood. */
static mopla_status draw(const simulation *s, covariance_matrix *A, int64_t tile_size,
                         const site_point *mapped, double *fields)
{
    const int64_t n = A->base.info.rows;
    cholesky *factor = NULL;
    mopla_status status;
    for (int64_t k = 0; k < n * s->replicas; k++)
        fields[k] = random_normal(random_mix(s->seed) + 1 + (uint64_t)(k / n), k % n);
    if (s->c->likelihood != MOPLA_LIKELIHOOD_NEIGHBOURS) {
        status = factor_for_fields(A, s->c, s->options, s->automatic, &factor);
        if (!turns_to_neighbours(s->ctx, n, s->c, status)) {
            status = status == MOPLA_OK ? columns_multiply(factor, false, s->replicas, fields) : status;
            mopla_operator_destroy((mopla_operator *)factor);
            return status;
        }
    }
    PASS(covariance_matrix_set_unit(A, s->c));
    status = neighbours_colour(A, tile_size, mapped, (int)s->c->neighbours, s->replicas, fields);
    return status == MOPLA_NOT_DEFINITE ? explain_singular(s->ctx, s->c) : status;
}

/* Fields at places whose indices run from 0 to count - 1, by those. The places are overwritten. */
static mopla_status simulate(const simulation *s, int64_t count, site_point *places, double *values)
{
    mopla_context *ctx = s->ctx;
    mopla_status status;
    int64_t *kept_as = NULL, tile_size = 0;
    double *fields = NULL;
    site_point *mapped = NULL;
    covariance_matrix *A = NULL;
    PASS(CHECK_SAME(ctx, "seed and number of replicas", (double)(s->seed >> 32), (uint32_t)s->seed,
                    (double)s->replicas));
    PASS(CHECK_SAME(ctx, "accuracy", s->automatic));
    PASS(covariance_check_same(ctx, s->c));
    if (count == 0)
        return MOPLA_OK;
    TRY(context_agree(ctx, HOST_NEW(ctx, count, &kept_as)));
    const int64_t n = merge_duplicates(count, s->c->nugget == 0, places, kept_as);
    TRY(context_agree(ctx, likely_tile_size(ctx, n, &s->options, &tile_size)));
    TRY(context_agree(ctx, HOST_NEW(ctx, n + count, &mapped)));
    const metric m = metric_rounded(metric_for(metric_identity(s->space, places[0]), s->c));
    metric_order(&m, n, tile_size, places, mapped, mapped + n);
    TRY(context_agree(ctx, HOST_NEW(ctx, n * s->replicas, &fields)));
    TRY(context_agree(ctx, covariance_matrix_create(ctx, s->space, n, places, &A)));
    TRY(draw(s, A, tile_size, mapped, fields));
    for (int64_t r = 0; r < s->replicas; r++) {
        for (int64_t k = 0; k < n; k++)
            values[r * count + places[k].index] = sqrt(s->c->variance) * fields[r * n + k];
        for (int64_t i = 0; i < count; i++)
            values[r * count + i] = values[r * count + kept_as[i]];
    }
done:
    mopla_operator_destroy((mopla_operator *)A);
    host_release(ctx, kept_as);
    host_release(ctx, mapped);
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
    simulation s = {ctx, .c = &c, .seed = seed, .replicas = replicas};
    mopla_status status;
    site_point *places = NULL;
    PASS(sites_read_together(ctx, "site", given, &sites));
    s.space = space_of(&sites);
    PASS(context_agree(ctx, covariance_read(ctx, parameters, s.space, false, &c)));
    PASS(context_agree(ctx, accuracy_read_options(ctx, given_options, &s.options, &s.automatic)));
    PASS(context_agree(ctx, check_request(ctx, sites.count, replicas, 4, values)));
    TRY(context_agree(ctx, HOST_NEW(ctx, sites.count, &places)));
    sites_locate(&sites, places);
    TRY(simulate(&s, sites.count, places, values));
done:
    host_release(ctx, places);
    return status;
}

/* Given joint fields, with the targets first. */
static mopla_status condition(mopla_geo *geo, const mopla_covariance *c, const target_set *targets,
                              int64_t replicas, const double *joint, double *values)
{
    mopla_context *ctx = geo->ctx;
    const int64_t n = geo->n, m = targets->count;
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
    const int64_t m = targets->count, both = m + geo->n;
    mopla_covariance alike = *c;
    alike.likelihood = geo->factor ? MOPLA_LIKELIHOOD_EXACT : MOPLA_LIKELIHOOD_NEIGHBOURS;
    const simulation s = {ctx, geo->ordered_by.space, &alike, geo->options, geo->automatic, seed, replicas};
    mopla_status status;
    site_point *places = NULL;
    double *joint = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, both, &places)));
    TRY(context_agree(ctx, HOST_NEW(ctx, both * replicas, &joint)));
    for (int64_t i = 0; i < both; i++) {
        places[i] = i < m ? targets->places[i] : geo->places[i - m];
        places[i].index = i < m ? places[i].index : i;
    }
    TRY(simulate(&s, both, places, joint));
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
    PASS(geo_read_covariance(geo, parameters, false, &c));
    TRY(targets_read(geo, given, &targets));
    const int64_t m = targets.count;
    TRY(context_agree(ctx,
                      check_request(ctx, m > 0 ? m + geo->n : 0, replicas, geo->automatic ? 6 : 4, values)));
    TRY(targets_evaluate(geo, &c, &targets));
    if (m > 0 && replicas > 0)
        TRY(simulate_at_targets(geo, &c, &targets, seed, replicas, values));
done:
    targets_release(ctx, &targets);
    return status;
}
