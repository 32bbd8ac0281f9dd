/* One attempt at the tile Cholesky factorisation, and what its files share. */
#ifndef MOPLA_DENSE_CHOLESKY_FACTOR_H
#define MOPLA_DENSE_CHOLESKY_FACTOR_H

#include "dense/low_rank/group.h"
#include "dense/triangle/triangle.h"

/* A tile of the current column, in FP64 in the panel. */
typedef struct panel_tile {
    int64_t i;
    double *data; /* NULL if it is dropped already */
    int rank;     /* 0 if it is dense */
} panel_tile;

/* Where a tile of row k lies: its first byte in row_arrivals, and its first entry in each class's
 * row_memory. */
typedef struct row_place {
    int64_t arrival, entry;
    int vector;  /* its first column in row_vectors */
    int classes; /* a bit for each class whose operands it is needed as */
} row_place;

/* `measures` holds lists as long as a tile's side. The first two are the squared norms of D_k's columns and
 * the diagonal of L_kk; one list for each panel tile follows. */
enum { DIAGONAL_MEASURES = 2 };

typedef struct factoring {
    triangle *L;
    const tiling *t;
    mopla_operator *A;
    const mopla_cholesky_options *options;
    mopla_cholesky_info *report;
    double unit;                   /* an even power of two near A's largest entry */
    const double *A_norms;         /* the norms of A's tiles over `unit`, by triangle_index */
    const tile_sketches *sketches; /* of those tiles; or NULL, and then each is read whole */
    /* The error, over `unit`, that each tile may get from its storage, and as much again from narrow
     * arithmetic. */
    double allowed;
    mopla_class narrowest;
    bool low_rank;
    int64_t device_limit;

    /* The outcome. */
    bool rounded;         /* something was narrower than FP64, or dropped */
    int64_t failed_pivot; /* counted from 1; or 0 */

    /* The current column, and its workspace. */
    int64_t k;
    double *panel; /* the memory of the panel tiles */
    int64_t panel_used;
    compressor compressor;
    tile_group group; /* has no capacity unless tiles are compressed in groups */
    /* Dense tiles look ahead: there is a D_i for each of the process's rows, from slot `first_diagonal` on.
     */
    double *diagonals;
    int64_t first_diagonal;
    double *pivot_tile; /* D_k, and then L_kk, where `diagonals` does not have it */
    char *staged;       /* the pieces of L_kk, until their size is known */
    int64_t staged_bytes;
    mopla_format_set staged_formats;
    char *row_memory[CLASSES], *row_arrivals;
    tile
        *row[CLASSES]; /* L_kj for each j, in each class's operands; the two fp16 classes share the first's */
    low_rank_tile *row_low_rank;    /* L_kj for each j, if tiles have low rank */
    tile row_vectors, row_weighted; /* the U of all those side by side, and likewise their U (V' V) */
    row_place *row_places;
    double *term_limits; /* for each tile of column k, the error over `unit` that one of its terms may make */
    panel_tile *panel_tiles; /* this process's tiles below the diagonal */
    int64_t panel_tile_count;
    /* The stored_tile of each tile below the diagonal in column k, as integers, so that a bitwise OR gives
     * them to all processes. */
    int64_t *descriptions;
    double *measures, *fetched; /* on the device and the host */
    int *pivot_status;
} factoring;

static inline low_rank_tile panel_tile_low_rank(const factoring *f, const panel_tile *made)
{
    return low_rank_at(made->data, tiling_rows(f->t, made->i), tiling_rows(f->t, f->k), made->rank);
}

static inline tile diagonal_ahead(const factoring *f, int64_t i)
{
    return tiling_tile(f->t, i, i,
                       f->diagonals + (i / f->t->grid.rows - f->first_diagonal) * slot_entries(f->t));
}

/* D_k, and then L_kk, on the processes of column k. */
static inline tile pivot_tile(const factoring *f)
{
    return f->diagonals && owns_row(f->t, f->k) ? diagonal_ahead(f, f->k)
                                                : tiling_tile(f->t, f->k, f->k, f->pivot_tile);
}

/* Where the host may wait for each result, low-rank tiles compress the pieces of the diagonal too. */
static inline bool compresses_diagonal(const factoring *f)
{
    return f->low_rank && !f->group.capacity && is_halved(f->t, whole_square(f->t, f->k));
}

/* factor.c. Fill L from A, or stop at a failed pivot. The caller sets the fields above "The outcome".
 * Collective. */
mopla_status factor_run(factoring *f);

/* update.c. Count column k's terms, and bring row k to every process in the formats that their classes need.
 * Collective. */
mopla_status update_prepare(factoring *f);

/* The tasks that leave this process's share of A_ik - sum L_ij L_kj' in the panel. */
int64_t update_task_count(const factoring *f);
mopla_status update_task(const factoring *f, int64_t index, int worker);

/* The format for a second copy of tile (i, j), to be streamed to the updates that will read it. */
mopla_format update_travel_format(const factoring *f, int64_t i, int64_t j);

/* Bounds on the norm of L_ij L_kj', and of every partial sum of those. */
double update_size_of_term(const triangle *L, int64_t i, int64_t k, int64_t j);
double update_size_of_terms(const triangle *L, int64_t i, int64_t k);

/* traffic.c. Add tile (i, j) to the report's bytes sent. The first counts a transfer in the format `sent`.
 * The second counts a read for operands in `format`, if this process keeps the tile on the host. */
void traffic_count_sent(factoring *f, int64_t i, int64_t j, mopla_format sent);
void traffic_count_read(factoring *f, int64_t i, int64_t j, mopla_format format);

/* row.c. Broadcast row k of L down the process columns, and convert each tile for the classes that read it.
 * Collective. */
mopla_status row_bring(factoring *f);
int64_t row_most_entries(const factoring *f);

/* low_rank_update.c. The task that replaces update_task when tiles may have low rank: update and compress one
 * panel tile. */
mopla_status update_compressed(factoring *f, int64_t index, int worker);

/* The same for all the panel tiles, outside a batch. */
mopla_status update_compressed_in_groups(factoring *f);

/* diagonal.c. With low-rank tiles, form D_k from row k. Collective. */
mopla_status diagonal_update(factoring *f);

/* The task that turns D_k into L_kk, with its measures, and stages its pieces. */
mopla_status diagonal_factor(factoring *f, int worker);

/* finish.c. The three stages that end column k. finish_solve is a task that forms one L_ik = W_i L_kk'^-1.
 * finish_describe gives every process the column's formats. finish_store is a task that rounds and stores one
 * tile. */
mopla_status finish_solve(void *factoring, int64_t index, int worker);
void finish_describe(factoring *f);
mopla_status finish_store(void *factoring, int64_t index, int worker);

/* The first two stages for any block W below a triangle D. W is a low-rank block's V if `rank` is not 0. Its
 * squares have room for W's columns twice over in that case, and go to the host between the two calls.
 * ||D||_2 / sqrt(unit) is at most pivot_norm. */
void finish_solve_block(const factoring *f, const tile *D, const tile *W, int rank, double *squares);
void finish_choose_formats(const factoring *f, int cols, int rank, const double *squares, double pivot_norm,
                           double allowed, stored_tile *stored);

#endif
