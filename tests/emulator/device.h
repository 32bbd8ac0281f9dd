/* The CUDA language for g++. This is included before each kernel source, which is otherwise unchanged. */
#ifndef MOPLA_TESTS_EMULATOR_DEVICE_H
#define MOPLA_TESTS_EMULATOR_DEVICE_H

/* NOLINTBEGIN(bugprone-reserved-identifier): the names are CUDA's */

/* Blocks run one at a time, and the checker knows thread-local storage as shared memory. */
#define __shared__ thread_local
#define __forceinline__ inline __attribute__((always_inline))
#define __launch_bounds__(...)

#include <cstdint>
#include <cstring>
#include <utility>

#include <cuda_runtime.h>

extern "C" {
extern const uint3 threadIdx, blockIdx, blockDim, gridDim; /* constant, so that reads are not instrumented */

cudaError_t emulator_launch(const char *name, void (*thread)(const void *call), const void *call,
                            size_t call_bytes, dim3 grid, dim3 block, cudaStream_t stream);
void emulator_barrier(int line);
void emulator_warp_barrier(unsigned mask, int line);
uint64_t emulator_shuffle(unsigned mask, uint64_t bits, unsigned source_lane, int line);
void emulator_atomic_add(double *address, double value);
unsigned emulator_atomic_increment(unsigned *address, unsigned last);
void emulator_fence();
void emulator_load(const void *address, size_t bytes, void *value);
void emulator_bound_shared(const void *unused, size_t bytes);
size_t emulator_shared_limit(const void *kernel);
void emulator_know_kernel(const void *kernel, cudaError_t (*launch)(const cudaKernelNodeParams *));
void __tsan_read_range(void *address, long bytes);
void __tsan_write_range(void *address, long bytes);

/* The compiler instruments these only where it turns them into one assignment. */
extern __forceinline__ __attribute__((gnu_inline)) void *memcpy(void *to, const void *from,
                                                                size_t bytes) noexcept
{
    if (!__builtin_constant_p(bytes) || (bytes != 4 && bytes != 8)) {
        __tsan_read_range(const_cast<void *>(from), bytes);
        __tsan_write_range(to, bytes);
    }
    return __builtin_memcpy(to, from, bytes);
}

extern __forceinline__ __attribute__((gnu_inline)) void *memset(void *to, int byte, size_t bytes) noexcept
{
    __tsan_write_range(to, bytes);
    return __builtin_memset(to, byte, bytes);
}
}

#define __syncthreads() emulator_barrier(__LINE__)

static __forceinline__ void __syncwarp(unsigned mask = ~0u, int line = __builtin_LINE())
{
    emulator_warp_barrier(mask, line);
}

template <typename T>
static __forceinline__ T __shfl_sync(unsigned mask, T value, int lane, int line = __builtin_LINE())
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = emulator_shuffle(mask, bits, lane, line);
    memcpy(&value, &bits, sizeof value);
    return value;
}

template <typename T>
static __forceinline__ T __shfl_xor_sync(unsigned mask, T value, int flipped, int line = __builtin_LINE())
{
    return __shfl_sync(mask, value, int(threadIdx.x % 32) ^ flipped, line);
}

/* For a mask of a power of two of adjacent lanes. */
static __forceinline__ int __any_sync(unsigned mask, int predicate, int line = __builtin_LINE())
{
    for (int flipped = 1; flipped < __builtin_popcount(mask); flipped *= 2)
        predicate |= __shfl_xor_sync(mask, predicate, flipped, line);
    return predicate != 0;
}

/* The old value is not returned, since nothing orders what follows from it. */
static __forceinline__ void atomicAdd(double *address, double value)
{
    emulator_atomic_add(address, value);
}

static __forceinline__ unsigned atomicInc(unsigned *address, unsigned last)
{
    return emulator_atomic_increment(address, last);
}

static __forceinline__ void __threadfence()
{
    emulator_fence();
}

/* The loads with a hint for the cache. */
template <typename T> static __forceinline__ T __ldg(const T *address)
{
    T value;
    emulator_load(address, sizeof value, &value);
    return value;
}

template <typename T> static __forceinline__ T __ldcs(const T *address)
{
    return __ldg(address);
}

/* NOLINTEND(bugprone-reserved-identifier) */

/* What a kernel declares as `extern __shared__ double dynamic_shared[]`. */
inline thread_local double dynamic_shared[32 << 10];

template <typename... Parameters, size_t... index>
static cudaError_t emulator_bind(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                                 size_t shared_bytes, cudaStream_t stream, std::index_sequence<index...>)
{
    if (shared_bytes > emulator_shared_limit(reinterpret_cast<const void *>(kernel)))
        return cudaErrorInvalidValue;
    const auto call = [kernel, shared_bytes](Parameters... copies) {
        return [=] {
            if (threadIdx.x == 0 || threadIdx.x == blockDim.x - 1) /* one of them runs first */
                emulator_bound_shared(reinterpret_cast<char *>(dynamic_shared) + shared_bytes,
                                      sizeof dynamic_shared - shared_bytes);
            kernel(copies...);
        };
    }(*static_cast<Parameters *>(arguments[index])...);
    const auto thread = [](const void *bound) { (*static_cast<decltype(call) *>(bound))(); };
    return emulator_launch("a kernel of " __BASE_FILE__, thread, &call, sizeof call, grid, block, stream);
}

/* A closer match than the toolkit's own template, and one that knows the arguments' types. */
template <typename... Parameters>
static cudaError_t cudaLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                                    size_t shared_bytes, cudaStream_t stream)
{
    emulator_know_kernel(reinterpret_cast<const void *>(kernel), [](const cudaKernelNodeParams *node) {
        return emulator_bind(reinterpret_cast<decltype(kernel)>(node->func), node->gridDim, node->blockDim,
                             node->kernelParams, node->sharedMemBytes, nullptr,
                             std::index_sequence_for<Parameters...>());
    });
    return emulator_bind(kernel, grid, block, arguments, shared_bytes, stream,
                         std::index_sequence_for<Parameters...>());
}

#endif
