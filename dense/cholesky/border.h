/* The squared norms of the columns of L^-1 B, for very many columns. They are taken a tile at a time, and
 * compressed as the factor's own tiles were, so they cost about as much as further rows of the factor would.
 */
#ifndef MOPLA_DENSE_CHOLESKY_BORDER_H
#define MOPLA_DENSE_CHOLESKY_BORDER_H

#include "dense/cholesky/cholesky.h"
#include "dense/cholesky/terms.h"

/* Its memory is the host's. */
typedef struct border {
    const cholesky *F;
    compressor compressor;
    tile weights;    /* the caller's, and then probes Z */
    tile coloured;   /* L' Z */
    int64_t entries; /* of each worker's memory for its tiles */
    double *memory, *tile_memory;
    stored_tile *described; /* these three have a list for each worker */
    low_rank_tile *low_rank;
    tile *dense;
} border;

/* Whether it is likely to be quicker than solving for the columns as they are. It needs low-rank tiles, on
 * one process that compresses tile by tile. */
bool border_pays(const cholesky *F, int64_t columns);

/* How many columns are worth giving border_solve at a time. */
int64_t border_batch(const cholesky *F);

/* The weights are copied. Release the border even after a failure. */
mopla_status border_create(const cholesky *F, tile weights, border *b);
void border_release(border *b);

typedef struct border_results {
    tile sums;       /* weights' B, from B's own entries */
    double *squares; /* of the columns of L^-1 (B + E) */
    double *errors;  /* an estimate of those of E */
} border_results;

/* For B's columns from `first`, as many as the sums have. B needs only `fill`, and its entries are on the
 * scale of the factored matrix's. Columns that lie together should be alike, as those of nearby sites are. */
mopla_status border_solve(const border *b, mopla_operator *B, int64_t first, const border_results *results);

#endif
