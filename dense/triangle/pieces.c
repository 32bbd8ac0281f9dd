/* Products and solves with a diagonal tile, a piece at a time. */
#include "dense/triangle/pieces.h"

int64_t pieces_count(const tiling *t)
{
    square s = {1, 0, (int)t->size};
    while (is_halved(t, s))
        s = half_of(s, 1);
    return s.piece + 1;
}

static tile rows_of(tile X, square s)
{
    return tile_part(X, s.first, 0, s.order, X.cols);
}

static tile small_square(const stored_tile *pieces, square s)
{
    return stored_as(&pieces[s.piece], s.order, s.order, MOPLA_FP64, pieces[s.piece].data);
}

static void add_piece_product(const tiling *t, const stored_tile *pieces, square s, double alpha,
                              bool transposed, tile X, tile Y, int worker)
{
    stored_add_product(t, &pieces[s.piece], alpha, transposed, rows_of(X, half_of(s, transposed)),
                       rows_of(Y, half_of(s, !transposed)), worker);
}

void pieces_multiply(const tiling *t, const stored_tile *pieces, square s, bool transposed, tile X, tile Y,
                     int worker)
{
    if (!is_halved(t, s)) {
        tiling_add_product(t, 1, small_square(pieces, s), transposed, rows_of(X, s), rows_of(Y, s));
        return;
    }
    pieces_multiply(t, pieces, half_of(s, 0), transposed, X, Y, worker);
    add_piece_product(t, pieces, s, 1, transposed, X, Y, worker);
    pieces_multiply(t, pieces, half_of(s, 1), transposed, X, Y, worker);
}

void pieces_solve(const tiling *t, const stored_tile *pieces, square s, bool transposed, tile B, int worker)
{
    if (!is_halved(t, s)) {
        const tile T = small_square(pieces, s), rows = rows_of(B, s);
        t->kernels->trsm(t->ctx, transposed ? LEFT_TRANSPOSED : LEFT_PLAIN, &T, &rows);
        return;
    }
    pieces_solve(t, pieces, half_of(s, transposed), transposed, B, worker);
    add_piece_product(t, pieces, s, -1, transposed, B, B, worker);
    pieces_solve(t, pieces, half_of(s, !transposed), transposed, B, worker);
}
