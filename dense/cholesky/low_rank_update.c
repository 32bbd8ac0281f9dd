/* The update of one tile where tiles may have low rank: A_ik, less its terms, is compressed. */
#include "dense/cholesky/factor.h"
#include "dense/cholesky/terms.h"
#include "dense/low_rank/cross.h"

/* Of a tile's norm: an allowed error below this is lost in the rounding of its sketch. */
static const double sketch_resolution = 1e-13;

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
    const int64_t size = f->t->size;
    bool crossed = false;
    if (f->sketches && f->allowed > sketch_resolution * f->A_norms[triangle_index(i, k)]) {
        const sketched_block block = {f->A,
                                      i * size,
                                      k * size,
                                      sketch_of(f->sketches, i, k),
                                      f->sketches->left,
                                      tiling_band(f->t, &f->sketches->right, k),
                                      f->sketches->scale};
        PASS(cross_approximate(m, &block, f->allowed, &crossed));
    }
    if (!crossed)
        PASS(f->A->kind->fill(f->A, i * size, k * size, &m->W));
    const term_row row = {f->L, k, triangle_at(f->L, k, 0), f->row_low_rank,
                          .dense = f->row[MOPLA_CLASS_FP64]};
    terms_subtract(&row, i, f->allowed, m, worker);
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
