/* The tile kernels that call BLAS and LAPACK, and batches of tile tasks on OpenMP threads. */
#include "cpu/dense/blas.h"

#include <omp.h>

#include <mopla/lu.h>

#include "dense/lapack.h"

mopla_status cpu_begin_tiles(mopla_context *ctx, tile_traits *traits)
{
    *traits = (tile_traits){.workers = ctx->threads,
                            .tile_size = 504,
                            .tile_unit = 8,
                            .lu_block = 512,
                            .least_strip = 120,
                            .narrowest = MOPLA_CLASS_FP32};
    return MOPLA_OK;
}

/* Each task has one core, so BLAS must start no threads of its own. */
mopla_status cpu_batch(mopla_context *ctx, int64_t count, batch_task task, void *job)
{
    const int blas_threads = blas_stop_threads();
    mopla_status status = MOPLA_OK;
#pragma omp parallel num_threads(count > 1 ? ctx->threads : 1)
    {
        omp_set_num_threads(1); /* for this region only */
#pragma omp single
        for (int64_t index = 0; index < count; index++) {
#pragma omp task
            {
                const mopla_status result = task(job, index, omp_get_thread_num());
                if (result != MOPLA_OK) {
#pragma omp atomic write
                    status = result;
                }
            }
        }
    }
    blas_restore_threads(blas_threads);
    return status;
}

void cpu_gemm(mopla_context *ctx, const tile_product *p)
{
    (void)ctx;
    const char *on_A = p->transpose_A ? "T" : "N", *on_B = p->transpose_B ? "T" : "N";
    const int inner = p->transpose_A ? p->A.rows : p->A.cols;
    const int lda = (int)p->A.leading, ldb = (int)p->B.leading, ldc = (int)p->C.leading;
    if (p->C.format == MOPLA_FP64 && p->C.cols == 1 && !p->transpose_B && inner > 0 &&
        p->beta == 1) /* GEMM would pack A first */
        dgemv_(on_A, &p->A.rows, &p->A.cols, &p->alpha, p->A.data, &lda, p->B.data, &(int){1}, &p->beta,
               p->C.data, &(int){1}, 1);
    else if (p->C.format == MOPLA_FP64)
        dgemm_(on_A, on_B, &p->C.rows, &p->C.cols, &inner, &p->alpha, p->A.data, &lda, p->B.data, &ldb,
               &p->beta, p->C.data, &ldc, 1, 1);
    else
        sgemm_(on_A, on_B, &p->C.rows, &p->C.cols, &inner, &(float){(float)p->alpha}, p->A.data, &lda,
               p->B.data, &ldb, &(float){(float)p->beta}, p->C.data, &ldc, 1, 1);
}

void cpu_syrk(mopla_context *ctx, const tile *A, const tile *D)
{
    (void)ctx;
    dsyrk_("L", "N", &D->rows, &A->cols, &(double){-1}, A->data, &(int){(int)A->leading}, &(double){1},
           D->data, &(int){(int)D->leading}, 1, 1);
}

mopla_status cpu_potrf(mopla_context *ctx, const tile *D, int *failed_pivot)
{
    (void)ctx;
    dpotrf_("L", &D->rows, D->data, &(int){(int)D->leading}, failed_pivot, 1);
    return MOPLA_OK;
}

mopla_status cpu_getrf(mopla_context *ctx, const tile *P, int64_t *pivots)
{
    (void)ctx;
    int found[MOPLA_MAX_LU_BLOCK + 1];
    if (P->format == MOPLA_FP64)
        dgetrf_(&P->rows, &P->cols, P->data, &(int){(int)P->leading}, found + 1, found);
    else
        sgetrf_(&P->rows, &P->cols, P->data, &(int){(int)P->leading}, found + 1, found);
    for (int j = 0; j <= P->cols; j++)
        pivots[j] = found[j];
    return MOPLA_OK;
}

/* LAPACK's needs none. */
mopla_status cpu_reserve_getrf(mopla_context *ctx, const tile *P)
{
    (void)ctx, (void)P;
    return MOPLA_OK;
}

void cpu_trsm(mopla_context *ctx, triangle_use use, const tile *L, const tile *B)
{
    (void)ctx;
    const char *side = use == RIGHT_TRANSPOSED ? "R" : "L", *part = is_upper(use) ? "U" : "L",
               *on_L = is_transposed(use) ? "T" : "N", *diagonal = has_unit_diagonal(use) ? "U" : "N";
    const int ldl = (int)L->leading, ldb = (int)B->leading;
    if (B->format == MOPLA_FP64)
        dtrsm_(side, part, on_L, diagonal, &B->rows, &B->cols, &(double){1}, L->data, &ldl, B->data, &ldb, 1,
               1, 1, 1);
    else
        strsm_(side, part, on_L, diagonal, &B->rows, &B->cols, &(float){1}, L->data, &ldl, B->data, &ldb, 1,
               1, 1, 1);
}
