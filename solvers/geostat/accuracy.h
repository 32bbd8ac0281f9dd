/* The automatic accuracy: the errors that it allows in results, and how the factor is tightened to meet them.
 *
 * C is the covariance over its variance, and L L' = C - E. A result has two errors: that of E, which a
 * tighter factor lessens, and that of holding C's entries in FP64, which nothing does. */
#ifndef MOPLA_SOLVERS_GEOSTAT_ACCURACY_H
#define MOPLA_SOLVERS_GEOSTAT_ACCURACY_H

#include "solvers/geostat/model/covariance.h"

/* The error allowed in a log-likelihood; in a mean, relative to its predictive deviation; and in a variance,
 * relative to itself. */
#define ALLOWED_ERROR 0.01

/* The error that FP64 may leave in an entry of C, from its table and its factorisation: a few units in the
 * last place. */
#define ENTRY_ERROR 1e-15

/* Columns of standard normal numbers z, for which the mean of ||B z||^2 is ||B||_F^2. */
enum { PROBES = 8 };
void probes_draw(int64_t n, double *columns);
double probes_mean_square(int64_t n, const double *columns);

/* As cholesky_read_options. *automatic is whether neither the caller nor the plan names an accuracy. */
mopla_status accuracy_read_options(mopla_context *ctx, const mopla_cholesky_options *given,
                                   mopla_cholesky_options *options, bool *automatic);

static inline bool is_rounded(const cholesky *factor)
{
    return factor->base.info.rounded;
}

/* The largest of the processes' errors, so that all decide alike. NaN counts as infinite. Collective. */
double largest_error(mopla_context *ctx, double error);

/* The accuracy at which to factor again, where this factor's error was `excess` times what is allowed. */
double tighter_accuracy(const cholesky *factor, double excess);

/* MOPLA_NOT_CONVERGED, with a message that says what FP64 cannot give, and what to do. */
mopla_status beyond_fp64(mopla_context *ctx, const mopla_covariance *c, const char *result);

#endif
