/* Reductions in a fixed order: each block leaves a partial result, and the last to finish merges those. */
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
template <int block = BLOCK, typename T> DEVICE_INLINE bool merge_block(T &value)
{
    __shared__ T values[block];
    const int thread = (int)threadIdx.x;
    values[thread] = value;
    __syncthreads();
    if (thread >= WARP)
        return false;
    for (int other = thread + WARP; other < block; other += WARP)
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

/* A reduction over a kernel's whole grid. */
template <typename T> struct grid_reduction {
    T *result;        /* NULL if none is wanted */
    bool onto_result; /* merge with its old value */
    T *partials;
    unsigned *ticket;
};

template <typename T> static T *partials_of(const mopla_context *ctx)
{
    static_assert(sizeof(T) <= sizeof(value_stats), "the buffer has room for a value_stats from each block");
    return static_cast<T *>(ctx->gpu->partials);
}

template <typename T>
static grid_reduction<T> reduce_into(const mopla_context *ctx, void *result, bool onto_result = false)
{
    return {static_cast<T *>(result), onto_result, partials_of<T>(ctx), ctx->gpu->ticket};
}

/* Merge `value` over the grid. Every thread calls this once, at the kernel's end. The fences make the other
 * blocks' partial results visible to the one that takes the last ticket. No block waits for another. */
template <int block = BLOCK, typename T>
DEVICE_INLINE void reduce_grid(T value, const grid_reduction<T> &r, const T &identity = T())
{
    __shared__ bool is_last;
    if (!r.result)
        return;
    bool has_result = merge_block<block>(value);
    if (gridDim.x > 1) {
        if (has_result) {
            r.partials[blockIdx.x] = value;
            __threadfence();
            is_last = atomicInc(r.ticket, gridDim.x - 1) == gridDim.x - 1;
            __threadfence();
        }
        __syncthreads();
        if (!is_last)
            return;
        value = identity;
        for (unsigned i = threadIdx.x; i < gridDim.x; i += block)
            merge(value, r.partials[i]);
        has_result = merge_block<block>(value);
    }
    if (!has_result)
        return;
    if (r.onto_result)
        merge(value, *r.result);
    *r.result = value;
}

/* The blocks for a kernel that ends in a reduction. Each thread gets several items, which spreads the
 * reduction's cost. */
static inline int reducing_blocks_for(const mopla_context *ctx, int64_t items)
{
    return blocks_for(ctx, divide_up(items, 4));
}

#endif
