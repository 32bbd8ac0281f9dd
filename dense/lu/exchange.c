/* From a panel's pivots to moves of rows. A pivot row moves into the step's block row, and a row that it
 * displaces always comes from there. */
#include "dense/lu/step.h"

/* The panel's own: first one into each row of the block, and then the others. */
static int list_moves(const lu_step *s, row_move *moves)
{
    const int block = tiling_rows(s->t, s->k);
    const int64_t rows = s->t->n - s->k * s->t->size;
    int32_t *origin = s->origin;
    int64_t *pivots = s->fetched + 1;
    for (int j = 0; j < block; j++) {
        pivots[j] = pivots[j] > j && pivots[j] <= rows ? pivots[j] - 1 : j; /* a NaN may leave any pivot */
        const int32_t displaced = origin[j];
        origin[j] = origin[pivots[j]];
        origin[pivots[j]] = displaced;
    }
    int count = 0;
    for (int j = 0; j < 2 * block; j++) {
        const int32_t row = j < block ? j : (int32_t)pivots[j - block];
        if (j < block || origin[row] != row)
            moves[count++] = (row_move){origin[row], row};
        origin[row] = row;
    }
    return count;
}

/* A row of the panel among this process's rows, or -1. */
static int32_t own_row(const lu_step *s, int32_t row)
{
    const int64_t i = s->k + row / s->t->size;
    return owns_row(s->t, i) ? (int32_t)(rows_before(s->t, i) - rows_before(s->t, s->k) + row % s->t->size)
                             : -1;
}

static void keep_own_moves(lu_step *s, int count)
{
    const int block = tiling_rows(s->t, s->k);
    s->gathered = s->moved = 0;
    for (int m = 0; m < count; m++) {
        row_move move = s->listed[m];
        *(m < block ? &move.from : &move.to) = own_row(s, m < block ? move.from : move.to);
        if (move.from >= 0 && move.to >= 0) {
            s->listed[s->moved++] = move;
            s->gathered += m < block;
        }
    }
}

mopla_status exchange_list(lu_step *s)
{
    mopla_context *ctx = s->t->ctx;
    const int count = s->F->move_counts[s->k] = list_moves(s, s->listed);
    for (int m = 0; m < count; m++)
        s->listed[count + m] = (row_move){s->listed[m].to, s->listed[m].from};
    PASS(ctx->backend->memory->upload(ctx, s->listed, s->F->moves + 4 * s->k * s->t->size,
                                      2 * (size_t)count * sizeof *s->listed));
    keep_own_moves(s, count);
    for (const lu_workspace *work = s->workspaces; work < s->workspaces + PLACES && work->memory; work++)
        PASS(work->side->memory->upload(ctx, s->listed, work->moves, (size_t)s->moved * sizeof *s->listed));
    return MOPLA_OK;
}

/* The workspace's later columns, from block row k down. */
static tile later_columns(const lu_workspace *work)
{
    const tile *matrix = &work->side->matrix;
    const int64_t first = rows_before(work->step->t, work->step->k);
    return tile_part(*matrix, first, work->first, matrix->rows - first, work->end - work->first);
}

static mopla_status offer_rows(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const lu_workspace *work = data;
    const lu_step *s = work->step;
    const tile_kernels *kernels = work->side->t.kernels;
    const tile later = later_columns(work), top = tile_part(later, 0, 0, tiling_rows(s->t, s->k), later.cols),
               displaced = tile_part(work->displaced_rows, 0, 0, top.rows, top.cols);
    kernels->move_rows(s->t->ctx, &later, &work->pivot_rows, work->moves, s->gathered);
    if (owns_row(s->t, s->k))
        kernels->convert(s->t->ctx, &top, &displaced);
    return MOPLA_OK;
}

static mopla_status accept_rows(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const lu_workspace *work = data;
    const lu_step *s = work->step;
    const tile later = later_columns(work),
               displaced = tile_part(work->displaced_rows, 0, 0, work->displaced_rows.rows, later.cols);
    work->side->t.kernels->move_rows(s->t->ctx, &displaced, &later, work->moves + s->gathered,
                                     s->moved - s->gathered);
    return MOPLA_OK;
}

mopla_status exchange_across_grid(lu_step *s, lu_workspace *work)
{
    mopla_context *ctx = s->t->ctx;
    const tile used = tile_part(work->pivot_rows, 0, 0, work->pivot_rows.rows, work->end - work->first);
    const size_t bytes = tile_extent(&used);
    if (bytes == 0)
        return MOPLA_OK;
    work->side->memory->zero(ctx, used.data, bytes);
    PASS(tiling_batch(&work->side->t, 1, offer_rows, work));
    ctx->communicator->merge_down_column(ctx, used.data, (int64_t)bytes);
    ctx->communicator->broadcast_down_column(ctx, work->displaced_rows.data, (int64_t)bytes,
                                             (int)(s->k % s->t->grid.rows));
    if (work->place == ON_CPU)
        PASS(ctx->backend->memory->wait(ctx));
    return tiling_batch(&work->side->t, 1, accept_rows, work);
}
