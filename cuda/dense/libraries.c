/* Batches of tile tasks on several streams, and the tile kernels that are cuBLAS and cuSOLVER. One stream's
 * copies, conversions and small factorisations overlap with another's products. */
#include <cublas_v2.h>
#include <cusolverDn.h>

#include "core/memory.h"
#include "cuda/kernels.h"

/* The urgent queue comes before the others, both in the array and on the GPU. */
enum { WORKERS = 4, QUEUES = 1 + WORKERS };

typedef struct queue {
    cudaStream_t stream;
    cudaEvent_t done;
    cublasHandle_t blas;
} queue;

typedef struct dense_state {
    queue queues[QUEUES];
    const queue *current; /* within a task */
    cudaEvent_t started;

    /* One factorisation runs at a time. */
    cusolverDnHandle_t solver;
    cusolverDnParams_t parameters;
    char *workspace, *host_workspace;
    size_t workspace_bytes, host_workspace_bytes;
} dense_state;

static const char out_of_memory[] = "out of memory";

static const char *blas_failure(cublasStatus_t status)
{
    return status == CUBLAS_STATUS_SUCCESS        ? NULL
           : status == CUBLAS_STATUS_ALLOC_FAILED ? out_of_memory
                                                  : cublasGetStatusString(status);
}

static const char *solver_failure(cusolverStatus_t status)
{
    static const char *const reasons[] = {
        [CUSOLVER_STATUS_NOT_INITIALIZED] = "cuSOLVER could not start",
        [CUSOLVER_STATUS_ALLOC_FAILED] = out_of_memory,
        [CUSOLVER_STATUS_INVALID_VALUE] = "cuSOLVER refused an argument",
        [CUSOLVER_STATUS_ARCH_MISMATCH] = "cuSOLVER does not support this GPU",
        [CUSOLVER_STATUS_MAPPING_ERROR] = "cuSOLVER could not reach GPU memory",
        [CUSOLVER_STATUS_EXECUTION_FAILED] = "a kernel of cuSOLVER's failed",
        [CUSOLVER_STATUS_INTERNAL_ERROR] = "cuSOLVER had an internal error"};
    return (size_t)status < sizeof reasons / sizeof *reasons ? reasons[status]
                                                             : "cuSOLVER does not support the call";
}

#define BLAS_CALL(g, ...) GPU_CALL(g, blas_failure, __VA_ARGS__)
#define SOLVER_CALL(g, ...) GPU_CALL(g, solver_failure, __VA_ARGS__)

/* Queue a cuBLAS call of the current task. */
#define BLAS_QUEUE(g, function, ...) \
    ((void)(!(g)->failure && BLAS_CALL(g, function, (g)->dense->current->blas, __VA_ARGS__)))

static bool start_libraries(gpu *g, dense_state *d)
{
    int usual, urgent;
    if (!CUDA_CALL(g, cudaDeviceGetStreamPriorityRange, &usual, &urgent))
        return false;
    for (queue *q = d->queues; q < d->queues + QUEUES; q++)
        if (!(CUDA_CALL(g, cudaStreamCreateWithPriority, &q->stream, cudaStreamNonBlocking,
                        q == d->queues ? urgent : usual) &&
              CUDA_CALL(g, cudaEventCreateWithFlags, &q->done, cudaEventDisableTiming) &&
              BLAS_CALL(g, cublasCreate, &q->blas) && BLAS_CALL(g, cublasSetStream, q->blas, q->stream)))
            return false;
    return CUDA_CALL(g, cudaEventCreateWithFlags, &d->started, cudaEventDisableTiming) &&
           SOLVER_CALL(g, cusolverDnCreate, &d->solver) &&
           SOLVER_CALL(g, cusolverDnCreateParams, &d->parameters);
}

void cuda_stop_dense(mopla_context *ctx)
{
    gpu *g = ctx->gpu;
    dense_state *d = g->dense;
    if (!d)
        return;
    if (d->workspace)
        cuda_memory.release(ctx, d->workspace);
    if (d->parameters)
        SOLVER_CALL(g, cusolverDnDestroyParams, d->parameters);
    if (d->solver)
        SOLVER_CALL(g, cusolverDnDestroy, d->solver);
    if (d->started)
        CUDA_CALL(g, cudaEventDestroy, d->started);
    for (queue *q = d->queues; q < d->queues + QUEUES && q->stream; q++) {
        if (q->blas)
            BLAS_CALL(g, cublasDestroy, q->blas);
        if (q->done)
            CUDA_CALL(g, cudaEventDestroy, q->done);
        CUDA_CALL(g, cudaStreamDestroy, q->stream);
    }
    host_release(ctx, d->host_workspace);
    host_release(ctx, d);
    g->dense = NULL;
}

/* At 2048 one product fills an H100, and converting its operand costs about a twentieth of it. */
static mopla_status begin(mopla_context *ctx, tile_traits *traits)
{
    gpu *g = ctx->gpu;
    *traits = (tile_traits){.workers = WORKERS,
                            .tile_size = 2048,
                            .tile_unit = 128,
                            .lu_block = 1024,
                            .least_strip = INT32_MAX,
                            .least_piece = 512,
                            .cached_entries = INT32_MAX,
                            .narrowest = MOPLA_CLASS_FP16};
    if (g->dense)
        return MOPLA_OK;
    PASS(HOST_NEW(ctx, 1, &g->dense));
    *g->dense = (dense_state){0};
    if (start_libraries(g, g->dense))
        return MOPLA_OK;
    const bool short_of_memory = g->failure == out_of_memory;
    cuda_stop_dense(ctx);
    const mopla_status status = cuda_memory.wait(ctx);
    return short_of_memory ? MOPLA_OUT_OF_MEMORY : status;
}

/* The queues branch off the caller's stream, and join it again. The host only queues the tasks. */
static mopla_status run_tasks(mopla_context *ctx, bool has_urgent, int64_t count, batch_task task, void *job)
{
    gpu *g = ctx->gpu;
    dense_state *d = g->dense;
    cudaStream_t callers = g->stream;
    const queue *first = d->queues + !has_urgent, *end = first + min64(count, WORKERS + has_urgent);
    mopla_status status = MOPLA_OK;
    CUDA_CALL(g, cudaEventRecord, d->started, callers);
    for (const queue *q = first; q < end; q++)
        CUDA_CALL(g, cudaStreamWaitEvent, q->stream, d->started, 0);
    for (int64_t index = 0; index < count && status == MOPLA_OK; index++) {
        const int worker = (int)(max64(index - has_urgent, 0) % WORKERS);
        d->current = index == 0 ? first : &d->queues[1 + worker];
        g->stream = d->current->stream;
        status = task(job, index, worker);
    }
    g->stream = callers;
    for (const queue *q = first; q < end; q++) {
        CUDA_CALL(g, cudaEventRecord, q->done, q->stream);
        CUDA_CALL(g, cudaStreamWaitEvent, callers, q->done, 0);
    }
    return status;
}

static mopla_status batch(mopla_context *ctx, int64_t count, batch_task task, void *job)
{
    return run_tasks(ctx, false, count, task, job);
}

static mopla_status batch_with_urgent(mopla_context *ctx, int64_t count, batch_task task, void *job)
{
    return run_tasks(ctx, true, count, task, job);
}

static cudaDataType type_of(const tile *T)
{
    return T->format == MOPLA_FP64 ? CUDA_R_64F : T->format == MOPLA_FP32 ? CUDA_R_32F : CUDA_R_16F;
}

/* alpha and beta have the type of the sums. CUBLAS_COMPUTE_32F is true FP32: TF32 has to be asked for. */
static void gemm(mopla_context *ctx, const tile_product *p)
{
    const mopla_format sums = p->C.format;
    const uint64_t alpha = mopla_encode(sums, p->alpha),
                   beta = mopla_encode(sums, p->beta); /* little-endian */
    BLAS_QUEUE(ctx->gpu, cublasGemmEx, p->transpose_A ? CUBLAS_OP_T : CUBLAS_OP_N,
               p->transpose_B ? CUBLAS_OP_T : CUBLAS_OP_N, p->C.rows, p->C.cols,
               p->transpose_A ? p->A.rows : p->A.cols, &alpha, p->A.data, type_of(&p->A), (int)p->A.leading,
               p->B.data, type_of(&p->B), (int)p->B.leading, &beta, p->C.data, type_of(&p->C),
               (int)p->C.leading,
               sums == MOPLA_FP64   ? CUBLAS_COMPUTE_64F
               : sums == MOPLA_FP32 ? (p->tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F)
                                    : CUBLAS_COMPUTE_16F,
               CUBLAS_GEMM_DEFAULT);
}

static void syrk(mopla_context *ctx, const tile *A, const tile *D)
{
    BLAS_QUEUE(ctx->gpu, cublasDsyrk, CUBLAS_FILL_MODE_LOWER, CUBLAS_OP_N, D->rows, A->cols, &(double){-1},
               A->data, (int)A->leading, &(double){1}, D->data, (int)D->leading);
}

static void trsm(mopla_context *ctx, triangle_use use, const tile *L, const tile *B)
{
    const cublasSideMode_t side = use == RIGHT_TRANSPOSED ? CUBLAS_SIDE_RIGHT : CUBLAS_SIDE_LEFT;
    const cublasFillMode_t part = is_upper(use) ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    const cublasOperation_t on_L = is_transposed(use) ? CUBLAS_OP_T : CUBLAS_OP_N;
    const cublasDiagType_t diagonal = has_unit_diagonal(use) ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT;
    if (B->format == MOPLA_FP64)
        BLAS_QUEUE(ctx->gpu, cublasDtrsm, side, part, on_L, diagonal, B->rows, B->cols, &(double){1}, L->data,
                   (int)L->leading, B->data, (int)B->leading);
    else
        BLAS_QUEUE(ctx->gpu, cublasStrsm, side, part, on_L, diagonal, B->rows, B->cols, &(float){1}, L->data,
                   (int)L->leading, B->data, (int)B->leading);
}

static mopla_status reserve_workspace(mopla_context *ctx, size_t bytes, size_t host_bytes)
{
    dense_state *d = ctx->gpu->dense;
    if (d->workspace && bytes <= d->workspace_bytes && host_bytes <= d->host_workspace_bytes)
        return MOPLA_OK;
    device_release(ctx, d->workspace);
    host_release(ctx, d->host_workspace);
    d->workspace = NULL;
    d->workspace_bytes = bytes;
    d->host_workspace_bytes = host_bytes;
    PASS(HOST_NEW(ctx, (int64_t)host_bytes, &d->host_workspace));
    return DEVICE_NEW(ctx, (int64_t)bytes, &d->workspace);
}

static mopla_status potrf(mopla_context *ctx, const tile *D, int *failed_pivot)
{
    gpu *g = ctx->gpu;
    dense_state *d = g->dense;
    size_t bytes, host_bytes;
    if (g->failure || !SOLVER_CALL(g, cusolverDnSetStream, d->solver, g->stream) ||
        !SOLVER_CALL(g, cusolverDnXpotrf_bufferSize, d->solver, d->parameters, CUBLAS_FILL_MODE_LOWER,
                     D->rows, CUDA_R_64F, D->data, D->leading, CUDA_R_64F, &bytes, &host_bytes))
        return MOPLA_OK; /* the next wait reports it */
    PASS(reserve_workspace(ctx, bytes, host_bytes));
    SOLVER_CALL(g, cusolverDnXpotrf, d->solver, d->parameters, CUBLAS_FILL_MODE_LOWER, D->rows, CUDA_R_64F,
                D->data, D->leading, CUDA_R_64F, d->workspace, bytes, d->host_workspace, host_bytes,
                failed_pivot);
    return MOPLA_OK;
}

/* The query reads no entry, so any address of ours serves for the panel. */
static mopla_status reserve_getrf(mopla_context *ctx, const tile *P)
{
    gpu *g = ctx->gpu;
    size_t bytes, host_bytes;
    if (g->failure ||
        !SOLVER_CALL(g, cusolverDnXgetrf_bufferSize, g->dense->solver, g->dense->parameters, P->rows, P->cols,
                     type_of(P), g->partials, P->leading, type_of(P), &bytes, &host_bytes))
        return cuda_memory.wait(ctx);
    return reserve_workspace(ctx, bytes, host_bytes);
}

/* The status is an int, in the low half of pivots[0]. */
static mopla_status getrf(mopla_context *ctx, const tile *P, int64_t *pivots)
{
    gpu *g = ctx->gpu;
    dense_state *d = g->dense;
    size_t bytes, host_bytes;
    if (g->failure || !SOLVER_CALL(g, cusolverDnSetStream, d->solver, g->stream) ||
        !SOLVER_CALL(g, cusolverDnXgetrf_bufferSize, d->solver, d->parameters, P->rows, P->cols, type_of(P),
                     P->data, P->leading, type_of(P), &bytes, &host_bytes))
        return MOPLA_OK;
    PASS(reserve_workspace(ctx, bytes, host_bytes));
    SOLVER_CALL(g, cusolverDnXgetrf, d->solver, d->parameters, P->rows, P->cols, type_of(P), P->data,
                P->leading, pivots + 1, type_of(P), d->workspace, bytes, d->host_workspace, host_bytes,
                (int *)pivots);
    return MOPLA_OK;
}

const tile_kernels cuda_tiles = {
    .begin = begin,
    .batch = batch,
    .batch_with_urgent = batch_with_urgent,
    .convert = cuda_convert_tile,
    .arrange = cuda_convert_tile,
    .add = cuda_add_tile,
    .gemm = gemm,
    .syrk = syrk,
    .potrf = potrf,
    .getrf = getrf,
    .reserve_getrf = reserve_getrf,
    .trsm = trsm,
    .set_upper = cuda_set_upper,
    .measure = cuda_measure_tile,
    .bound_rows = cuda_bound_rows,
    .bound_columns = cuda_bound_columns,
    .scale = cuda_scale_tile,
    .take_sizes = cuda_take_sizes,
    .sift = cuda_sift,
    .move_rows = cuda_move_rows,
    .find_ranges = cuda_find_ranges,
    .randomise = cuda_randomise_tile,
};
