/* Products with a caller's own CSR, by cuSPARSE. */
#include <cusparse.h>

#include "core/memory.h"
#include "cuda/kernels.h"
#include "sparse/csr/csr_view.h"

#if CUDART_VERSION >= 12040
#pragma weak cusparseSpMV_preprocess
#endif

/* The one that gives the same bits on every run. */
static const cusparseSpMVAlg_t algorithm = CUSPARSE_SPMV_CSR_ALG2;

typedef struct prepared_csr {
    cusparseConstSpMatDescr_t A;
    cusparseDnVecDescr_t x, y;
    char *buffer;
} prepared_csr;

static const char *sparse_failure(cusparseStatus_t status)
{
    return status == CUSPARSE_STATUS_SUCCESS ? NULL : cusparseGetErrorString(status);
}

#define SPARSE_CALL(g, ...) GPU_CALL(g, sparse_failure, __VA_ARGS__)

/* CUDA 12 needs more of a vector than the alignment of a double. */
static bool is_aligned(const void *array)
{
    return (uintptr_t)array % 16 == 0;
}

static bool describe(gpu *g, const csr_view *A, prepared_csr *p, size_t *buffer_bytes)
{
    const cusparseIndexType_t index = A->column_bits == 32 ? CUSPARSE_INDEX_32I : CUSPARSE_INDEX_64I;
    const cusparseIndexBase_t base = A->base ? CUSPARSE_INDEX_BASE_ONE : CUSPARSE_INDEX_BASE_ZERO;
    const double one = 1;
    void *unset = g->partials; /* each product sets its vectors, but they may not be NULL until then */
    return (g->sparse || SPARSE_CALL(g, cusparseCreate, &g->sparse)) &&
           SPARSE_CALL(g, cusparseSetStream, g->sparse, g->stream) &&
           SPARSE_CALL(g, cusparseCreateConstCsr, &p->A, A->rows, A->cols, A->entries, A->row_start,
                       A->column, A->value, index, index, base, CUDA_R_64F) &&
           SPARSE_CALL(g, cusparseCreateDnVec, &p->x, A->cols, unset, CUDA_R_64F) &&
           SPARSE_CALL(g, cusparseCreateDnVec, &p->y, A->rows, unset, CUDA_R_64F) &&
           SPARSE_CALL(g, cusparseSpMV_bufferSize, g->sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, p->A,
                       p->x, &one, p->y, CUDA_R_64F, algorithm, buffer_bytes);
}

/* Let cuSPARSE divide the rows among its blocks once, and not in each product. The vectors only have to be
 * real. */
static mopla_status preprocess(mopla_context *ctx, const csr_view *A, const prepared_csr *p)
{
#if CUDART_VERSION >= 12040
    if (!cusparseSpMV_preprocess) /* the node's cuSPARSE is older than the build's */
        return MOPLA_OK;
    gpu *g = ctx->gpu;
    const double one = 1;
    double *vector;
    PASS(DEVICE_NEW(ctx, max64(A->rows, A->cols), &vector));
    if (SPARSE_CALL(g, cusparseDnVecSetValues, p->x, vector) &&
        SPARSE_CALL(g, cusparseDnVecSetValues, p->y, vector))
        SPARSE_CALL(g, cusparseSpMV_preprocess, g->sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, p->A, p->x,
                    &one, p->y, CUDA_R_64F, algorithm, p->buffer);
    device_release(ctx, vector);
#else
    (void)A, (void)p;
#endif
    return cuda_memory.wait(ctx);
}

mopla_status cuda_csr_prepare(mopla_context *ctx, const csr_view *A, void **prepared)
{
    *prepared = NULL;
    if (A->entries == 0 || A->row_start_bits != A->column_bits || !is_aligned(A->row_start) ||
        !is_aligned(A->column) || !is_aligned(A->value))
        return MOPLA_OK;
    prepared_csr *p;
    size_t buffer_bytes;
    PASS(HOST_NEW(ctx, 1, &p));
    *p = (prepared_csr){0};
    *prepared = p;
    if (!describe(ctx->gpu, A, p, &buffer_bytes)) {
        const bool short_of_memory =
            strcmp(ctx->gpu->failure, sparse_failure(CUSPARSE_STATUS_ALLOC_FAILED)) == 0;
        const mopla_status status = cuda_memory.wait(ctx);
        return short_of_memory ? MOPLA_OUT_OF_MEMORY : status;
    }
    PASS(DEVICE_NEW(ctx, (int64_t)buffer_bytes, &p->buffer));
    return preprocess(ctx, A, p);
}

void cuda_csr_forget(mopla_context *ctx, void *prepared)
{
    prepared_csr *p = prepared;
    if (!p)
        return;
    device_release(ctx, p->buffer);
    if (p->A)
        SPARSE_CALL(ctx->gpu, cusparseDestroySpMat, p->A);
    if (p->x)
        SPARSE_CALL(ctx->gpu, cusparseDestroyDnVec, p->x);
    if (p->y)
        SPARSE_CALL(ctx->gpu, cusparseDestroyDnVec, p->y);
    host_release(ctx, p);
}

void cuda_stop_cusparse(gpu *g)
{
    if (g->sparse)
        SPARSE_CALL(g, cusparseDestroy, g->sparse);
}

void cuda_csr_multiply(mopla_context *ctx, const csr_view *A, void *prepared, const product *p)
{
    gpu *g = ctx->gpu;
    const prepared_csr *held = prepared;
    if (!held || !is_aligned(p->x) || !is_aligned(p->y)) {
        cuda_csr_multiply_by_rows(ctx, A, p);
        return;
    }
    if (p->beta == 0) /* cuSPARSE does not promise to ignore a NaN in y */
        cuda_memory.zero(ctx, p->y, (size_t)A->rows * sizeof *p->y);
    if (!g->failure && SPARSE_CALL(g, cusparseDnVecSetValues, held->x, (void *)p->x) &&
        SPARSE_CALL(g, cusparseDnVecSetValues, held->y, p->y))
        SPARSE_CALL(g, cusparseSpMV, g->sparse, CUSPARSE_OPERATION_NON_TRANSPOSE, &p->alpha, held->A, held->x,
                    &p->beta, held->y, CUDA_R_64F, algorithm, held->buffer);
}
