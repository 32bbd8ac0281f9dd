/* A block of L as it is stored: dense in a format of its own, or of low rank, or dropped. */
#ifndef MOPLA_DENSE_TRIANGLE_STORED_TILE_H
#define MOPLA_DENSE_TRIANGLE_STORED_TILE_H

#include "dense/low_rank/low_rank_tile.h"
#include "dense/tile/precision.h"

/* A tile's description, which every process has, and its data, which only its owner has. */
typedef struct stored_tile {
    void *data;
    void *travel_data; /* a narrower copy of a tile on the host, while the matrix is being made; or NULL */
    double norm;
    mopla_format format; /* or TILE_DROPPED */
    mopla_format travel_format;
    mopla_class arithmetic;        /* the widest class among its terms */
    packed_low_rank low_rank_form; /* of rank 0 in a dense tile; otherwise the format is its widest */
} stored_tile;

static inline int64_t tile_bytes(const tile *T)
{
    return (int64_t)T->rows * T->cols * mopla_codec_bytes(T->format);
}

/* A dense tile as it would lie at `memory` in this format. */
static inline tile stored_as(const stored_tile *stored, int rows, int cols, mopla_format format, void *memory)
{
    return (tile){memory, rows, rows, cols, format, operand_scale(format, stored->norm)};
}

/* Its bytes: as stored if it has low rank, and otherwise in this format. */
int64_t stored_bytes(const stored_tile *stored, int rows, int cols, mopla_format format);
mopla_format_set stored_formats(const stored_tile *stored);

/* Within a task: Y += alpha T X, or the same with T transposed, for a tile T whose data are in back-end
 * memory. It takes the worker's SCRATCH_OPERAND and SCRATCH_SUMS. */
void stored_add_product(const tiling *t, const stored_tile *stored, double alpha, bool transposed, tile X,
                        tile Y, int worker);

#endif
