/* Predicting every measurement from all the others, with the one factor. */
#ifndef MOPLA_SOLVERS_GEOSTAT_VALIDATE_LEAVE_ONE_OUT_H
#define MOPLA_SOLVERS_GEOSTAT_VALIDATE_LEAVE_ONE_OUT_H

#include "solvers/geostat/geo.h"

/* Set each measurement less its prediction, and the variance of that, in the data's order. The data must have
 * their factor for c. Collective. */
mopla_status leave_one_out(mopla_geo *geo, const mopla_covariance *c, double *misses, double *variances);

#endif
