/* The end of column k: form L_ik = W_i L_kk'^-1, choose its format, round it once, and subtract L_ik L_ik'
 * from D_i. A low-rank tile Q B' becomes Q (L_kk^-1 B)'. */
#include "dense/cholesky/factor.h"

/* A dense tile has the squares of its columns. A low-rank tile has those of V's, and then of B's. */
static double *measures_of(const factoring *f, double *measures, int64_t index)
{
    return measures + (DIAGONAL_MEASURES + index) * f->t->size;
}

mopla_status finish_solve(void *data, int64_t index, int worker)
{
    (void)worker;
    const factoring *f = data;
    const tiling *t = f->t;
    const panel_tile *made = &f->panel_tiles[index];
    if (!made->data)
        return MOPLA_OK;
    double *squares = measures_of(f, f->measures, index);
    const tile D = pivot_tile(f), W = made->rank > 0 ? panel_tile_low_rank(f, made).V
                                                     : tiling_tile(t, made->i, f->k, made->data);
    if (made->rank > 0)
        t->kernels->measure(t->ctx, &W, 1 / f->unit, squares + made->rank);
    t->kernels->trsm(t->ctx, made->rank > 0 ? LEFT_PLAIN : RIGHT_TRANSPOSED, &D, &W);
    t->kernels->measure(t->ctx, &W, 1 / sqrt(f->unit), squares);
    return MOPLA_OK;
}

/* ||dL L_kk'||_F <= ||dL||_F ||L_kk||_2, and ||L_kk||_2^2 = ||D_k||_2 <= ||D_k||_F. A tile that is not finite
 * stays FP64, and spoils its own row's pivots. A low-rank tile has spent half of its error, and has up to six
 * narrow groups. */
static void describe_tile(const factoring *f, int64_t index, double pivot_norm, stored_tile *stored)
{
    const panel_tile *made = &f->panel_tiles[index];
    const double root = sqrt(f->unit), *squares = measures_of(f, f->fetched, index);
    const double size = sqrt(sum_of(made->rank > 0 ? made->rank : f->t->size, squares));
    stored->norm = root * size;
    if (made->rank == 0) {
        stored->format = f->allowed > 0 ? format_within(size * pivot_norm, f->allowed) : MOPLA_FP64;
        return;
    }
    const double allowed = isfinite(size) ? f->allowed / 4 : 0;
    stored->low_rank_form = (packed_low_rank){
        made->rank, low_rank_choose_formats(made->rank, squares + made->rank, 1, allowed, 0),
        low_rank_choose_formats(made->rank, squares, pivot_norm, allowed, root)};
    stored->format = low_rank_widest(&stored->low_rank_form);
}

void finish_describe(factoring *f)
{
    enum { WORDS = sizeof(stored_tile) / sizeof(int64_t) };
    const tiling *t = f->t;
    const int64_t k = f->k, below = t->count - k - 1;
    const double pivot_norm = sqrt(sqrt(sum_of(t->size, f->fetched)));
    memset(f->descriptions, 0, (size_t)below * sizeof(stored_tile));
    for (int64_t index = 0; index < f->panel_tile_count && owns_col(t, k); index++) {
        stored_tile stored = *triangle_at(f->L, f->panel_tiles[index].i, k);
        if (f->panel_tiles[index].data)
            describe_tile(f, index, pivot_norm, &stored);
        memcpy(f->descriptions + (f->panel_tiles[index].i - k - 1) * WORDS, &stored, sizeof stored);
    }
    t->ctx->communicator->allreduce(t->ctx, REDUCE_OR, f->descriptions, (int)(below * WORDS));
    for (int64_t i = k + 1; i < t->count; i++) {
        stored_tile *stored =
            memcpy(triangle_at(f->L, i, k), f->descriptions + (i - k - 1) * WORDS, sizeof *stored);
        f->rounded |= stored->format != MOPLA_FP64 || stored->low_rank_form.rank > 0;
    }
    for (int64_t i = k + 1; i < t->count; i++)
        triangle_at(f->L, i, k)->travel_format = update_travel_format(f, i, k);
}

/* D -= U (V' V) U'. */
static void subtract_low_rank(const tiling *t, const low_rank_tile *low_rank_form, tile D, int worker)
{
    const int rank = low_rank_form->U.cols;
    const tile core = tile_of_doubles(tiling_scratch(t, worker, SCRATCH_SUMS), rank, rank, rank),
               weighted = tile_of_doubles(tiling_scratch(t, worker, SCRATCH_OPERAND), D.rows, rank, D.rows);
    tiling_multiply(t, (tile_product){low_rank_form->V, low_rank_form->V, core, true, .alpha = 1});
    tiling_multiply(t, (tile_product){low_rank_form->U, core, weighted, .alpha = 1});
    for (int first = 0, width = (int)divide_up(D.rows, 32) * 8; first < D.rows;
         first += width) { /* the lower triangle */
        const int rows = D.rows - first, cols = (int)min64(width, rows);
        tiling_multiply(t, (tile_product){tile_part(weighted, first, 0, rows, rank),
                                          tile_part(low_rank_form->U, first, 0, cols, rank),
                                          tile_part(D, first, first, rows, cols), .transpose_B = true,
                                          .alpha = -1, .beta = 1});
    }
}

mopla_status finish_store(void *data, int64_t index, int worker)
{
    const factoring *f = data;
    const panel_tile *made = &f->panel_tiles[index];
    const tile W = tiling_tile(f->t, made->i, f->k, made->data), D = triangle_diagonal(f->L, made->i);
    if (made->rank > 0) {
        const low_rank_tile low_rank_form = panel_tile_low_rank(f, made);
        triangle_write_low_rank(f->L, made->i, f->k, &low_rank_form, worker);
        subtract_low_rank(f->t, &low_rank_form, D, worker);
    } else if (triangle_at(f->L, made->i, f->k)->format != TILE_DROPPED) {
        triangle_write(f->L, made->i, f->k, &W, worker);
        f->t->kernels->syrk(f->t->ctx, &W, &D);
    }
    return MOPLA_OK;
}
