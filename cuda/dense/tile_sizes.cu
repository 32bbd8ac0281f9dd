/* The tile kernels with which refinement judges each equation by the sizes of its own terms. */
#include "cuda/dense/tile.cuh"
#include "cuda/kernels.h"

static __global__ void mopla_take_sizes_kernel(tile from, size_floor floor, tile to)
{
    FOR_GRID (col, to.cols, BLOCK)
        FOR_ROWS (row, to.rows)
            static_cast<double *>(to.data)[row + col * to.leading] =
                floored_size(static_cast<const double *>(from.data)[row + col * from.leading], &floor, row);
}

void cuda_take_sizes(mopla_context *ctx, const tile *from, const size_floor *floor, const tile *to)
{
    launch_by_columns(ctx, mopla_take_sizes_kernel, to, *from, *floor, *to);
}

static __global__ void mopla_sift_kernel(tile T, double tolerance, tile sizes)
{
    FOR_GRID (col, T.cols, BLOCK)
        FOR_ROWS (row, T.rows) {
            double *result = static_cast<double *>(sizes.data) + row + col * sizes.leading;
            *result = sifted(static_cast<const double *>(T.data)[row + col * T.leading], *result, tolerance);
        }
}

void cuda_sift(mopla_context *ctx, const tile *T, double tolerance, const tile *sizes)
{
    launch_by_columns(ctx, mopla_sift_kernel, T, *T, tolerance, *sizes);
}
