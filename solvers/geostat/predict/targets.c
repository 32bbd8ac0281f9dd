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
static bool is_same_but_for_rounding(const mopla_covariance *c, const site_point *a, const site_point *b)
{
    const double least = c->kernel == MOPLA_KERNEL_MATERN && c->smoothness < 0.5 ? 0 : c->range;
    for (int axis = 0; axis < 3; axis++)
        if (fabs(a->at[axis] - b->at[axis]) > 4 * DBL_EPSILON * (fabs(a->at[axis]) + least))
            return false;
    return true;
}

static void find_neighbours(const mopla_geo *geo, const mopla_covariance *c, site_point *sorted,
                            target_set *t)
{
    const double reach = fmin(exp(log_spacing(geo->n, geo->places)), c->range) / 100;
    for (int64_t i = 0; i < geo->n; i++) {
        sorted[i] = geo->places[i];
        sorted[i].index = i;
    }
    sort_by_position(geo->n, sorted);
    for (int64_t i = 0; i < t->sites.count; i++) {
        const site_point *nearest = find_nearest(geo->n, sorted, &t->places[i], reach);
        const bool known = nearest && c->nugget == 0 && is_same_but_for_rounding(c, nearest, &t->places[i]);
        t->neighbours[i] = (neighbour){known ? nearest->index : -1, nearest};
        if (known)
            memcpy(t->places[i].at, nearest->at, sizeof nearest->at);
    }
}

mopla_status targets_read(const mopla_geo *geo, const mopla_covariance *c, const mopla_sites *given,
                          target_set *t)
{
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    site_point *sorted = NULL;
    *t = (target_set){0};
    PASS(sites_read_together(ctx, "target", given, &t->sites));
    PASS(context_agree(ctx, check_kind(geo, &t->sites)));
    TRY(context_agree(ctx, HOST_NEW(ctx, t->sites.count, &t->places)));
    TRY(context_agree(ctx, HOST_NEW(ctx, t->sites.count, &t->neighbours)));
    TRY(context_agree(ctx, HOST_NEW(ctx, geo->n, &sorted)));
    sites_locate(&t->sites, t->places);
    find_neighbours(geo, c, sorted, t);
done:
    host_release(ctx, sorted);
    return status;
}

void targets_release(mopla_context *ctx, target_set *t)
{
    host_release(ctx, t->places);
    host_release(ctx, t->neighbours);
}
