/* Sharing a tile's entries among threads. A block takes a column, so that its threads are adjacent in memory
 * and need no division. */
#ifndef MOPLA_CUDA_DENSE_TILE_CUH
#define MOPLA_CUDA_DENSE_TILE_CUH

#include "cuda/launch.cuh"

#define FOR_ROWS(row, rows) for (int row = (int)threadIdx.x; row < (rows); row += BLOCK)

template <typename... Parameters, typename... Arguments>
static void launch_by_columns(mopla_context *ctx, void (*kernel)(Parameters...), const tile *T,
                              Arguments... arguments)
{
    launch(ctx, kernel, blocks_for(ctx, T->cols, 1), BLOCK, arguments...);
}

#endif
