/* A data set, and the state of its last evaluation. Its arrays are on the host and in its own order of the
 * sites. */
#ifndef MOPLA_SOLVERS_GEOSTAT_GEO_H
#define MOPLA_SOLVERS_GEOSTAT_GEO_H

#include "solvers/geostat/columns.h"
#include "solvers/geostat/model/regression.h"
#include "solvers/geostat/neighbours/neighbours.h"
#include "solvers/geostat/weights.h"

/* The quantities that give the log-likelihood's error at any variance. a is C^-1 times the residual. */
typedef struct sensitivity {
    bool known;
    double inverse_trace;  /* of C */
    double weight_squares; /* a' a */
    double squares_error;  /* the deviation of a' E a */
} sensitivity;

struct mopla_geo {
    mopla_context *ctx;
    mopla_cholesky_options options; /* a fit leaves the automatic accuracy at what it needed */
    bool automatic;
    double first_accuracy;
    mopla_sites shape; /* without its arrays */
    mopla_mean mean;
    int64_t n;
    site_point *places; /* in kd_order for this tile size */
    int64_t tile_size;
    int64_t duplicate[2]; /* the caller's indices of two sites in one place; or -1 */
    char repeats[REPEAT_NAME_BYTES];
    covariance_matrix *A;

    /* The mean's terms are centred, and the values are kept less their ordinary least-squares fit, so that
     * large offsets cost no digits. */
    int terms;
    double west; /* from which a linear mean on the sphere counts longitudes */
    double centre[MAX_TERMS], trend[MAX_TERMS];
    double *design; /* n x terms, and then the values */
    double scatter; /* their root mean square; 0 if the mean explains them */

    /* The state of the last evaluation. With C = L L' the covariance over its variance, the regression is on
     * L^-1 times the design. */
    mopla_covariance factored;
    cholesky *factor;
    regression whitened; /* its Q has one more column: the residual */
    double coefficients[MAX_TERMS], squares;
    sensitivity sensitivity; /* these two are made when they are first needed */
    kriging_weights weights;

    double lent_coefficients[MAX_TERMS], lent_errors[MAX_TERMS]; /* of the caller's terms */
};

static inline neighbour_data geo_neighbour_data(const mopla_geo *geo)
{
    return (neighbour_data){geo->n, geo->tile_size, geo->places, geo->A->whole.rows, geo->terms, geo->design};
}

/* The centred terms of the mean at the caller's site i. */
void geo_terms(const mopla_geo *geo, const mopla_sites *sites, int64_t i, double *terms);

/* Factor the covariance c, which must have been checked, and fit the mean. A change of scale alone needs no
 * new factor. Collective. */
mopla_status geo_evaluate(mopla_geo *geo, const mopla_covariance *c);

/* Discard the factor, so that the next evaluation makes a new one. */
void geo_drop_factor(mopla_geo *geo);

/* Factor the same covariance more tightly, as a result's error was `excess` times what is allowed. */
mopla_status geo_tighten(mopla_geo *geo, double excess);

static inline double log_likelihood_of(int64_t n, double log_determinant, double squares, double variance)
{
    return -((double)n * log(2 * M_PI * variance) + log_determinant + squares / variance) / 2;
}

/* likelihood.c. Estimate the log-likelihood's error with the present factor. *excess is for geo_tighten, or 0
 * if the error is within `allowed` or no tighter factor would bring it there. */
mopla_status geo_judge_likelihood(mopla_geo *geo, double variance, double allowed, double *error,
                                  double *excess);

#endif
