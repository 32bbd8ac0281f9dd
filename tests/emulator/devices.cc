/* The driver and its GPUs, and which of them is current. */
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>

#include <cuda.h>

#include "tests/emulator/emulator.h"

struct CUctx_st {
};

namespace emulator
{

enum { MAX_GPUS = 8 };

std::recursive_mutex api;
cudaError_t fault = cudaSuccess;
static allocations unwatched;
allocations *counted = &unwatched;
static CUctx_st contexts[MAX_GPUS];
static thread_local CUcontext current;
static thread_local int last_set;
static std::map<const void *, size_t> shared_limits; /* of the kernels that have asked for more */

void fail(const char *format, ...) // NOLINT(cert-dcl50-cpp)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("CUDA emulator: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    abort();
}

static int setting(const char *name, int otherwise)
{
    const char *text = getenv(name);
    return text ? int(strtol(text, nullptr, 10)) : otherwise;
}

static int gpus()
{
    return std::min<int>(setting("EMULATED_GPUS", 2), MAX_GPUS);
}

static bool is_order(const char *name) noexcept
{
    const char *order = getenv("EMULATED_ORDER");
    return order && strcmp(order, name) == 0;
}

const bool reversed = is_order("reverse");

/* As in the runtime, a call that needs a GPU starts the first if the thread has none. */
int current_device()
{
    current = current ? current : contexts;
    return int(current - contexts);
}

static CUresult get_context(CUcontext *context)
{
    *context = current;
    return CUDA_SUCCESS;
}

static CUresult set_context(CUcontext context)
{
    current = context;
    return CUDA_SUCCESS;
}

} // namespace emulator

using namespace emulator;

extern "C" {

cudaError_t cudaDriverGetVersion(int *version)
{
    *version = setting("EMULATED_DRIVER", CUDART_VERSION);
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count)
{
    if (setting("EMULATED_DRIVER", CUDART_VERSION) / 1000 < CUDART_VERSION / 1000)
        return cudaErrorInsufficientDriver;
    if (gpus() == 0)
        return cudaErrorNoDevice;
    *count = gpus();
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = current ? current_device() : last_set;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int device)
{
    if (device < 0 || device >= gpus())
        return cudaErrorInvalidDevice;
    current = contexts + (last_set = device);
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int)
{
    if (attribute == cudaDevAttrMultiProcessorCount)
        *value = setting("EMULATED_MULTIPROCESSORS", 1);
    else if (attribute == cudaDevAttrMaxSharedMemoryPerBlockOptin)
        *value = MOST_SHARED_BYTES;
    else
        fail("device attribute %d is not modelled", attribute);
    return cudaSuccess;
}

/* Every kernel is taken to have as much static shared memory as the fused product's. */
enum { STATIC_SHARED_BYTES = 8400 };

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *)
{
    *attributes = {};
    attributes->sharedSizeBytes = STATIC_SHARED_BYTES;
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int bytes)
{
    const std::lock_guard lock(api);
    require_modelled(attribute == cudaFuncAttributeMaxDynamicSharedMemorySize, __func__);
    if (bytes + STATIC_SHARED_BYTES > MOST_SHARED_BYTES)
        return cudaErrorInvalidValue;
    shared_limits[kernel] = bytes;
    return cudaSuccess;
}

size_t emulator_shared_limit(const void *kernel)
{
    const std::lock_guard lock(api);
    return shared_limits.count(kernel) ? shared_limits[kernel] : size_t(USUAL_SHARED_BYTES);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device)
{
    *properties = {};
    snprintf(properties->name, sizeof properties->name, "Emulated GPU");
    properties->totalGlobalMem = ARENA_BYTES / 2;
    properties->major = 8;
    return device >= 0 && device < gpus() ? cudaSuccess : cudaErrorInvalidDevice;
}

cudaError_t cudaDeviceGetPCIBusId(char *id, int bytes, int)
{
    snprintf(id, bytes, "none");
    return cudaSuccess;
}

#if CUDART_VERSION < 12050
cudaError_t cudaGetDriverEntryPoint(const char *name, void **function, unsigned long long,
                                    cudaDriverEntryPointQueryResult *)
{
#else
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned version,
                                             unsigned long long, cudaDriverEntryPointQueryResult *)
{
    if (version > 12000) /* as the oldest driver that Mopla serves would answer */
        return cudaErrorInvalidValue;
#endif
    if (strcmp(name, "cuCtxGetCurrent") == 0)
        *function = reinterpret_cast<void *>(static_cast<decltype(&cuCtxGetCurrent)>(get_context));
    else if (strcmp(name, "cuCtxSetCurrent") == 0)
        *function = reinterpret_cast<void *>(static_cast<decltype(&cuCtxSetCurrent)>(set_context));
    else
        fail("%s is not modelled", name);
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    return error == cudaErrorMemoryAllocation ? "out of memory"
           : error == cudaErrorNoDevice       ? "no CUDA-capable device is detected"
           : error == cudaErrorLaunchFailure  ? "unspecified launch failure"
                                              : "an invalid call";
}

void emulator_count_allocations(allocations *count)
{
    counted = count;
}
}
