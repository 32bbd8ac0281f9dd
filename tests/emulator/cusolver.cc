/* Stands in for cuSOLVER's Cholesky and LU, by the host's LAPACK. */
#include <cmath>
#include <cstdlib>
#include <utility>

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

static int64_t calls_until_failure;
static bool has_failed;

static cusolverStatus_t next_status()
{
    const bool fails = calls_until_failure > 0 && --calls_until_failure == 0;
    has_failed |= fails;
    return fails ? CUSOLVER_STATUS_INTERNAL_ERROR : CUSOLVER_STATUS_SUCCESS;
}

/* LU that takes the first pivot within half of the largest. */
template <typename T> static void factor_loosely(int rows, int cols, T *A, int64_t leading, int *pivots)
{
    for (int k = 0; k < cols; k++) {
        T *column = A + k * leading, largest = 0;
        for (int i = k; i < rows; i++)
            largest = std::max(largest, std::abs(column[i]));
        int pivot = k;
        while (std::abs(column[pivot]) < largest / 2)
            pivot++;
        pivots[k] = pivot + 1;
        for (int j = 0; j < cols; j++)
            std::swap(A[k + j * leading], A[pivot + j * leading]);
        for (int i = k + 1; i < rows; i++) {
            column[i] /= column[k];
            for (int j = k + 1; j < cols; j++)
                A[i + j * leading] -= column[i] * A[k + j * leading];
        }
    }
}

extern "C" {

int emulator_fail_solver(int64_t n)
{
    calls_until_failure = n;
    return std::exchange(has_failed, false);
}

void dgetrf_(const int *, const int *, double *, const int *, int *, int *);
void sgetrf_(const int *, const int *, float *, const int *, int *, int *);
void dgetrs_(const char *, const int *, const int *, const double *, const int *, const int *, double *,
             const int *, int *, size_t);
void dsgesv_(const int *, const int *, double *, const int *, int *, const double *, const int *, double *,
             const int *, double *, float *, int *, int *);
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
    return next_status();
}

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, cublasFillMode_t,
                                             int64_t n, cudaDataType, const void *, int64_t, cudaDataType,
                                             size_t *bytes, size_t *host_bytes)
{
    *bytes = *host_bytes = workspace_for(n);
    return next_status();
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
    if (const cusolverStatus_t status = next_status())
        return status;
    counts.urgent_panels += is_urgent(handle->stream);
    counts.flops += double(n) * n * n / 3;
    enqueue(handle->stream, __func__, [=, order = int(n), leading = int(lda)] {
        touch_matrix(A, sizeof(double), n, n, lda, READ, true);
        touch_matrix(A, sizeof(double), n, n, lda, WRITE, true);
        touch(workspace, bytes, WRITE);
        touch(info, sizeof *info, WRITE);
        dpotrf_("L", &order, static_cast<double *>(A), &leading, info, 1);
    });
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnXgetrf_bufferSize(cusolverDnHandle_t, cusolverDnParams_t, int64_t m, int64_t,
                                             cudaDataType, const void *, int64_t, cudaDataType, size_t *bytes,
                                             size_t *host_bytes)
{
    *bytes = *host_bytes = workspace_for(m);
    return next_status();
}

cusolverStatus_t cusolverDnXgetrf(cusolverDnHandle_t handle, cusolverDnParams_t, int64_t m, int64_t n,
                                  cudaDataType type, void *A, int64_t lda, int64_t *pivots,
                                  cudaDataType compute, void *workspace, size_t bytes, void *host_workspace,
                                  size_t host_bytes, int *info)
{
    require_modelled(m >= n && pivots && (type == CUDA_R_64F || type == CUDA_R_32F) && compute == type,
                     __func__);
    if (lda < m || std::min(bytes, host_bytes) < workspace_for(m) || !host_workspace ||
        in_arena(host_workspace))
        return CUSOLVER_STATUS_INVALID_VALUE;
    if (const cusolverStatus_t status = next_status())
        return status;
    counts.urgent_panels += is_urgent(handle->stream);
    counts.flops += double(n) * n * (m - n / 3.0);
    enqueue(handle->stream, __func__,
            [=, loosely = getenv("EMULATED_LOOSE_PIVOTS"), rows = int(m), cols = int(n), leading = int(lda)] {
                std::vector<int> found(n);
                for (const access kind : {READ, WRITE})
                    touch_matrix(A, type == CUDA_R_64F ? 8 : 4, m, n, lda, kind, false);
                touch(workspace, bytes, WRITE);
                touch(pivots, n * sizeof *pivots, WRITE);
                touch(info, sizeof *info, WRITE);
                *info = 0;
                if (loosely && type == CUDA_R_64F)
                    factor_loosely(rows, cols, static_cast<double *>(A), leading, found.data());
                else if (type == CUDA_R_64F)
                    dgetrf_(&rows, &cols, static_cast<double *>(A), &leading, found.data(), info);
                else
                    sgetrf_(&rows, &cols, static_cast<float *>(A), &leading, found.data(), info);
                std::copy(found.begin(), found.end(), pivots);
            });
    return CUSOLVER_STATUS_SUCCESS;
}

/* The rest serve the benchmarks, with one right-hand side. */

cusolverStatus_t cusolverDnXgetrs(cusolverDnHandle_t handle, cusolverDnParams_t, cublasOperation_t operation,
                                  int64_t n, int64_t columns, cudaDataType type, const void *A, int64_t lda,
                                  const int64_t *pivots, cudaDataType b_type, void *b, int64_t, int *info)
{
    require_modelled(operation == CUBLAS_OP_N && columns == 1 && type == CUDA_R_64F && b_type == type &&
                         lda == n,
                     __func__);
    enqueue(handle->stream, __func__, [=, order = int(n), one = 1] {
        touch(A, n * n * sizeof(double), READ);
        touch(pivots, n * sizeof *pivots, READ);
        touch(b, n * sizeof(double), WRITE);
        touch(info, sizeof *info, WRITE);
        dgetrs_("N", &order, &one, static_cast<const double *>(A), &order,
                std::vector<int>(pivots, pivots + n).data(), static_cast<double *>(b), &order, info, 1);
    });
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDHgesv_bufferSize(cusolverDnHandle_t, int n, int, double *, int, int *, double *,
                                             int, double *, int, void *, size_t *bytes)
{
    *bytes = workspace_for(n);
    return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverDnDHgesv(cusolverDnHandle_t handle, int n, int columns, double *A, int lda,
                                  int *pivots, double *b, int, double *x, int, void *, size_t bytes,
                                  int *steps, int *info)
{
    require_modelled(columns == 1 && lda == n && bytes >= workspace_for(n) && !in_arena(steps), __func__);
    enqueue(handle->stream, __func__, [=] {
        touch(A, size_t(n) * n * sizeof *A, READ);
        touch(b, n * sizeof *b, READ);
        touch(x, n * sizeof *x, WRITE);
        touch(pivots, n * sizeof *pivots, WRITE);
        touch(info, sizeof *info, WRITE);
        dsgesv_(&n, &columns, A, &n, pivots, b, &n, x, &n, std::vector<double>(n).data(),
                std::vector<float>(size_t(n) * (n + 1)).data(), steps, info);
    });
    return cudaStreamSynchronize(handle->stream) == cudaSuccess ? CUSOLVER_STATUS_SUCCESS
                                                                : CUSOLVER_STATUS_EXECUTION_FAILED;
}
}
