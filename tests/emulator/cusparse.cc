/* Stands in for cuSPARSE's product, in CSR and sliced ELL, with the limits that its manual states. */
#include <cusparse.h>

#include "tests/emulator/emulator.h"

using namespace emulator;

struct cusparseContext {
    cudaStream_t stream;
};

struct cusparseDnVecDescr {
    int64_t length;
    double *values;
};

/* A slice_rows of 0 is CSR. */
struct cusparseSpMatDescr {
    int64_t rows, cols, slice_rows;
    const void *offsets, *columns, *values;
    cusparseIndexType_t index;
    int base;
    cudaDataType type;
};

enum { BUFFER_BYTES = 64 };

template <typename T, typename Handle> static cusparseStatus_t create(Handle *handle, T object)
{
    return create_handle(handle, object) ? CUSPARSE_STATUS_SUCCESS : CUSPARSE_STATUS_ALLOC_FAILED;
}

template <typename T> static cusparseStatus_t destroy(const T *object)
{
    destroy_handle(object);
    return CUSPARSE_STATUS_SUCCESS;
}

static cusparseStatus_t create_matrix(cusparseConstSpMatDescr_t *A, const cusparseSpMatDescr &matrix,
                                      cusparseIndexType_t column_index)
{
    if (matrix.index != column_index || matrix.index == CUSPARSE_INDEX_16U ||
        (matrix.type != CUDA_R_64F && matrix.type != CUDA_R_32F))
        return CUSPARSE_STATUS_NOT_SUPPORTED;
    return create(A, matrix);
}

static int64_t index_at(const cusparseSpMatDescr &A, const void *array, int64_t i)
{
    return (A.index == CUSPARSE_INDEX_32I ? read(static_cast<const int32_t *>(array), i)
                                          : read(static_cast<const int64_t *>(array), i)) -
           A.base;
}

static double row_sum(const cusparseSpMatDescr &A, int64_t row, const double *x)
{
    const int64_t stride = std::max<int64_t>(A.slice_rows, 1), end = index_at(A, A.offsets, row / stride + 1);
    double sum = 0;
    for (int64_t e = index_at(A, A.offsets, row / stride) + row % stride, previous = -1; e < end;
         e += stride) {
        const int64_t column = index_at(A, A.columns, e);
        if (A.slice_rows && column == -1)
            continue;
        if (column <= previous)
            fail("cuSPARSE is not modelled on unsorted or repeated columns");
        sum += read(x, previous = column) * (A.type == CUDA_R_64F
                                                 ? read(static_cast<const double *>(A.values), e)
                                                 : read(static_cast<const float *>(A.values), e));
    }
    return sum;
}

static cusparseStatus_t check_product(cusparseOperation_t operation, cusparseConstSpMatDescr_t A,
                                      cusparseConstDnVecDescr_t x, cusparseDnVecDescr_t y,
                                      cudaDataType compute, cusparseSpMVAlg_t algorithm)
{
    if (operation != CUSPARSE_OPERATION_NON_TRANSPOSE || compute != CUDA_R_64F)
        fail("only cuSPARSE's plain product in FP64 is modelled");
    const bool for_csr = algorithm == CUSPARSE_SPMV_CSR_ALG1 || algorithm == CUSPARSE_SPMV_CSR_ALG2;
    const bool aligned = (uintptr_t(x->values) | uintptr_t(y->values)) % 16 == 0;
    return x->length == A->cols && y->length == A->rows && for_csr == !A->slice_rows && aligned
               ? CUSPARSE_STATUS_SUCCESS
               : CUSPARSE_STATUS_INVALID_VALUE;
}

extern "C" {

cusparseStatus_t cusparseCreate(cusparseHandle_t *handle)
{
    return create(handle, cusparseContext{nullptr});
}

cusparseStatus_t cusparseDestroy(cusparseHandle_t handle)
{
    return destroy(handle);
}

cusparseStatus_t cusparseSetStream(cusparseHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUSPARSE_STATUS_SUCCESS;
}

const char *cusparseGetErrorString(cusparseStatus_t status)
{
    return status == CUSPARSE_STATUS_ALLOC_FAILED    ? "out of memory"
           : status == CUSPARSE_STATUS_NOT_SUPPORTED ? "operation not supported"
                                                     : "invalid value";
}

cusparseStatus_t cusparseCreateConstCsr(cusparseConstSpMatDescr_t *A, int64_t rows, int64_t cols, int64_t,
                                        const void *offsets, const void *columns, const void *values,
                                        cusparseIndexType_t offset_index, cusparseIndexType_t column_index,
                                        cusparseIndexBase_t base, cudaDataType type)
{
    return create_matrix(A, {rows, cols, 0, offsets, columns, values, offset_index, base, type},
                         column_index);
}

cusparseStatus_t cusparseCreateConstSlicedEll(cusparseConstSpMatDescr_t *A, int64_t rows, int64_t cols,
                                              int64_t, int64_t, int64_t slice_rows, const void *offsets,
                                              const void *columns, const void *values,
                                              cusparseIndexType_t offset_index,
                                              cusparseIndexType_t column_index, cusparseIndexBase_t base,
                                              cudaDataType type)
{
    return create_matrix(A, {rows, cols, slice_rows, offsets, columns, values, offset_index, base, type},
                         column_index);
}

cusparseStatus_t cusparseDestroySpMat(cusparseConstSpMatDescr_t A)
{
    return destroy(A);
}

cusparseStatus_t cusparseCreateDnVec(cusparseDnVecDescr_t *x, int64_t length, void *values, cudaDataType type)
{
    if (type != CUDA_R_64F || !values)
        return CUSPARSE_STATUS_INVALID_VALUE;
    return create(x, cusparseDnVecDescr{length, static_cast<double *>(values)});
}

cusparseStatus_t cusparseDnVecSetValues(cusparseDnVecDescr_t x, void *values)
{
    x->values = static_cast<double *>(values);
    return CUSPARSE_STATUS_SUCCESS;
}

cusparseStatus_t cusparseDestroyDnVec(cusparseConstDnVecDescr_t x)
{
    return destroy(x);
}

cusparseStatus_t cusparseSpMV_bufferSize(cusparseHandle_t, cusparseOperation_t operation, const void *,
                                         cusparseConstSpMatDescr_t A, cusparseConstDnVecDescr_t x,
                                         const void *, cusparseDnVecDescr_t y, cudaDataType compute,
                                         cusparseSpMVAlg_t algorithm, size_t *bytes)
{
    *bytes = BUFFER_BYTES;
    return check_product(operation, A, x, y, compute, algorithm);
}

cusparseStatus_t cusparseSpMV_preprocess(cusparseHandle_t, cusparseOperation_t operation, const void *,
                                         cusparseConstSpMatDescr_t A, cusparseConstDnVecDescr_t x,
                                         const void *, cusparseDnVecDescr_t y, cudaDataType compute,
                                         cusparseSpMVAlg_t algorithm, void *)
{
    return check_product(operation, A, x, y, compute, algorithm);
}

/* It reads y even if beta is 0, as the real one may. */
cusparseStatus_t cusparseSpMV(cusparseHandle_t handle, cusparseOperation_t operation, const void *alpha,
                              cusparseConstSpMatDescr_t A, cusparseConstDnVecDescr_t x, const void *beta,
                              cusparseDnVecDescr_t y, cudaDataType compute, cusparseSpMVAlg_t algorithm,
                              void *buffer)
{
    const cusparseStatus_t status = check_product(operation, A, x, y, compute, algorithm);
    if (status == CUSPARSE_STATUS_SUCCESS)
        enqueue(handle->stream, "cusparseSpMV",
                [buffer, A = *A, x = x->values, y = y->values, alpha = *static_cast<const double *>(alpha),
                 beta = *static_cast<const double *>(beta)] {
                    touch(buffer, BUFFER_BYTES, WRITE);
                    for (int64_t row = 0; row < A.rows; row++)
                        write(y, row, alpha * row_sum(A, row, x) + beta * read(y, row));
                });
    return status;
}
}
