/* The product of a packed block matrix. A warp takes one row of the blocks of a slice: LANES lanes, at every
 * fourth step. */
#include "cuda/load.cuh"

enum { STEPS_TOGETHER = WARP / LANES, LIST_BLOCK = 1024 };

template <mopla_format format>
DEVICE_INLINE void multiply_item(const block_slices &A, const block_product &p, int64_t item)
{
    const int64_t k = item / A.height;
    const int i = (int)(item % A.height), lane = (int)threadIdx.x % LANES;
    const block_slice *s = A.slices + k;
    const uint16_t *indices = A.indices + (int64_t)s->index_start * LANES;
    const int32_t base = s->base;
    double sum = 0;
    for (unsigned step = threadIdx.x % WARP / LANES, steps = s->steps, first = s->first_step; step < steps;
         step += STEPS_TOGETHER) {
        const double *x = p.x + block_slice_column(indices, base, step, lane) * A.width;
        const int64_t value = ((int64_t)(first + step) * A.width * A.height + i) * LANES + lane;
#pragma unroll 1
        for (int j = 0; j < A.width; j++)
            sum = fma(load(format, 1, A.values, value + (int64_t)j * A.height * LANES), x[j], sum);
    }
    for (int other = LANES; other < WARP; other *= 2)
        sum += __shfl_xor_sync(~0u, sum, other);
    if (threadIdx.x % WARP < LANES && k * LANES + lane < A.rows)
        block_product_finish(&p, sum, block_slice_row(&A, k, lane) * A.height + i);
}

template <mopla_format format>
static __global__ void __launch_bounds__(BLOCK, 4)
    mopla_block_multiply_kernel(block_slices A, block_product p)
{
    FOR_GRID (item, A.slice_count * A.height, WARP)
        multiply_item<format>(A, p, item);
}

void cuda_block_multiply(mopla_context *ctx, const block_slices *A, const block_product *p)
{
    const mopla_format format = A->values.format;
    launch(ctx,
           format == MOPLA_FP16   ? mopla_block_multiply_kernel<MOPLA_FP16>
           : format == MOPLA_FP32 ? mopla_block_multiply_kernel<MOPLA_FP32>
                                  : mopla_block_multiply_kernel<FORMAT_AT_RUN_TIME>,
           blocks_for(ctx, A->slice_count * A->height * WARP), BLOCK, *A, *p);
}

/* One block makes all the products, so a barrier is enough between them. */
static __global__ void __launch_bounds__(LIST_BLOCK)
    mopla_block_list_kernel(int count, const listed_product *list)
{
    for (const listed_product *next = list; next < list + count; next++) {
        for (int64_t item = threadIdx.x / WARP; item < next->A.slice_count * next->A.height;
             item += LIST_BLOCK / WARP)
            if (next->A.values.format == MOPLA_FP16)
                multiply_item<MOPLA_FP16>(next->A, next->p, item);
            else
                multiply_item<FORMAT_AT_RUN_TIME>(next->A, next->p, item);
        __syncthreads();
    }
}

void cuda_block_multiply_list(mopla_context *ctx, int count, const listed_product *list)
{
    launch(ctx, mopla_block_list_kernel, 1, LIST_BLOCK, count, list);
}
