/* The diagonal of (B' B)^-1 and the rank of B, for standard errors. All is for B with its columns scaled. */
#ifndef MOPLA_SOLVERS_LSQR_VARIANCES_H
#define MOPLA_SOLVERS_LSQR_VARIANCES_H

#include "solvers/lsqr/lsqr.h"

/* A second solver, and what its solves have found. */
typedef struct analysis {
    mopla_lsqr *lsqr;
    lsqr_state start;
    double *z, *pull;
    double *null_squares; /* each unknown's mean square in the null space, once that has been probed */
    double nullity;       /* their sum: an estimate, or NaN before that */
} analysis;

/* Begin the analysis of the problem that `solved` has last solved. */
mopla_status analysis_begin(const mopla_lsqr *solved, analysis *a);
void analysis_end(analysis *a);

/* Find one unknown's variance by one solve. It is infinite if the data do not determine the unknown. */
mopla_status analysis_find_variance(analysis *a, int64_t unknown, double *variance);

/* Estimate all variances by `count` solves with random right-hand sides. Each has a relative standard
 * deviation of sqrt(2 / count) at most, and means nothing for an undetermined unknown. */
mopla_status analysis_sample_variances(analysis *a, int count, double *variances);

mopla_status analysis_probe_null_space(analysis *a);

/* Find the rank of B. Call analysis_probe_null_space first. */
mopla_status analysis_find_rank(analysis *a, int64_t *rank);

/* gram.c. Find all variances by factoring B' B. *error bounds their relative error, and is infinite if that
 * matrix is singular. */
mopla_status analysis_invert_gram(analysis *a, double *variances, double *error);

/* x = value times the unknown's unit vector. */
void set_unit_vector(const mopla_lsqr *lsqr, int64_t unknown, double value, double *x);

#endif
