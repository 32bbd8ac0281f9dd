/* Least squares on a few tall columns, on the host, by Gram-Schmidt done twice. Each rank steers a fit by
 * its own copy of the results, so they must have the same bits. LAPACK's QR would not, on nodes with
 * different CPUs. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_REGRESSION_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_REGRESSION_H

#include <mopla/geo.h>

#include "core/context.h"

enum { MAX_TERMS = MOPLA_MAX_COVARIATES + 4 };

/* X = Q R. Q takes X's place, by columns with no gaps. */
typedef struct regression {
    int64_t n;
    int terms;
    double *Q;
    double R[MAX_TERMS][MAX_TERMS];
} regression;

/* Returns the first column that is a combination of those before it, or -1. */
int regression_factor(regression *r);

/* Replace y by its residual, and set its coefficients. Returns the residual's squared norm. */
double regression_solve(const regression *r, double *y, double *coefficients);

/* x = R'^-1 x. Its squared norm is then x' (X' X)^-1 x. */
void regression_whiten(const regression *r, double *x);

/* log det X' X. */
double regression_log_determinant(const regression *r);

static inline double host_dot(int64_t n, const double *x, const double *y)
{
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

#endif
