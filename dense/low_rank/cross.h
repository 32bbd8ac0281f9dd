/* Finding a tile of A in low-rank form from a few of its rows and columns. */
#ifndef MOPLA_DENSE_LOW_RANK_CROSS_H
#define MOPLA_DENSE_LOW_RANK_CROSS_H

#include "dense/low_rank/compress.h"
#include "dense/tile/symmetric.h"

/* Within a task: give a fresh m tile (i, j) of A as terms, to within `allowed` times the unit by the tile's
 * sketch. If its rank is too high for that to pay, or the sketch disagrees, m is left fresh and *found is
 * false. */
mopla_status cross_approximate(compression *m, mopla_operator *A, const tile_sketches *sketches, int64_t i,
                               int64_t j, double allowed, bool *found);

#endif
