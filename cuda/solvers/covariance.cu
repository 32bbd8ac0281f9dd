/* Filling a tile with covariances. */
#include "cuda/dense/tile.cuh"

static __global__ void mopla_covariance_kernel(covariance_block block, tile T)
{
    FOR_GRID (col, T.cols, BLOCK)
        FOR_ROWS (row, T.rows)
            static_cast<double *>(T.data)[row + col * T.leading] =
                block.variance *
                    correlation_at(&block.correlation, covariance_distance(&block, row, (int)col)) +
                (row - col == block.nugget_offset ? covariance_diagonal(&block, row) : 0);
}

void cuda_covariance(mopla_context *ctx, const covariance_block *block, const tile *T)
{
    launch_by_columns(ctx, mopla_covariance_kernel, T, *block, *T);
}
