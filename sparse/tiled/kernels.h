/* The back end's kernels for a reordered matrix. */
#ifndef MOPLA_SPARSE_TILED_KERNELS_H
#define MOPLA_SPARSE_TILED_KERNELS_H

#include "sparse/csr/csr_view.h"
#include "sparse/tiled/tiled.h"

typedef struct tiled_kernels {
    /* The product, plus the seg32 diagonal `shift` unless that is NULL. The shift is in the internal
     * numbering.
     */
    void (*multiply)(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                     const uint32_t *shift, const product *p);
    void (*multiply_columns)(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                             const uint32_t *shift, const column_products *p);
    /* Copy the entries that lie in diagonal blocks into the zeroed blocks. */
    void (*extract_blocks)(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                           const dense_blocks *blocks);
    /* Pack the caller's sorted rows into the values. *strays counts the rows with an entry that is not in the
     * pattern. On a CPU it may be NULL, for the rows that the pattern was laid out for. */
    void (*pack)(mopla_context *ctx, const csr_view *A, const tiled *pattern, const mopla_view *values,
                 double *strays);
} tiled_kernels;

#endif
