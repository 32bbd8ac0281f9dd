/* The workspace of the elimination, and one step of it. */
#ifndef MOPLA_DENSE_LU_STEP_H
#define MOPLA_DENSE_LU_STEP_H

#include "dense/lu/lu.h"

/* The workspace of one side, the back end or the CPU beside it. Its tiles are in that side's memory. */
typedef struct lu_workspace {
    const struct lu_step *step;
    const lu_side *side;
    lu_place place;
    char *memory;
    tile panel;    /* a block column from its diagonal down, with the rows of all processes */
    tile diagonal; /* block (k, k) of the factors */
    tile L;        /* this process's rows below that, as operands */
    /* With several rows of processes: block row k of the later columns, after the exchange and before it. */
    tile pivot_rows, displaced_rows;
    row_move *moves;    /* this process's part in the exchange */
    int64_t first, end; /* the columns of the side's matrix that a batch updates */
} lu_workspace;

typedef struct lu_step {
    lu_factors *F;
    const tiling *t;
    int64_t k;
    bool is_sent; /* the next panel is on its way */
    lu_workspace workspaces[PLACES];
    double *diagonal; /* of the factored panel, and the pivots behind it */
    int64_t *pivots;  /* in back-end memory, as getrf leaves them */
    /* On the host. */
    double *fetched_diagonal;
    int64_t *fetched;
    int32_t *origin; /* of each row of the panel; between steps, the row itself */
    row_move *listed;
    int gathered, moved; /* of this process's moves: those into block row k, and all */
} lu_step;

/* The workspace's panel, shaped for block column j. */
static inline tile step_panel(const lu_workspace *work, int64_t j)
{
    const tiling *t = work->step->t;
    const int64_t rows = t->n - j * t->size;
    return (tile){work->panel.data,   16 * (divide_up(rows, 16) | 1),
                  (int)rows,          tiling_rows(t, j),
                  work->panel.format, 1};
}

/* workspace.c */

/* Allocate the workspace of each side that is in use, and the lists of pivots. */
mopla_status lu_take_workspace(lu_step *s);
void lu_release_workspace(lu_step *s);

/* exchange.c */

/* Turn the fetched pivots of step k into moves of rows, for the solves and for each side. */
mopla_status exchange_list(lu_step *s);

/* On a grid with several rows of processes, make step k's row moves in all the later columns. */
mopla_status exchange_across_grid(lu_step *s, lu_workspace *work);

/* update.c. Each is a batch's task on a workspace. */

/* Copy this process's block `index`, counted from block row k, out of the factored panel. */
mopla_status take_panel_block(void *work, int64_t index, int worker);

/* Update this process's block `index` of column k + 1, counted from block row k + 1, and copy it to the
 * panel. */
mopla_status make_panel_block(void *work, int64_t index, int worker);

/* For strip `index` of the workspace's columns, solve_strip exchanges the rows and solves for U. update_strip
 * does that, and then updates the rows below. */
mopla_status solve_strip(void *work, int64_t index, int worker);
mopla_status update_strip(void *work, int64_t index, int worker);
int64_t count_strips(const lu_workspace *work);

#endif
