/* Solving with the factors, in FP64 whatever their storage. Each is read once, for all the columns. On a
 * grid, B's unsolved bands are the sum of what the processes hold, as in dense/substitute.c. */
#include "dense/lu/lu.h"

typedef struct substitution {
    const lu_factors *F;
    const tiling *t;
    tile X, B;
    const double *scale;
    int64_t k;
    bool upward;
    tile column; /* this process's rows of block column k */
} substitution;

static mopla_status scale_band(void *data, int64_t i, int worker)
{
    (void)worker;
    const substitution *s = data;
    const tile from = tiling_band(s->t, &s->X, i), to = tiling_band(s->t, &s->B, i);
    s->t->kernels->scale(s->t->ctx, &from, s->scale + i * s->t->size, NULL, &to);
    return MOPLA_OK;
}

static mopla_status exchange_rows(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const substitution *s = data;
    const int64_t first = s->k * s->t->size;
    const tile rest = tile_part(s->B, first, 0, s->B.rows - first, s->B.cols);
    s->t->kernels->move_rows(s->t->ctx, &rest, &rest, s->F->moves + 2 * first, s->F->move_counts[s->k]);
    return MOPLA_OK;
}

static tile wide_block(const substitution *s, int64_t i, int worker)
{
    const tile block = tile_part(s->column, rows_before(s->t, i), 0, tiling_rows(s->t, i), s->column.cols),
               wide = tiling_tile(s->t, i, s->k, tiling_scratch(s->t, worker, SCRATCH_OPERAND));
    if (block.format == MOPLA_FP64)
        return block;
    s->t->kernels->convert(s->t->ctx, &block, &wide);
    return wide;
}

static mopla_status solve_band(void *data, int64_t index, int worker)
{
    (void)index;
    const substitution *s = data;
    const tile D = wide_block(s, s->k, worker), band = tiling_band(s->t, &s->B, s->k);
    s->t->kernels->solve(s->t->ctx, s->upward ? LEFT_UPPER : LEFT_UNIT_LOWER, &D, &band);
    return MOPLA_OK;
}

static mopla_status update_band(void *data, int64_t index, int worker)
{
    const substitution *s = data;
    const int64_t i = s->upward ? index : s->k + 1 + index;
    if (owns_row(s->t, i))
        tiling_add_product(s->t, -1, wide_block(s, i, worker), false, tiling_band(s->t, &s->B, s->k),
                           tiling_band(s->t, &s->B, i));
    return MOPLA_OK;
}

/* One right-hand side reads the narrow factors where they lie. */
static mopla_status update_bands(substitution *s)
{
    const tiling *t = s->t;
    if (s->B.cols > 1 || t->grid.rows > 1)
        return tiling_batch(t, s->upward ? s->k : t->count - 1 - s->k, update_band, s);
    const int64_t first = s->upward ? 0 : rows_before(t, s->k + 1), end = s->upward ? s->k * t->size : t->n;
    const tile part = tile_part(s->column, first, 0, end - first, s->column.cols);
    const mopla_view entries = tile_column(&part, 0);
    double *b = s->B.data;
    if (end > first)
        t->ctx->backend->dense->gemv(t->ctx, &(gemv_shape){false, part.rows, part.cols, part.leading},
                                     &entries, &(product){-1, b + s->k * t->size, 1, b + first, .dot = NULL});
    return MOPLA_OK;
}

static mopla_status substitute_band(substitution *s)
{
    const tiling *t = s->t;
    const tile band = tiling_band(t, &s->B, s->k);
    if (!s->upward)
        PASS(tiling_batch(t, 1, exchange_rows, s));
    if (owns_col(t, s->k))
        s->column = lu_fetch_column(s->F, s->k);
    tall_sum(t, &band);
    if (owns(t, s->k, s->k))
        PASS(tiling_batch(t, 1, solve_band, s));
    else
        tall_zero(t, &band);
    tall_sum(t, &band);
    return owns_col(t, s->k) ? update_bands(s) : MOPLA_OK;
}

mopla_status lu_substitute(const lu_factors *F, const tile *X, const tile *Y)
{
    const tiling *t = lu_tiling(F);
    substitution s = {F, t, *X, *Y, .scale = F->scaling.rows};
    if (Y->rows == 0 || Y->cols == 0)
        return MOPLA_OK;
    PASS(tiling_batch(t, t->count, scale_band, &s));
    for (int64_t step = 0; step < 2 * t->count; step++) {
        if (step % t->count == 0 && !owns(t, 0, 0))
            tall_zero(t, Y);
        s.upward = step >= t->count;
        s.k = s.upward ? 2 * t->count - 1 - step : step;
        PASS(substitute_band(&s));
    }
    s.X = *Y;
    s.scale = F->scaling.columns;
    return tiling_batch(t, t->count, scale_band, &s);
}
