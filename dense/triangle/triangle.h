/* A lower triangular tile matrix. */
#ifndef MOPLA_DENSE_TRIANGLE_TRIANGLE_H
#define MOPLA_DENSE_TRIANGLE_TRIANGLE_H

#include "dense/tile/symmetric.h"
#include "dense/triangle/pieces.h"

/* The tiles below the diagonal in a column share an allocation, which may be on the host of a GPU. */
typedef struct stored_column {
    char *memory, *travel_memory;
    bool on_host;
    char *diagonal_memory; /* always in back-end memory */
    int64_t diagonal_bytes;
    mopla_format_set diagonal_formats;
} stored_column;

typedef struct triangle {
    tiling tiling;
    stored_tile *tiles; /* by triangle_index */
    stored_column *columns;
    stored_tile *pieces; /* a list for each diagonal tile, which its owner fills */
    /* In back-end memory: powers of two S, and then their inverses. The tiles hold S L. NULL if they hold L.
     */
    double *scales;
    int64_t bytes, host_bytes; /* over all processes */
    int64_t device_bytes;      /* of this process's tiles below the diagonal */
} triangle;

/* Allocate L, which must be zero but for its tiling. It has no tiles below the diagonal yet. */
mopla_status triangle_create(triangle *L);
void triangle_release(triangle *L);

/* Make room for column j, whose formats are set: on the device while L->device_bytes stays within `limit`. */
mopla_status triangle_allocate_column(triangle *L, int64_t j, int64_t limit);
void triangle_drop_travel_copies(triangle *L);
void triangle_clear(triangle *L); /* back to no tiles */

static inline stored_tile *triangle_at(const triangle *L, int64_t i, int64_t j)
{
    return &L->tiles[triangle_index(i, j)];
}

/* The entries of a slot, which has room for any tile in whole cache lines. */
static inline int64_t slot_entries(const tiling *t)
{
    return divide_up(t->size * t->size, 8) * 8;
}

/* The entries of a panel: one slot for each of this process's tile rows from i on. */
static inline int64_t panel_entries(const tiling *t, int64_t i)
{
    return divide_up(t->count - i, t->grid.rows) * slot_entries(t);
}

static inline stored_tile *triangle_pieces(const triangle *L, int64_t i)
{
    return L->pieces + i * pieces_count(&L->tiling);
}

/* Give diagonal tile k memory of its own. On its owner, its pieces lie in the first `bytes` of `staged`, and
 * have these formats; on other processes both are 0. Collective. */
mopla_status triangle_keep_diagonal(triangle *L, int64_t k, const char *staged, int64_t bytes,
                                    mopla_format_set formats);

/* Tile (i, j) as it would lie at `memory` in this format. */
tile triangle_tile_as(const triangle *L, int64_t i, int64_t j, mopla_format format, void *memory);

/* The bytes of tile (i, j): as stored if it has low rank, and otherwise in this format. */
int64_t triangle_bytes(const triangle *L, int64_t i, int64_t j, mopla_format format);

/* The format in which triangle_read would fetch a tile from the host, for a reader of this one. */
mopla_format triangle_fetched_format(const stored_tile *stored, mopla_format reader);

/* Within a task: store an FP64 tile in a column that has room, and round `from` itself to what was stored. */
void triangle_write(const triangle *L, int64_t i, int64_t j, const tile *from, int worker);

/* Within a task: `rows` rows of tile (i, j) from `first`, on the device and in `format`. They are copied to
 * `memory` unless they are stored that way. */
tile triangle_read(const triangle *L, int64_t i, int64_t j, int first, int rows, mopla_format format,
                   void *memory, int worker);

/* The same rows as the A of a product in `format`: where they lie if gemm can read them so, and otherwise in
 * the worker's SCRATCH_OPERAND. */
tile triangle_operand(const triangle *L, int64_t i, int64_t j, int first, int rows, mopla_format format,
                      int worker);

/* Within a task: tile (i, j) below the diagonal, with its data in back-end memory. That may be the worker's
 * SCRATCH_ARRIVAL. */
stored_tile triangle_fetch(const triangle *L, int64_t i, int64_t j, int worker);

/* Within a task: write or read a low-rank tile, from or to FP64. */
void triangle_write_low_rank(const triangle *L, int64_t i, int64_t j, const low_rank_tile *from, int worker);
void triangle_read_low_rank(const triangle *L, int64_t i, int64_t j, const low_rank_tile *to, int worker);

/* substitute.c. B = L^-1 B or L'^-1 B, and Y = L X or L' X, for columns that are whole on every process.
 * Collective. */
mopla_status triangle_solve(const triangle *L, bool transposed, const tile *B);
mopla_status triangle_multiply(const triangle *L, bool transposed, const tile *X, const tile *Y);

#endif
