/* Block-Jacobi's set-up: extract, invert, pack. */
#include "cuda/launch.cuh"

/* A team is as many adjacent threads of a warp as the largest block has rows, to the next power of two. */
#define TEAM_INLINE DEVICE_INLINE
#define TEAM_SYNC(team) __syncwarp(team_mask((team).size))
#include "solvers/precond/block_jacobi/block_inverse.h"
#include "sparse/sliced/entries.h"

static __global__ void mopla_extract_kernel(sliced pattern, mopla_view values, dense_blocks blocks)
{
    const int lane = (int)threadIdx.x % LANES;
    FOR_GRID (i, pattern.slice_count, LANES)
        if (lane < pattern.slices[i].lanes)
            block_extract_lane(&blocks, &pattern, &pattern.slices[i], lane, &values);
}

void cuda_extract_blocks(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                         const dense_blocks *blocks)
{
    launch(ctx, mopla_extract_kernel, blocks_for(ctx, rows->slice_count * LANES), BLOCK, *rows, *values,
           *blocks);
}

/* As many threads as have room for a row each in 48 KB of shared memory. */
enum { INVERTING_BLOCK = 128 };

static __global__ void __launch_bounds__(INVERTING_BLOCK)
    mopla_invert_kernel(dense_blocks blocks, int team_size, mopla_format storage, double accuracy)
{
    __shared__ double matrices[INVERTING_BLOCK * (MOPLA_MAX_JACOBI_BLOCK + 1)], columns[INVERTING_BLOCK];
    __shared__ int pivot_rows[INVERTING_BLOCK];
    const int teams = INVERTING_BLOCK / team_size, index = (int)threadIdx.x / team_size,
              first = index * team_size;
    /* The odd stride keeps the teams of a warp in different banks. */
    const team t = {(int)threadIdx.x - first, team_size, matrices + index * (team_size * team_size + 1),
                    columns + first, pivot_rows + first};
    for (int64_t b = (int64_t)blockIdx.x * teams + index; b < blocks.count; b += (int64_t)gridDim.x * teams)
        block_prepare(t, &blocks, b, storage, accuracy);
}

void cuda_invert_blocks(mopla_context *ctx, const dense_blocks *blocks, mopla_format storage, double accuracy)
{
    int team_size = 1;
    while (team_size < blocks->largest)
        team_size *= 2;
    launch(ctx, mopla_invert_kernel, blocks_for(ctx, blocks->count * team_size, INVERTING_BLOCK),
           INVERTING_BLOCK, *blocks, team_size, storage, accuracy);
}

static __global__ void mopla_pack_kernel(dense_blocks from, packed_blocks to)
{
    const int lane = (int)threadIdx.x % LANES;
    FOR_GRID (index, to.batch_count, WARP) {
        const block_batch *b = to.batches + index;
        for (int i = (int)threadIdx.x % WARP / LANES; i < b->size && lane < b->lanes; i += WARP / LANES)
            batch_pack_row((mopla_format)b->format, BY_COLUMNS, &from, b, lane, i, to.data + b->offset);
    }
}

void cuda_pack_blocks(mopla_context *ctx, const dense_blocks *from, const packed_blocks *to)
{
    launch(ctx, mopla_pack_kernel, blocks_for(ctx, to->batch_count * WARP), BLOCK, *from, *to);
}
