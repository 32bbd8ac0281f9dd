/* The neighbour likelihood's derivatives by the parameters of a covariance. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_SLOPES_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_SLOPES_H

#include "solvers/geostat/model/covariance.h"
#include "solvers/geostat/neighbours/pass.h"

/* Those of C, the covariance over its variance, by each parameter's logarithm with the others held; but by
 * the angle itself, in radians, and with the nugget and the known noise counted as shares of the variance.
 * The entry for the variance is by that share of noise. The entry for the range moves the time range with it.
 */
typedef struct likelihood_slopes {
    bool wanted[PARAMETERS]; /* the others are left 0 */
    double determinant[PARAMETERS], squares[PARAMETERS], information[PARAMETERS][PARAMETERS];
    correlation by_range,
        by_smoothness; /* tables, which start zeroed and are kept from one pass to the next */
} likelihood_slopes;

/* Describe the wanted ones for a pass, where A has been set to c. */
mopla_status slopes_describe(likelihood_slopes *s, const covariance_matrix *A, const mopla_covariance *c,
                             pass_slope described[MOST_SLOPES], int *count);

/* Take them from that pass's totals. */
void slopes_take(likelihood_slopes *s, const double *totals);
void slopes_release(mopla_context *ctx, likelihood_slopes *s);

#endif
