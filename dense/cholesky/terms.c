/* Each term that has a low-rank factor becomes columns of X and Y, as many as its lesser rank. */
#include "dense/cholesky/terms.h"

/* Of a tile's allowed error, for all that is left out. */
static const double neglected_share = 0.3;

/* A term in which one tile or both are dense. */
static void add_dense_term(const term_row *row, compression *m, int64_t i, int64_t j, int worker)
{
    const tiling *t = &row->L->tiling;
    const int left_rank = triangle_at(row->L, i, j)->low_rank_form.rank,
              right_rank = row->described[j].low_rank_form.rank;
    double *scratch = tiling_scratch(t, worker, SCRATCH_OPERAND);
    const tile *dense_right = &row->dense[j];
    if (left_rank > 0) {
        const low_rank_tile term = compression_add_terms(m, left_rank),
                            left = {term.U, tile_of_doubles(scratch, t->size, left_rank, t->size)};
        triangle_read_low_rank(row->L, i, j, &left, worker);
        tiling_multiply(t,
                        (tile_product){*dense_right, left.V, term.V, row->dense_is_transposed, .alpha = 1});
        return;
    }
    const tile left = triangle_operand(row->L, i, j, 0, m->W.rows, MOPLA_FP64, worker);
    if (right_rank > 0) {
        const low_rank_tile term = compression_add_terms(m, right_rank);
        tiling_multiply(t, (tile_product){left, row->low_rank[j].V, term.U, .alpha = 1});
        t->kernels->convert(t->ctx, &row->low_rank[j].U, &term.V);
        return;
    }
    tiling_multiply(t, (tile_product){left, *dense_right, m->W, .transpose_B = !row->dense_is_transposed,
                                      .alpha = -1, .beta = m->has_W});
    m->has_W = true;
}

/* Drop a core's last rows or columns while the squares of their entries, over the unit, sum to at most
 * `limit`. Returns that sum. */
static double trim(tile *core, bool by_rows, double unit, double limit)
{
    const double *entries = core->data;
    int *count = by_rows ? &core->rows : &core->cols;
    double dropped = 0;
    for (; *count > 0; --*count) {
        double squares = dropped;
        for (int64_t k = 0; k < (by_rows ? core->cols : core->rows); k++) {
            const double entry =
                entries[by_rows ? *count - 1 + k * core->leading : k + (*count - 1) * core->leading] / unit;
            squares += entry * entry;
        }
        if (!(squares <= limit))
            break;
        dropped = squares;
    }
    return dropped;
}

/* The term U_i (V_i' V_k) U_k'. Both U are orthonormal, so what is trimmed from the core is the error, which
 * may be up to `limit`; it is returned. Only a host that need not wait for the core looks at it. */
static double add_low_rank_term(const term_row *row, compression *m, int64_t i, int64_t j, double limit,
                                int worker)
{
    const tiling *t = &row->L->tiling;
    const stored_tile stored = triangle_fetch(row->L, i, j, worker);
    const low_rank_tile *right = &row->low_rank[j];
    low_rank_tile left = low_rank_at(tiling_scratch(t, worker, SCRATCH_OPERAND), m->W.rows, (int)t->size,
                                     stored.low_rank_form.rank);
    tile core = tile_of_doubles(m->small, left.V.cols, right->V.cols, left.V.cols);
    double squares = 0;
    left.U.cols = 0; /* until it is known how many are needed */
    low_rank_unpack(t, &stored.low_rank_form, stored.data, &left);
    tiling_multiply(t, (tile_product){left.V, right->V, core, true, .alpha = 1});
    if (!t->kernels->find_ranges) {
        const bool by_rows = core.rows <= core.cols;
        squares = trim(&core, by_rows, m->c->unit, 0.75 * limit * limit);
        squares += trim(&core, !by_rows, m->c->unit, limit * limit - squares);
    }
    if (core.rows == 0 || core.cols == 0)
        return sqrt(squares);
    const bool keeps_left = core.rows <= core.cols;
    const low_rank_tile term = compression_add_terms(m, keeps_left ? core.rows : core.cols);
    const tile U_i = keeps_left ? term.U : tile_part(left.U, 0, 0, left.U.rows, core.rows),
               U_k = tile_part(right->U, 0, 0, right->U.rows, core.cols);
    low_rank_unpack(t, &stored.low_rank_form, stored.data,
                    &(low_rank_tile){U_i, tile_part(left.V, 0, 0, left.V.rows, 0)});
    if (keeps_left) {
        tiling_multiply(t, (tile_product){U_k, core, term.V, .transpose_B = true, .alpha = 1});
    } else {
        tiling_multiply(t, (tile_product){U_i, core, term.U, .alpha = 1});
        t->kernels->convert(t->ctx, &U_k, &term.V);
    }
    return sqrt(squares);
}

void terms_subtract(const term_row *row, int64_t i, double allowed, compression *m, int worker)
{
    double left = neglected_share * allowed;
    for (int64_t j = 0; j < row->count; j++) {
        const stored_tile *ours = triangle_at(row->L, i, j), *theirs = &row->described[j];
        if (ours->format == TILE_DROPPED || theirs->format == TILE_DROPPED)
            continue;
        const double size = ours->norm * theirs->norm / m->c->unit, limit = left / (double)(row->count - j);
        if (!(size > limit))
            left -= size;
        else if (ours->low_rank_form.rank > 0 && theirs->low_rank_form.rank > 0)
            left -= add_low_rank_term(row, m, i, j, limit, worker);
        else
            add_dense_term(row, m, i, j, worker);
    }
}
