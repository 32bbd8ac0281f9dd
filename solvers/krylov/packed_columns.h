/* The two passes over a packed Krylov basis that an iteration of GMRES makes. */
#ifndef MOPLA_SOLVERS_KRYLOV_PACKED_COLUMNS_H
#define MOPLA_SOLVERS_KRYLOV_PACKED_COLUMNS_H

#include <mopla/codec.h>

enum { PIECE_GRAIN = 2048, MAX_PIECES = 512 };

/* Column j starts at value j * leading. */
typedef struct packed_columns {
    mopla_view values;
    int64_t rows, leading;
    int count;
} packed_columns;

/* sums[2 j] = V_j . w and sums[2 j + 1] = V_j . v for each column, and then w . w. */
typedef struct projection {
    const double *w, *v;
    double *sums;
    double *partials; /* room for the sums of each piece */
} projection;

/* u = keep w + V weights. With keep = 0, w is not read. u may be w.
 * With `append`, u is rounded and also becomes the column after the last. */
typedef struct column_mix {
    double keep;
    const double *w, *weights;
    double *u;
    bool append;
} column_mix;

MOPLA_INLINE int projection_sums(int columns)
{
    return 2 * columns + 1;
}

/* A projection cuts the rows into at most this many pieces. */
MOPLA_INLINE int64_t projection_pieces(int64_t rows)
{
    return rows / PIECE_GRAIN < MAX_PIECES ? rows / PIECE_GRAIN + 1 : (int64_t)MAX_PIECES;
}

#endif
