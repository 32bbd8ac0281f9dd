/* Operations on plain vectors in back-end memory. Those that return a number wait for it, and are
 * collective. */
#ifndef MOPLA_DENSE_VECTOR_H
#define MOPLA_DENSE_VECTOR_H

#include "core/distributed/distribution.h"

void vector_zero(mopla_context *ctx, int64_t n, double *x);
void vector_copy(mopla_context *ctx, int64_t n, const double *from, double *to);

/* y = alpha x + beta y. With beta = 0, y is not read. x may be y. */
void vector_axpby(mopla_context *ctx, int64_t n, double alpha, const double *x, double beta, double *y);

mopla_status vector_dot(mopla_context *ctx, int64_t n, const double *x, const double *y, double *result);

/* Fill x with the random probes of core/random.h. An entry depends on its global index, and not on the
 * distribution. */
void vector_randomise(mopla_context *ctx, distribution s, uint64_t stream, double *x);

/* The entry of x with global index i, on every process. */
mopla_status vector_entry(mopla_context *ctx, distribution s, const double *x, int64_t i, double *result);

/* The 2-norm, also where the squares would overflow or underflow. */
mopla_status vector_norm(mopla_context *ctx, int64_t n, const double *x, double *result);

/* Refuse a vector with a NaN or an infinity, naming the entry. */
mopla_status vector_check_finite(mopla_context *ctx, const char *name, distribution layout, const double *x);

#endif
