/* Cutting one panel of rows into slices. */
#ifndef MOPLA_SPARSE_SLICED_PANEL_H
#define MOPLA_SPARSE_SLICED_PANEL_H

#include "sparse/csr/host_csr.h"
#include "sparse/sliced/sliced.h"

/* Some rows of a matrix: row i of `rows` is the matrix's first_row + i. */
typedef struct row_block {
    const host_csr *rows;
    int64_t first_row;
} row_block;

typedef struct panel_size {
    int64_t slices, index_units, value_units, bandwidth;
} panel_size;

/* Describe the slices of a panel, with starts counted from the panel's own. `slices` has room for one a row.
 * For each row i of the panel, also sets same_pattern[i] to whether it has the pattern of the row before. */
panel_size panel_layout(const row_block *block, int64_t panel, uint8_t *same_pattern, slice *slices);

/* Write a slice's column indices, padded to a multiple of INDEX_UNIT. */
void slice_write_indices(const row_block *block, const slice *s, char *indices);

int64_t slice_index_units(const slice *s);

#endif
