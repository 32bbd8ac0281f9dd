/* PageRank's sweep. A warp takes a piece of a hub, and a thread any other row. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"
#include "sparse/graph/layout.h"

enum { IN_FLIGHT = 4 };

DEVICE_INLINE double weight_at(const mopla_view &weights, int64_t at)
{
    return !weights.data                   ? 1
           : weights.format == MOPLA_SEG32 ? mopla_load(MOPLA_SEG32, weights.planes, &weights, at)
           : weights.format == MOPLA_FP64  ? mopla_load(MOPLA_FP64, 1, &weights, at)
                                           : mopla_load(MOPLA_SEG16, weights.planes, &weights, at);
}

/* One thread's part of a block that a team shares. The loads of a batch are all issued before one is used. */
template <mopla_format format, int team>
DEVICE_INLINE double sum_block(const arc_blocks &arcs, const pull &p, int64_t block)
{
    const int64_t end = arcs.first_step[block + 1] * LANES;
    double sum = 0;
#pragma unroll 1
    for (int64_t at = arcs.first_step[block] * LANES + threadIdx.x % team; at < end; at += IN_FLIGHT * team) {
        int32_t source[IN_FLIGHT];
        double share[IN_FLIGHT];
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            source[k] = at + k * team < end ? arcs.source[at + k * team] : (int32_t)arcs.nodes;
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            share[k] = load(format, 1, p.shares, source[k]);
#pragma unroll
        for (int k = 0; k < IN_FLIGHT; k++)
            sum = at + k * team < end ? fma(weight_at(p.weights, at + k * team), share[k], sum) : sum;
    }
    return sum;
}

template <mopla_format format, int planes> static __global__ void mopla_pieces_kernel(arc_blocks arcs, pull p)
{
    FOR_GRID (piece, arcs.pieces, WARP) {
        const double sum = team_sum(sum_block<format, WARP>(arcs, p, piece), WARP);
        if (threadIdx.x % WARP == 0)
            p.piece_sums[piece] = sum;
    }
}

static __global__ void mopla_join_hubs_kernel(arc_blocks arcs, pull p)
{
    FOR_GRID (hub, arcs.hubs, 1)
        join_pieces(&arcs, &p, hub);
}

template <mopla_format format, int planes> static __global__ void mopla_slices_kernel(arc_blocks arcs, pull p)
{
    FOR_GRID (i, arcs.nodes - arcs.hubs, 1)
        p.r[arcs.hubs + i] =
            fma(p.damping, sum_block<format, LANES>(arcs, p, arcs.pieces + i / LANES), p.r[arcs.hubs + i]);
}

void cuda_pull(mopla_context *ctx, const arc_blocks *arcs, const pull *p)
{
    void (*kernel)(arc_blocks, pull);
    if (arcs->hubs > 0) {
        DISPATCH_SHARES(&p->shares, CHOOSE_KERNEL, kernel, mopla_pieces_kernel);
        launch(ctx, kernel, blocks_for(ctx, arcs->pieces * WARP), BLOCK, *arcs, *p);
        launch(ctx, mopla_join_hubs_kernel, blocks_for(ctx, arcs->hubs), BLOCK, *arcs, *p);
    }
    if (arcs->slices > 0) {
        DISPATCH_SHARES(&p->shares, CHOOSE_KERNEL, kernel, mopla_slices_kernel);
        launch(ctx, kernel, blocks_for(ctx, arcs->nodes - arcs->hubs), BLOCK, *arcs, *p);
    }
}
