/* The module's entry: finding, starting and stopping a GPU, and the back-end table. */
#include <stdio.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/module.h"
#include "cuda/kernels.h"

/* A launch shape, which the benchmarks' sweeps set through the environment. */
static int shape_setting(const char *name, int usual, int least, int most)
{
    const char *text = getenv(name);
    return text && *text ? (int)max64(least, min64(strtol(text, NULL, 10), most)) : usual;
}

/* 24 blocks for each multiprocessor make whole waves at any usual occupancy, and few enough partial sums for
 * one block to add. */
static launch_shapes read_shapes(void)
{
    return (launch_shapes){.blocks = shape_setting("MOPLA_CUDA_BLOCKS", 24, 1, 1024),
                           .slice_threads = shape_setting("MOPLA_CUDA_SLICE_THREADS", 0, 0, 32),
                           .graphs = shape_setting("MOPLA_CUDA_GRAPHS", 1, 0, 1),
                           .hot_columns = shape_setting("MOPLA_CUDA_HOT_COLUMNS", INT32_MAX, 0, INT32_MAX)};
}

static mopla_status explain_absence(mopla_context *ctx, cudaError_t error)
{
    int driver = 0;
    cudaDriverGetVersion(&driver);
    if (driver == 0 || error == cudaErrorStubLibrary)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR, "no NVIDIA driver: CUDA cannot find libcuda.so.1");
    if (error == cudaErrorInsufficientDriver)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR,
                       "the NVIDIA driver is too old: it serves CUDA %d.%d, and this Mopla needs CUDA %d",
                       driver / 1000, driver % 1000 / 10, CUDART_VERSION / 1000);
    return FAILURE(ctx, MOPLA_DEVICE_ERROR, "no GPU: %s", cudaGetErrorString(error));
}

static mopla_status find_gpu(mopla_context *ctx, int index)
{
    int count = 0;
    const cudaError_t error = cudaGetDeviceCount(&count);
    if (error != cudaSuccess)
        return explain_absence(ctx, error);
    if (index >= count)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR, "no GPU %d: CUDA sees %d, counted from 0", index, count);
    return MOPLA_OK;
}

static mopla_status describe(mopla_context *ctx, int index, mopla_gpu_info *info)
{
    PASS(find_gpu(ctx, index));
    struct cudaDeviceProp properties;
    const char *failure = cuda_failure(cudaGetDeviceProperties(&properties, index));
    if (failure)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR, "GPU %d cannot be queried: %s", index, failure);
    snprintf(info->name, sizeof info->name, "%s", properties.name);
    info->memory_bytes = (int64_t)properties.totalGlobalMem;
    info->major = properties.major;
    info->minor = properties.minor;
    return MOPLA_OK;
}

/* Through the runtime, so that the module loads where there is no driver. It asks for CUDA 12.0's
 * version of the function, since a driver refuses any that is newer than itself. */
static cudaError_t find_driver_function(const char *name, void *function)
{
    void *address = NULL;
#if CUDART_VERSION < 12050
    const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#else
    const cudaError_t error =
        cudaGetDriverEntryPointByVersion(name, &address, 12000, cudaEnableDefault, NULL);
#endif
    memcpy(function, &address, sizeof address);
    return error == cudaSuccess && !address ? cudaErrorSymbolNotFound : error;
}

/* Find the GPU's primary context, which is the one that the caller's runtime uses too. */
static cudaError_t attach(gpu *g, int *index)
{
    cudaError_t error;
    if ((error = find_driver_function("cuCtxGetCurrent", &g->get_context)) != cudaSuccess ||
        (error = find_driver_function("cuCtxSetCurrent", &g->set_context)) != cudaSuccess)
        return error;
    g->get_context(&g->callers_context);
    if (*index == CURRENT_GPU) { /* without a context, our own runtime would name the last GPU that we set */
        *index = 0;
        if (g->callers_context && (error = cudaGetDevice(index)) != cudaSuccess)
            return error;
    }
    error = cudaSetDevice(*index);
    g->get_context(&g->context);
    g->set_context(g->callers_context);
    if (error != cudaSuccess ||
        (error = cudaDeviceGetAttribute(&g->multiprocessors, cudaDevAttrMultiProcessorCount, *index)) !=
            cudaSuccess)
        return error;
    return cudaDeviceGetAttribute(&g->shared_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, *index);
}

static mopla_status start(mopla_context *ctx, int index, void *stream)
{
    PASS(find_gpu(ctx, index));
    PASS(HOST_NEW(ctx, 1, &ctx->gpu));
    gpu *g = ctx->gpu;
    *g = (gpu){.stream = stream, .shapes = read_shapes()};
    const char *failure = cuda_failure(attach(g, &index));
    ctx->gpu_index = index;
    if (failure)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR, "GPU %d cannot be started: %s", index, failure);
    g->max_blocks = g->multiprocessors * g->shapes.blocks;
    const size_t partial_bytes = (size_t)g->max_blocks * sizeof(value_stats);
    if (!(g->partials = cuda_memory.allocate(ctx, partial_bytes + sizeof(double))))
        return MOPLA_OUT_OF_MEMORY;
    g->ticket = (unsigned *)((char *)g->partials + partial_bytes);

    /* A first kernel shows at once if the module has no code for this GPU, or the stream is another's. */
    cuda_fill(ctx, 1, 0, (double *)g->ticket);
    return cuda_memory.wait(ctx);
}

static void stop(mopla_context *ctx)
{
    gpu *g = ctx->gpu;
    if (g && g->partials) {
        cuda_stop_cusparse(g);
        cuda_stop_dense(ctx);
        if (g->staging)
            cuda_memory.release_staging(ctx, g->staging);
        cuda_memory.release(ctx, g->partials);
    }
    host_release(ctx, g);
}

/* The function may call Mopla, and so enter again. */
static int call_back(mopla_context *ctx, mopla_apply_function function, void *user, const double *x,
                     double *y)
{
    gpu_enter(ctx->gpu);
    CUcontext callers = ctx->gpu->callers_context;
    const int code = function(user, x, y);
    ctx->gpu->callers_context = callers;
    gpu_leave(ctx->gpu, NULL, NULL);
    return code;
}

static const gpu_module module = {
    .describe = describe,
    .start = start,
    .stop = stop,
    .call_back = call_back,
    .kernels = &cuda_backend,
};

const gpu_module *mopla_cuda_module(int version)
{
    return version == MODULE_VERSION ? &module : NULL;
}
