/* Storing a symmetric matrix's strided slices as one triangle. It is all on the host. */
#ifndef MOPLA_SPARSE_SLICED_MIRROR_H
#define MOPLA_SPARSE_SLICED_MIRROR_H

#include "sparse/csr/host_csr.h"
#include "sparse/sliced/pack.h"

/* Some rows of a matrix: row i of `rows` is the matrix's first_row + i. */
typedef struct row_block {
    const host_csr *rows;
    int64_t first_row;
} row_block;

/* Turn the steps below the diagonal into mirrors, if the values look symmetric and that saves enough. */
mopla_status mirror_pattern(mopla_context *ctx, const row_block *block, sliced *pattern);

/* values_pack, for a pattern that may have mirrors. If the values are not symmetric after all, the pattern
 * gets new slices that have none, and the caller frees the old ones. */
mopla_status mirror_pack(mopla_context *ctx, const matrix_values *value_format, sliced *pattern,
                         const csr_view *rows, matrix_values *values);

#endif
