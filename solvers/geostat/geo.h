/* A data set, and the state of its last evaluation. Its arrays are on the host and in its own order of the
 * sites. */
#ifndef MOPLA_SOLVERS_GEOSTAT_GEO_H
#define MOPLA_SOLVERS_GEOSTAT_GEO_H

#include "solvers/geostat/covariance.h"
#include "solvers/geostat/regression.h"

struct mopla_geo {
    mopla_context *ctx;
    mopla_cholesky_options options;
    mopla_sites shape; /* without its arrays */
    mopla_mean mean;
    int64_t n;
    located *places;
    int64_t duplicate[2]; /* the caller's indices of two sites in one place; or -1 */
    covariance_matrix *A;

    /* The mean's terms are centred, and the values are kept less their ordinary least-squares fit, so that
     * large offsets cost no digits. */
    int terms;
    double centre[MAX_TERMS], trend[MAX_TERMS];
    double *design; /* n x terms, and then the values */
    double scatter; /* their root mean square; 0 if the mean explains them */

    /* With C the covariance over its variance and C = L L', all this is for L^-1 times the design. */
    mopla_covariance factored;
    cholesky *factor;
    regression whitened; /* its Q has one more column: the residual */
    double coefficients[MAX_TERMS], squares;

    double lent_coefficients[MAX_TERMS], lent_errors[MAX_TERMS]; /* of the caller's terms */
};

/* The centred terms of the mean at the caller's site i. */
void geo_terms(const mopla_geo *geo, const mopla_sites *sites, int64_t i, double *terms);

/* Read a caller's targets, which must be of the data's kind. */
mopla_status geo_read_targets(const mopla_geo *geo, const mopla_sites *given, mopla_sites *targets);

/* Bring the state to a checked covariance. A change of scale alone costs nothing. */
mopla_status geo_evaluate(mopla_geo *geo, const mopla_covariance *c);

/* The next evaluation factors afresh. */
void geo_drop_factor(mopla_geo *geo);

/* columns = L^-1 columns, on the host. */
mopla_status geo_whiten(const mopla_geo *geo, int64_t count, double *columns);

static inline double log_likelihood_of(int64_t n, double log_determinant, double squares, double variance)
{
    return -((double)n * log(2 * M_PI * variance) + log_determinant + squares / variance) / 2;
}

/* kriging.c. Predict from `count` columns of whitened residuals at once, each with its own coefficients of
 * the centred terms. `means` has a column of targets for each. The variances, over the model's, may be NULL.
 */
mopla_status geo_krige(const mopla_geo *geo, const mopla_sites *targets, int64_t count,
                       const double *residuals, const double *coefficients, double *means, double *variances);

/* subsample.c. *part is NULL if there are too few sites, or a part would not do. */
mopla_status geo_subsample(const mopla_geo *geo, mopla_geo **part);

#endif
