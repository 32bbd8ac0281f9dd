/* The layout of block-Jacobi's inverted blocks, shared with the back ends. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_PACKED_BLOCKS_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_PACKED_BLOCKS_H

#include "accessor/view.h"
#include "sparse/blocks.h"

/* Up to LANES blocks of one size and format, interleaved: item i of lane l is code i * lanes + l. The data
 * are the left scales and the right scales as seg16, which holds a power of two exactly, then the entries in
 * the back end's entry_order. */
typedef struct block_batch {
    int64_t offset;           /* of its data in bytes, a multiple of 8 */
    int32_t first_row[LANES]; /* an unused lane repeats lane 0 */
    uint8_t size, lanes, format;
} block_batch;

/* A range of rows with its batches. One task updates r, applies them and sums over the range, all in
 * cache. */
typedef struct row_range {
    int32_t first_row, first_batch;
} row_range;

typedef struct packed_blocks {
    int64_t range_count, batch_count;
    int largest;
    row_range *ranges; /* range_count + 1 */
    block_batch *batches;
    char *data; /* followed by room for a load of LANES codes */
} packed_blocks;

MOPLA_INLINE int64_t batch_scale_bytes(const block_batch *b)
{
    return ((int64_t)b->size * b->lanes * 4 + 7) / 8 * 8;
}

MOPLA_INLINE int64_t batch_bytes(const block_batch *b)
{
    const int64_t entry_bytes =
        (int64_t)b->size * b->size * b->lanes * mopla_codec_bytes((mopla_format)b->format);
    return batch_scale_bytes(b) + (entry_bytes + 7) / 8 * 8;
}

/* The order of a block's entries. A CPU streams a row at a time, while GPU threads take a row each and must
 * read adjacent codes. For a symmetric block the two orders are the same bytes. */
typedef enum entry_order { BY_ROWS, BY_COLUMNS } entry_order;

/* Write row i of one lane of a batch's data. */
MOPLA_INLINE void batch_pack_row(mopla_format format, entry_order order, const dense_blocks *blocks,
                                 const block_batch *b, int lane, int i, char *data)
{
    const int size = b->size, lanes = b->lanes;
    const int64_t row = b->first_row[lane] + i;
    const double *X = block_row_at(blocks, row).entries;
    char *entries = data + batch_scale_bytes(b);
    mopla_store_code(MOPLA_SEG16, data, i * lanes + lane, mopla_encode(MOPLA_SEG16, blocks->left[row]));
    mopla_store_code(MOPLA_SEG16, data, (size + i) * lanes + lane,
                     mopla_encode(MOPLA_SEG16, blocks->right[row]));
    for (int j = 0; j < size; j++)
        mopla_store_code(format, entries, (order == BY_ROWS ? i * size + j : j * size + i) * lanes + lane,
                         mopla_encode(format, X[j]));
}

#endif
