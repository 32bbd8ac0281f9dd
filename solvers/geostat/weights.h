/* Columns of values at the data's sites, made ready for kriging: whitened, and less their fitted means.
 *
 * Kriging is linear: a column y gives w' y, for a target's weights w. So under the automatic accuracy further
 * columns are added, whose predictions measure the errors of the others. */
#ifndef MOPLA_SOLVERS_GEOSTAT_WEIGHTS_H
#define MOPLA_SOLVERS_GEOSTAT_WEIGHTS_H

#include "solvers/geostat/accuracy.h"

typedef struct kriging_weights {
    int64_t count, width; /* the columns that were given, which come first; and all of them */
    /* The first column of each kind of further columns, or 0 for none. A rounded factor has all three kinds,
     * and an FP64 one only the probes. */
    int64_t corrections;  /* the last step of each given column's refinement, which it includes */
    int64_t probes;       /* z, which measure ||w|| */
    int64_t error_probes; /* E z, which measure ||E w|| */
    double *residuals;    /* n x width; NULL if there are no weights */
    double *coefficients; /* terms x width, of the centred terms */
    double *sizes;        /* ||C^-1 r|| for each given column's residual r */
    double inverse_trace; /* of C */
} kriging_weights;

/* Make the weights of `count` columns with the data's present factor. */
mopla_status weights_create(const mopla_geo *geo, int64_t count, const double *values, kriging_weights *w);
void weights_release(mopla_context *ctx, kriging_weights *w); /* and leave it empty */

#endif
