/* The places at which to predict, and how they lie among the data's sites. */
#ifndef MOPLA_SOLVERS_GEOSTAT_PREDICT_TARGETS_H
#define MOPLA_SOLVERS_GEOSTAT_PREDICT_TARGETS_H

#include "solvers/geostat/geo.h"

typedef struct neighbour {
    /* The site, in the data's order, that the target coincides with up to rounding, if that was measured
     * without noise. The field is known there. Otherwise -1. */
    int64_t site;
    bool close; /* some site is within a hundredth of the sites' spacing, and of the range */
} neighbour;

typedef struct target_set {
    int64_t count;
    site_point *places; /* their indices run from 0 to count - 1, and say where their results go */
    double *terms;      /* the centred terms of the mean, target after target by those indices */
    neighbour *neighbours;
    bool are_the_sites; /* target i is the data's site i, which local kriging then leaves out */
} target_set;

/* Make room for some targets. Release them even after a failure. Collective. */
mopla_status targets_create(const mopla_geo *geo, int64_t count, target_set *t);

/* The same for a caller's targets, which must be of the data's kind. */
mopla_status targets_read(const mopla_geo *geo, const mopla_sites *given, target_set *t);
void targets_release(mopla_context *ctx, target_set *t);

/* Evaluate the covariance on the data, put the targets in k-d order too, and find their neighbours.
 * Collective. */
mopla_status targets_evaluate(mopla_geo *geo, const mopla_covariance *c, target_set *t);

static inline const double *target_terms(const mopla_geo *geo, const target_set *t, int64_t i)
{
    return t->terms + t->places[i].index * geo->terms;
}

#endif
