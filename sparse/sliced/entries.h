/* Moving entries into and out of slices, shared with the back ends. */
#ifndef MOPLA_SPARSE_SLICED_ENTRIES_H
#define MOPLA_SPARSE_SLICED_ENTRIES_H

#include "sparse/csr/csr_view.h"
#include "sparse/sliced/sliced.h"

/* Store a sorted row over the zeros of its place in a slice. False if that lacks one of its columns. */
MOPLA_INLINE bool csr_pack_row(mopla_format format, int planes, const csr_view *A, const slice_row *r,
                               const mopla_view *values)
{
    int64_t e = csr_start(A, r->row);
    const int64_t end = csr_start(A, r->row + 1);
    for (int64_t k = 0; k < r->length && e < end; k++)
        if (slice_row_column(r, k) == csr_column(A, e)) {
            if (k >= r->mirrored)
                mopla_store(format, planes, values, slice_row_value(r, k), A->value[e]);
            e++;
        }
    return e == end;
}

/* Add the entries of a slice's lane that lie in diagonal blocks. Padding repeats a column, and adds a zero.
 */
MOPLA_INLINE void block_extract_lane(const dense_blocks *blocks, const sliced *pattern, const slice *s,
                                     int lane, const mopla_view *values)
{
    for (int member = 0; member < s->group; member++) {
        const slice_row r = slice_row_at(pattern, s, lane, member);
        const block_row target = block_row_at(blocks, r.row);
        for (int64_t k = slice_row_find(&r, target.first);
             k < r.length && slice_row_column(&r, k) < target.end; k++)
            target.entries[slice_row_column(&r, k) - target.first] +=
                mopla_load(values->format, values->planes, values, slice_row_value(&r, k));
    }
}

#endif
