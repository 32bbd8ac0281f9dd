/* What every iterative solver asks of a caller's system. */
#ifndef MOPLA_SOLVERS_SYSTEM_H
#define MOPLA_SOLVERS_SYSTEM_H

#include <mopla/solver.h>

#include "core/distributed/distribution.h"

#define STILL_RUNNING MOPLA_STOP_ERROR /* the stop of a solve that has not ended */

/* Check a caller's b, and where its x is. */
mopla_status check_system(mopla_context *ctx, distribution b_distribution, const double *b,
                          distribution x_distribution, const double *x);

static inline int64_t iteration_limit(int64_t asked, int64_t n)
{
    return asked >= 0 ? asked : max64(200000, 20 * min64(n, INT64_MAX / 20));
}

/* A power of two near a positive norm, whose reciprocal is normal too. */
static inline double unit_near(double norm)
{
    return ldexp(1, (int)max64(-1000, min64(ilogb(norm), 1000)));
}

#endif
