/* A low-rank tile U V', and how its vectors are packed (Amestoy et al. 2023). U is orthonormal, and the
 * vectors come by falling singular value, so that later ones can be narrower. */
#ifndef MOPLA_DENSE_LOW_RANK_PAIR_H
#define MOPLA_DENSE_LOW_RANK_PAIR_H

#include "dense/tile/tiling.h"

typedef struct tile_pair {
    tile U, V;
} tile_pair;

/* So that U starts and ends on a cache line. */
static inline int64_t pair_entries(int rows, int cols, int rank)
{
    return (divide_up((int64_t)rows * rank, 8) + divide_up((int64_t)cols * rank, 8)) * 8;
}

/* In FP64, at `memory`. */
static inline tile_pair pair_at(const double *memory, int rows, int cols, int rank)
{
    return (tile_pair){tile_of_doubles(memory, rows, rank, rows),
                       tile_of_doubles(memory + pair_entries(rows, 0, rank), cols, rank, cols)};
}

/* Above this a dense tile is cheaper. */
static inline int pair_most_rank(int rows, int cols)
{
    return min64(rows, cols) < 16 ? 0 : (int)(0.8 * rows * cols / (rows + cols));
}

enum { VECTOR_WIDTHS = 4 };

/* Consecutive vectors of U or V in each format, from the widest. */
typedef struct vector_groups {
    int16_t end[VECTOR_WIDTHS], exponent[VECTOR_WIDTHS];
} vector_groups;

typedef struct packed_pair {
    int rank;
    vector_groups U, V;
} packed_pair;

/* Choose the formats of `rank` vectors. Rounding vector k errs by its roundoff times weight sqrt(squares[k]),
 * and all that are in one format may err by `allowed`. They are scaled for lengths of unit sqrt(squares[k]),
 * or of 1 if the unit is 0. */
vector_groups pair_choose_formats(int rank, const double *squares, double weight, double allowed,
                                  double unit);

mopla_format_set pair_formats(const packed_pair *p);
mopla_format pair_widest(const packed_pair *p);
int64_t pair_bytes(const packed_pair *p, int rows, int cols);

/* Within a task: between FP64 and the packed vectors at `data`. */
void pair_pack(const tiling *t, const packed_pair *p, const tile_pair *from, void *data);
void pair_unpack(const tiling *t, const packed_pair *p, const void *data, const tile_pair *to);

#endif
