/* How a matrix is cut into tiles and distributed over the process grid, and the scratch that its tasks share.
 */
#ifndef MOPLA_DENSE_TILE_TILING_H
#define MOPLA_DENSE_TILE_TILING_H

#include "core/operator/operator.h"
#include "dense/tile/kernels.h"

typedef struct tiling {
    mopla_context *ctx;
    const tile_kernels *kernels;
    tile_traits traits;
    process_grid grid;      /* the context's, or all its processes as one column */
    int64_t n, size, count; /* the matrix's order; a tile's, except the last; the tiles along a side */
    double *scratch;        /* SCRATCH_TILES for each worker */
} tiling;

/* A worker's scratch tiles: an operand in the format of its product; the sums of narrow products; a tile as
 * it arrives from the host. */
typedef enum scratch_use { SCRATCH_OPERAND, SCRATCH_SUMS, SCRATCH_ARRIVAL, SCRATCH_TILES } scratch_use;

/* Replace a *size of 0 by one that suits the order, and cap it at the order. */
mopla_status tiling_choose_size(mopla_context *ctx, int64_t n, int64_t *size);

/* Cut a matrix of order n into tiles, and allocate the scratch. A size of 0 is chosen here. */
mopla_status tiling_create(mopla_context *ctx, int64_t n, int64_t size, tiling *t);
void tiling_release(tiling *t);

static inline int tiling_rows(const tiling *t, int64_t i)
{
    return (int)min64(t->size, t->n - i * t->size);
}

/* How many columns of this height to take through several kernels at a time. */
static inline int64_t tiling_cached_columns(const tiling *t, int64_t rows)
{
    const int64_t columns = t->traits.cached_entries / rows;
    return columns >= 24 ? columns / 24 * 24 : max64(4, columns / 4 * 4);
}

/* The rows of a tall matrix that go with tile row i. */
static inline tile tiling_band(const tiling *t, const tile *tall, int64_t i)
{
    return tile_part(*tall, i * t->size, 0, tiling_rows(t, i), tall->cols);
}

/* Tile (i, j) in FP64, with no gaps, at `memory`. */
static inline tile tiling_tile(const tiling *t, int64_t i, int64_t j, const void *memory)
{
    return tile_of_doubles(memory, tiling_rows(t, i), tiling_rows(t, j), tiling_rows(t, i));
}

static inline double *tiling_scratch(const tiling *t, int worker, scratch_use use)
{
    return t->scratch + ((int64_t)use * t->traits.workers + worker) * t->size * t->size;
}

static inline int64_t tiling_scratch_entries(const tiling *t)
{
    return SCRATCH_TILES * t->traits.workers * t->size * t->size;
}

/* Tiles are distributed cyclically over the grid's rows and columns. */
static inline bool owns_row(const tiling *t, int64_t i)
{
    return i % t->grid.rows == t->grid.row;
}

static inline bool owns_col(const tiling *t, int64_t j)
{
    return j % t->grid.cols == t->grid.col;
}

static inline bool owns(const tiling *t, int64_t i, int64_t j)
{
    return owns_row(t, i) && owns_col(t, j);
}

static inline mopla_status tiling_batch(const tiling *t, int64_t count, batch_task task, void *job)
{
    return t->kernels->batch(t->ctx, count, task, job);
}

/* Prepare A for this process to fill its tiles. Collective. */
static inline mopla_status tiling_distribute(const tiling *t, mopla_operator *A)
{
    return A->kind->distribute ? A->kind->distribute(A, t->size, t->grid) : MOPLA_OK;
}

static inline void tiling_multiply(const tiling *t, tile_product p)
{
    t->kernels->gemm(t->ctx, &p);
}

/* Whether a product in the format `operands` can take an A that is stored in this one as it lies. */
static inline bool tiling_can_read(const tiling *t, mopla_format stored, mopla_format operands)
{
    return stored == operands ||
           (t->traits.reads_packed && mopla_codec_bytes(stored) < mopla_codec_bytes(operands));
}

/* Y += alpha A X, or the same with A transposed. */
static inline void tiling_add_product(const tiling *t, double alpha, tile A, bool transposed, tile X, tile Y)
{
    tiling_multiply(t, (tile_product){A, X, Y, transposed, .alpha = alpha, .beta = 1});
}

/* Broadcast down this process's column of the grid, from the owner of tile row i. */
void tiling_broadcast_down_column(const tiling *t, void *memory, int64_t bytes, int64_t i);

/* Call a monitor, which may be NULL. Returns MOPLA_CANCELLED on every process if it asks to stop.
 * Collective. */
mopla_status call_work_monitor(mopla_context *ctx, mopla_work_monitor monitor, void *user, double done);

/* Y = X with its rows scaled, outside a batch. Y may be X. */
mopla_status tall_scale(const tiling *t, const tile *X, const double *row_scale, const tile *Y);

/* On tall FP64 matrices, outside a batch: Y = 0, Y = X, and Y summed over all processes. */
void tall_zero(const tiling *t, const tile *Y);
void tall_copy(const tiling *t, const tile *X, const tile *Y);
void tall_sum(const tiling *t, const tile *Y);

#endif
