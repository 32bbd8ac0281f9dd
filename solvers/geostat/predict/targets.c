/* Reading the places at which to predict, and finding the data's sites that are close to them. */
#include "solvers/geostat/predict/targets.h"

#include <float.h>
#include <inttypes.h>

#include "core/memory.h"

static mopla_status check_kind(const mopla_geo *geo, const mopla_sites *targets)
{
    if (targets->dimensions != geo->shape.dimensions || !targets->on_sphere != !geo->shape.on_sphere ||
        targets->covariate_count != geo->shape.covariate_count)
        return INVALID(
            geo->ctx, "the targets must have the data's %d coordinate(s)%s and %" PRId64 " covariate(s)",
            geo->shape.dimensions, geo->shape.on_sphere ? " on the sphere" : "", geo->shape.covariate_count);
    if (space_of(targets).has_time != geo->ordered_by.space.has_time && targets->count > 0)
        return INVALID(geo->ctx, "the targets must have times if the data do, and otherwise none");
    return MOPLA_OK;
}

/* The nearest within `reach`, of sites that are sorted by position; or NULL. */
static const site_point *find_nearest(int64_t n, const site_point *sorted, const site_point *place,
                                      double reach)
{
    int64_t first = 0;
    for (int64_t end = n; first < end;) {
        const int64_t middle = (first + end) / 2;
        if (sorted[middle].at[0] < place->at[0] - reach)
            first = middle + 1;
        else
            end = middle;
    }
    const site_point *nearest = NULL;
    for (const site_point *p = sorted + first; p < sorted + n && p->at[0] <= place->at[0] + reach; p++)
        if (fabs(p->at[1] - place->at[1]) <= reach && distance_between(p, place) <= reach) {
            nearest = p;
            reach = distance_between(p, place);
        }
    return nearest;
}

/* A grid's points are seldom the same bits as the same points read from a file. Near the origin it is the
 * range that tells what is negligible, unless the field is so rough that no distance is. */
static bool is_same_but_for_rounding(const mopla_covariance *c, site_space space, const site_point *a,
                                     const site_point *b)
{
    const bool is_rough = c->kernel == MOPLA_KERNEL_MATERN && c->smoothness < 0.5;
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const double least = is_rough ? 0 : axis < space.axes ? c->range / fmax(c->ratio, 1) : c->time_range;
        if (fabs(a->at[axis] - b->at[axis]) > 4 * DBL_EPSILON * (fabs(a->at[axis]) + least))
            return false;
    }
    return true;
}

static void find_neighbours(const mopla_geo *geo, const mopla_covariance *c, site_point *sorted,
                            target_set *t)
{
    const double reach = fmin(exp(log_spacing(geo->n, geo->mapped)), c->range) / 100;
    for (int64_t i = 0; i < geo->n; i++) {
        sorted[i] = geo->mapped[i];
        sorted[i].index = i;
    }
    sort_by_position(geo->n, sorted);
    for (int64_t i = 0; i < t->count; i++) {
        site_point mapped;
        metric_map(&geo->ordered_by, 1, &t->places[i], &mapped);
        const site_point *nearest = find_nearest(geo->n, sorted, &mapped, reach),
                         *site = nearest ? &geo->places[nearest->index] : NULL;
        const bool known = site && c->nugget == 0 && site->noise == 0 &&
                           is_same_but_for_rounding(c, geo->ordered_by.space, site, &t->places[i]);
        t->neighbours[i] = (neighbour){known ? nearest->index : -1, nearest};
        if (known)
            memcpy(t->places[i].at, site->at, sizeof site->at);
    }
}

mopla_status targets_evaluate(mopla_geo *geo, const mopla_covariance *c, target_set *t)
{
    mopla_status status;
    site_point *work = NULL;
    PASS(geo_evaluate(geo, c));
    TRY(context_agree(geo->ctx, HOST_NEW(geo->ctx, max64(geo->n, 2 * t->count), &work)));
    metric_order(&geo->ordered_by, t->count, geo->tile_size, t->places, work, work + t->count);
    find_neighbours(geo, c, work, t);
done:
    host_release(geo->ctx, work);
    return status;
}

mopla_status targets_create(const mopla_geo *geo, int64_t count, target_set *t)
{
    mopla_context *ctx = geo->ctx;
    *t = (target_set){.count = count};
    PASS(context_agree(ctx, HOST_NEW(ctx, count, &t->places)));
    PASS(context_agree(ctx, HOST_NEW(ctx, count * geo->terms, &t->terms)));
    return context_agree(ctx, HOST_NEW(ctx, count, &t->neighbours));
}

mopla_status targets_read(const mopla_geo *geo, const mopla_sites *given, target_set *t)
{
    mopla_sites sites;
    *t = (target_set){0};
    PASS(sites_read_together(geo->ctx, "target", given, &sites));
    PASS(context_agree(geo->ctx, check_kind(geo, &sites)));
    PASS(targets_create(geo, sites.count, t));
    sites_locate(&sites, t->places);
    for (int64_t i = 0; i < t->count; i++)
        geo_terms(geo, &sites, i, t->terms + i * geo->terms);
    return MOPLA_OK;
}

void targets_release(mopla_context *ctx, target_set *t)
{
    host_release(ctx, t->places);
    host_release(ctx, t->terms);
    host_release(ctx, t->neighbours);
}
