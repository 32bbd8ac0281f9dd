/* Universal kriging of several columns at once, for a batch of targets at a time. */
#ifndef MOPLA_SOLVERS_GEOSTAT_PREDICT_KRIGING_H
#define MOPLA_SOLVERS_GEOSTAT_PREDICT_KRIGING_H

#include "dense/cholesky/border.h"
#include "solvers/geostat/predict/targets.h"

typedef struct kriging {
    const mopla_geo *geo;
    const target_set *targets;
    const double *coefficients;
    int64_t count; /* of the columns that are predicted */
    bool with_variances;
    int64_t batch, first, end; /* the most targets at a time, and those that were last summed */
    const tiling *t;
    covariance_matrix K; /* its rows are the data, and its columns the targets */
    double *memory;      /* in back-end memory, for these three */
    tile weights;        /* n x (the residuals, and with variances Q) */
    tile V;              /* n x the batch, unless the border takes its place */
    tile sums;           /* weights' V, and after it each column's squares */
    border border;       /* has no factor unless it is used */
    int strips;
    double *fetched; /* the sums and the squares, and then the squares of the border's errors */
} kriging;

/* The prediction at one target. At a site where the field is known, the columns' values there are left to
 * add. */
typedef struct kriged {
    double trend;              /* that was taken from the data */
    const double *predictions; /* of each column; they last until the next batch */
    double variance;           /* over the model's; if variances are not wanted, a lower bound */
    double error_squares;      /* of what compression did to the target's correlations */
} kriged;

/* Prepare to krige the first `count` columns of w. */
mopla_status kriging_begin(kriging *k, const mopla_geo *geo, const target_set *targets,
                           const kriging_weights *w, int64_t count, bool with_variances);
void kriging_end(kriging *k);

/* Sum a batch from target `first`. Each of its targets, up to k->end, may then be finished once. */
mopla_status kriging_sum(kriging *k, int64_t first);
kriged kriging_finish(const kriging *k, int64_t target);

/* prediction.c. The means of `count` columns of values in the data's order, as a column of targets for each;
 * NULL stands for the data's own. The variances may be NULL. Under the automatic accuracy they are checked.
 */
mopla_status geo_predict(mopla_geo *geo, const mopla_covariance *c, const target_set *targets, int64_t count,
                         const double *values, double *means, double *variances);

#endif
