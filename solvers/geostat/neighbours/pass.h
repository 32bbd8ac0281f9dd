/* One pass of the neighbour likelihood over some sites, as the back ends get it. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_PASS_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_PASS_H

#include "solvers/geostat/model/correlation.h"

/* Derivatives are by the logarithms of these. */
enum { BY_RANGE, BY_SMOOTHNESS, BY_NUGGET, SLOPES };

/* What each site gives: its variance given its neighbours; its terms in the derivatives of the
 * log-determinant and of the residual's squares; and those in the lower triangle of the Fisher information.
 */
enum {
    SITE_VARIANCE,
    SITE_DETERMINANT_SLOPES,
    SITE_SQUARES_SLOPES = SITE_DETERMINANT_SLOPES + SLOPES,
    SITE_INFORMATION = SITE_SQUARES_SLOPES + SLOPES,
    SITE_RESULTS = SITE_INFORMATION + SLOPES * (SLOPES + 1) / 2
};

/* The covariance has variance 1. All arrays are in back-end memory. */
typedef struct neighbour_pass {
    points sites;
    int64_t first, rows;       /* this process's sites */
    const int32_t *neighbours; /* `count` for each of those; -1 for one that is lacking */
    int count;
    struct correlation correlation, slopes[BY_NUGGET]; /* a slope that is not wanted has no table */
    double inverse_range, nugget;
    const double *columns;  /* of all the sites, with no gaps */
    const double *residual; /* NULL if derivatives are not wanted */
    int column_count;
    double *whitened; /* like the columns. The pass sets its own rows. */
    double *results;  /* a column of the process's rows for each of SITE_RESULTS */
} neighbour_pass;

/* The pairs among a site and its neighbours, and the doubles of workspace that the site takes. */
MOPLA_INLINE int neighbour_pairs(int count)
{
    return count * (count + 1) / 2;
}

MOPLA_INLINE int64_t neighbour_work_entries(int count)
{
    return 3 * neighbour_pairs(count) + (3 + SLOPES) * (count + 1);
}

#endif
