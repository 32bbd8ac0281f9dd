/* The factor as the geostatistics sees it. */
#ifndef MOPLA_DENSE_CHOLESKY_CHOLESKY_H
#define MOPLA_DENSE_CHOLESKY_CHOLESKY_H

#include "dense/cholesky/triangle.h"
#include "dense/tile/general.h"

typedef struct cholesky {
    mopla_operator base;
    triangle L;
    bool low_rank;
    mopla_cholesky_options options;
    mopla_cholesky_info report;
    double unit; /* an even power of two near the largest entry of the matrix that the tiles factor */
    equilibration scaling; /* has no rows until refinement asks for it */
} cholesky;

mopla_status cholesky_read_options(mopla_context *ctx, const mopla_cholesky_options *given,
                                   mopla_cholesky_options *options);

/* Tell the options' monitor; MOPLA_CANCELLED if it asks to stop. */
mopla_status cholesky_call_monitor(mopla_context *ctx, const mopla_cholesky_options *options, double done);

#endif
