/* A data set, and the state of its last evaluation. Its arrays are on the host and in its own order of the
 * sites. */
#ifndef MOPLA_SOLVERS_GEOSTAT_GEO_H
#define MOPLA_SOLVERS_GEOSTAT_GEO_H

#include "solvers/geostat/columns.h"
#include "solvers/geostat/model/regression.h"
#include "solvers/geostat/neighbours/neighbours.h"
#include "solvers/geostat/neighbours/slopes.h"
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
    site_point *places;
    site_point *mapped; /* the same by `ordered_by`; they are in kd_order for this tile size */
    metric ordered_by;
    int64_t tile_size;
    bool holds_order; /* a fit keeps the neighbours as they are, so that its likelihood is smooth */
    double least_noise, most_noise;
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
     * L^-1 times the design. The neighbour likelihood has no factor, and its sets stand for L^-1. */
    bool is_evaluated;
    mopla_covariance evaluated;
    cholesky *factor;
    neighbour_sets neighbours;
    regression
        whitened; /* its Q has two more columns: the residual, and the neighbour likelihood's variances */
    double coefficients[MAX_TERMS], log_determinant, squares;
    sensitivity sensitivity; /* these two are made when they are first needed */
    kriging_weights weights;

    double lent_coefficients[MAX_TERMS], lent_errors[MAX_TERMS]; /* of the caller's terms */
};

/* The centred terms of the mean at the caller's site i. */
void geo_terms(const mopla_geo *geo, const mopla_sites *sites, int64_t i, double *terms);

/* The data set of another's sites but those of one fold, with the same terms and trend. `folds` is in the
 * other's order. Destroy it even after a failure. Collective. */
mopla_status geo_create_without(const mopla_geo *whole, const int64_t *folds, int64_t fold, mopla_geo **rest);

/* Discard the evaluation and its factor, so that the next makes a new one. */
void geo_discard_evaluation(mopla_geo *geo);

/* Whether the sites are in the order for a covariance; and put them in it, which discards any evaluation.
 * Collective. */
bool geo_is_ordered_for(const mopla_geo *geo, const mopla_covariance *c);
mopla_status geo_order_for(mopla_geo *geo, const mopla_covariance *c);

/* MOPLA_INVALID_INPUT, with a message that this term of the mean depends on those before it. */
mopla_status geo_refuse_term(const mopla_geo *geo, int term);

/* covariance_read for these data. Collective. */
static inline mopla_status geo_read_covariance(const mopla_geo *geo, const mopla_covariance *given,
                                               bool estimating, mopla_covariance *c)
{
    return context_agree(geo->ctx, covariance_read(geo->ctx, given, geo->ordered_by.space, estimating, c));
}

/* evaluate.c. Whiten the design under the covariance c, which must have been checked, and fit the mean. A
 * change of scale alone needs no new evaluation. Collective. */
mopla_status geo_evaluate(mopla_geo *geo, const mopla_covariance *c);

/* The same on the neighbour likelihood, with its derivatives. They hold the mean where the last evaluation
 * left it, which spares a second pass; so they are exact when c is that evaluation's. REML takes both passes,
 * and its log-determinant's derivatives include those of X' C^-1 X. */
mopla_status geo_differentiate(mopla_geo *geo, const mopla_covariance *c, likelihood_slopes *slopes);

/* The values less the mean that the last evaluation fitted. */
void geo_find_residuals(const mopla_geo *geo, double *residuals);

/* Factor the same covariance more tightly, as a result's error was `excess` times what is allowed. */
mopla_status geo_tighten(mopla_geo *geo, double excess);

/* The least that any site has on the diagonal, over the variance, at the last evaluation. */
static inline double geo_least_noise(const mopla_geo *geo)
{
    return geo->A->whole.nugget + geo->A->whole.noise_weight * geo->least_noise;
}

static inline bool geo_checks_accuracy(const mopla_geo *geo)
{
    return geo->automatic && geo->factor;
}

/* The terms of a log-likelihood that one evaluation gives. Without known noise they hold for any variance. */
typedef struct evaluation {
    double freedom, log_determinant, squares;
} evaluation;

static inline evaluation evaluation_of(const mopla_geo *geo, const mopla_covariance *c)
{
    return (evaluation){(double)(geo->n - (c->reml ? geo->terms : 0)),
                        geo->log_determinant + (c->reml ? regression_log_determinant(&geo->whitened) : 0),
                        geo->squares};
}

static inline double log_likelihood_of(evaluation v, double variance)
{
    return -(v.freedom * log(2 * M_PI * variance) + v.log_determinant + v.squares / variance) / 2;
}

/* likelihood.c. Estimate the log-likelihood's error with the present factor. *excess is for geo_tighten, or 0
 * if the error is within `allowed` or no tighter factor would bring it there. */
mopla_status geo_judge_likelihood(mopla_geo *geo, double variance, double allowed, double *error,
                                  double *excess);

/* An estimate of the trace of C^-1, at the last evaluation. Collective. */
mopla_status geo_find_inverse_trace(mopla_geo *geo, double *trace);

/* Under the automatic accuracy, tighten the factor until that error is allowed, or nothing would help. */
mopla_status geo_tighten_for_likelihood(mopla_geo *geo, double variance, double *error);

#endif
