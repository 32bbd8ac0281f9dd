/* The passes over the equations' weights. */
#include "cuda/reduce.cuh"

static __global__ void weights_kernel(int64_t n, weight_pass pass, double *partials)
{
    double sum = 0;
    FOR_GRID (i, n, 1)
        sum += weight_step(pass.stage, &pass, i);
    if (partials)
        leave_partial(sum, partials);
}

void cuda_pass_weights(mopla_context *ctx, int64_t n, const weight_pass *pass, double *sum)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, weights_kernel, blocks, BLOCK, n, *pass, sum ? partials_of<double>(ctx) : nullptr);
    if (sum)
        merge_partials(ctx, blocks, sum);
}
