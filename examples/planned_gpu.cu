/* The kernels of planned.c on a GPU. They name no format: each view brings the plan's. */
#include <cuda_runtime.h>

#include "planned.h"

enum { BLOCK = 256, WARP = 32 };

static __device__ __forceinline__ int64_t thread_number()
{
    return (int64_t)blockIdx.x * BLOCK + threadIdx.x;
}

static __device__ __forceinline__ bool is_inside(int64_t k, int64_t n)
{
    return k >= n && k < n * (n - 1) && k % n > 0 && k % n < n - 1;
}

static __global__ void relax(operands o)
{
    const int64_t k = thread_number(), n = o.n;
    if (is_inside(k, n))
        mopla_put(&o.to, k,
                  (mopla_get(&o.from, k - n) + mopla_get(&o.from, k + n) + mopla_get(&o.from, k - 1) +
                   mopla_get(&o.from, k + 1)) /
                          4 +
                      HEAT_SOURCE);
    else if (k < n * n)
        mopla_put(&o.to, k, mopla_get(&o.from, k));
}

static __global__ void blur(operands o)
{
    const int64_t k = thread_number(), n = o.n;
    if (k >= n * n)
        return;
    double sum = 0;
    for (int row = -1; row <= 1 && is_inside(k, n); row++)
        for (int col = -1; col <= 1; col++)
            sum += (row ? 1 : 2) * (col ? 1 : 2) * mopla_get(&o.from, k + row * n + col);
    mopla_put(&o.to, k, is_inside(k, n) ? sum / 16 : mopla_get(&o.from, k));
}

static __global__ void multiply(operands o)
{
    const int64_t i = thread_number();
    if (i >= o.n)
        return;
    double sum = 0;
#pragma unroll 8
    for (int64_t j = 0; j < o.n; j++)
        sum += mopla_get(&o.A, j * o.n + i) * mopla_get(&o.from, j);
    mopla_put(&o.to, i, sum / (double)o.n);
}

/* A warp to a column. */
static __global__ void multiply_transposed(operands o)
{
    const int64_t j = thread_number() / WARP, lane = thread_number() % WARP;
    if (j >= o.n)
        return;
    double sum = 0;
    for (int64_t i = lane; i < o.n; i += WARP)
        sum += mopla_get(&o.A, j * o.n + i) * mopla_get(&o.from, i);
    for (int distance = 1; distance < WARP; distance *= 2)
        sum += __shfl_xor_sync(~0u, sum, distance);
    if (lane == 0)
        mopla_put(&o.to, j, sum / (double)o.n);
}

/* On the default stream, which is the context's. */
bool launch_on_gpu(kernel which, operands o)
{
    void (*const kernels[])(operands) = {relax, blur, multiply, multiply_transposed};
    const int64_t threads[] = {o.n * o.n, o.n * o.n, o.n, o.n * WARP};
    void *arguments[] = {&o};
    return cudaLaunchKernel(kernels[which], (unsigned)((threads[which] + BLOCK - 1) / BLOCK), BLOCK,
                            arguments, 0, nullptr) == cudaSuccess;
}
