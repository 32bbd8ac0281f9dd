/* LSQR's passes over the columns. */
#include "cuda/reduce.cuh"

using column_sums = sum_array<COLUMN_SUMS>;

static __global__ void __launch_bounds__(BLOCK, 4)
    mopla_columns_kernel(int64_t n, column_pass pass, grid_reduction<column_sums> total)
{
    const double beta = column_beta(&pass);
    column_sums sums = {};
    FOR_GRID (j, n, 1)
        column_step(pass.stage, &pass, j, beta, sums.at);
    reduce_grid(sums, total);
}

void cuda_pass_columns(mopla_context *ctx, int64_t n, const column_pass *pass, double *sums)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_columns_kernel, blocks, BLOCK, n, *pass, reduce_into<column_sums>(ctx, sums));
}
