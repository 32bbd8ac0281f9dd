/* The back end's kernels for a caller's own CSR arrays. */
#ifndef MOPLA_SPARSE_CSR_KERNELS_H
#define MOPLA_SPARSE_CSR_KERNELS_H

#include "sparse/csr/csr_view.h"

typedef struct csr_kernels {
    /* traits[i] = csr_row_traits of row i. The other kernels need rows that are not ROW_INVALID. */
    void (*inspect)(mopla_context *ctx, const csr_view *A, uint8_t *traits);
    /* Make the back end's private data for products with sorted rows, which may be NULL. `forget` frees it.
     */
    mopla_status (*prepare)(mopla_context *ctx, const csr_view *A, void **prepared);
    void (*forget)(mopla_context *ctx, void *prepared);
    /* prepared may be NULL. p->dot is not used. */
    void (*multiply)(mopla_context *ctx, const csr_view *A, void *prepared, const product *p);
    void (*extract_blocks)(mopla_context *ctx, const csr_view *A, const dense_blocks *blocks);
} csr_kernels;

#endif
