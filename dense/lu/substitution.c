/* Solving with the factors, in FP64 whatever their storage. Each is read once, for all the columns. On a
 * grid, B's unsolved bands are the sum of what the processes hold, as in dense/triangle/substitute.c.
 *
 * A solve with the transpose undoes the same steps in reverse. It reads the same block columns, so each band
 * takes the terms of all the solved ones at once, and B stays whole on every process. */
#include "dense/kernels.h"
#include "dense/lu/lu.h"

typedef struct substitution {
    const lu_factors *F;
    const tiling *t;
    tile B;
    int64_t k;
    bool transposed, with_U;
    tile column; /* this process's rows of block column k */
} substitution;

static mopla_status exchange_rows(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const substitution *s = data;
    const int64_t first = s->k * s->t->size;
    const tile rest = tile_part(s->B, first, 0, s->B.rows - first, s->B.cols);
    const int count = s->F->move_counts[s->k];
    s->t->kernels->move_rows(s->t->ctx, &rest, &rest, s->F->moves + 4 * first + (s->transposed ? count : 0),
                             count);
    return MOPLA_OK;
}

/* Block row i of some of the process's columns, as products and solves in FP64 can read it. */
static tile readable_block(const substitution *s, tile columns, int64_t i, int worker)
{
    const tile block = tile_part(columns, rows_before(s->t, i), 0, tiling_rows(s->t, i), columns.cols),
               wide = tile_of_doubles(tiling_scratch(s->t, worker, SCRATCH_OPERAND), block.rows, block.cols,
                                      block.rows);
    if (tiling_can_read(s->t, block.format, MOPLA_FP64))
        return block;
    s->t->kernels->convert(s->t->ctx, &block, &wide);
    return wide;
}

static mopla_status solve_band(void *data, int64_t index, int worker)
{
    (void)index;
    const substitution *s = data;
    const tile D = readable_block(s, s->column, s->k, worker), band = tiling_band(s->t, &s->B, s->k);
    static const triangle_use uses[2][2] = {{LEFT_UNIT_LOWER, LEFT_UPPER},
                                            {LEFT_UNIT_LOWER_TRANSPOSED, LEFT_UPPER_TRANSPOSED}};
    s->t->kernels->trsm(s->t->ctx, uses[s->transposed][s->with_U], &D, &band);
    return MOPLA_OK;
}

static mopla_status update_band(void *data, int64_t index, int worker)
{
    const substitution *s = data;
    const int64_t i = s->with_U ? index : s->k + 1 + index;
    if (owns_row(s->t, i))
        tiling_add_product(s->t, -1, readable_block(s, s->column, i, worker), false,
                           tiling_band(s->t, &s->B, s->k), tiling_band(s->t, &s->B, i));
    return MOPLA_OK;
}

/* Band k takes the terms of the solved bands, for a strip of its rows. */
static mopla_status gather_strip(void *data, int64_t strip, int worker)
{
    const substitution *s = data;
    const tiling *t = s->t;
    const int64_t first = strip * s->column.cols / t->traits.workers,
                  width = (strip + 1) * s->column.cols / t->traits.workers - first;
    const tile columns = tile_part(s->column, 0, first, s->column.rows, width),
               rows = tile_part(s->B, s->k * t->size + first, 0, width, s->B.cols);
    for (int64_t i = s->with_U ? 0 : s->k + 1; i < (s->with_U ? s->k : t->count) && width > 0; i++)
        if (owns_row(t, i))
            tiling_add_product(t, -1, readable_block(s, columns, i, worker), true, tiling_band(t, &s->B, i),
                               rows);
    return MOPLA_OK;
}

/* The product with the blocks of column k above the diagonal, or below it. For one right-hand side it is a
 * single gemv. */
static mopla_status update_bands(substitution *s)
{
    const tiling *t = s->t;
    if (s->B.cols > 1 || t->grid.rows > 1)
        return s->transposed ? tiling_batch(t, t->traits.workers, gather_strip, s)
                             : tiling_batch(t, s->with_U ? s->k : t->count - 1 - s->k, update_band, s);
    const int64_t first = s->with_U ? 0 : rows_before(t, s->k + 1), end = s->with_U ? s->k * t->size : t->n;
    const tile part = tile_part(s->column, first, 0, end - first, s->column.cols);
    const mopla_view entries = tile_column(&part, 0);
    double *band = (double *)s->B.data + s->k * t->size, *others = (double *)s->B.data + first;
    if (end > first)
        t->ctx->backend->dense->gemv(
            t->ctx, &(gemv_shape){s->transposed, part.rows, part.cols, part.leading}, &entries,
            &(product){-1, s->transposed ? others : band, 1, s->transposed ? band : others, .dot = NULL});
    return MOPLA_OK;
}

/* Sum the processes' shares of band k, solve it with the diagonal block, and give it to all. */
static mopla_status finish_band(substitution *s)
{
    const tiling *t = s->t;
    const tile band = tiling_band(t, &s->B, s->k);
    tall_sum(t, &band);
    if (owns(t, s->k, s->k))
        PASS(tiling_batch(t, 1, solve_band, s));
    else
        tall_zero(t, &band);
    tall_sum(t, &band);
    return MOPLA_OK;
}

static mopla_status step_plain(substitution *s)
{
    const tiling *t = s->t;
    if (s->k == (s->with_U ? t->count - 1 : 0) && !owns(t, 0, 0))
        tall_zero(t, &s->B);
    if (!s->with_U)
        PASS(tiling_batch(t, 1, exchange_rows, s));
    PASS(finish_band(s));
    return owns_col(t, s->k) ? update_bands(s) : MOPLA_OK;
}

static mopla_status step_transposed(substitution *s)
{
    const tiling *t = s->t;
    const tile band = tiling_band(t, &s->B, s->k);
    if (!owns(t, s->k, s->k))
        tall_zero(t, &band);
    if (owns_col(t, s->k))
        PASS(update_bands(s));
    PASS(finish_band(s));
    return s->with_U ? MOPLA_OK : tiling_batch(t, 1, exchange_rows, s);
}

mopla_status lu_substitute(const lu_factors *F, bool transposed, const tile *B)
{
    const tiling *t = lu_tiling(F);
    substitution s = {F, t, *B, .transposed = transposed};
    for (int64_t step = 0; step < 2 * t->count && B->cols > 0; step++) {
        const bool upward = step >= t->count;
        s.k = upward ? 2 * t->count - 1 - step : step;
        s.with_U = upward != transposed;
        if (owns_col(t, s.k))
            s.column = lu_fetch_column(F, s.k);
        PASS((transposed ? step_transposed : step_plain)(&s));
    }
    return MOPLA_OK;
}
