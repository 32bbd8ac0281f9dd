/* The diagonal of (B' B)^-1 and the rank of B, for standard errors. All is for B with its columns scaled. */
#ifndef MOPLA_SOLVERS_LSQR_VARIANCES_H
#define MOPLA_SOLVERS_LSQR_VARIANCES_H

#include "solvers/lsqr/band/band.h"
#include "solvers/lsqr/lsqr.h"

/* Systems B' B z = pull that are solved together. */
typedef struct batch {
    int room; /* LANES, or 1 if products cannot be shared */
    double *pulls[LANES], *solutions[LANES], *residuals[LANES], *directions[LANES];
    mopla_stop stops[LANES];
    double *X; /* the interleaved operand of a product */
    walk_sums Y;
    double *memory;
} batch;

/* A second solver, and what its solves have found. */
typedef struct analysis {
    mopla_lsqr *lsqr;
    lsqr_state start;
    double *z, *pull;
    double *null_squares; /* each unknown's mean square in the null space, once that has been probed */
    double nullity;       /* their sum: an estimate, or NaN before that */
    double condition;     /* of B apart from its null space, as the first probe found it */
    int64_t probe_iterations;
    batch batch;
} analysis;

static inline bool analysis_has_full_rank(const analysis *a)
{
    return a->nullity < UNDETERMINED_SQUARE;
}

/* Begin the analysis of the problem that `solved` has last solved. */
mopla_status analysis_begin(const mopla_lsqr *solved, analysis *a);
void analysis_end(analysis *a);

/* Check that the last solve ended with an iterate, and that the caller has given arrays. Collective. */
static inline mopla_status check_solved(const mopla_lsqr *lsqr, bool has_arrays)
{
    if (!lsqr)
        return MOPLA_INVALID_INPUT;
    if (isnan(lsqr->misfit))
        return INVALID(lsqr->ctx, "standard errors need a solve that has ended with an iterate");
    return context_agree(
        lsqr->ctx,
        has_arrays
            ? MOPLA_OK
            : INVALID(lsqr->ctx, "an array for the standard errors is NULL, or their count is negative"));
}

/* The same for a list of unknowns. */
mopla_status check_unknowns(const mopla_lsqr *lsqr, int64_t count, const int64_t *unknowns,
                            const double *results);

/* Set the rank and s in solved->errors; the second call finds the rank, unless it is known. */
void take_rank(mopla_lsqr *solved, int64_t rank);
mopla_status analysis_find_deviation(analysis *a, mopla_lsqr *solved);

/* After analysis_probe_null_space, solve for a->z, until ||B (z - z*)|| is below `error` times ||B z||, or as
 * well as FP64 allows. */
mopla_status analysis_solve(analysis *a, const double *pull, double error, lsqr_run *run);

/* The status and message for a solve that has not converged. */
mopla_status analysis_failure(const analysis *a, mopla_stop stop, const char *purpose);

/* Find one unknown's variance by one solve. It is infinite if the data do not determine the unknown. */
mopla_status analysis_find_variance(analysis *a, int64_t unknown, double *variance);

#define PROBE_SQUARE (7.0 / 12) /* the mean square of a probe's entries */

mopla_status analysis_probe_null_space(analysis *a);

/* batch.c */

/* Take the batch's memory, after the null space has been probed. Collective. */
mopla_status batch_begin(analysis *a);

/* analysis_solve for the batch's first `count` pulls. Sets their solutions, true residuals and stops. */
mopla_status batch_solve(analysis *a, int count, double error);

/* Fill the batch with the random pulls from the `first`-th, whose covariance is PROBE_SQUARE B' B, and solve.
 */
mopla_status batch_draw_samples(analysis *a, int first);

/* gram.c. Find all variances by factoring B' B. *error bounds their relative error, and is infinite if that
 * matrix is singular. */
mopla_status analysis_invert_gram(analysis *a, double *variances, double *error);

/* Atu = B' B z, in the scaled unknowns. Overwrites z. */
mopla_status analysis_multiply_normal(analysis *a);

/* x = value times the unknown's unit vector. */
void set_unit_vector(const mopla_lsqr *lsqr, int64_t unknown, double value, double *x);

#endif
