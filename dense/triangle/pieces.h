/* A diagonal tile of L is kept as pieces, so that only its triangle takes memory. A square on the diagonal is
 * halved: its piece is the block below and to the left, and the two smaller squares are halved in turn. A
 * small square is a piece itself, in FP64. The others are stored as tiles are, and may be narrow or have low
 * rank. */
#ifndef MOPLA_DENSE_TRIANGLE_PIECES_H
#define MOPLA_DENSE_TRIANGLE_PIECES_H

#include "dense/triangle/stored_tile.h"

typedef struct square {
    int piece; /* 1 for the whole tile; the halves of p are 2 p and 2 p + 1 */
    int first, order;
} square;

static inline square whole_square(const tiling *t, int64_t k)
{
    return (square){1, 0, tiling_rows(t, k)};
}

static inline bool is_halved(const tiling *t, square s)
{
    return s.order > t->traits.least_piece;
}

static inline square half_of(square s, int half)
{
    const int head = s.order / 2;
    return (square){2 * s.piece + half, s.first + half * head, half ? s.order - head : head};
}

/* The square in a whole tile D, and the square's piece. */
static inline tile square_in_tile(tile D, square s)
{
    return tile_part(D, s.first, s.first, s.order, s.order);
}

static inline tile piece_in_tile(const tiling *t, tile D, square s)
{
    const square left = half_of(s, 0), below = half_of(s, 1);
    return is_halved(t, s) ? tile_part(D, below.first, left.first, below.order, left.order)
                           : square_in_tile(D, s);
}

/* The length of a tile's list of pieces. */
int64_t pieces_count(const tiling *t);

/* Within a task, for the triangle T of a square and X, Y and B with all the tile's rows: Y += T X, and B =
 * T^-1 B; or the same with T transposed. */
void pieces_multiply(const tiling *t, const stored_tile *pieces, square s, bool transposed, tile X, tile Y,
                     int worker);
void pieces_solve(const tiling *t, const stored_tile *pieces, square s, bool transposed, tile B, int worker);

#endif
