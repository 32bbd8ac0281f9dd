/* The tasks of step k: U_kj = L_kk^-1 A_kj after the rows are exchanged, and A_ij -= L_ik U_kj, which is
 * nearly all the work. Where the factors are stored narrower than the arithmetic, blocks pass through a
 * worker's scratch. */
#include "dense/lu/step.h"

static void convert(const lu_workspace *work, tile from, tile to)
{
    if (from.data != to.data)
        work->side->t.kernels->convert(work->step->t->ctx, &from, &to);
}

/* T itself if it has this format, or else a copy in scratch. */
static tile in_format(const lu_workspace *work, tile T, mopla_format format, int worker, scratch_use use)
{
    if (T.format == format)
        return T;
    const tile copy = {tiling_scratch(&work->side->t, worker, use), T.rows, T.rows, T.cols, format, 1};
    convert(work, T, copy);
    return copy;
}

/* The process's block row `index` among those from block row `first`. */
static int64_t block_row_from(const tiling *t, int64_t first, int64_t index)
{
    return t->grid.row + (owned_before(first, t->grid.row, t->grid.rows) + index) * t->grid.rows;
}

static tile block_of_L(const lu_workspace *work, int64_t first_row, int64_t rows)
{
    const lu_step *s = work->step;
    return tile_part(work->L, first_row - rows_before(s->t, s->k + 1), 0, rows, tiling_rows(s->t, s->k));
}

mopla_status take_panel_block(void *data, int64_t index, int worker)
{
    (void)worker;
    const lu_workspace *work = data;
    const lu_step *s = work->step;
    const tiling *t = s->t;
    const tile panel = step_panel(work, s->k);
    const int64_t i = block_row_from(t, s->k, index);
    if (i >= t->count) { /* one task more than there are blocks */
        convert(work, tile_part(panel, 0, 0, panel.cols, panel.cols),
                tile_part(work->diagonal, 0, 0, panel.cols, panel.cols));
        return MOPLA_OK;
    }
    const tile block = tile_part(panel, (i - s->k) * t->size, 0, tiling_rows(t, i), panel.cols);
    if (i > s->k)
        convert(work, block, block_of_L(work, rows_before(t, i), block.rows));
    if (owns_col(t, s->k) && lu_place_of(s->F, s->k) == work->place)
        convert(work, block, tile_part(lu_column(s->F, s->k), rows_before(t, i), 0, block.rows, block.cols));
    return MOPLA_OK;
}

/* Block row k of these columns of the side's matrix, once its rows are exchanged. */
static tile pivot_rows(const lu_workspace *work, int64_t first, int64_t width)
{
    const lu_step *s = work->step;
    const int rows = tiling_rows(s->t, s->k);
    return s->t->grid.rows > 1
               ? tile_part(work->pivot_rows, 0, first - lu_columns_before(s->F, work->place, s->k + 1), rows,
                           width)
               : tile_part(work->side->matrix, rows_before(s->t, s->k), first, rows, width);
}

/* Leaves the result in the arithmetic's format, which is C's own or scratch. */
static tile subtract_product(const lu_workspace *work, tile L, tile U, tile C, int worker)
{
    const lu_factors *F = work->step->F;
    const tile sums = in_format(work, C, lu_arithmetic(F), worker, SCRATCH_SUMS);
    work->side->t.kernels->gemm(
        work->step->t->ctx,
        &(tile_product){L, U, sums, .alpha = -1, .beta = 1, .tf32 = F->report.updates == MOPLA_UPDATES_TF32});
    return sums;
}

mopla_status make_panel_block(void *data, int64_t index, int worker)
{
    const lu_workspace *work = data;
    const lu_step *s = work->step;
    const tiling *t = s->t;
    const int64_t j = s->k + 1, i = block_row_from(t, j, index), first_row = rows_before(t, i);
    tile block = tile_part(lu_column(s->F, j), first_row, 0, tiling_rows(t, i), tiling_rows(t, j));
    if (j > 0) {
        const tile U = pivot_rows(work, lu_columns_before(s->F, work->place, j), block.cols);
        block = subtract_product(work, block_of_L(work, first_row, block.rows),
                                 in_format(work, U, work->L.format, worker, SCRATCH_OPERAND), block, worker);
    }
    convert(work, block, tile_part(step_panel(work, j), (i - j) * t->size, 0, block.rows, block.cols));
    return MOPLA_OK;
}

/* Each strip takes a share of what is left: a product lays out L again for each, so few are best, but the
 * last must be narrow for the workers to finish together. One that is converted has to fit the scratch. */
static int64_t strip_width(const lu_workspace *work, int64_t first)
{
    const tiling *t = &work->side->t;
    const int64_t left = work->end - first, least = min64(t->traits.least_strip, 2 * t->size);
    const int64_t most = work->side->matrix.format == work->L.format
                             ? left
                             : t->size * 8 / max64(mopla_codec_bytes(work->L.format), 1);
    const int64_t wanted =
        t->traits.workers == 1 ? left : max64(least, 24 * divide_up(left, 12 * (2 * t->traits.workers + 1)));
    return min64(min64(wanted, most), left);
}

int64_t count_strips(const lu_workspace *work)
{
    int64_t count = 0;
    for (int64_t first = work->first; first < work->end; first += strip_width(work, first))
        count++;
    return count;
}

static int64_t strip_start(const lu_workspace *work, int64_t index)
{
    int64_t first = work->first;
    for (; index > 0; index--)
        first += strip_width(work, first);
    return first;
}

/* Returns U in the arithmetic's format. */
static tile solve_for_U(const lu_workspace *work, int64_t first, int worker)
{
    const lu_step *s = work->step;
    const tile_kernels *kernels = work->side->t.kernels;
    const tile *matrix = &work->side->matrix;
    const int64_t top = rows_before(s->t, s->k);
    const tile strip = tile_part(*matrix, top, first, matrix->rows - top, strip_width(work, first)),
               rows = pivot_rows(work, first, strip.cols);
    if (s->t->grid.rows == 1)
        kernels->move_rows(s->t->ctx, &strip, &strip, work->moves, s->moved);
    const tile U = in_format(work, rows, work->diagonal.format, worker, SCRATCH_OPERAND),
               D = tile_part(work->diagonal, 0, 0, U.rows, U.rows);
    kernels->trsm(s->t->ctx, LEFT_UNIT_LOWER, &D, &U);
    convert(work, U, rows);
    if (s->t->grid.rows > 1 && owns_row(s->t, s->k))
        convert(work, rows, tile_part(strip, 0, 0, rows.rows, rows.cols));
    return U;
}

mopla_status solve_strip(void *work, int64_t index, int worker)
{
    solve_for_U(work, strip_start(work, index), worker);
    return MOPLA_OK;
}

mopla_status update_strip(void *data, int64_t index, int worker)
{
    const lu_workspace *work = data;
    const tile *matrix = &work->side->matrix;
    const int64_t first = strip_start(work, index),
                  height = matrix->format == work->diagonal.format ? matrix->rows : work->step->t->size;
    const tile U = in_format(work, solve_for_U(work, first, worker), work->L.format, worker, SCRATCH_OPERAND);
    for (int64_t row = rows_before(work->step->t, work->step->k + 1); row < matrix->rows; row += height) {
        const tile C = tile_part(*matrix, row, first, min64(height, matrix->rows - row), U.cols);
        convert(work, subtract_product(work, block_of_L(work, row, C.rows), U, C, worker), C);
    }
    return MOPLA_OK;
}
