/* The state of mopla_refine, and what its files share. */
#ifndef MOPLA_SOLVERS_REFINE_REFINEMENT_H
#define MOPLA_SOLVERS_REFINE_REFINEMENT_H

#include <mopla/solver.h>

#include "dense/tile/factors.h"

enum { MOST_COLUMNS = 256, GMRES_RESTART = 50 };

/* The largest entries of a column of r and x, as they are and equilibrated; of r over its rows' norms; and of
 * whatever else is measured. */
enum { SIZE_R, SIZE_X, SIZE_SCALED_R, SIZE_SCALED_X, SIZE_WEIGHTED_R, SIZE_OTHER, SIZES };

typedef struct refinement {
    mopla_context *ctx;
    mopla_operator *A, *F;
    equilibration *e;
    mopla_refine_options options;
    mopla_refine_report report;
    tiling t;
    double goal, enough; /* backward errors: where to stop, and what to accept if that stalls */
    bool stalled;        /* classical steps ended by themselves */
    bool sharp;          /* the factors gained a hundredfold in a step, or have all bits */
    double *memory;
    /* A batch of the columns. The last two are workspace. */
    tile B, X, R, D, W;
    double *sizes, fetched[SIZES * MOST_COLUMNS];
    int exponents[MOST_COLUMNS];
    double b_sizes[MOST_COLUMNS], errors[MOST_COLUMNS];
    bool unmet[MOST_COLUMNS]; /* an equation is not met to the rounding of its own terms */
    int64_t steps;
} refinement;

static inline double *column_of(const tile *T, int64_t j)
{
    return tile_column(T, j).data;
}

static inline double size_of(const refinement *c, int size, int j)
{
    return c->fetched[size * MOST_COLUMNS + j];
}

static inline double backward_error(double r, long double norm, double x)
{
    return !isfinite(r) || !isfinite(x) ? INFINITY : r == 0 ? 0 : (double)(r / (norm * x));
}

/* measure.c */

/* SIZE_OTHER becomes the largest entry of each column, with the rows scaled unless that is NULL. */
mopla_status refine_measure_other(refinement *c, const tile *T, const double *row_scale);

/* R = B - A X, the other sizes, and each column's error. *worst is the largest. */
mopla_status refine_measure(refinement *c, double *worst);

/* W = |X|, with a floor. Call refine_measure first. */
mopla_status refine_size_unknowns(refinement *c);

/* D = |A| W. */
mopla_status refine_size_terms(refinement *c);

/* steps.c */

/* Find X for B. Its errors and unmet equations tell how that went. */
mopla_status refine_batch(refinement *c);
double refine_acceptable(const refinement *c);

/* Make the factors again in FP64. */
mopla_status refine_fall_back(refinement *c, mopla_fallback reason);

/* gmres.c */

/* y = R A C x. */
mopla_status refine_scaled_multiply(const refinement *c, const double *x, double *y);

/* One cycle on R A C x = b, from x. Falling short of rtol is no failure. */
mopla_status refine_scaled_gmres(refinement *c, double rtol, int64_t max_iterations, const double *b,
                                 double *x, mopla_report *report);

/* condition.c. Set c->e->condition. Factors that are too narrow to tell fall back; if they may not, it
 * stays 0. */
mopla_status refine_estimate_condition(refinement *c);

/* sensitivity.c. The condition number in units that suit a solved batch, which this spoils. Infinite
 * if it is too large to be trusted. */
mopla_status refine_estimate_sensitivity(const refinement *c, double *sensitivity);

#endif
