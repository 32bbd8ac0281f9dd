/* A matrix's diagonal blocks in FP64, shared with the back ends. */
#ifndef MOPLA_SPARSE_BLOCKS_H
#define MOPLA_SPARSE_BLOCKS_H

#include <mopla/codec.h>
#include <mopla/jacobi.h>

#define BLOCK_SINGULAR MOPLA_AUTO /* the format of a block that has no inverse */

/* Diagonal blocks in FP64, stored by rows, during set-up. If `start` is NULL the blocks are 1 x 1, and only
 * `entries` is used. Inversion leaves X in `entries`, where the block's inverse is diag(right) X diag(left).
 */
typedef struct dense_blocks {
    int64_t count;
    int largest;
    int32_t *start;    /* each block's first row, and then the end */
    int32_t *block_of; /* for each row */
    int64_t *offset;   /* of each block in entries */
    double *entries;
    double *left, *right; /* a power of two for each row */
    uint8_t *format;      /* chosen for each block; BLOCK_SINGULAR if it is singular */
} dense_blocks;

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

#endif
