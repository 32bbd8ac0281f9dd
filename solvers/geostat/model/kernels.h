/* The back end's kernels for covariances. Each is called from a task of a batch of tiles. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_KERNELS_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_KERNELS_H

#include "core/context.h"
#include "core/operator/tile.h"
#include "solvers/geostat/model/correlation.h"

struct neighbour_pass; /* solvers/geostat/neighbours/pass.h */

typedef struct geostat_kernels {
    void (*covariance)(mopla_context *ctx, const covariance_block *block, const tile *T);
    /* Rows `first` to `end` of the pass. `work` has room for `lanes` sites, which are taken at a time. */
    void (*pass_sites)(mopla_context *ctx, const struct neighbour_pass *pass, int64_t first, int64_t end,
                       double *work);
    int lanes;
} geostat_kernels;

#endif
