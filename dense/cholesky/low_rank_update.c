/* The update of one tile where tiles may have low rank. Each term L_ij L_kj' that has such a factor becomes
 * columns of X and Y, as many as its lesser rank, and A_ik - X Y' is compressed. */
#include "dense/cholesky/factor.h"
#include "dense/low_rank/cross.h"

/* Of a tile's allowed error, for all the terms that are left out, and for the crosses that stand for A's
 * tile. */
static const double neglected_share = 0.3, crossed_share = 0.1;

/* Of a tile's norm: an error below this is lost in the rounding of its sketch. */
static const double sketch_resolution = 1e-14;

/* A term in which one tile or both are dense. */
static void add_dense_term(const factoring *f, compression *m, int64_t i, int64_t j, int worker)
{
    const tiling *t = f->t;
    const int left_rank = triangle_at(f->L, i, j)->low_rank_form.rank,
              right_rank = triangle_at(f->L, f->k, j)->low_rank_form.rank;
    double *scratch = tiling_scratch(t, worker, SCRATCH_OPERAND);
    const tile *dense_right = &f->row[MOPLA_CLASS_FP64][j];
    if (left_rank > 0) {
        const low_rank_tile term = compression_add_terms(m, left_rank),
                            left = {term.U, tile_of_doubles(scratch, t->size, left_rank, t->size)};
        triangle_read_low_rank(f->L, i, j, &left, worker);
        tiling_multiply(t, (tile_product){*dense_right, left.V, term.V, .alpha = 1});
        return;
    }
    const tile left = triangle_operand(f->L, i, j, 0, m->W.rows, MOPLA_FP64, worker);
    if (right_rank > 0) {
        const low_rank_tile term = compression_add_terms(m, right_rank);
        tiling_multiply(t, (tile_product){left, f->row_low_rank[j].V, term.U, .alpha = 1});
        t->kernels->convert(t->ctx, &f->row_low_rank[j].U, &term.V);
        return;
    }
    tiling_multiply(
        t, (tile_product){left, *dense_right, m->W, .transpose_B = true, .alpha = -1, .beta = m->has_W});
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
static double add_low_rank_term(const factoring *f, compression *m, int64_t i, int64_t j, double limit,
                                int worker)
{
    const tiling *t = f->t;
    const stored_tile stored = triangle_fetch(f->L, i, j, worker);
    const low_rank_tile *right = &f->row_low_rank[j];
    low_rank_tile left = low_rank_at(tiling_scratch(t, worker, SCRATCH_OPERAND), m->W.rows, (int)t->size,
                                     stored.low_rank_form.rank);
    tile core = tile_of_doubles(m->small, left.V.cols, right->V.cols, left.V.cols);
    double squares = 0;
    left.U.cols = 0; /* until it is known how many are needed */
    low_rank_unpack(t, &stored.low_rank_form, stored.data, &left);
    tiling_multiply(t, (tile_product){left.V, right->V, core, true, .alpha = 1});
    if (!f->group.capacity) {
        const bool by_rows = core.rows <= core.cols;
        squares = trim(&core, by_rows, f->unit, 0.75 * limit * limit);
        squares += trim(&core, !by_rows, f->unit, limit * limit - squares);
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

/* Tiles lie in the panel as they come, so that no more of it is touched than they need. */
static double *take_from_panel(factoring *f, int64_t entries)
{
    return f->panel + __atomic_fetch_add(&f->panel_used, divide_up(entries, 8) * 8, __ATOMIC_RELAXED);
}

static bool is_negligible(const factoring *f, int64_t i)
{
    return f->A_norms[triangle_index(i, f->k)] + update_size_of_terms(f->L, i, f->k) / f->unit <=
           f->allowed / 2;
}

/* Give m tile (i, k) of A and its terms. */
static mopla_status gather_terms(const factoring *f, compression *m, int64_t i, int worker)
{
    const int64_t k = f->k;
    const double allowed = crossed_share * f->allowed;
    bool crossed = false;
    if (f->sketches && allowed > sketch_resolution * f->A_norms[triangle_index(i, k)])
        PASS(cross_approximate(m, f->A, f->sketches, i, k, allowed, &crossed));
    if (!crossed)
        PASS(f->A->kind->fill(f->A, i * f->t->size, k * f->t->size, &m->W));
    double left = neglected_share * f->allowed;
    for (int64_t j = 0; j < k; j++) {
        const double size = update_size_of_term(f->L, i, k, j) / f->unit, limit = left / (double)(k - j);
        if (!(size > limit))
            left -= size;
        else if (triangle_at(f->L, i, j)->low_rank_form.rank > 0 &&
                 triangle_at(f->L, k, j)->low_rank_form.rank > 0)
            left -= add_low_rank_term(f, m, i, j, limit, worker);
        else
            add_dense_term(f, m, i, j, worker);
    }
    return MOPLA_OK;
}

mopla_status update_compressed(factoring *f, int64_t index, int worker)
{
    const tiling *t = f->t;
    panel_tile *made = &f->panel_tiles[index];
    const int64_t i = made->i, k = f->k;
    *made = (panel_tile){.i = i};
    if (is_negligible(f, i))
        return MOPLA_OK;
    compression m = compression_begin(&f->compressor, worker, tiling_rows(t, i), tiling_rows(t, k));
    PASS(gather_terms(f, &m, i, worker));
    int rank;
    PASS(compression_find_rank(&m, f->allowed, &rank));
    if (rank < 0) {
        const tile W = tiling_tile(t, i, k, made->data = take_from_panel(f, (int64_t)m.W.rows * m.W.cols));
        t->kernels->convert(t->ctx, &m.W, &W);
    } else if (rank > 0) {
        *made = (panel_tile){i, take_from_panel(f, low_rank_entries(m.W.rows, m.W.cols, rank)), rank};
        const low_rank_tile low_rank_form = panel_tile_low_rank(f, made);
        compression_deliver(&m, &low_rank_form);
    }
    return MOPLA_OK;
}

/* Some adjacent tiles of the panel. */
typedef struct group_job {
    factoring *f;
    panel_tile *tiles;
} group_job;

static mopla_status form_in_panel(void *data, int64_t index, int worker)
{
    const group_job *job = data;
    factoring *f = job->f;
    const panel_tile *made = &job->tiles[index];
    if (is_negligible(f, made->i))
        return MOPLA_OK;
    compression m =
        compression_begin(&f->compressor, worker, tiling_rows(f->t, made->i), tiling_rows(f->t, f->k));
    m.W.data = made->data;
    PASS(gather_terms(f, &m, made->i, worker));
    compression_form_matrix(&m);
    group_add(&f->group, (int)index, m.W);
    return MOPLA_OK;
}

static mopla_status deliver_to_panel(void *data, int64_t index, int worker)
{
    (void)worker;
    const group_job *job = data;
    const int rank = job->f->group.ranks[index];
    panel_tile *made = &job->tiles[index];
    *made = (panel_tile){made->i, rank == 0 ? NULL : made->data, (int)max64(rank, 0)};
    if (rank > 0) {
        const low_rank_tile low_rank_form = panel_tile_low_rank(job->f, made);
        group_deliver(&job->f->group, (int)index, &low_rank_form);
    }
    return MOPLA_OK;
}

mopla_status update_compressed_in_groups(factoring *f)
{
    for (int64_t first = 0; first < f->panel_tile_count; first += f->group.capacity) {
        const int count = (int)min64(f->group.capacity, f->panel_tile_count - first);
        group_job job = {f, f->panel_tiles + first};
        group_begin(&f->group, count, f->allowed);
        PASS(tiling_batch(f->t, count, form_in_panel, &job));
        PASS(group_find_ranks(&f->group, count));
        PASS(tiling_batch(f->t, count, deliver_to_panel, &job));
    }
    return MOPLA_OK;
}
