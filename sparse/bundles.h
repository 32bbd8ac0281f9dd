/* From a matrix and a partition to its packed inverse blocks. */
#ifndef MOPLA_SPARSE_BUNDLES_H
#define MOPLA_SPARSE_BUNDLES_H

#include "sparse/partition.h"

typedef struct inverse_blocks {
    packed_blocks packed;
    int64_t bytes;
    mopla_format_set formats;
} inverse_blocks;

/* Release `inverse` whether or not this succeeds. */
mopla_status inverse_blocks_create(const mopla_operator *A, const partition *blocks,
                                   const mopla_block_jacobi_options *options, inverse_blocks *inverse);
void inverse_blocks_release(mopla_context *ctx, inverse_blocks *inverse);

mopla_status refuse_singular(const mopla_operator *A, int64_t first, int64_t end);

#endif
