/* The end of column k: form L_ik = W_i L_kk'^-1, choose its format, and round it once. A low-rank tile Q B'
 * becomes Q (L_kk^-1 B)'. Dense tiles then subtract L_ik L_ik' from D_i. */
#include "dense/cholesky/factor.h"

/* A dense tile has the squares of its columns. A low-rank tile has those of V's, and then of B's. */
static double *measures_of(const factoring *f, double *measures, int64_t index)
{
    return measures + (DIAGONAL_MEASURES + index) * f->t->size;
}

void finish_solve_block(const factoring *f, const tile *D, const tile *W, int rank, double *squares)
{
    const tiling *t = f->t;
    if (rank > 0)
        t->kernels->measure(t->ctx, W, 1 / f->unit, squares + rank);
    t->kernels->trsm(t->ctx, rank > 0 ? LEFT_PLAIN : RIGHT_TRANSPOSED, D, W);
    t->kernels->measure(t->ctx, W, 1 / sqrt(f->unit), squares);
}

mopla_status finish_solve(void *data, int64_t index, int worker)
{
    (void)worker;
    const factoring *f = data;
    const panel_tile *made = &f->panel_tiles[index];
    if (!made->data)
        return MOPLA_OK;
    const tile D = pivot_tile(f), W = made->rank > 0 ? panel_tile_low_rank(f, made).V
                                                     : tiling_tile(f->t, made->i, f->k, made->data);
    finish_solve_block(f, &D, &W, made->rank, measures_of(f, f->measures, index));
    return MOPLA_OK;
}

/* ||dL L_kk'||_F <= ||dL||_F ||L_kk||_2. A tile that is not finite stays FP64, and spoils its own row's
 * pivots. A low-rank tile has spent half of its error, and has up to six narrow groups. */
void finish_choose_formats(const factoring *f, int cols, int rank, const double *squares, double pivot_norm,
                           double allowed, stored_tile *stored)
{
    const double root = sqrt(f->unit), size = sqrt(sum_of(rank > 0 ? rank : cols, squares));
    stored->norm = root * size;
    if (rank == 0) {
        stored->format = allowed > 0 ? format_within(size * pivot_norm, allowed) : MOPLA_FP64;
        return;
    }
    const double share = isfinite(size) ? allowed / 4 : 0;
    stored->low_rank_form =
        (packed_low_rank){rank, low_rank_choose_formats(rank, squares + rank, 1, share, 0),
                          low_rank_choose_formats(rank, squares, pivot_norm, share, root)};
    stored->format = low_rank_widest(&stored->low_rank_form);
}

/* ||L_kk||_2^2 = ||D_k||_2 <= ||D_k||_F. */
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
            finish_choose_formats(f, (int)t->size, f->panel_tiles[index].rank,
                                  measures_of(f, f->fetched, index), pivot_norm, f->allowed, &stored);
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

mopla_status finish_store(void *data, int64_t index, int worker)
{
    const factoring *f = data;
    const panel_tile *made = &f->panel_tiles[index];
    if (made->rank > 0) {
        const low_rank_tile low_rank_form = panel_tile_low_rank(f, made);
        triangle_write_low_rank(f->L, made->i, f->k, &low_rank_form, worker);
    } else if (triangle_at(f->L, made->i, f->k)->format != TILE_DROPPED) {
        const tile W = tiling_tile(f->t, made->i, f->k, made->data);
        triangle_write(f->L, made->i, f->k, &W, worker);
        if (f->diagonals) {
            const tile D = diagonal_ahead(f, made->i);
            f->t->kernels->syrk(f->t->ctx, &W, &D);
        }
    }
    return MOPLA_OK;
}
