/* The layout of the run matrix, shared with the back ends.
 *
 * Every row is cut into the same pieces: first the quads, of four consecutive columns, and then the singles.
 * LANES rows make a block, which holds each piece's values in turn. A single's are in the order of the rows;
 * a quad's are in the order of the rows 0, 4, 1, 5, 2, 6, 3, 7, so that a vector holds two whole quads and
 * four vectors transpose into the rows' sums. The last block is filled up with zeros at its last row's
 * columns. */
#ifndef MOPLA_SPARSE_RUNS_RUNS_H
#define MOPLA_SPARSE_RUNS_RUNS_H

#include "accessor/view.h"

enum { QUAD = 4 };

/* A piece's first column is `base` plus the row's index, which several pieces may share. */
typedef struct run_piece {
    int32_t base;
    int32_t index_start; /* the byte, among a block's, where its LANES indices begin */
    int32_t index_bytes; /* 2 or 4; or 0, where all rows have the same */
    int16_t section;
    int16_t in_order; /* the k-th piece names the one that is k-th in the caller's rows */
} run_piece;

typedef struct run_pattern {
    int64_t first_row, rows;
    int quads, singles;
    int block_index_bytes;
    int32_t hot_begin,
        hot_end; /* a range with all the columns that rows far apart share; empty if there are none */
    run_piece *pieces;
    char *indices;
} run_pattern;

MOPLA_INLINE int run_width(const run_pattern *runs)
{
    return QUAD * runs->quads + runs->singles;
}

MOPLA_INLINE int64_t run_blocks(const run_pattern *runs)
{
    return (runs->rows + LANES - 1) / LANES;
}

/* Where a row's first value of a piece is, among its block's values. */
MOPLA_INLINE int run_value_place(const run_pattern *runs, int piece, int lane)
{
    return piece < runs->quads ? piece * QUAD * LANES + lane % QUAD * LANES + lane / QUAD * QUAD
                               : (runs->quads * (QUAD - 1) + piece) * LANES + lane;
}

MOPLA_INLINE int64_t run_index(const run_piece *piece, const char *block_indices, int lane)
{
    const char *indices = block_indices + piece->index_start;
    return piece->index_bytes == 2   ? ((const uint16_t *)indices)[lane]
           : piece->index_bytes == 4 ? ((const int32_t *)indices)[lane]
                                     : 0;
}

#endif
