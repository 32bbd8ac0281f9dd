/* Choosing the kind and the size of a factor's tiles. */
#ifndef MOPLA_DENSE_CHOLESKY_TILE_CHOICE_H
#define MOPLA_DENSE_CHOLESKY_TILE_CHOICE_H

#include "dense/tile/tiling.h"

/* The tile size that a factor of order n is likely to get, so that sites can be ordered before the matrix is
 * known. */
mopla_status likely_tile_size(mopla_context *ctx, int64_t n, const mopla_cholesky_options *options,
                              int64_t *size);

/* Choose dense or low-rank tiles and their size, and create the tiling t. Refuses a matrix whose factor is
 * not likely to fit. Collective. */
mopla_status choose_tiles(mopla_operator *A, const mopla_cholesky_options *options, tiling *t,
                          bool *low_rank);

#endif
