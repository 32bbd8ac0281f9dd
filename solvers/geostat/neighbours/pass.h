/* One pass over some sites and their neighbours, as the back ends get it. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_PASS_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_PASS_H

#include "solvers/geostat/model/correlation.h"

enum { MOST_SLOPES = 7 };

/* The covariance's derivative by one parameter. Between two points it is the table at their s. If `share` is
 * not 0, that is multiplied by share d_a d_b / s, where d is their difference over the range, and a and b are
 * axes. */
typedef struct pass_slope {
    struct correlation table; /* has none if the derivative is 0 there */
    double share;
    int a, b;
    double nugget, noise_weight; /* on the diagonal, as in covariance_block */
} pass_slope;

/* For each slope, a site gives its terms in the derivatives of the log-determinant and of the residual's
 * squares, and then those in a row of the Fisher information's lower triangle. */
enum { SITE_DETERMINANT_SLOPE, SITE_SQUARES_SLOPE, SITE_INFORMATION };

MOPLA_INLINE int first_site_result(int slope)
{
    return slope * SITE_INFORMATION + slope * (slope + 1) / 2;
}

/* The covariance has variance 1. All arrays are in back-end memory. */
typedef struct neighbour_pass {
    covariance_block block;    /* its rows are all the points */
    int64_t first, rows;       /* the points that are this process's sites */
    const int32_t *neighbours; /* `count` for each of those; -1 for one that is lacking */
    int count;
    const double *columns; /* of all the points, with no gaps: those to whiten, and then the residuals */
    int column_count;
    /* From this process's first site: the whitened columns; the sites' variances given their neighbours; and
     * if they are wanted, the weights that whiten a site, its own last, and then its neighbours' numbers. */
    double *whitened;
    int64_t whitened_stride;
    bool with_weights;
    const pass_slope *slopes;
    int slope_count;
    int residual_count; /* the squares of those after the first count towards the log-determinant */
    double *results;    /* a column of this process's rows for each of the slopes' results */
} neighbour_pass;

/* The pairs among a site and its neighbours, and the doubles of workspace that the site takes. */
MOPLA_INLINE int neighbour_pairs(int count)
{
    return count * (count + 1) / 2;
}

MOPLA_INLINE int64_t neighbour_work_entries(int count)
{
    return 3 * neighbour_pairs(count) + (4 + MOST_AXES + MOST_SLOPES) * (count + 1);
}

#endif
