/* The layouts of block-Jacobi, shared with the back ends. */
#ifndef MOPLA_SPARSE_BLOCKS_H
#define MOPLA_SPARSE_BLOCKS_H

#include <mopla/jacobi.h>

#include "sparse/sliced.h"

/* Diagonal blocks in FP64, by rows, during set-up. With start NULL they are the diagonal, and only entries is
 * used. Inversion leaves X in entries, such that the inverse of the block is diag(right) X diag(left). */
typedef struct dense_blocks {
    int64_t count;
    int32_t *start;    /* count + 1 rows */
    int32_t *block_of; /* for each row */
    int64_t *offset;   /* of each block in entries */
    double *entries;
    double *left, *right; /* a power of two for each row */
    uint8_t *format;      /* chosen for each block; MOPLA_AUTO if it is singular */
} dense_blocks;

/* Up to LANES blocks of one size and format, interleaved: item i of lane l is code i * lanes + l. The data
 * are the left scales and the right scales as seg16, which holds a power of two exactly, then the entries by
 * rows. */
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

/* Add a matrix row's entries within its diagonal block. Padding repeats a column, and adds a zero. */
MOPLA_INLINE void block_extract_row(const dense_blocks *blocks, const slice_row *r, const mopla_view *values)
{
    int64_t first = r->row, end = r->row + 1;
    double *entries = blocks->entries + r->row;
    if (blocks->start) {
        const int32_t block = blocks->block_of[r->row];
        first = blocks->start[block];
        end = blocks->start[block + 1];
        entries = blocks->entries + blocks->offset[block] + (r->row - first) * (end - first);
    }
    for (int64_t k = slice_row_find(r, first); k < r->length && slice_row_column(r, k) < end; k++)
        entries[slice_row_column(r, k) - first] +=
            mopla_load(values->format, values->planes, values, slice_row_value(r, k));
}

/* Write one lane of a bundle's data. format and planes are as dispatched. */
MOPLA_INLINE void bundle_pack_lane(mopla_format format, int planes, const dense_blocks *blocks,
                                   const bundle *b, int lane, char *data)
{
    (void)planes;
    format = format == MOPLA_AUTO ? (mopla_format)b->format : format;
    const int64_t first = b->first_row[lane], size = b->size, lanes = b->lanes;
    const double *X = blocks->entries + blocks->offset[blocks->block_of[first]];
    for (int64_t i = 0; i < size; i++) {
        mopla_store_code(MOPLA_SEG16, data, i * lanes + lane,
                         mopla_encode(MOPLA_SEG16, blocks->left[first + i]));
        mopla_store_code(MOPLA_SEG16, data, (size + i) * lanes + lane,
                         mopla_encode(MOPLA_SEG16, blocks->right[first + i]));
    }
    for (int64_t k = 0; k < size * size; k++)
        mopla_store_code(format, data + bundle_scale_bytes(b), k * lanes + lane, mopla_encode(format, X[k]));
}

#endif
