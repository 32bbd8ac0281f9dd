/* Weights that keep the units of equations and unknowns from fooling the stopping test.
 *
 * With a relative tolerance tau, row sizes s and terms t = |A| |x| + |b|, ||weights r|| <= tolerance implies
 *
 *     ||r|| <= tolerance                                 as given
 *     ||r / s|| <= tau ||b / s||                         whatever the equations' units
 *     ||r / sqrt(s)|| <= tau ||b / sqrt(s)||             the same for the blocks of a symmetric matrix
 *     root mean square of r / t <= tau                   whatever the unknowns' units too
 *
 * A solution that dies away would never meet the last, so there each |x_j| counts as at least what the units
 * that the matrix shows could hide. Unlike unknowns show in a diagonal entry far below the size of its row.
 * Then s is no guide to a row's rounding, and the middle two never ask for less than that rounding.
 *
 * A solve aims for that, but is content with WEIGHT_SLACK times as much in all but the first. Rows whose
 * sizes are within that factor therefore need no weights. */
#ifndef MOPLA_SOLVERS_KRYLOV_WEIGHTS_H
#define MOPLA_SOLVERS_KRYLOV_WEIGHTS_H

#include "solvers/rows.h"

typedef struct equation_weights {
    mopla_operator *A;
    int64_t revision; /* of A, when its rows were measured */
    row_summary rows;
    /* The largest entry over the least, for a system of few equations; otherwise 1. So few may show their
     * units in no other way, and cost little to solve more closely. */
    double entry_spread;
    double *sizes, *weights, *probe;
    mopla_operator *scaling; /* the inverse diagonal, for a far uneven A with no preconditioner; or NULL */
    weight_rule rule;        /* for the present b */
    double x_scale;          /* the size of x that b suggests */
} equation_weights;

/* Measure A's rows if they may have changed, and take the memory that they need. `work` is three vectors. */
mopla_status weights_prepare(equation_weights *W, bool has_preconditioner, double *const work[3]);

/* As weights_prepare, but without calling an operator's function. */
mopla_status weights_reserve(equation_weights *W, bool has_preconditioner, double *const work[3]);
void weights_free(equation_weights *W);
int64_t weights_bytes(const equation_weights *W);

/* The ratio between the units of two equations or two unknowns, as far as the matrix shows it. */
static inline double weights_spread(const equation_weights *W)
{
    return fmax(W->rows.spread, 1 / W->rows.share);
}

enum { WEIGHT_SLACK = 8, FEW_EQUATIONS = 64 };

static inline bool weights_are_needed(const equation_weights *W)
{
    return weights_spread(W) > WEIGHT_SLACK || W->entry_spread > WEIGHT_SLACK || W->rows.has_empty_row;
}

/* Set the rule for this right-hand side, and for tau = relative. */
mopla_status weights_begin(equation_weights *W, const double *b, double b_norm, double tolerance,
                           double relative);

typedef struct weighed_norms {
    double plain, weighted;
} weighed_norms;

/* Find x's residual and its weights. x_size is x's largest magnitude. With `clean`, entries of the residual
 * that are rounding noise, and count for nothing, become zero. */
mopla_status weights_measure(equation_weights *W, const double *b, const double *x, double x_size, bool clean,
                             double *residual, weighed_norms *norms);

/* *sum = this process's share of ||scale weights r||^2, in back-end memory. */
void weights_sum_squares(const equation_weights *W, double scale, const double *r, double *sum);

/* ||weights r||, for an r whose weighted norm is not far from `near`. */
mopla_status weights_norm(const equation_weights *W, const double *r, double near, double *norm);

#endif
