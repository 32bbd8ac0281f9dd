/* What a CUDA context holds, and how the module calls CUDA. */
#ifndef MOPLA_CUDA_GPU_H
#define MOPLA_CUDA_GPU_H

#include <cuda.h>
#include <cuda_runtime_api.h>

#include "accessor/value_stats.h"

/* The choices whose best value only a card can show. docs/gpu.md names their variables. */
typedef struct launch_shapes {
    int blocks;        /* the most in a launch, for each multiprocessor */
    int slice_threads; /* in the product: 8, 32, or 0 to choose by the rows' length */
    bool graphs;       /* CG replays its iterations */
    int hot_columns;   /* the most that the fused product sums in shared memory */
} launch_shapes;

/* A graph that is being made. Anything but a kernel spoils it. */
typedef struct open_recording {
    cudaGraph_t graph;
    cudaGraphNode_t last;
    bool spoiled;
} open_recording;

typedef struct gpu {
    cudaStream_t stream;            /* the caller's; or within a task, its queue's */
    struct dense_state *dense;      /* made when it is first needed */
    struct cusparseContext *sparse; /* made when it is first needed */
    open_recording *recording;      /* or NULL */
    char *staging;                  /* pinned memory for long uploads, made when it is first needed */
    launch_shapes shapes;
    int multiprocessors;
    int shared_bytes; /* the most that a block can have */
    int max_blocks;   /* of any launch */
    void *partials;   /* a reduction's result from each block; none is larger than a value_stats */
    unsigned *ticket; /* counts the blocks that have left theirs; 0 between kernels */

    /* Each call runs in our CUDA context, and then puts the caller's back. cudaSetDevice could not do that
     * for a caller who has none: it would start one on GPU 0. */
    CUcontext context, callers_context;
    CUresult (*get_context)(CUcontext *);
    CUresult (*set_context)(CUcontext);

    /* The first failure since the last report. Until then no more work is queued. */
    const char *failed_call, *failure;
} gpu;

static inline void gpu_enter(gpu *g)
{
    g->callers_context = g->context;
    g->get_context(&g->callers_context);
    if (g->callers_context != g->context)
        g->set_context(g->context);
}

/* End a call: restore the caller's CUDA context, and note `failure`, which is NULL if the call succeeded.
 * Returns whether it did. */
static inline bool gpu_leave(gpu *g, const char *call, const char *failure)
{
    if (g->callers_context != g->context)
        g->set_context(g->callers_context);
    if (failure && !g->failure) {
        g->failed_call = call;
        g->failure = failure;
    }
    return !failure;
}

static inline const char *cuda_failure(cudaError_t error)
{
    return error == cudaSuccess ? NULL : cudaGetErrorString(error);
}

/* Make a call, note its failure, and evaluate to whether it succeeded. */
#define GPU_CALL(g, explain, function, ...) \
    (gpu_enter(g), gpu_leave(g, #function, explain(function(__VA_ARGS__))))
#define CUDA_CALL(g, ...) GPU_CALL(g, cuda_failure, __VA_ARGS__)

/* Queue work on the stream, which is the function's last argument. */
#define CUDA_QUEUE(g, ...)                                   \
    ((g)->recording ? (void)((g)->recording->spoiled = true) \
                    : (void)(!(g)->failure && CUDA_CALL(g, __VA_ARGS__, (g)->stream)))

#endif
