/* A low-rank tile U V', and how its vectors are packed (Amestoy et al. 2023). U is orthonormal, and the
 * vectors come by falling singular value, so that later ones can be narrower. */
#ifndef MOPLA_DENSE_LOW_RANK_LOW_RANK_TILE_H
#define MOPLA_DENSE_LOW_RANK_LOW_RANK_TILE_H

#include "dense/tile/tiling.h"

typedef struct low_rank_tile {
    tile U, V;
} low_rank_tile;

/* The entries of U and V together, padded so that U starts and ends on a cache line. */
static inline int64_t low_rank_entries(int rows, int cols, int rank)
{
    return (divide_up((int64_t)rows * rank, 8) + divide_up((int64_t)cols * rank, 8)) * 8;
}

/* A low-rank tile in FP64 whose vectors lie at `memory`. */
static inline low_rank_tile low_rank_at(const double *memory, int rows, int cols, int rank)
{
    return (low_rank_tile){tile_of_doubles(memory, rows, rank, rows),
                           tile_of_doubles(memory + low_rank_entries(rows, 0, rank), cols, rank, cols)};
}

/* The rank above which a dense tile is cheaper. */
static inline int low_rank_most_rank(int rows, int cols)
{
    return min64(rows, cols) < 16 ? 0 : (int)(0.8 * rows * cols / (rows + cols));
}

enum { VECTOR_WIDTHS = 4 };

/* Consecutive vectors of U or V in each format, from the widest. */
typedef struct vector_groups {
    int16_t end[VECTOR_WIDTHS], exponent[VECTOR_WIDTHS];
} vector_groups;

typedef struct packed_low_rank {
    int rank;
    vector_groups U, V;
} packed_low_rank;

/* Choose the formats of `rank` vectors. Rounding vector k errs by its roundoff times weight sqrt(squares[k]),
 * and all that are in one format may err by `allowed`. They are scaled for lengths of unit sqrt(squares[k]),
 * or of 1 if the unit is 0. */
vector_groups low_rank_choose_formats(int rank, const double *squares, double weight, double allowed,
                                      double unit);

mopla_format_set low_rank_formats(const packed_low_rank *p);
mopla_format low_rank_widest(const packed_low_rank *p);
int64_t low_rank_bytes(const packed_low_rank *p, int rows, int cols);

/* The packed vectors of each width at `data`: U's, and then V's. Returns their bytes. */
int64_t low_rank_groups(const packed_low_rank *p, int rows, int cols, const void *data,
                        tile groups[2][VECTOR_WIDTHS]);

/* Within a task: weighted = U (V' V), so that T T' is weighted U'. The scratch has room for the rank squared.
 */
void low_rank_weigh(const tiling *t, const low_rank_tile *T, tile weighted, const double *scratch);

/* Within a task: convert a tile's vectors from FP64 to the packed ones at `data`, or back. A U or V of fewer
 * columns gets the first vectors. */
void low_rank_pack(const tiling *t, const packed_low_rank *p, const low_rank_tile *from, void *data);
void low_rank_unpack(const tiling *t, const packed_low_rank *p, const void *data, const low_rank_tile *to);

#endif
