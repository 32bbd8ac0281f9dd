/* Sites with their neighbours, and passes over them. Each site is taken given only its neighbours (Vecchia
 * 1988), so a pass takes time in proportion to the sites, which the processes share out. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_NEIGHBOURS_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_NEIGHBOURS_H

#include "solvers/geostat/neighbours/pass.h"
#include "solvers/geostat/neighbours/tree.h"

typedef struct neighbour_sets {
    mopla_context *ctx;
    int64_t first, sites; /* among the points */
    neighbour_pass pass;
    double *work; /* in back-end memory */
} neighbour_sets;

/* Set the numbers of the points that are a point's neighbours, as site_tree_find_earlier does. */
typedef void (*neighbour_finder)(const void *job, int32_t point, int count, int32_t *nearest);

/* Find `count` neighbours for each of some points. Release the sets even after a failure. Collective. */
mopla_status neighbours_create(mopla_context *ctx, int64_t first, int64_t sites, int count,
                               neighbour_finder find, const void *job, neighbour_sets *sets);

/* The same for all the places of a tree that is made here, from those before them in max-min order. */
mopla_status neighbours_create_earlier(mopla_context *ctx, int64_t n, int64_t tile_size,
                                       const site_point *places, int count, neighbour_sets *sets);
void neighbours_release(neighbour_sets *sets); /* and leave them empty */

/* What a pass is to do. The arrays are on the host, and are as in neighbour_pass. */
typedef struct pass_request {
    const double *columns;
    int column_count;
    double *whitened; /* has a row for each site; it may be `columns` */
    bool with_weights;
    const pass_slope *slopes;
    int slope_count, residual_count;
    const double *residuals;
    double *totals; /* the slopes' results, summed over the sites */
} pass_request;

/* For a covariance of variance 1. Fails with MOPLA_NOT_DEFINITE if it is singular at a site. Collective. */
mopla_status neighbours_pass(const neighbour_sets *sets, const covariance_block *block,
                             const pass_request *r);

#endif
