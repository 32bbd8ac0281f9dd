/* Anisotropy and a time's own range, as a linear map of the coordinates. After it one range holds on every
 * axis, so the kernels and the k-d tree know of neither. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_METRIC_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_METRIC_H

#include "solvers/geostat/model/sites.h"

typedef struct metric {
    site_space space;
    site_point origin;   /* among the sites, so that a far origin costs their differences no digits */
    double ratio, angle; /* in radians */
    double time_scale;   /* range / time_range; 1 without times */
} metric;

/* The identity, and the same space and origin with a covariance's map. */
metric metric_identity(site_space space, site_point origin);
metric metric_for(metric m, const mopla_covariance *c);

/* The nearest of a coarse lattice of maps. Sites are ordered by that, so that a small step of a fit needs no
 * new order, and yet the order depends on the covariance alone. */
metric metric_rounded(metric m);

static inline bool same_metric(const metric *a, const metric *b)
{
    return a->ratio == b->ratio && a->angle == b->angle && a->time_scale == b->time_scale;
}

/* `to` may be `from`. */
void metric_map(const metric *m, int64_t count, const site_point *from, site_point *to);

/* Put places into kd_order by their maps, and set those. `by_index` has room for each of their indices, which
 * are distinct. */
void metric_order(const metric *m, int64_t count, int64_t tile_size, site_point *places, site_point *mapped,
                  site_point *by_index);

/* Copy the mapped sites to back-end memory. The caller frees p->x. */
mopla_status points_create(mopla_context *ctx, const metric *m, int64_t count, const site_point *places,
                           points *p);

#endif
