/* The neighbour likelihood (Vecchia 1988): the product of each site's density given only its nearest earlier
 * sites. An evaluation takes time in proportion to the sites, which the processes share out. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_NEIGHBOURS_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_NEIGHBOURS_H

#include "solvers/geostat/model/regression.h"
#include "solvers/geostat/model/sites.h"
#include "solvers/geostat/neighbours/pass.h"

/* What the model borrows. The sites are in kd_order for the tile size. */
typedef struct neighbour_data {
    int64_t n, tile_size;
    const site_point *places;
    points sites; /* the same, in back-end memory */
    int terms;
    const double *design; /* n x terms, and then the values */
} neighbour_data;

/* For the covariance over its variance. Derivatives are by the logarithms of the range, the smoothness and
 * the nugget. */
typedef struct neighbour_sums {
    double log_determinant, squares;
    double determinant_slopes[SLOPES], squares_slopes[SLOPES], information[SLOPES][SLOPES];
} neighbour_sums;

typedef struct neighbour_model {
    mopla_context *ctx;
    neighbour_data data;
    neighbour_pass pass;
    double *memory, *work; /* in back-end memory */
    double *fetched;       /* a column, on the host */
    regression whitened;
    double coefficients[MAX_TERMS]; /* of the last evaluation */
} neighbour_model;

/* Find `count` neighbours for each site. Release the model even after a failure. Collective. */
mopla_status neighbours_create(mopla_context *ctx, const neighbour_data *data, int count, neighbour_model *m);
void neighbours_release(neighbour_model *m);

typedef enum wanted_slopes { NO_SLOPES, SLOPES_BUT_SMOOTHNESS, ALL_SLOPES } wanted_slopes;

/* Evaluate at a checked covariance, and fit the mean. The derivatives hold the mean where the last evaluation
 * left it, which spares a second pass; so they are exact when the covariance is that evaluation's.
 * Collective. */
mopla_status neighbours_evaluate(neighbour_model *m, const mopla_covariance *c, wanted_slopes wanted,
                                 neighbour_sums *sums);

#endif
