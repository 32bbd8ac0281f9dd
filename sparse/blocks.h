/* The layouts of block-Jacobi, shared with the back ends. */
#ifndef MOPLA_SPARSE_BLOCKS_H
#define MOPLA_SPARSE_BLOCKS_H

#include <mopla/jacobi.h>

#include "sparse/sliced/sliced.h"

/* Diagonal blocks in FP64, by rows, during set-up. With start NULL they are the diagonal, and only entries is
 * used. Inversion leaves X in entries, such that the inverse of the block is diag(right) X diag(left). */
typedef struct dense_blocks {
    int64_t count;
    int largest;
    int32_t *start;    /* count + 1 rows */
    int32_t *block_of; /* for each row */
    int64_t *offset;   /* of each block in entries */
    double *entries;
    double *left, *right; /* a power of two for each row */
    uint8_t *format;      /* chosen for each block; MOPLA_AUTO if it is singular */
} dense_blocks;

/* Up to LANES blocks of one size and format, interleaved: item i of lane l is code i * lanes + l. The data
 * are the left scales and the right scales as seg16, which holds a power of two exactly, then the entries in
 * the back end's entry_order. */
typedef struct bundle {
    int64_t offset;           /* of its data in bytes, a multiple of 8 */
    int32_t first_row[LANES]; /* an unused lane repeats lane 0 */
    uint8_t size, lanes, format;
} bundle;

/* Bundles stay within a window of rows, so that one task can update r, apply them and sum, all in cache. */
typedef struct window {
    int32_t first_row, first_bundle;
} window;

typedef struct packed_blocks {
    int64_t window_count, bundle_count;
    int largest;
    window *windows; /* window_count + 1 */
    bundle *bundles;
    char *data; /* followed by room for a load of LANES codes */
} packed_blocks;

MOPLA_INLINE int64_t bundle_scale_bytes(const bundle *b)
{
    return ((int64_t)b->size * b->lanes * 4 + 7) / 8 * 8;
}

MOPLA_INLINE int64_t bundle_bytes(const bundle *b)
{
    const int64_t entry_bytes =
        (int64_t)b->size * b->size * b->lanes * mopla_codec_bytes((mopla_format)b->format);
    return bundle_scale_bytes(b) + (entry_bytes + 7) / 8 * 8;
}

/* A matrix row's place in its diagonal block, whose columns are [first, end). */
typedef struct block_row {
    int64_t first, end;
    double *entries;
} block_row;

MOPLA_INLINE block_row block_row_at(const dense_blocks *blocks, int64_t row)
{
    block_row r = {row, row + 1, blocks->entries + row};
    if (blocks->start) {
        const int32_t block = blocks->block_of[row];
        r.first = blocks->start[block];
        r.end = blocks->start[block + 1];
        r.entries = blocks->entries + blocks->offset[block] + (row - r.first) * (r.end - r.first);
    }
    return r;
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

/* A CPU streams a row at a time, while GPU threads take a row each and must read adjacent codes. For a
 * symmetric block the two orders are the same bytes. */
typedef enum entry_order { BY_ROWS, BY_COLUMNS } entry_order;

/* Write row i of one lane of a bundle's data. */
MOPLA_INLINE void bundle_pack_row(mopla_format format, entry_order order, const dense_blocks *blocks,
                                  const bundle *b, int lane, int i, char *data)
{
    const int size = b->size, lanes = b->lanes;
    const int64_t row = b->first_row[lane] + i;
    const double *X = block_row_at(blocks, row).entries;
    char *entries = data + bundle_scale_bytes(b);
    mopla_store_code(MOPLA_SEG16, data, i * lanes + lane, mopla_encode(MOPLA_SEG16, blocks->left[row]));
    mopla_store_code(MOPLA_SEG16, data, (size + i) * lanes + lane,
                     mopla_encode(MOPLA_SEG16, blocks->right[row]));
    for (int j = 0; j < size; j++)
        mopla_store_code(format, entries, (order == BY_ROWS ? i * size + j : j * size + i) * lanes + lane,
                         mopla_encode(format, X[j]));
}

#endif
