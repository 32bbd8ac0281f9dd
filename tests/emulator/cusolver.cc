/* Stands in for cuSOLVER's Cholesky, by the host's LAPACK. */
#include <cusolverDn.h>

#include "tests/emulator/emulator.h"

using namespace emulator;

struct cusolverDnContext {
    cudaStream_t stream;
};

struct cusolverDnParams {
};

static size_t workspace_for(int64_t n)
{
    return 8 * size_t(n);
}

extern "C" {

void dpotrf_(const char *, const int *, double *, const int *, int *, size_t);

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t *handle)
{
    return create_handle(handle, cusolverDnContext{nullptr}) ? CUSOLVER_STATUS_SUCCESS
                                                             : CUSOLVER_STATUS_ALLOC_FAILED;
}

cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle)
{
    destroy_handle(handle);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t *parameters)
{
    return create_handle(parameters, cusolverDnParams{}) ? CUSOLVER_STATUS_SUCCESS
                                                         : CUSOLVER_STATUS_ALLOC_FAILED;
}

cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t parameters)
{
    destroy_handle(parameters);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t,
                                             int64_t n, cudaDataType, const void *, int64_t, cudaDataType,
                                             size_t *bytes, size_t *host_bytes)
{
    *bytes = *host_bytes = workspace_for(n);
    return CUSOLVER_STATUS_SUCCESS;
}

/* A bad pivot shows only in `info`, on the device. */
cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t, cublasFillMode_t part,
                                  int64_t n, cudaDataType type, void *A, int64_t lda, cudaDataType compute,
                                  void *workspace, size_t bytes, void *host_workspace, size_t host_bytes,
                                  int *info)
{
    require_modelled(part == CUBLAS_FILL_MODE_LOWER && type == CUDA_R_64F && compute == type, __func__);
    if (lda < n || std::min(bytes, host_bytes) < workspace_for(n) || !host_workspace ||
        in_arena(host_workspace))
        return CUSOLVER_STATUS_INVALID_VALUE;
    enqueue(handle->stream, __func__, [=, order = int(n), leading = int(lda)] {
        touch_matrix(A, sizeof(double), n, n, lda, READ, true);
        touch_matrix(A, sizeof(double), n, n, lda, WRITE, true);
        touch(workspace, bytes, WRITE);
        touch(info, sizeof *info, WRITE);
        dpotrf_("L", &order, static_cast<double *>(A), &leading, info, 1);
    });
    return CUSOLVER_STATUS_SUCCESS;
}
}
