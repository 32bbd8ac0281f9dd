/* Launching a kernel, and sharing its items among the threads. */
#ifndef MOPLA_CUDA_LAUNCH_CUH
#define MOPLA_CUDA_LAUNCH_CUH

#include <cuda_runtime.h>

#include "cuda/kernels.h"

#define DEVICE_INLINE static __device__ __forceinline__

enum { WARP = 32, BLOCK = 256 };

/* Blocks for this many threads, as far as the GPU's limit allows. Kernels loop over the rest. */
static inline int blocks_for(const mopla_context *ctx, int64_t threads, int block = BLOCK)
{
    return (int)max64(1, min64(divide_up(threads, block), ctx->gpu->max_blocks));
}

template <typename T> struct converted {
    using type = T;
};

/* Queue a kernel on the context's stream. The arguments convert to its parameters, as in a call. */
template <typename... Parameters>
static void launch_with_shared(mopla_context *ctx, void (*kernel)(Parameters...), int blocks, int block,
                               size_t shared_bytes, typename converted<Parameters>::type... arguments)
{
    void *addresses[] = {&arguments...};
    const cudaKernelNodeParams node = {(void *)kernel,         dim3(blocks), dim3(block),
                                       (unsigned)shared_bytes, addresses,    nullptr};
    if (ctx->gpu->recording)
        cuda_record_kernel(ctx->gpu, &node);
    else
        CUDA_QUEUE(ctx->gpu, cudaLaunchKernel, kernel, dim3(blocks), dim3(block), addresses, shared_bytes);
}

template <typename... Parameters>
static void launch(mopla_context *ctx, void (*kernel)(Parameters...), int blocks, int block,
                   typename converted<Parameters>::type... arguments)
{
    launch_with_shared(ctx, kernel, blocks, block, 0, arguments...);
}

/* Share [0, n) among teams of `threads` adjacent threads, in a grid of BLOCK threads a block. */
#define FOR_GRID(i, n, threads)                                                                    \
    for (int64_t i = (int64_t)blockIdx.x * (BLOCK / (threads)) + threadIdx.x / (threads); i < (n); \
         i += (int64_t)gridDim.x * (BLOCK / (threads)))

/* The lanes of this thread's team, for a power of two of adjacent threads within a warp. */
DEVICE_INLINE unsigned team_mask(int threads)
{
    return ~0u >> (WARP - threads) << (threadIdx.x % WARP & -threads);
}

/* The sum of `value` over a team of adjacent threads. Every thread of the team calls this, and gets the same
 * sum. */
DEVICE_INLINE double team_sum(double value, int threads)
{
    for (int other = threads / 2; other > 0; other /= 2)
        value += __shfl_xor_sync(team_mask(threads), value, other);
    return value;
}

#endif
