/* The left-looking tile Cholesky. For each column k of tiles:
 *
 *     L_kk = chol(D_k),  beside  W_i = A_ik - sum over j < k of L_ij L_kj'
 *     L_ik = W_i L_kk'^-1, rounded once, to the formats that its norms allow
 *
 * where D_k = A_kk - sum over j < k of L_kj L_kj'. Later work reads the rounded L_ik, so its error dL shows
 * in A - L L' only as dL L_kk'.
 *
 * With dense tiles the diagonal looks ahead: each D_i takes its terms as they are made, so it is ready to
 * factor while its column is updated. With low-rank tiles that would take more memory than the factor, so D_k
 * is formed in its turn. W_i is then compressed as it is made, and its error shows in A - L L' as it is.
 *
 * On a process grid, row k goes down the process columns, and W and D are summed along the process rows. */
#include "dense/cholesky/factor.h"

#include "core/memory.h"
#include "dense/cholesky/cholesky.h"
#include "dense/vector.h"

static mopla_status begin_diagonal(void *data, int64_t i, int worker)
{
    (void)worker;
    const factoring *f = data;
    if (!owns(f->t, i, i))
        return MOPLA_OK;
    const tile D = diagonal_ahead(f, i);
    return symmetric_fill(f->t, f->A, i, i, &D);
}

static mopla_status factor_or_update(void *data, int64_t index, int worker)
{
    factoring *f = data;
    if (index > 0)
        return f->low_rank ? update_compressed(f, index - 1, worker) : update_task(f, index - 1, worker);
    return owns(f->t, f->k, f->k) ? diagonal_factor(f, worker) : MOPLA_OK;
}

static int64_t measure_count(const factoring *f)
{
    return (DIAGONAL_MEASURES + f->panel_tile_count) * f->t->size;
}

/* Returns the entries of the panel that they take as dense tiles. */
static int64_t list_panel_tiles(factoring *f)
{
    const tiling *t = f->t;
    int64_t entries = 0;
    f->panel_tile_count = f->panel_used = 0;
    for (int64_t i = f->k + 1; i < t->count; i++)
        if (owns_row(t, i)) {
            entries = f->panel_tile_count * t->size * t->size;
            f->panel_tiles[f->panel_tile_count++] = (panel_tile){i, f->panel + entries, 0};
            entries += tiling_rows(t, i) * t->size;
        }
    return entries;
}

/* Leave the finished column in the panel, with its measures. */
static mopla_status compute_column(factoring *f)
{
    const tiling *t = f->t;
    mopla_context *ctx = t->ctx;
    const int64_t k = f->k, panel_tile_entries = list_panel_tiles(f);
    const tile D = pivot_tile(f);
    const int owner = (int)(k % t->grid.cols);
    vector_zero(ctx, measure_count(f), f->measures);
    if (!owns_col(t, k))
        vector_zero(ctx, panel_tile_entries, f->panel);
    if (t->grid.cols > 1 && owns_row(t, k))
        ctx->communicator->sum_along_row(ctx, D.data, (int64_t)D.rows * D.cols, owner);
    PASS(update_prepare(f));
    if (f->low_rank)
        PASS(diagonal_update(f));
    f->staged_bytes = f->staged_formats = 0;
    f->rounded |= compresses_diagonal(f);
    const int64_t tasks = 1 + (f->group.capacity ? 0
                               : f->low_rank     ? f->panel_tile_count
                                                 : update_task_count(f));
    PASS(context_agree(ctx,
                       explain_fills(f->A, t->kernels->batch_with_urgent(ctx, tasks, factor_or_update, f))));
    if (f->group.capacity)
        PASS(context_agree(ctx, explain_fills(f->A, update_compressed_in_groups(f))));
    if (t->grid.cols > 1)
        ctx->communicator->sum_along_row(ctx, f->panel, panel_tile_entries, owner);
    if (owns_col(t, k) && k + 1 < t->count) {
        tiling_broadcast_down_column(t, D.data, tile_bytes(&D), k);
        PASS(tiling_batch(t, f->panel_tile_count, finish_solve, f));
    }
    return MOPLA_OK;
}

/* Bring the measures to the host, and the diagonal's to every process. A pivot that LAPACK refused is marked
 * as zero among them. */
static mopla_status fetch_measures(factoring *f)
{
    const tiling *t = f->t;
    mopla_context *ctx = t->ctx;
    mopla_status status = MOPLA_OK;
    int refused = 0;
    if (owns(t, f->k, f->k))
        status = ctx->backend->memory->download(ctx, f->pivot_status, &refused, sizeof refused);
    if (status == MOPLA_OK && refused > 0)
        vector_zero(ctx, 1, f->measures + t->size + refused - 1);
    ctx->communicator->sum(ctx, f->measures, DIAGONAL_MEASURES * t->size);
    if (status == MOPLA_OK)
        status = ctx->backend->memory->download(ctx, f->measures, f->fetched,
                                                (size_t)measure_count(f) * sizeof(double));
    return context_agree_on_gpu(ctx, status);
}

/* False at a pivot that is not positive. */
static bool take_pivots(factoring *f)
{
    const double *pivots = f->fetched + f->t->size;
    double sum = 0;
    for (int row = 0; row < tiling_rows(f->t, f->k); row++) {
        if (!(pivots[row] > 0 && isfinite(pivots[row]))) {
            f->failed_pivot = f->k * f->t->size + row + 1;
            return false;
        }
        sum += log(pivots[row]);
    }
    f->report->log_determinant += 2 * sum;
    return true;
}

static int64_t diagonal_entries(const factoring *f)
{
    return panel_entries(f->t, 0) - f->first_diagonal * slot_entries(f->t);
}

static mopla_status shrink_diagonals(factoring *f)
{
    const tiling *t = f->t;
    const int64_t finished = (f->k + 1) / t->grid.rows - f->first_diagonal;
    double *kept;
    f->first_diagonal += finished;
    PASS(DEVICE_NEW(t->ctx, diagonal_entries(f), &kept));
    vector_copy(t->ctx, diagonal_entries(f), f->diagonals + finished * slot_entries(t), kept);
    device_release(t->ctx, f->diagonals);
    f->diagonals = kept;
    return MOPLA_OK;
}

/* Each time that half as many tiles are left, the factor gets the workspace's spare half. */
static mopla_status shrink_workspace(factoring *f)
{
    const int64_t left = f->t->count - f->k - 2;
    if (left < 4 || (left & (left - 1)) != 0)
        return MOPLA_OK;
    device_release(f->t->ctx, f->panel);
    f->panel = NULL;
    const mopla_status status = f->diagonals ? shrink_diagonals(f) : MOPLA_OK;
    return context_agree(f->t->ctx, status == MOPLA_OK
                                        ? DEVICE_NEW(f->t->ctx, panel_entries(f->t, f->k + 2), &f->panel)
                                        : status);
}

static mopla_status factor_columns(factoring *f)
{
    const tiling *t = f->t;
    if (f->diagonals) {
        vector_zero(t->ctx, diagonal_entries(f), f->diagonals);
        PASS(context_agree(t->ctx, explain_fills(f->A, tiling_batch(t, t->count, begin_diagonal, f))));
    }
    for (f->k = 0; f->k < t->count; f->k++) {
        PASS(compute_column(f));
        PASS(fetch_measures(f));
        if (!take_pivots(f))
            break;
        finish_describe(f);
        PASS(triangle_keep_diagonal(f->L, f->k, f->staged, f->staged_bytes, f->staged_formats));
        PASS(context_agree(t->ctx, triangle_allocate_column(f->L, f->k, f->device_limit)));
        PASS(tiling_batch(t, owns_col(t, f->k) ? f->panel_tile_count : 0, finish_store, f));
        PASS(shrink_workspace(f));
        const double share = (double)(f->k + 1) / (double)t->count;
        PASS(cholesky_call_monitor(t->ctx, f->options,
                                   f->low_rank ? share * (2 - share) : share * share * (3 - 2 * share)));
    }
    return MOPLA_OK;
}

static mopla_status take_workspace(factoring *f)
{
    const tiling *t = f->t;
    mopla_context *ctx = t->ctx;
    const int64_t row_entries = row_most_entries(f), measures = (DIAGONAL_MEASURES + t->count) * t->size;
    PASS(DEVICE_NEW(ctx, panel_entries(t, 1), &f->panel));
    PASS(DEVICE_NEW(ctx, slot_entries(t) * (int64_t)sizeof(double), &f->staged));
    if (ctx->backend->separate_memory) /* the gaps between pieces are copied too */
        vector_zero(ctx, slot_entries(t), (double *)f->staged);
    if (!f->low_rank)
        PASS(DEVICE_NEW(ctx, diagonal_entries(f), &f->diagonals));
    if (f->low_rank || t->grid.rows > 1)
        PASS(DEVICE_NEW(ctx, slot_entries(t), &f->pivot_tile));
    PASS(DEVICE_NEW(ctx, measures, &f->measures));
    PASS(DEVICE_NEW(ctx, 1, &f->pivot_status));
    PASS(HOST_NEW(ctx, measures, &f->fetched));
    PASS(HOST_NEW(ctx, t->count, &f->panel_tiles));
    PASS(HOST_NEW(ctx, t->count, &f->row_places));
    PASS(HOST_NEW(ctx, t->count, &f->term_limits));
    PASS(HOST_NEW(ctx, t->count * (int64_t)(sizeof(stored_tile) / sizeof(int64_t)), &f->descriptions));
    if (f->low_rank) {
        PASS(HOST_NEW(ctx, t->count, &f->row_low_rank));
        PASS(compressor_create(t, f->unit, &f->compressor));
        if (t->kernels->find_ranges)
            PASS(group_create(&f->compressor, divide_up(t->count - 1, t->grid.rows), &f->group));
    }
    for (mopla_class c = MOPLA_CLASS_FP64; c <= f->narrowest && c != MOPLA_CLASS_FP16; c++) {
        PASS(DEVICE_NEW(ctx, row_entries * mopla_codec_bytes(class_operands(c)), &f->row_memory[c]));
        PASS(HOST_NEW(ctx, t->count, &f->row[c]));
    }
    if (t->grid.rows > 1) {
        PASS(DEVICE_NEW(ctx, row_entries * (int64_t)sizeof(double), &f->row_arrivals));
        if (ctx->backend->separate_memory) /* the gaps between tiles are copied too */
            vector_zero(ctx, row_entries, (double *)f->row_arrivals);
    }
    /* Some is left for the libraries, for the solves to come, and for a diagonal that has no workspace to
     * replace. */
    f->device_limit = f->options->gpu_bytes >= 0
                          ? f->options->gpu_bytes
                          : ctx->backend->memory->free_bytes(ctx) / 16 * 15 -
                                (1 + f->low_rank) * panel_entries(t, 0) * (int64_t)sizeof(double);
    return MOPLA_OK;
}

static void release_workspace(factoring *f)
{
    mopla_context *ctx = f->t->ctx;
    void *const on_device[] = {f->panel,        f->diagonals,    f->staged,    f->measures,
                               f->pivot_status, f->row_arrivals, f->pivot_tile};
    for (size_t i = 0; i < sizeof on_device / sizeof *on_device; i++)
        device_release(ctx, on_device[i]);
    for (int c = 0; c < CLASSES; c++) {
        device_release(ctx, f->row_memory[c]);
        host_release(ctx, f->row[c]);
    }
    void *const on_host[] = {f->fetched,     f->panel_tiles,  f->row_places,
                             f->term_limits, f->descriptions, f->row_low_rank};
    for (size_t i = 0; i < sizeof on_host / sizeof *on_host; i++)
        host_release(ctx, on_host[i]);
    group_release(&f->group);
    compressor_release(&f->compressor);
}

mopla_status factor_run(factoring *f)
{
    mopla_status status = context_agree(f->t->ctx, take_workspace(f));
    if (status == MOPLA_OK)
        status = factor_columns(f);
    triangle_drop_travel_copies(f->L);
    release_workspace(f);
    return status;
}
