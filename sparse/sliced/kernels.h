/* The back end's kernels for the packed layout. */
#ifndef MOPLA_SPARSE_SLICED_KERNELS_H
#define MOPLA_SPARSE_SLICED_KERNELS_H

#include "sparse/sliced/layout.h"

typedef struct sliced_kernels {
    /* The product with a block of rows, plus the seg32 diagonal `shift` unless that is NULL. p and shift
     * cover the whole matrix. The first block sets *p->dot, and the others add to it. */
    void (*multiply)(mopla_context *ctx, const sliced *rows, const mopla_view *values, const uint32_t *shift,
                     const product *p);
    void (*multiply_columns)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                             const uint32_t *shift, const column_products *p);
    /* Copy the entries of these rows that lie in diagonal blocks into the zeroed blocks. */
    void (*extract_blocks)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                           const dense_blocks *blocks);
    /* Run panel_draft on each panel; or, once the job has its slices, panel_write. */
    void (*lay_out)(mopla_context *ctx, const layout_job *job);
    /* Pack sorted rows into a pattern's values. *strays counts the rows with an entry that it lacks. */
    void (*pack)(mopla_context *ctx, const csr_view *A, const sliced *pattern, const mopla_view *values,
                 double *strays);
} sliced_kernels;

#endif
