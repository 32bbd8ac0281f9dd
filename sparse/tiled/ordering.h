/* Ordering a square matrix's rows into compact tiles. It is all on the host, and depends on the pattern
 * alone.
 */
#ifndef MOPLA_SPARSE_TILED_ORDERING_H
#define MOPLA_SPARSE_TILED_ORDERING_H

#include "sparse/csr/host_csr.h"
#include "sparse/tiled/tiled.h"

/* Whether most rows, by a sample, are neither shifted copies of their neighbours, as on a grid, nor close to
 * the diagonal. Slices serve those two kinds better than tiles do. The rows start at `first_row` of a matrix.
 */
bool rows_look_scattered(const csr_view *rows, int64_t first_row);

/* Set same_pattern[i] to whether row i has the pattern of the row before. A run of such rows is a node. */
void find_nodes(const mopla_context *ctx, const host_csr *A, uint8_t *same_pattern);

/* The number of rows in the node that starts at this row, as far as one tile may take. */
static inline int node_size(const uint8_t *same_pattern, int64_t rows, int64_t first)
{
    int size = 1;
    while (first + size < rows && same_pattern[first + size] && size < PANEL_ROWS)
        size++;
    return size;
}

/* Give the pattern its `order` and its tiles, without their slices. A node's rows stay together. Unless
 * `insists`, the pattern gets no tiles if their halos would be too large to pay. */
mopla_status grow_tiles(mopla_context *ctx, const host_csr *A, const uint8_t *same_pattern, bool insists,
                        tiled *pattern);

#endif
