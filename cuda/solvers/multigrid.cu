/* The passes over multigrid's finest nodes. */
#include "cuda/launch.cuh"

static __global__ void __launch_bounds__(BLOCK, 4) mopla_scale_nodes_kernel(int64_t nodes, scaling_pass pass)
{
    FOR_GRID (node, nodes, 1)
        scale_node(pass.stage, pass.size, &pass, node);
}

void cuda_scale_nodes(mopla_context *ctx, int64_t nodes, const scaling_pass *pass)
{
    launch(ctx, mopla_scale_nodes_kernel, blocks_for(ctx, nodes), BLOCK, nodes, *pass);
}
