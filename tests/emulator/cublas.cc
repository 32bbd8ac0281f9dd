/* Stands in for cuBLAS, with scalars on the host. Matrix work goes to the host's BLAS. */
#include <cmath>

#include <cblas.h>
#include <cublas_v2.h>

#include <mopla/codec.h>

#include "tests/emulator/emulator.h"

using namespace emulator;

struct cublasContext {
    cudaStream_t stream;
};

static mopla_format format_of(cudaDataType type)
{
    return type == CUDA_R_64F ? MOPLA_FP64 : type == CUDA_R_32F ? MOPLA_FP32 : MOPLA_FP16;
}

static CBLAS_TRANSPOSE on(cublasOperation_t operation)
{
    return operation == CUBLAS_OP_N ? CblasNoTrans : CblasTrans;
}

struct operand {
    const void *data;
    mopla_format format;
    int rows, cols, leading;
};

/* With no gaps. TF32 keeps ten bits of the fraction. */
static std::vector<float> as_floats(const operand &M, bool tf32 = false)
{
    std::vector<float> values(size_t(M.rows) * M.cols);
    for (int64_t j = 0; j < M.cols; j++)
        for (int i = 0; i < M.rows; i++)
            values[i + j * M.rows] =
                float(mopla_decode(M.format, mopla_load_code(M.format, M.data, i + j * M.leading)));
    for (float &value : values)
        value = tf32 && std::isfinite(value)
                    ? float(mopla_codec_double_of((mopla_codec_bits_of(value) + (1ull << 41)) >> 42 << 42))
                    : value;
    return values;
}

static double rounded(mopla_format format, double value)
{
    return mopla_decode(format, mopla_encode(format, value));
}

/* FP16 sums are rounded after every 16 terms, as a tensor core's are. */
static void narrow_product(cublasOperation_t on_A, cublasOperation_t on_B, double alpha, const operand &A,
                           const operand &B, double beta, const operand &C, bool tf32)
{
    const std::vector<float> a = as_floats(A, tf32), b = as_floats(B, tf32), c = as_floats(C);
    const int inner = on_A == CUBLAS_OP_N ? A.cols : A.rows, step = C.format == MOPLA_FP16 ? 16 : inner;
    std::vector<float> sums(c.size());
    for (int k = 0; k < inner; k += step) {
        cblas_sgemm(CblasColMajor, on(on_A), on(on_B), C.rows, C.cols, std::min(step, inner - k), 1,
                    &a[on_A == CUBLAS_OP_N ? k * A.rows : k], A.rows,
                    &b[on_B == CUBLAS_OP_N ? k : k * B.rows], B.rows, 1, sums.data(), C.rows);
        for (float &sum : sums)
            sum = float(rounded(C.format, sum));
    }
    for (int64_t j = 0; j < C.cols; j++)
        for (int i = 0; i < C.rows; i++)
            mopla_store_code(C.format, const_cast<void *>(C.data), i + j * C.leading,
                             mopla_encode(C.format, alpha * sums[i + j * C.rows] +
                                                        (beta == 0 ? 0 : beta * c[i + j * C.rows])));
}

static void touch_operand(const operand &M, access kind, bool lower = false)
{
    touch_matrix(M.data, mopla_codec_bytes(M.format), M.rows, M.cols, M.leading, kind, lower);
}

static bool is_valid(const operand &M)
{
    return M.rows >= 0 && M.cols >= 0 && M.leading >= std::max(M.rows, 1);
}

template <typename T, typename Function>
static cublasStatus_t solve_triangle(Function trsm, cublasHandle_t handle, cublasSideMode_t side,
                                     cublasFillMode_t part, cublasOperation_t operation,
                                     cublasDiagType_t diagonal, T alpha, operand A, operand B)
{
    if (!is_valid(A) || !is_valid(B))
        return CUBLAS_STATUS_INVALID_VALUE;
    counts.flops += double(A.rows) * B.rows * B.cols;
    const bool lower = part == CUBLAS_FILL_MODE_LOWER;
    enqueue(handle->stream, "trsm", [=] {
        touch_operand(A, READ, lower);
        touch_operand(B, READ);
        touch_operand(B, WRITE);
        trsm(CblasColMajor, side == CUBLAS_SIDE_LEFT ? CblasLeft : CblasRight,
             lower ? CblasLower : CblasUpper, on(operation),
             diagonal == CUBLAS_DIAG_UNIT ? CblasUnit : CblasNonUnit, B.rows, B.cols, alpha,
             static_cast<const T *>(A.data), A.leading, static_cast<T *>(const_cast<void *>(B.data)),
             B.leading);
    });
    return CUBLAS_STATUS_SUCCESS;
}

extern "C" {

cublasStatus_t cublasCreate(cublasHandle_t *handle)
{
    return create_handle(handle, cublasContext{nullptr}) ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_ALLOC_FAILED;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle)
{
    destroy_handle(handle);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t stream)
{
    handle->stream = stream;
    return CUBLAS_STATUS_SUCCESS;
}

const char *cublasGetStatusString(cublasStatus_t)
{
    return "an invalid or unsupported call";
}

/* The combinations of types are those of the manual's table, less the integer and bfloat ones. */
cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t on_A, cublasOperation_t on_B, int m,
                            int n, int k, const void *alpha_code, const void *a, cudaDataType A_type, int lda,
                            const void *b, cudaDataType B_type, int ldb, const void *beta_code, void *c,
                            cudaDataType C_type, int ldc, cublasComputeType_t compute, cublasGemmAlgo_t)
{
    const bool tf32 = compute == CUBLAS_COMPUTE_32F_FAST_TF32;
    const mopla_format sums = compute == CUBLAS_COMPUTE_64F           ? MOPLA_FP64
                              : compute == CUBLAS_COMPUTE_32F || tf32 ? MOPLA_FP32
                                                                      : MOPLA_FP16;
    const operand A = {a, format_of(A_type), on_A == CUBLAS_OP_N ? m : k, on_A == CUBLAS_OP_N ? k : m, lda},
                  B = {b, format_of(B_type), on_B == CUBLAS_OP_N ? k : n, on_B == CUBLAS_OP_N ? n : k, ldb},
                  C = {c, format_of(C_type), m, n, ldc};
    if (A_type != B_type || C.format != sums ||
        !(A.format == sums || (A.format == MOPLA_FP16 && sums == MOPLA_FP32 && !tf32)))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    if (!is_valid(A) || !is_valid(B) || !is_valid(C))
        return CUBLAS_STATUS_INVALID_VALUE;
    counts.flops += 2.0 * m * n * k;
    counts.fp16_flops += A.format == MOPLA_FP16 ? 2.0 * m * n * k : 0;
    uint64_t codes[2] = {};
    memcpy(&codes[0], alpha_code, mopla_codec_bytes(sums));
    memcpy(&codes[1], beta_code, mopla_codec_bytes(sums));
    enqueue(handle->stream, __func__,
            [=, alpha = mopla_decode(sums, codes[0]), beta = mopla_decode(sums, codes[1])] {
                touch_operand(A, READ);
                touch_operand(B, READ);
                touch_operand(C, beta == 0 ? WRITE : READ);
                touch_operand(C, WRITE);
                if (sums == MOPLA_FP64)
                    cblas_dgemm(CblasColMajor, on(on_A), on(on_B), m, n, k, alpha,
                                static_cast<const double *>(a), lda, static_cast<const double *>(b), ldb,
                                beta, static_cast<double *>(c), ldc);
                else
                    narrow_product(on_A, on_B, alpha, A, B, beta, C, tf32);
            });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDsyrk(cublasHandle_t handle, cublasFillMode_t part, cublasOperation_t operation, int n,
                           int k, const double *alpha, const double *a, int lda, const double *beta,
                           double *c, int ldc)
{
    const operand A = {a, MOPLA_FP64, n, k, lda}, C = {c, MOPLA_FP64, n, n, ldc};
    require_modelled(part == CUBLAS_FILL_MODE_LOWER && operation == CUBLAS_OP_N && is_valid(A) && is_valid(C),
                     __func__);
    counts.flops += double(n) * n * k;
    enqueue(handle->stream, __func__, [=, alpha = *alpha, beta = *beta] {
        touch_operand(A, READ);
        touch_operand(C, READ, true);
        touch_operand(C, WRITE, true);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, n, k, alpha, a, lda, beta, c, ldc);
    });
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDtrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t part,
                           cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n,
                           const double *alpha, const double *a, int lda, double *b, int ldb)
{
    return solve_triangle(
        cblas_dtrsm, handle, side, part, operation, diagonal, *alpha,
        {a, MOPLA_FP64, side == CUBLAS_SIDE_LEFT ? m : n, side == CUBLAS_SIDE_LEFT ? m : n, lda},
        {b, MOPLA_FP64, m, n, ldb});
}

cublasStatus_t cublasStrsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t part,
                           cublasOperation_t operation, cublasDiagType_t diagonal, int m, int n,
                           const float *alpha, const float *a, int lda, float *b, int ldb)
{
    return solve_triangle(
        cblas_strsm, handle, side, part, operation, diagonal, *alpha,
        {a, MOPLA_FP32, side == CUBLAS_SIDE_LEFT ? m : n, side == CUBLAS_SIDE_LEFT ? m : n, lda},
        {b, MOPLA_FP32, m, n, ldb});
}

/* The rest serve the benchmarks' CG, with unit strides. */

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
