#include "benchmarks/gpu/vendor.h"

#include <algorithm>
#include <cmath>

enum { SLICE_ROWS = 32 };
static const double one = 1, zero = 0;
static const cusparseOperation_t plain = CUSPARSE_OPERATION_NON_TRANSPOSE;

static void require(cusparseStatus_t status)
{
    require(status == CUSPARSE_STATUS_SUCCESS, cusparseGetErrorString(status));
}

void require(cublasStatus_t status)
{
    require(status == CUBLAS_STATUS_SUCCESS, "a cuBLAS call failed");
}

cublasHandle_t blas()
{
    static cublasHandle_t shared;
    if (!shared)
        require(cublasCreate(&shared));
    return shared;
}

void require(cusolverStatus_t status)
{
    require(status == CUSOLVER_STATUS_SUCCESS, "a cuSOLVER call failed");
}

cusolverDnHandle_t solver()
{
    static cusolverDnHandle_t shared;
    if (!shared)
        require(cusolverDnCreate(&shared));
    return shared;
}

cusolverDnParams_t solver_parameters()
{
    static cusolverDnParams_t shared;
    if (!shared)
        require(cusolverDnCreateParams(&shared));
    return shared;
}

static cusparseHandle_t handle()
{
    static cusparseHandle_t shared;
    if (!shared)
        require(cusparseCreate(&shared));
    return shared;
}

/* Slices of SLICE_ROWS rows, by columns, padded with a column of -1. */
struct sliced_ell {
    std::vector<int32_t> offsets{0}, columns;
    std::vector<double> values;
};

static sliced_ell slice(const mopla_csr &csr)
{
    const auto *start = static_cast<const int64_t *>(csr.row_start);
    sliced_ell ell;
    for (int64_t first = 0; first < csr.rows; first += SLICE_ROWS) {
        int64_t width = 0;
        for (int64_t row = first; row < std::min(first + SLICE_ROWS, csr.rows); row++)
            width = std::max(width, start[row + 1] - start[row]);
        ell.offsets.push_back(static_cast<int32_t>(ell.offsets.back() + width * SLICE_ROWS));
    }
    ell.columns.resize(ell.offsets.back(), -1);
    ell.values.resize(ell.offsets.back());
#pragma omp parallel for
    for (int64_t row = 0; row < csr.rows; row++)
        for (int64_t e = start[row], at = ell.offsets[row / SLICE_ROWS] + row % SLICE_ROWS;
             e < start[row + 1]; e++, at += SLICE_ROWS) {
            ell.columns[at] = static_cast<const int32_t *>(csr.column)[e];
            ell.values[at] = csr.value[e];
        }
    return ell;
}

static std::shared_ptr<void> upload_as(cudaDataType type, const double *values, size_t count)
{
    if (type == CUDA_R_64F)
        return upload(values, count);
    return upload(std::vector<float>(values, values + count).data(), count);
}

vendor_product::vendor_product(const mopla_csr &csr, const vendor_form &form, cudaDataType type, double *x,
                               double *y)
    : algorithm(form.algorithm)
{
    const auto *start = static_cast<const int64_t *>(csr.row_start);
    const int64_t entries = start[csr.rows];
    const cusparseIndexType_t index = CUSPARSE_INDEX_32I;
    cusparseStatus_t status;
    if (algorithm == CUSPARSE_SPMV_SELL_ALG1) {
        const sliced_ell ell = slice(csr);
        offsets = upload(ell.offsets.data(), ell.offsets.size());
        columns = upload(ell.columns.data(), ell.columns.size());
        values = upload_as(type, ell.values.data(), ell.values.size());
        status = cusparseCreateConstSlicedEll(&A, csr.rows, csr.cols, entries, ell.offsets.back(), SLICE_ROWS,
                                              offsets.get(), columns.get(), values.get(), index, index,
                                              CUSPARSE_INDEX_BASE_ZERO, type);
    } else {
        offsets = upload(std::vector<int32_t>(start, start + csr.rows + 1).data(), csr.rows + 1);
        columns = upload(static_cast<const int32_t *>(csr.column), entries);
        values = upload_as(type, csr.value, entries);
        status = cusparseCreateConstCsr(&A, csr.rows, csr.cols, entries, offsets.get(), columns.get(),
                                        values.get(), index, index, CUSPARSE_INDEX_BASE_ZERO, type);
    }
    require(cusparseCreateDnVec(&in, csr.cols, x, CUDA_R_64F));
    require(cusparseCreateDnVec(&out, csr.rows, y, CUDA_R_64F));
    size_t bytes = 0;
    if (status == CUSPARSE_STATUS_SUCCESS)
        status =
            cusparseSpMV_bufferSize(handle(), plain, &one, A, in, &zero, out, CUDA_R_64F, algorithm, &bytes);
    buffer = zeros(static_cast<int64_t>(bytes / sizeof(double) + 1));
    if (status == CUSPARSE_STATUS_SUCCESS) /* optional, and not offered for every form */
        cusparseSpMV_preprocess(handle(), plain, &one, A, in, &zero, out, CUDA_R_64F, algorithm,
                                buffer.get());
    supported = status == CUSPARSE_STATUS_SUCCESS && multiply() == CUSPARSE_STATUS_SUCCESS;
}

vendor_product::~vendor_product()
{
    cudaStreamSynchronize(nullptr);
    if (A)
        cusparseDestroySpMat(A);
    cusparseDestroyDnVec(in);
    cusparseDestroyDnVec(out);
}

cusparseStatus_t vendor_product::multiply(double beta)
{
    return cusparseSpMV(handle(), plain, &one, A, in, &beta, out, CUDA_R_64F, algorithm, buffer.get());
}

void vendor_product::run(double beta)
{
    require(multiply(beta));
}
