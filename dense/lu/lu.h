/* LU factors on a process grid, and what the files that make and use them share.
 *
 * Blocks are distributed cyclically over the grid, and each process keeps its own as one array. With a GPU it
 * has two: some columns of blocks, evenly spread, may belong to the host. A step's row exchanges reach only
 * its own columns and the later ones, so a solve makes them between its steps, as the factorisation did. */
#ifndef MOPLA_DENSE_LU_LU_H
#define MOPLA_DENSE_LU_LU_H

#include <mopla/lu.h>

#include "dense/tile/general.h"

typedef enum lu_place { ON_BACKEND, ON_CPU, PLACES } lu_place;

typedef struct lu_side {
    tiling t; /* with this side's kernels and scratch */
    const memory_kernels *memory;
    tile matrix;
    int64_t blocks;
} lu_side;

typedef struct lu_factors {
    lu_side sides[PLACES];
    tile arrival; /* on the back end, for a column of the host's blocks */
    /* The row exchanges, in back-end memory. Those of step k start at entry 4 k times the block size, count
     * rows from the step's first, and are followed by the moves that undo them. */
    row_move *moves;
    int *move_counts; /* on the host */
    equilibration scaling;
    mopla_lu_info report;
} lu_factors;

static inline const tiling *lu_tiling(const lu_factors *F)
{
    return &F->sides[ON_BACKEND].t;
}

/* How many of blocks 0 to k - 1 are distributed to this place in the grid. */
static inline int64_t owned_before(int64_t k, int place, int places)
{
    return (k + places - 1 - place) / places;
}

/* The number of this process's rows above block row i. */
static inline int64_t rows_before(const tiling *t, int64_t i)
{
    const int64_t last = t->count - 1,
                  short_by = i > last && last >= 0 && owns_row(t, last) ? t->count * t->size - t->n : 0;
    return owned_before(min64(i, t->count), t->grid.row, t->grid.rows) * t->size - short_by;
}

/* storage.c */

/* Allocate the factors that F->report describes. F's tiling must exist. */
mopla_status lu_allocate(lu_factors *F, const mopla_lu_options *options);
void lu_release(lu_factors *F);

/* The side that holds block column j, which this process must own. */
lu_place lu_place_of(const lu_factors *F, int64_t j);

/* The number of a side's columns before block column j. */
int64_t lu_columns_before(const lu_factors *F, lu_place place, int64_t j);

/* This process's rows of block column j. lu_column gives them where they lie, and lu_fetch_column in back-end
 * memory. */
tile lu_column(const lu_factors *F, int64_t j);
tile lu_fetch_column(const lu_factors *F, int64_t j);

/* Fill the factors' memory with R A C. */
mopla_status lu_fill(lu_factors *F, mopla_operator *A);

/* share.c. Choose the fraction of the columns for the CPU, from the speed of a product on each side. */
mopla_status lu_measure_share(const lu_factors *F, double *share);

/* A pivot that is not finite, or zero; or in narrow factors no larger than their rounding. */
typedef struct bad_pivot {
    mopla_fallback kind; /* MOPLA_FALLBACK_NONE if there was none */
    int64_t number;      /* from 1 */
} bad_pivot;

/* elimination.c. Factor F in place, or stop at a bad pivot. Collective. */
mopla_status lu_eliminate(lu_factors *F, const mopla_lu_options *options, bad_pivot *bad);

/* workspace.c. The bytes that the elimination needs on one side, besides the factors. */
int64_t lu_workspace_bytes(const lu_factors *F, lu_place place);

/* substitution.c. B = (R A C)^-1 B, or the same with the transpose, for columns that are whole on every
 * process. Collective. */
mopla_status lu_substitute(const lu_factors *F, bool transposed, const tile *B);

/* The formats in which a side computes, and in which its products take their inputs. */
static inline mopla_format lu_arithmetic(const lu_factors *F)
{
    return F->report.arithmetic == MOPLA_ARITHMETIC_MIXED ? MOPLA_FP32 : MOPLA_FP64;
}

static inline mopla_format lu_operands(const lu_factors *F, lu_place place)
{
    return F->report.updates == MOPLA_UPDATES_FP16 && place == ON_BACKEND ? MOPLA_FP16 : lu_arithmetic(F);
}

/* About the most memory that factors with these options take. Narrow ones may need FP64 ones beside them. */
static inline double lu_factor_bytes(int64_t n, const mopla_lu_options *options)
{
    const bool is_wide = options->arithmetic == MOPLA_ARITHMETIC_FP64 && options->storage <= MOPLA_FP64;
    return (double)n * (double)n * (is_wide ? 8 : 12);
}

#endif
