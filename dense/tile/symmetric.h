/* Products with a symmetric operator that can fill tiles. Its vectors are whole on every process. */
#ifndef MOPLA_DENSE_TILE_SYMMETRIC_H
#define MOPLA_DENSE_TILE_SYMMETRIC_H

#include "dense/tile/tiling.h"

/* The place of tile (i, j) of a lower triangle, by rows. */
static inline int64_t triangle_index(int64_t i, int64_t j)
{
    return i * (i + 1) / 2 + j;
}

/* Within a task: T = tile (i, j) of A, both triangles of it. */
mopla_status symmetric_fill(const tiling *t, mopla_operator *A, int64_t i, int64_t j, const tile *T);

/* Set the message for a status that a batch of fills has returned. */
mopla_status explain_fills(mopla_operator *A, mopla_status status);

enum { SKETCH_ROWS = 8, SKETCH_COLS = 4 };

/* The sketch of tile (i, j) is G' A_ij Z_j, for random G and Z of continuous entries. The chance that an
 * error shows in it at under a share s of its size is about s^4. */
typedef struct tile_sketches {
    double *entries; /* in back-end memory, by triangle_index. Only the tile's owner has them. */
    tile left;       /* G, from `randomise`, with a tile's rows */
    tile right;      /* Z over `scale` */
    double scale;
} tile_sketches;

static inline tile sketch_of(const tile_sketches *s, int64_t i, int64_t j)
{
    return tile_of_doubles(s->entries + triangle_index(i, j) * SKETCH_ROWS * SKETCH_COLS, SKETCH_ROWS,
                           SKETCH_COLS, SKETCH_ROWS);
}

/* What a reading of the lower triangle learns of each tile besides its product. */
typedef struct tile_survey {
    double unit;   /* near the largest entry, which keeps the squares in range */
    double *norms; /* on the host, by triangle_index: each tile's Frobenius norm over the unit */
    const tile_sketches *sketches; /* or NULL. Their `right` is the first columns of X, which has few. */
} tile_survey;

/* Y = A X, from one reading of the lower triangle. The survey may be NULL. */
mopla_status symmetric_multiply(const tiling *t, mopla_operator *A, const tile *X, const tile *Y,
                                const tile_survey *survey);

/* Y = A X: the apply_columns of a symmetric dense operator's kind. */
mopla_status symmetric_apply_columns(mopla_operator *A, const tile *X, const tile *Y);

/* The sum of n values on the host. */
static inline double sum_of(int64_t n, const double *values)
{
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += values[i];
    return sum;
}

#endif
