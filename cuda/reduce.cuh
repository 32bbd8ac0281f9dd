/* Reductions in a fixed order: each block leaves a partial result, and a second kernel merges those. */
#ifndef MOPLA_CUDA_REDUCE_CUH
#define MOPLA_CUDA_REDUCE_CUH

#include "cuda/launch.cuh"

/* The two sums of a residual update. */
struct sum_pair {
    double rz, rr;
};

template <int count> struct sum_array {
    double at[count];
};

template <int count> DEVICE_INLINE void merge(sum_array<count> &into, const sum_array<count> &other)
{
#pragma unroll
    for (int k = 0; k < count; k++)
        into.at[k] += other.at[k];
}

DEVICE_INLINE void merge(double &into, const double &other)
{
    into += other;
}

DEVICE_INLINE void merge(sum_pair &into, const sum_pair &other)
{
    into.rz += other.rz;
    into.rr += other.rr;
}

DEVICE_INLINE void merge(value_stats &into, const value_stats &other)
{
    stats_merge(&into, &other);
}

/* Merge `value` over the block. Every thread calls this, with a barrier between two calls. True in the one
 * thread whose value is then the block's. */
template <typename T> DEVICE_INLINE bool merge_block(T &value)
{
    __shared__ T values[BLOCK];
    const int thread = (int)threadIdx.x;
    values[thread] = value;
    __syncthreads();
    if (thread >= WARP)
        return false;
    for (int other = thread + WARP; other < BLOCK; other += WARP)
        merge(value, values[other]);
    for (int width = WARP / 2; width > 0; width /= 2) {
        if (thread >= width && thread < 2 * width)
            values[thread] = value;
        __syncwarp();
        if (thread < width)
            merge(value, values[thread + width]);
    }
    return thread == 0;
}

template <typename T> DEVICE_INLINE void leave_partial(T value, T *partials)
{
    if (merge_block(value))
        partials[blockIdx.x] = value;
}

template <typename T>
static __global__ void merge_partials_kernel(const T *partials, int count, T value, bool onto_result,
                                             T *result)
{
    for (int i = (int)threadIdx.x; i < count; i += BLOCK)
        merge(value, partials[i]);
    if (!merge_block(value))
        return;
    if (onto_result)
        merge(value, *result);
    *result = value;
}

template <typename T> static T *partials_of(const mopla_context *ctx)
{
    static_assert(sizeof(T) <= sizeof(value_stats), "the buffer has room for a value_stats from each block");
    return static_cast<T *>(ctx->gpu->partials);
}

/* *result = what `blocks` blocks have left, merged with its old value if `onto_result`. */
template <typename T>
static void merge_partials(mopla_context *ctx, int blocks, T *result, bool onto_result = false,
                           T identity = T())
{
    launch(ctx, merge_partials_kernel<T>, 1, BLOCK, partials_of<T>(ctx), blocks, identity, onto_result,
           result);
}

/* The blocks for a kernel that ends in a reduction. Each thread gets several items, which spreads the
 * reduction's cost. */
static inline int reducing_blocks_for(const mopla_context *ctx, int64_t items)
{
    return blocks_for(ctx, divide_up(items, 4));
}

#endif
