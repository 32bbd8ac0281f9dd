/* The back end's kernel for incomplete factors, and their layout.
 *
 * Rows are cut into tiles, and tiles are grouped into stages. No entry joins two tiles of one stage, so those
 * are solved at once. Within a tile the rows are sorted into levels, which no entry joins either. A CPU gives
 * a tile to a thread; a GPU gives it to a block, and each row of a level to a thread. */
#ifndef MOPLA_SOLVERS_PRECOND_ILU_KERNELS_H
#define MOPLA_SOLVERS_PRECOND_ILU_KERNELS_H

#include "accessor/view.h"
#include "core/context.h"

enum { LOWER, UPPER };

typedef struct factor_tile {
    int32_t first_row, first_level;
    uint32_t first_far[2]; /* of each triangle */
} factor_tile;

/* A triangle without its unit diagonal. A tile's rows are stored in the order in which they are solved, which
 * for U is backwards. */
typedef struct sparse_triangle {
    /* The entries within tiles, as CSR. Columns count from the tile's first row. */
    uint32_t *start;
    uint16_t *column;
    /* The far entries, which join tiles, sorted by row. Their values follow the others. */
    uint16_t *far_row;
    int32_t *far_column;
    int64_t near_count, far_count;
    mopla_view values;
} sparse_triangle;

/* x[column_of] = right U^-1 L^-1 left b[row_of]. The two scalings are in seg32. */
typedef struct tiled_factors {
    factor_tile *tiles;  /* and one that marks their end */
    uint16_t *level_end; /* within its tile */
    sparse_triangle triangles[2];
    int32_t *row_of, *column_of;
    uint32_t *left, *right;
    double *work;
} tiled_factors;

/* Solving some tiles of one triangle. L reads b, and U writes x. */
typedef struct substitution {
    int triangle;
    int64_t first_tile, tiles;
    const double *b;
    double *x;
} substitution;

typedef struct ilu_kernels {
    void (*substitute)(mopla_context *ctx, const tiled_factors *F, const substitution *s);
} ilu_kernels;

MOPLA_INLINE void factors_enter(const tiled_factors *F, const double *b, int64_t row)
{
    F->work[row] = mopla_decode(MOPLA_SEG32, F->left[row]) * b[F->row_of[row]];
}

MOPLA_INLINE void factors_leave(const tiled_factors *F, double *x, int64_t row)
{
    x[F->column_of[row]] = mopla_decode(MOPLA_SEG32, F->right[row]) * F->work[row];
}

#endif
