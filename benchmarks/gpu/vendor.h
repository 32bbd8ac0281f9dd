/* The baselines' handles; and cuSPARSE's product, in each of the forms that may be its fastest. */
#ifndef MOPLA_BENCHMARKS_GPU_VENDOR_H
#define MOPLA_BENCHMARKS_GPU_VENDOR_H

#include <cublas_v2.h>
#include <cusolverDn.h>
#include <cusparse.h>

#include "benchmarks/gpu/common.h"

void require(cublasStatus_t status);
void require(cusolverStatus_t status);
cublasHandle_t blas();
cusolverDnHandle_t solver();
cusolverDnParams_t solver_parameters();

struct vendor_form {
    const char *name;
    cusparseSpMVAlg_t algorithm;
};

inline const vendor_form vendor_forms[] = {{"CSR 1", CUSPARSE_SPMV_CSR_ALG1},
                                           {"CSR 2", CUSPARSE_SPMV_CSR_ALG2},
                                           {"sliced ELL", CUSPARSE_SPMV_SELL_ALG1}};

/* y = A x + beta y, with 32-bit indices and FP64 vectors and arithmetic. */
class vendor_product
{
  public:
    /* csr has 64-bit offsets and 32-bit columns, on the host. Values may be CUDA_R_64F or CUDA_R_32F. */
    vendor_product(const mopla_csr &csr, const vendor_form &form, cudaDataType values, double *x, double *y);
    vendor_product(const vendor_product &) = delete;
    ~vendor_product();

    bool supported; /* by this cuSPARSE */
    void run(double beta = 0);

  private:
    cusparseStatus_t multiply(double beta = 0);

    cusparseSpMVAlg_t algorithm;
    std::shared_ptr<void> offsets, columns, values;
    vector buffer;
    cusparseConstSpMatDescr_t A = nullptr;
    cusparseDnVecDescr_t in, out;
};

#endif
