/* Finding a tile of A in low-rank form from a few of its rows and columns. */
#ifndef MOPLA_DENSE_LOW_RANK_CROSS_H
#define MOPLA_DENSE_LOW_RANK_CROSS_H

#include "dense/low_rank/compress.h"
#include "dense/tile/symmetric.h"

/* A block of A, and its sketch left' block right scale, as in tile_sketches. */
typedef struct sketched_block {
    mopla_operator *A;
    int64_t first_row, first_col;
    tile sketch, left, right;
    double scale;
} sketched_block;

/* Within a task: give a fresh m the block as terms, to within a small share of `allowed` times the unit by
 * its sketch. If its rank is too high for that to pay, or the sketch disagrees, m is left fresh and *found is
 * false. */
mopla_status cross_approximate(compression *m, const sketched_block *block, double allowed, bool *found);

#endif
