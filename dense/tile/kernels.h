/* The back end's kernels for tiles. */
#ifndef MOPLA_DENSE_TILE_KERNELS_H
#define MOPLA_DENSE_TILE_KERNELS_H

#include <float.h>
#include <mopla/cholesky.h>

#include "core/operator/tile.h"

/* C = alpha A B + beta C, with either factor transposed. beta is 1, or is 0 and C is not read. A has a column
 * or more. The formats give the class: all fp64; all fp32; fp16 into fp32; or all fp16. If the back end
 * `reads_packed`, A may also have any format that is narrower than B's. A's scale counts where C is fp64;
 * otherwise the scales are ignored. */
typedef struct tile_product {
    tile A, B, C;
    bool transpose_A, transpose_B;
    double alpha, beta;
    bool tf32;          /* a GPU may round fp32 inputs to that */
    bool B_is_arranged; /* it is transposed, and is all of what `arrange` made */
    bool lower;         /* C has no more columns than rows, and what lies above its diagonal may be spoiled */
} tile_product;

/* The solves that trsm can do: B = L^-1 B, L'^-1 B, or B L'^-1; the first two with ones for L's diagonal; and
 * B = U^-1 B or U'^-1 B. */
typedef enum triangle_use {
    LEFT_PLAIN,
    LEFT_TRANSPOSED,
    RIGHT_TRANSPOSED,
    LEFT_UNIT_LOWER,
    LEFT_UNIT_LOWER_TRANSPOSED,
    LEFT_UPPER,
    LEFT_UPPER_TRANSPOSED
} triangle_use;

static inline bool is_transposed(triangle_use use)
{
    return use != LEFT_PLAIN && use != LEFT_UNIT_LOWER && use != LEFT_UPPER;
}

static inline bool is_upper(triangle_use use)
{
    return use == LEFT_UPPER || use == LEFT_UPPER_TRANSPOSED;
}

static inline bool has_unit_diagonal(triangle_use use)
{
    return use == LEFT_UNIT_LOWER || use == LEFT_UNIT_LOWER_TRANSPOSED;
}

typedef struct row_move {
    int32_t from, to;
} row_move;

/* The least size that an entry in row i counts as having: factor scale_i, but no more than `most`. */
typedef struct size_floor {
    const double *scale; /* NULL for no floor */
    double factor, most;
} size_floor;

MOPLA_INLINE double floored_size(double value, const size_floor *floor, int row)
{
    return floor->scale
               ? fmax(fmax(fabs(value), DBL_MIN), fmin(floor->factor * floor->scale[row], floor->most))
               : fabs(value);
}

/* The value, or zero if it is negligible beside `size`, allowing for underflow. A NaN is never negligible. */
MOPLA_INLINE double sifted(double value, double size, double tolerance)
{
    return fabs(value) <= tolerance * (size + DBL_MIN) ? 0 : value;
}

enum { LINPACK_STREAM = 200 };

#define RANDOM_VARIANCE (1.0 / 12) /* of the entries that `randomise` makes */

/* The factor on the terms of a row's sum, which keeps the sum from overflowing. */
#define ROW_SUM_SCALE 0x1p-24

/* A search for the ranges of `count` matrices, each from a block of its random samples (Halko et al. 2011,
 * algorithm 4.2). Samples are taken in turn, and made orthonormal to those kept so far. One whose remainder
 * has a squared norm of at most `floor` is dropped, and `witnesses` such in a row end the search. */
typedef struct range_search {
    tile samples;   /* the first matrix's, with no gaps. The basis replaces them. */
    double *work;   /* the first matrix's: room for two more than it has samples */
    int64_t stride; /* from one matrix's samples, or work, to the next's */
    double *ranks;  /* the size of each basis; or -1 if the samples ran out, or reached rounding */
    int64_t rank_stride;
    int count, witnesses;
    double floor;
} range_search;

/* Tasks of one batch may run at once, in any order. Those with one `worker` never do, so it can index
 * scratch. */
typedef mopla_status (*batch_task)(void *job, int64_t index, int worker);

typedef struct tile_traits {
    int workers;
    int tile_size;      /* the largest that is worth having */
    int tile_unit;      /* tiles of a multiple of this make the fastest products */
    int lu_block;       /* the same for the columns that LU takes at a step */
    int least_strip;    /* the fewest rows that a product is worth splitting into */
    int least_piece;    /* the order below which a triangle is not worth halving */
    int cached_entries; /* the doubles that stay in the cache from one kernel to the next */
    mopla_class narrowest;
    bool reads_packed; /* gemm decodes its A as it goes */
} tile_traits;

/* The kernels are called from tasks, and run in order within one. Tiles are FP64 unless it says otherwise. */
typedef struct tile_kernels {
    /* Start any libraries, and give the back end's traits. Call this before the other kernels. */
    mopla_status (*begin)(mopla_context *ctx, tile_traits *traits);
    /* Run tasks 0 to count - 1, after all earlier work and before all later. Returns a task's failure. */
    mopla_status (*batch)(mopla_context *ctx, int64_t count, batch_task task, void *job);
    /* The same, where task 0 is a factorisation that the next step waits for. On a back end with find_ranges
     * it gets priority, and no scratch. */
    mopla_status (*batch_with_urgent)(mopla_context *ctx, int64_t count, batch_task task, void *job);

    /* Convert a tile between any two formats, rounding once. */
    void (*convert)(mopla_context *ctx, const tile *from, const tile *to);
    /* The same, into the order in which gemm reads a transposed B fastest. `to` has no gaps. */
    void (*arrange)(mopla_context *ctx, const tile *from, const tile *to);
    /* to = alpha from + beta to, from any format. With beta = 0, `to` is not read. */
    void (*add)(mopla_context *ctx, double alpha, const tile *from, double beta, const tile *to);
    void (*gemm)(mopla_context *ctx, const tile_product *p);
    /* The lower triangle of D -= A A'. The other may be spoiled. */
    void (*syrk)(mopla_context *ctx, const tile *A, const tile *D);
    /* Cholesky, of the lower triangle, which may spoil the other. *failed_pivot counts from 1, and is 0 if
     * none failed; NaN may pass. At most one in a batch. The status is for its workspace. */
    mopla_status (*potrf)(mopla_context *ctx, const tile *D, int *failed_pivot);
    /* LU with partial pivoting of a tall fp64 or fp32 panel; at most one in a batch. pivots[0], which is 0
     * before, becomes the first zero pivot; pivots[j] is the row that row j was exchanged with. All count
     * from 1. */
    mopla_status (*getrf)(mopla_context *ctx, const tile *P, int64_t *pivots);
    /* Take now the workspace that getrf will need for a panel of this shape. Call it outside a batch. */
    mopla_status (*reserve_getrf)(mopla_context *ctx, const tile *P);
    /* A triangular solve in place. The two tiles are both fp64, or both fp32. If the back end `reads_packed`,
     * an L on the left may also be narrower than B, with a scale of 1. */
    void (*trsm)(mopla_context *ctx, triangle_use use, const tile *L, const tile *B);
    /* Set the entries above the diagonal: to their mirror images, or to zero. */
    void (*set_upper)(mopla_context *ctx, const tile *D, bool mirrored);
    /* squares[j] = the sum of (scale T_ij)^2 over column j. */
    void (*measure)(mopla_context *ctx, const tile *T, double scale, double *squares);
    /* Raise maxima to the sizes of the entries in each row, and add those times ROW_SUM_SCALE to sums. The
     * columns are scaled unless column_scale is NULL. T is finite. */
    void (*bound_rows)(mopla_context *ctx, const tile *T, const double *column_scale, double *maxima,
                       double *sums);
    /* Raise maxima to the magnitudes of the entries in each column. The rows are scaled unless row_scale is
     * NULL. A NaN counts as infinite. */
    void (*bound_columns)(mopla_context *ctx, const tile *T, const double *row_scale, double *maxima);
    /* to_ij = (from_ij column_scale_j) row_scale_i. column_scale may be NULL, and `to` may be `from`. */
    void (*scale)(mopla_context *ctx, const tile *from, const double *row_scale, const double *column_scale,
                  const tile *to);
    /* to = the floored_size of each entry of `from`, which it may be. */
    void (*take_sizes)(mopla_context *ctx, const tile *from, const size_floor *floor, const tile *to);
    /* Replace each of `sizes` by that entry of T, sifted against it. */
    void (*sift)(mopla_context *ctx, const tile *T, double tolerance, const tile *sizes);
    /* Copy rows between tiles of any one format, in all of from's columns. All are read before any is
     * written. */
    void (*move_rows)(mopla_context *ctx, const tile *from, const tile *to, const row_move *moves, int count);
    /* Run a search outside a batch. NULL on a back end that can compress tile by tile, as it never waits for
     * the host. */
    void (*find_ranges)(mopla_context *ctx, const range_search *search);
    /* T_ij = random_uniform(LINPACK_STREAM, first + i + j stride) - 1/2. This may be called outside a
     * batch. */
    void (*randomise)(mopla_context *ctx, int64_t first, int64_t stride, const tile *T);
} tile_kernels;

#endif
