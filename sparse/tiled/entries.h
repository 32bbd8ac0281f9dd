/* Moving entries into and out of tiles, shared with the back ends. */
#ifndef MOPLA_SPARSE_TILED_ENTRIES_H
#define MOPLA_SPARSE_TILED_ENTRIES_H

#include "sparse/csr/csr_view.h"
#include "sparse/tiled/tiled.h"

/* Store a caller's sorted row over the zeros of its place in a tile. Returns the first of its entries whose
 * column the pattern lacks, or -1. */
MOPLA_INLINE int64_t tiled_pack_row(mopla_format format, int planes, const csr_view *A, const tiled *pattern,
                                    const tiled_row *r, const mopla_view *values)
{
    int64_t e = csr_start(A, r->row);
    const int64_t end = csr_start(A, r->row + 1);
    for (int64_t k = 0; k < r->length && e < end; k++)
        if (tiled_row_column(pattern, r, k) == csr_column(A, e))
            mopla_store(format, planes, values, r->first_value + k * r->value_stride, A->value[e++]);
    return e < end ? e : -1;
}

/* The first of a row's entries that may be in its diagonal block. Columns rise in the caller's numbering. In
 * the internal one, the block is nearly always within the tile, and the local indices tell. */
MOPLA_INLINE int64_t first_in_block(const tiled *pattern, const tiled_row *r, block_row block)
{
    int64_t k = 0;
    if (pattern->order) {
        for (int64_t left = r->length; left > 1; left -= left / 2)
            k += tiled_row_column(pattern, r, k + left / 2 - 1) < block.first ? left / 2 : 0;
    } else if (r->indices && block.first >= r->first_row && block.end <= r->first_row + r->rows) {
        while (k < r->length && (uint64_t)(r->first_row + local_index(r->indices, k, r->lane) -
                                           block.first) >= (uint64_t)(block.end - block.first))
            k++;
    }
    return k;
}

/* Add the entries of a slice's lane that lie in diagonal blocks. A block's columns are adjacent in either
 * numbering. */
MOPLA_INLINE void tiled_extract_lane(const dense_blocks *blocks, const tiled *pattern, const row_tile *t,
                                     const tile_slice *s, int lane, const mopla_view *values)
{
    for (int member = 0; member < (int)s->group; member++) {
        const tiled_row r = tiled_row_at(pattern, t, s, lane, member);
        const block_row block = block_row_at(blocks, r.row);
        bool met = false;
        for (int64_t k = first_in_block(pattern, &r, block); k < r.length; k++) {
            const int64_t column = tiled_row_column(pattern, &r, k);
            const bool inside = column >= block.first && column < block.end;
            if (inside)
                block.entries[column - block.first] +=
                    tiled_row_value(values->format, values->planes, values, &r, k);
            else if (met || (pattern->order && column >= block.end))
                break;
            met = inside;
        }
    }
}

#endif
