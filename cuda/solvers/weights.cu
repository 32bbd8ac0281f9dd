/* The passes over the equations' weights. */
#include "cuda/reduce.cuh"

static __global__ void mopla_weights_kernel(int64_t n, weight_pass pass, grid_reduction<double> total)
{
    double sum = 0;
    FOR_GRID (i, n, 1)
        sum += weight_step(pass.stage, &pass, i);
    reduce_grid(sum, total);
}

void cuda_pass_weights(mopla_context *ctx, int64_t n, const weight_pass *pass, double *sum)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_weights_kernel, blocks, BLOCK, n, *pass, reduce_into<double>(ctx, sum));
}
