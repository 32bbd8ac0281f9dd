/* Choosing the kind and the size of a factor's tiles. */
#ifndef MOPLA_DENSE_CHOLESKY_TILE_CHOICE_H
#define MOPLA_DENSE_CHOLESKY_TILE_CHOICE_H

#include "dense/tile/tiling.h"

/* The size that an order of sites should suit, before the matrix is known. */
mopla_status likely_tile_size(mopla_context *ctx, int64_t n, const mopla_cholesky_options *options,
                              int64_t *size);

/* On every process. Refuses a matrix whose factor is not likely to fit. Release t in any case. */
mopla_status choose_tiles(mopla_operator *A, const mopla_cholesky_options *options, tiling *t,
                          bool *low_rank);

#endif
