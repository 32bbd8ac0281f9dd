/* Algebra on CSR matrices in host memory. Each step is threaded, and its result does not depend on the
 * threads. */
#ifndef MOPLA_SPARSE_CSR_ALGEBRA_H
#define MOPLA_SPARSE_CSR_ALGEBRA_H

#include "sparse/csr/host_csr.h"

/* T = A'. */
mopla_status csr_transpose(mopla_context *ctx, const host_csr *A, host_csr *T);

/* Row i of P is A's row row_order[i], and its column j is A's column column_order[j]. NULL leaves an order as
 * it is. */
mopla_status csr_permute(mopla_context *ctx, const host_csr *A, const int32_t *row_order,
                         const int32_t *column_order, host_csr *P);

#endif
