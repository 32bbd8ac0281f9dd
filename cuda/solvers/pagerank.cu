/* PageRank's pass over the nodes. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

using node_sums = sum_array<NODE_SUMS>;

template <mopla_format format, int planes>
static __global__ void mopla_nodes_kernel(int64_t n, node_pass pass, grid_reduction<node_sums> total)
{
    node_sums sums = {};
    FOR_GRID (i, n, 1)
        node_step(format, pass.stage, &pass, pass.first + i, sums.at);
    reduce_grid(sums, total);
}

void cuda_pass_nodes(mopla_context *ctx, int64_t n, const node_pass *pass, double *sums)
{
    void (*kernel)(int64_t, node_pass, grid_reduction<node_sums>);
    DISPATCH_SHARES(&pass->shares, CHOOSE_KERNEL, kernel, mopla_nodes_kernel);
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, kernel, blocks, BLOCK, n, *pass, reduce_into<node_sums>(ctx, sums, true));
}
