/* GPU memory: plain allocations, and copies in the order of the context's stream. */
#include "core/memory.h"
#include "cuda/kernels.h"

enum { STAGING_BYTES = 4 << 20 };

static mopla_status wait(mopla_context *ctx)
{
    gpu *g = ctx->gpu;
    CUDA_CALL(g, cudaStreamSynchronize, g->stream);
    const char *failure = g->failure;
    g->failure = NULL;
    return failure ? FAILURE(ctx, MOPLA_DEVICE_ERROR, "GPU %d failed in %s: %s", ctx->gpu_index,
                             g->failed_call, failure)
                   : MOPLA_OK;
}

static void *allocate(mopla_context *ctx, size_t bytes)
{
    void *memory = NULL;
    gpu_enter(ctx->gpu);
    const cudaError_t error = cudaMalloc(&memory, bytes);
    gpu_leave(ctx->gpu, NULL, NULL);
    if (error != cudaSuccess)
        context_set_message(ctx, "cannot allocate %zu bytes on GPU %d: %s", bytes, ctx->gpu_index,
                            cudaGetErrorString(error));
    return error == cudaSuccess ? memory : NULL;
}

/* cudaFree may wait by itself, but does not promise to. */
static void release(mopla_context *ctx, void *memory)
{
    CUDA_CALL(ctx->gpu, cudaStreamSynchronize, ctx->gpu->stream);
    CUDA_CALL(ctx->gpu, cudaFree, memory);
}

static memory_place locate(mopla_context *ctx, const void *memory)
{
    struct cudaPointerAttributes attributes;
    if (!CUDA_CALL(ctx->gpu, cudaPointerGetAttributes, &attributes, memory))
        return ON_THIS_GPU; /* so that the failure is what gets reported */
    if (attributes.type == cudaMemoryTypeDevice)
        return attributes.device == ctx->gpu_index ? ON_THIS_GPU : ON_ANOTHER_GPU;
    return attributes.type == cudaMemoryTypeManaged ? ON_THIS_GPU : ON_HOST;
}

static void zero(mopla_context *ctx, void *memory, size_t bytes)
{
    if (bytes > 0)
        CUDA_QUEUE(ctx->gpu, cudaMemsetAsync, memory, 0, bytes);
}

static void copy(mopla_context *ctx, const void *from, void *to, size_t bytes)
{
    if (bytes > 0)
        CUDA_QUEUE(ctx->gpu, cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault);
}

static mopla_status download(mopla_context *ctx, const void *from, void *to, size_t bytes)
{
    copy(ctx, from, to, bytes);
    return wait(ctx);
}

/* Pinned, so that copies overlap with the kernels. */
static void *allocate_staging(mopla_context *ctx, size_t bytes)
{
    void *memory = NULL;
    gpu_enter(ctx->gpu);
    const cudaError_t error = cudaMallocHost(&memory, bytes);
    gpu_leave(ctx->gpu, NULL, NULL);
    if (error != cudaSuccess)
        context_set_message(ctx, "cannot allocate %zu bytes of pinned host memory: %s", bytes,
                            cudaGetErrorString(error));
    return error == cudaSuccess ? memory : NULL;
}

static void release_staging(mopla_context *ctx, void *memory)
{
    CUDA_CALL(ctx->gpu, cudaStreamSynchronize, ctx->gpu->stream);
    CUDA_CALL(ctx->gpu, cudaFreeHost, memory);
}

/* Queue a copy from the host. A long one from pageable memory passes through two pinned buffers, so that all
 * the host's threads fill one while the other crosses the bus. Without them, the driver does the same on one
 * thread. */
static void send(mopla_context *ctx, const void *host, void *memory, size_t bytes)
{
    gpu *g = ctx->gpu;
    struct cudaPointerAttributes source;
    const bool is_staged = bytes >= 2 * (size_t)STAGING_BYTES &&
                           CUDA_CALL(g, cudaPointerGetAttributes, &source, host) &&
                           source.type == cudaMemoryTypeUnregistered;
    if (is_staged && !g->staging)
        g->staging = allocate_staging(ctx, 2 * STAGING_BYTES);
    if (!is_staged || !g->staging) {
        copy(ctx, host, memory, bytes);
        return;
    }
    CUDA_CALL(g, cudaStreamSynchronize, g->stream); /* earlier work may still write the source */
    for (size_t at = 0; at < bytes; at += STAGING_BYTES) {
        char *buffer = g->staging + at % (2 * STAGING_BYTES);
        const size_t length = bytes - at < STAGING_BYTES ? bytes - at : STAGING_BYTES;
        ctx->host->memory->copy(ctx, (const char *)host + at, buffer, length);
        CUDA_CALL(g, cudaStreamSynchronize, g->stream); /* which frees the other buffer */
        copy(ctx, buffer, (char *)memory + at, length);
    }
}

static mopla_status upload(mopla_context *ctx, const void *host, void *memory, size_t bytes)
{
    send(ctx, host, memory, bytes);
    return wait(ctx);
}

/* A failed copy is kept for the next wait, as a kernel's would be. */
static void *adopt(mopla_context *ctx, void *host, size_t bytes)
{
    void *memory = allocate(ctx, bytes > 0 ? bytes : 1);
    if (memory) {
        send(ctx, host, memory, bytes);
        CUDA_CALL(ctx->gpu, cudaStreamSynchronize, ctx->gpu->stream);
    }
    host_release(ctx, host);
    return memory;
}

static int64_t free_bytes(mopla_context *ctx)
{
    size_t available = 0, total;
    CUDA_CALL(ctx->gpu, cudaMemGetInfo, &available, &total);
    return (int64_t)available;
}

const memory_kernels cuda_memory = {
    .allocate = allocate,
    .release = release,
    .locate = locate,
    .adopt = adopt,
    .zero = zero,
    .copy = copy,
    .upload = upload,
    .download = download,
    .wait = wait,
    .allocate_staging = allocate_staging,
    .release_staging = release_staging,
    .free_bytes = free_bytes,
};
