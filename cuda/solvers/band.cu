/* The banded preconditioner, with a thread to a row of A or to a block of the factor. */
#include "cuda/launch.cuh"

#define WALK_INLINE DEVICE_INLINE
#define WALK_ADD(sum, term) atomicAdd(&(sum), term)
#include "solvers/lsqr/band/row_walk.h"

enum { WALK_BLOCK = 64 }; /* threads, each of which keeps a run in shared memory */

template <part_layout layout>
static __global__ void mopla_walk_kernel(matrix_part part, mopla_view values, row_walk walk, double *sums)
{
    __shared__ double rooms[WALK_BLOCK][WIDEST_BAND + 1];
    for (int64_t item = (int64_t)blockIdx.x * WALK_BLOCK + threadIdx.x; item < row_pass_items(&part);
         item += (int64_t)gridDim.x * WALK_BLOCK)
        walk_item(values.format, values.planes, walk.stage, layout, &part, &values, &walk, item,
                  rooms[threadIdx.x], sums);
}

void cuda_walk_rows(mopla_context *ctx, const stored_rows *A, const row_walk *walk, const walk_sums *sums)
{
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        if (part->layout != LAYOUT_TILED)
            launch(ctx,
                   part->layout == LAYOUT_RUNS     ? mopla_walk_kernel<LAYOUT_RUNS>
                   : part->layout == LAYOUT_SLICED ? mopla_walk_kernel<LAYOUT_SLICED>
                                                   : mopla_walk_kernel<LAYOUT_CSR>,
                   blocks_for(ctx, row_pass_items(part), WALK_BLOCK), WALK_BLOCK, *part,
                   part_exact_values(part), *walk, sums->first);
}

static __global__ void mopla_band_kernel(band_factor factor, const double *x, double *y)
{
    FOR_GRID (block, factor.block_count, 1)
        band_solve_block(&factor, block, x, y);
}

void cuda_band_solve(mopla_context *ctx, const band_factor *factor, const double *x, double *y)
{
    launch(ctx, mopla_band_kernel, blocks_for(ctx, factor->block_count), BLOCK, *factor, x, y);
}
