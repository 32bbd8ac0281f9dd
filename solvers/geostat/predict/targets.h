/* The places at which to predict, and how they lie among the data's sites. */
#ifndef MOPLA_SOLVERS_GEOSTAT_PREDICT_TARGETS_H
#define MOPLA_SOLVERS_GEOSTAT_PREDICT_TARGETS_H

#include "solvers/geostat/geo.h"

typedef struct neighbour {
    /* The site, in the data's order, that the target coincides with up to rounding, if there is no nugget.
     * The field is known there. Otherwise -1. */
    int64_t site;
    bool close; /* some site is within a hundredth of the sites' spacing, and of the range */
} neighbour;

typedef struct target_set {
    mopla_sites sites;
    site_point *places;
    neighbour *neighbours;
} target_set;

/* Read a caller's targets, which must be of the data's kind. */
mopla_status targets_read(const mopla_geo *geo, const mopla_covariance *c, const mopla_sites *given,
                          target_set *t);
void targets_release(mopla_context *ctx, target_set *t);

#endif
