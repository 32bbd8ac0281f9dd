/* Random fields under the neighbour likelihood's covariance. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_FIELDS_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_FIELDS_H

#include "solvers/geostat/model/covariance.h"

/* Turn columns of standard normal numbers into fields of variance 1. `mapped` are A's places by a metric near
 * its own, and are in kd_order for the tile size. Collective. */
mopla_status neighbours_colour(const covariance_matrix *A, int64_t tile_size, const site_point *mapped,
                               int count, int64_t replicas, double *fields);

#endif
