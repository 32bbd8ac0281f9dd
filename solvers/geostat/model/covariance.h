/* The covariance of a set of points, as a dense symmetric operator. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_COVARIANCE_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_COVARIANCE_H

#include "dense/cholesky/cholesky.h"
#include "solvers/geostat/model/sites.h"

typedef struct covariance_matrix {
    mopla_operator base;
    covariance_block whole; /* its rows and columns are the same points */
} covariance_matrix;

/* Read and check a caller's struct. NaN passes only if `estimating`. */
mopla_status covariance_read(mopla_context *ctx, const mopla_covariance *given, bool estimating,
                             mopla_covariance *c);

/* Create the operator. Its parameters must be set before use, and may be set again. */
mopla_status covariance_matrix_create(mopla_context *ctx, int64_t count, const site_point *places,
                                      covariance_matrix **A);
mopla_status covariance_matrix_set(covariance_matrix *A, const mopla_covariance *c);

/* Factor the covariance over its variance. A failure's message speaks of the covariance's parameters. */
mopla_status covariance_matrix_factor(covariance_matrix *A, const mopla_covariance *c,
                                      const mopla_cholesky_options *options, cholesky **factor);

/* Refuse a covariance that differs between processes. Collective. */
mopla_status covariance_check_same(mopla_context *ctx, const mopla_covariance *c);

#endif
