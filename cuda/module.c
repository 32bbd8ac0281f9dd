/* The module's entry: finding, starting and stopping a GPU, and the back-end table. */
#define CUDA_ENABLE_DEPRECATED /* cudaGetDriverEntryPoint's successor needs CUDA 12.5 */

#include <stdio.h>

#include "core/memory.h"
#include "core/module.h"
#include "cuda/kernels.h"

/* Enough waves of blocks for the hardware to balance them, and few enough partial sums for one block to add.
 */
enum { BLOCKS_PER_MULTIPROCESSOR = 128 };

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

/* Through the runtime, so that the module loads where there is no driver. */
static cudaError_t find_driver_function(const char *name, void *function)
{
    void *address = NULL;
    const cudaError_t error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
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
    return error != cudaSuccess
               ? error
               : cudaDeviceGetAttribute(&g->max_blocks, cudaDevAttrMultiProcessorCount, *index);
}

static mopla_status start(mopla_context *ctx, int index, void *stream)
{
    PASS(find_gpu(ctx, index));
    PASS(HOST_NEW(ctx, 1, &ctx->gpu));
    gpu *g = ctx->gpu;
    *g = (gpu){.stream = stream};
    const char *failure = cuda_failure(attach(g, &index));
    ctx->gpu_index = index;
    if (failure)
        return FAILURE(ctx, MOPLA_DEVICE_ERROR, "GPU %d cannot be started: %s", index, failure);
    g->max_blocks *= BLOCKS_PER_MULTIPROCESSOR;
    if (!(g->partials = cuda_memory.allocate(ctx, (size_t)g->max_blocks * sizeof(survey))))
        return MOPLA_OUT_OF_MEMORY;

    /* A first kernel shows at once if the module has no code for this GPU, or the stream is another's. */
    cuda_fill(ctx, 1, 0, g->partials);
    return cuda_memory.wait(ctx);
}

static void stop(mopla_context *ctx)
{
    gpu *g = ctx->gpu;
    if (g && g->partials) {
        cuda_stop_cusparse(g);
        cuda_stop_dense(ctx);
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

static const vector_kernels cuda_vector = {
    .survey = cuda_survey,
    .pack = cuda_pack,
    .unpack = cuda_unpack,
    .axpby = cuda_axpby,
    .dot = cuda_dot,
    .sum_squares = cuda_sum_squares,
    .fill = cuda_fill,
    .invert = cuda_invert,
    .randomise = cuda_randomise,
    .gather = cuda_gather,
    .scatter = cuda_scatter,
    .advance = cuda_advance,
    .diagonal_descend = cuda_diagonal_descend,
    .diagonal_apply = cuda_diagonal_apply,
    .pass_weights = cuda_pass_weights,
};

static const sparse_kernels cuda_sparse = {
    .multiply = cuda_multiply,
    .extract_blocks = cuda_extract_blocks,
    .invert_blocks = cuda_invert_blocks,
    .pack_blocks = cuda_pack_blocks,
    .blocks_descend = cuda_blocks_descend,
    .blocks_apply = cuda_blocks_apply,
    .relax = cuda_relax,
    .widen_slices = cuda_widen_slices,
    .relax_image = cuda_relax_image,
    .pass_rows = cuda_pass_rows,
};

static const csr_kernels cuda_csr = {
    .inspect = cuda_csr_inspect,
    .prepare = cuda_csr_prepare,
    .forget = cuda_csr_forget,
    .multiply = cuda_csr_multiply,
    .extract_blocks = cuda_csr_extract_blocks,
    .pack = cuda_csr_pack,
};

/* Atomic additions need no plan. */
static mopla_status plan_sweeps(mopla_context *ctx, stored_rows *A)
{
    (void)ctx, (void)A;
    return MOPLA_OK;
}

static void forget_sweeps(mopla_context *ctx, stored_rows *A)
{
    (void)ctx, (void)A;
}

static const sweep_kernels cuda_sweeps = {
    .plan = plan_sweeps,
    .forget = forget_sweeps,
    .run = cuda_sweep,
    .pass_columns = cuda_pass_columns,
};

static const dense_kernels cuda_dense = {.gemv = cuda_gemv, .project = cuda_project, .combine = cuda_combine};

static const graph_kernels cuda_graph = {.pull = cuda_pull, .pass_nodes = cuda_pass_nodes};

static const gpu_module module = {
    .describe = describe,
    .start = start,
    .stop = stop,
    .call_back = call_back,
    .kernels = {.device = "cuda",
                .queued_iterations = 8,
                .memory = &cuda_memory,
                .vector = &cuda_vector,
                .sparse = &cuda_sparse,
                .csr = &cuda_csr,
                .sweep = &cuda_sweeps,
                .dense = &cuda_dense,
                .tiles = &cuda_tiles,
                .graph = &cuda_graph},
};

const gpu_module *mopla_cuda_module(int version)
{
    return version == MODULE_VERSION ? &module : NULL;
}
