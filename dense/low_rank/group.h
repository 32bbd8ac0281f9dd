/* Compressing a group of tiles together, for a back end on which each look at a result is a wait. Every tile
 * gets all the samples that it could need. The back end finds the bases, and the host sees all their Gram
 * matrices at once. */
#ifndef MOPLA_DENSE_LOW_RANK_GROUP_H
#define MOPLA_DENSE_LOW_RANK_GROUP_H

#include "dense/low_rank/compress.h"

enum { MOST_GROUP_TILES = 128 };

typedef struct tile_group {
    const compressor *c;
    int capacity, samples;
    double *vectors; /* for each tile, its basis Q and then B = M' Q */
    /* For each tile: its rank, and then B' B, which the host replaces by the axes to keep. */
    double *results, *fetched;                            /* in back-end memory, and in staging memory */
    double *grams;                                        /* the workspace of each of the host's threads */
    tile tiles[MOST_GROUP_TILES];                         /* with no data for one that is absent */
    int found[MOST_GROUP_TILES], ranks[MOST_GROUP_TILES]; /* before and after truncation */
    double allowed;
} tile_group;

/* Room for up to `count` tiles, or MOST_GROUP_TILES. */
mopla_status group_create(const compressor *c, int64_t count, tile_group *g);
void group_release(tile_group *g);

/* Start on `count` tiles, which are absent until they are added. */
void group_begin(tile_group *g, int count, double allowed);

/* Within a task: add a tile, which must last until it is delivered. */
void group_add(tile_group *g, int index, tile M);

/* Set the tiles' ranks, as compression_find_rank would. It waits once. */
mopla_status group_find_ranks(tile_group *g, int count);

/* Within a task: M = U V', for its rank. `to` may overlap M. */
void group_deliver(const tile_group *g, int index, const low_rank_tile *to);

#endif
