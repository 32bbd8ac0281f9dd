/* The back end's kernels for covariances. Its entry is called from a task of a batch of tiles. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_KERNELS_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_KERNELS_H

#include "core/context.h"
#include "core/operator/tile.h"
#include "solvers/geostat/model/correlation.h"

typedef struct geostat_kernels {
    void (*covariance)(mopla_context *ctx, const covariance_block *block, const tile *T);
} geostat_kernels;

#endif
