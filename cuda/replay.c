/* Recordings as CUDA graphs. They are built node by node, because capturing a stream would make some calls
 * fail in the caller's other threads. A graph that cannot be made is no failure: the kernels are then
 * launched one by one. */
#include "cuda/kernels.h"

void cuda_record_kernel(gpu *g, const struct cudaKernelNodeParams *kernel)
{
    open_recording *r = g->recording;
    cudaGraphNode_t before = r->last;
    r->spoiled = r->spoiled || cudaGraphAddKernelNode(&r->last, r->graph, before ? &before : NULL,
                                                      before != NULL, kernel) != cudaSuccess;
}

static void *record(mopla_context *ctx, mopla_status (*issue)(void *job), void *job)
{
    gpu *g = ctx->gpu;
    open_recording r = {0};
    cudaGraphExec_t executable = NULL;
    if (!g->shapes.graphs || g->failure)
        return NULL;
    gpu_enter(g);
    CUcontext callers = g->callers_context;
    if (cudaGraphCreate(&r.graph, 0) == cudaSuccess) {
        g->recording = &r;
        const bool is_whole = issue(job) == MOPLA_OK && !r.spoiled;
        g->recording = NULL;
        if (!is_whole || cudaGraphInstantiateWithFlags(&executable, r.graph, 0) != cudaSuccess)
            executable = NULL;
        cudaGraphDestroy(r.graph);
    }
    g->callers_context = callers;
    gpu_leave(g, NULL, NULL);
    return executable;
}

static void replay(mopla_context *ctx, void *recording)
{
    CUDA_QUEUE(ctx->gpu, cudaGraphLaunch, recording);
}

/* A launch that is still queued keeps what it needs. */
static void forget(mopla_context *ctx, void *recording)
{
    CUDA_CALL(ctx->gpu, cudaGraphExecDestroy, recording);
}

const replay_kernels cuda_replay = {.record = record, .replay = replay, .forget = forget};
