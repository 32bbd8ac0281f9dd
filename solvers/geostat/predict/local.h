/* Kriging from each target's nearest sites, for data that were evaluated on the neighbour likelihood. */
#ifndef MOPLA_SOLVERS_GEOSTAT_PREDICT_LOCAL_H
#define MOPLA_SOLVERS_GEOSTAT_PREDICT_LOCAL_H

#include "solvers/geostat/predict/targets.h"

/* As geo_predict, where `values` is not NULL. Collective. */
mopla_status krige_locally(const mopla_geo *geo, const mopla_covariance *c, const target_set *targets,
                           int64_t count, const double *values, double *means, double *variances);

#endif
