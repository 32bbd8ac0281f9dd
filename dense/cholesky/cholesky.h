/* The Cholesky factor's own struct, for the geostatistics, which reads its tiles and its report. */
#ifndef MOPLA_DENSE_CHOLESKY_CHOLESKY_H
#define MOPLA_DENSE_CHOLESKY_CHOLESKY_H

#include "dense/tile/general.h"
#include "dense/tile/tiling.h"
#include "dense/triangle/triangle.h"

typedef struct cholesky {
    mopla_operator base;
    triangle L;
    bool low_rank;
    mopla_fallback fallback;
    mopla_cholesky_options options;
    mopla_cholesky_info report;
    double unit;    /* an even power of two near the largest entry of the matrix that the tiles factor */
    double allowed; /* the error that each tile was allowed, over the unit */
    equilibration scaling; /* has no rows until refinement asks for it */
} cholesky;

mopla_status cholesky_read_options(mopla_context *ctx, const mopla_cholesky_options *given,
                                   mopla_cholesky_options *options);

/* Report the fraction `done` to the options' monitor. Returns MOPLA_CANCELLED if it asks to stop. Collective.
 */
static inline mopla_status cholesky_call_monitor(mopla_context *ctx, const mopla_cholesky_options *options,
                                                 double done)
{
    return call_work_monitor(ctx, options->monitor, options->monitor_user, done);
}

#endif
