/* The covariance of a set of points, as a dense symmetric operator. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_COVARIANCE_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_COVARIANCE_H

#include "dense/cholesky/cholesky.h"
#include "solvers/geostat/model/metric.h"
#include "solvers/geostat/model/parameters.h"

typedef struct covariance_matrix {
    mopla_operator base;
    const site_point *places; /* borrowed, until the parameters are last set */
    metric metric;
    covariance_block whole; /* its rows and columns are the same points: the places, by the metric */
} covariance_matrix;

/* Create the operator. Its parameters must be set before use, and may be set again. */
mopla_status covariance_matrix_create(mopla_context *ctx, site_space space, int64_t count,
                                      const site_point *places, covariance_matrix **A);

/* The places have changed, so the parameters must be set again. */
void covariance_matrix_forget_places(covariance_matrix *A);

/* Make it the covariance over its variance. Collective. */
mopla_status covariance_matrix_set_unit(covariance_matrix *A, const mopla_covariance *c);

/* Factor that. A failure's message speaks of the covariance's parameters. */
mopla_status covariance_matrix_factor(covariance_matrix *A, const mopla_covariance *c,
                                      const mopla_cholesky_options *options, cholesky **factor);

/* K becomes the covariances, without noise, between A's places and others. It is only for filling, and
 * borrows from A all but K->whole.cols.x, which the caller frees. */
mopla_status covariance_matrix_across(const covariance_matrix *A, int64_t count, const site_point *places,
                                      covariance_matrix *K);

/* Add the covariance's parameters, as the cause, to the message of a MOPLA_NOT_DEFINITE. */
mopla_status explain_singular(mopla_context *ctx, const mopla_covariance *c);

/* Whether work on n sites that ended with this status is to be done again on the neighbour likelihood: the
 * choice was automatic, and the factor did not fit. Collective. */
bool turns_to_neighbours(mopla_context *ctx, int64_t n, const mopla_covariance *c, mopla_status status);

#endif
