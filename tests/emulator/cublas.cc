/* Stands in for the cuBLAS calls of the benchmarks' CG, with scalars on the host and unit strides. */
#include <cublas_v2.h>

#include "tests/emulator/emulator.h"

using namespace emulator;

struct cublasContext {
    cudaStream_t stream;
};

static void require_modelled(bool modelled, const char *call)
{
    if (!modelled)
        fail("these arguments of %s are not modelled", call);
}

extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    *handle = new cublasContext{nullptr};
    counted->live++;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    delete handle;
    counted->live--;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDdot(cublasHandle_t handle, int n, const double *x, int x_stride, const double *y,
                          int y_stride, double *result)
{
    require_modelled(x_stride == 1 && y_stride == 1 && !in_arena(result), __func__);
    enqueue(handle->stream, __func__, [=] {
        *result = 0;
        for (int i = 0; i < n; i++)
            *result += read(x, i) * read(y, i);
    });
    return cudaStreamSynchronize(handle->stream) == cudaSuccess ? CUBLAS_STATUS_SUCCESS
                                                                : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t cublasDaxpy(cublasHandle_t handle, int n, const double *alpha, const double *x, int x_stride,
                           double *y, int y_stride)
{
    require_modelled(x_stride == 1 && y_stride == 1, __func__);
    enqueue(handle->stream, __func__, [=, alpha = *alpha] {
        for (int i = 0; i < n; i++)
            write(y, i, alpha * read(x, i) + read(y, i));
    });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDscal(cublasHandle_t handle, int n, const double *alpha, double *x, int stride)
{
    require_modelled(stride == 1, __func__);
    enqueue(handle->stream, __func__, [=, alpha = *alpha] {
        for (int i = 0; i < n; i++)
            write(x, i, alpha * read(x, i));
    });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDgeam(cublasHandle_t handle, cublasOperation_t on_A, cublasOperation_t on_B, int rows,
                           int cols, const double *alpha, const double *A, int lda, const double *beta,
                           const double *B, int ldb, double *C, int ldc)
{
    require_modelled(on_A == CUBLAS_OP_N && on_B == CUBLAS_OP_N && cols == 1 && lda == rows && ldb == rows &&
                         ldc == rows,
                     __func__);
    enqueue(handle->stream, __func__, [=, alpha = *alpha, beta = *beta] {
        for (int i = 0; i < rows; i++)
            write(C, i, alpha * read(A, i) + beta * read(B, i));
    });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDdgmm(cublasHandle_t handle, cublasSideMode_t side, int rows, int cols, const double *A,
                           int lda, const double *x, int x_stride, double *C, int ldc)
{
    require_modelled(side == CUBLAS_SIDE_LEFT && cols == 1 && lda == rows && ldc == rows && x_stride == 1,
                     __func__);
    enqueue(handle->stream, __func__, [=] {
        for (int i = 0; i < rows; i++)
            write(C, i, read(x, i) * read(A, i));
    });
    return CUBLAS_STATUS_SUCCESS;
}
}
