/* A covariance's parameters, as a table. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_PARAMETERS_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_PARAMETERS_H

#include "solvers/geostat/model/sites.h"

enum {
    VARIANCE,
    RANGE,
    SMOOTHNESS,
    NUGGET,
    RATIO,
    ANGLE,
    TIME_RANGE,
    PARAMETERS
}; /* as in mopla_parameter */

double parameter_of(const mopla_covariance *c, int p);
void parameter_set(mopla_covariance *c, int p, double value);

/* Whether the covariance depends on it, at such sites. */
bool parameter_applies(const mopla_covariance *c, site_space space, int p);

/* Read and check a caller's struct, and fill in its defaults. NaN passes only if `estimating`. */
mopla_status covariance_read(mopla_context *ctx, const mopla_covariance *given, site_space space,
                             bool estimating, mopla_covariance *c);

/* Refuse a covariance that differs between processes. Collective. */
mopla_status covariance_check_same(mopla_context *ctx, const mopla_covariance *c);

#endif
