/* The left-looking tile Cholesky. For each column k of tiles:
 *
 *     L_kk = chol(D_k),  beside  W_i = A_ik - sum over j < k of L_ij L_kj'
 *     L_ik = W_i L_kk'^-1, rounded once, to the format that its norm allows
 *     D_i -= L_ik L_ik'
 *
 * The diagonal looks ahead: each D_i takes its terms as they are made, so it is ready to factor while its
 * column is updated. Later work reads the rounded L_ik, so its error dL shows in A - L L' only as dL L_kk'.
 *
 * On a process grid, row k goes down the process columns, and W and D are summed along the process rows. */
#include "dense/factor.h"

#include "core/memory.h"
#include "dense/cholesky.h"
#include "dense/vector.h"

/* The measures of a column: the squares of each column of each L_ik, with those of D_k in the place of i = k;
 * and then the diagonal of L_kk. */
static int64_t measure_count(const tiling *t)
{
    return (t->count + 1) * t->size;
}

static mopla_status begin_diagonal(void *data, int64_t i, int worker)
{
    (void)worker;
    const factoring *f = data;
    const tile D = triangle_diagonal(f->L, i);
    return owns(f->t, i, i) ? symmetric_fill(f->t, f->A, i, i, &D) : MOPLA_OK;
}

static mopla_status factor_diagonal(const factoring *f)
{
    const tiling *t = f->t;
    const tile D = triangle_diagonal(f->L, f->k), pivots = tile_of_doubles(D.data, 1, D.rows, D.leading + 1);
    const tile kept = tile_of_doubles(f->measures + t->count * t->size, 1, D.rows, 1);
    t->kernels->set_upper(t->ctx, &D, true);
    t->kernels->measure(t->ctx, &D, 1 / f->unit, f->measures + f->k * t->size);
    PASS(t->kernels->factor(t->ctx, &D, f->pivot_status));
    t->kernels->set_upper(t->ctx, &D, false);
    t->kernels->convert(t->ctx, &pivots, &kept);
    return MOPLA_OK;
}

static mopla_status factor_or_update(void *data, int64_t index, int worker)
{
    const factoring *f = data;
    if (index > 0)
        return update_task(f, index - 1, worker);
    return owns(f->t, f->k, f->k) ? factor_diagonal(f) : MOPLA_OK;
}

static tile pivot_tile(const factoring *f)
{
    return owns_row(f->t, f->k) ? triangle_diagonal(f->L, f->k)
                                : tiling_tile(f->t, f->k, f->k, f->pivot_tile);
}

static mopla_status solve_tile(void *data, int64_t index, int worker)
{
    (void)worker;
    const factoring *f = data;
    const int64_t i = f->targets[index];
    const tile D = pivot_tile(f), W = panel_tile(f->t, f->panel, i, f->k);
    f->t->kernels->solve(f->t->ctx, RIGHT_TRANSPOSED, &D, &W);
    f->t->kernels->measure(f->t->ctx, &W, 1 / sqrt(f->unit), f->measures + i * f->t->size);
    return MOPLA_OK;
}

static mopla_status store_tile(void *data, int64_t index, int worker)
{
    const factoring *f = data;
    const int64_t i = f->targets[index];
    if (triangle_at(f->L, i, f->k)->format == MOPLA_AUTO)
        return MOPLA_OK;
    const tile W = panel_tile(f->t, f->panel, i, f->k), D = triangle_diagonal(f->L, i);
    triangle_write(f->L, i, f->k, &W, worker);
    f->t->kernels->subtract_square(f->t->ctx, &W, &D);
    return MOPLA_OK;
}

/* Leave the finished column in the panel, and its measures on the host. */
static mopla_status compute_column(factoring *f)
{
    const tiling *t = f->t;
    mopla_context *ctx = t->ctx;
    const communicator *others = ctx->communicator;
    const int64_t k = f->k, tile_entries = t->size * t->size;
    f->target_count = 0;
    for (int64_t i = k + 1; i < t->count; i++)
        if (owns_row(t, i))
            f->targets[f->target_count++] = i;
    double *targets = f->target_count > 0 ? panel_tile(t, f->panel, f->targets[0], k).data : NULL;
    const int64_t target_entries =
        f->target_count > 0
            ? (f->target_count - 1) * tile_entries + tiling_rows(t, f->targets[f->target_count - 1]) * t->size
            : 0;
    const tile D = pivot_tile(f);
    const int owner = (int)(k % t->grid.cols);

    vector_zero(ctx, measure_count(t), f->measures);
    if (!owns_col(t, k))
        vector_zero(ctx, target_entries, targets);
    if (owns_row(t, k))
        others->sum_along_row(ctx, D.data, (int64_t)D.rows * D.cols, owner);
    PASS(update_prepare(f));
    PASS(context_agree(ctx,
                       explain_fills(f->A, tiling_batch(t, 1 + update_task_count(f), factor_or_update, f))));
    others->sum_along_row(ctx, targets, target_entries, owner);
    if (owns_col(t, k)) {
        others->broadcast_down_column(ctx, D.data, tile_bytes(&D), (int)(k % t->grid.rows));
        PASS(tiling_batch(t, f->target_count, solve_tile, f));
    }
    return MOPLA_OK;
}

/* Bring the measures to the host of every process. A pivot that LAPACK refused is marked as zero among them.
 */
static mopla_status fetch_measures(factoring *f)
{
    const tiling *t = f->t;
    mopla_context *ctx = t->ctx;
    mopla_status status = MOPLA_OK;
    int refused = 0;
    if (owns(t, f->k, f->k))
        status = ctx->backend->memory->download(ctx, f->pivot_status, &refused, sizeof refused);
    if (status == MOPLA_OK && refused > 0)
        vector_zero(ctx, 1, f->measures + t->count * t->size + refused - 1);
    ctx->communicator->sum(ctx, f->measures, measure_count(t));
    if (status == MOPLA_OK)
        status = ctx->backend->memory->download(ctx, f->measures, f->fetched,
                                                (size_t)measure_count(t) * sizeof(double));
    return context_agree(ctx, status);
}

/* False at a pivot that is not positive. */
static bool take_pivots(factoring *f)
{
    const double *pivots = f->fetched + f->t->count * f->t->size;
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

/* ||dL L_kk'||_F <= ||dL||_F ||L_kk||_2, and ||L_kk||_2^2 = ||D_k||_2 <= ||D_k||_F. A tile that is not finite
 * stays FP64, and spoils its own row's pivots. */
static void choose_formats(factoring *f)
{
    const tiling *t = f->t;
    const double root = sqrt(f->unit), pivot_norm = sqrt(sqrt(sum_of(t->size, f->fetched + f->k * t->size)));
    for (int64_t i = f->k + 1; i < t->count; i++) {
        stored_tile *stored = triangle_at(f->L, i, f->k);
        stored->norm = root * sqrt(sum_of(t->size, f->fetched + i * t->size));
        stored->format =
            f->allowed > 0 ? format_within(stored->norm / root * pivot_norm, f->allowed) : MOPLA_FP64;
        stored->travel_format = update_travel_format(f, i, f->k);
        f->rounded |= stored->format != MOPLA_FP64;
    }
}

static mopla_status factor_columns(factoring *f)
{
    const tiling *t = f->t;
    update_plan_classes(f);
    vector_zero(t->ctx, panel_entries(t), f->L->diagonal);
    PASS(context_agree(t->ctx, explain_fills(f->A, tiling_batch(t, t->count, begin_diagonal, f))));
    for (f->k = 0; f->k < t->count; f->k++) {
        PASS(compute_column(f));
        PASS(fetch_measures(f));
        if (!take_pivots(f))
            break;
        choose_formats(f);
        PASS(context_agree(t->ctx, triangle_allocate_column(f->L, f->k, f->device_limit)));
        PASS(tiling_batch(t, owns_col(t, f->k) ? f->target_count : 0, store_tile, f));
        const double share = (double)(f->k + 1) / (double)t->count;
        PASS(cholesky_announce(t->ctx, f->options, share * share * (3 - 2 * share)));
    }
    return MOPLA_OK;
}

static mopla_status take_workspace(factoring *f)
{
    const tiling *t = f->t;
    mopla_context *ctx = t->ctx;
    const int64_t row_entries = divide_up(max64(t->count - 2, 0), t->grid.cols) * t->size * t->size;
    PASS(DEVICE_NEW(ctx, panel_entries(t), &f->panel));
    PASS(DEVICE_NEW(ctx, measure_count(t), &f->measures));
    PASS(DEVICE_NEW(ctx, 1, &f->pivot_status));
    PASS(HOST_NEW(ctx, measure_count(t), &f->fetched));
    PASS(HOST_NEW(ctx, t->count, &f->targets));
    for (mopla_class c = MOPLA_CLASS_FP64; c <= f->narrowest && c != MOPLA_CLASS_FP16; c++) {
        PASS(DEVICE_NEW(ctx, row_entries * mopla_codec_bytes(class_operands(c)), &f->row_memory[c]));
        PASS(HOST_NEW(ctx, t->count, &f->row[c]));
    }
    if (t->grid.rows > 1) {
        PASS(DEVICE_NEW(ctx, row_entries * (int64_t)sizeof(double), &f->row_arrivals));
        PASS(DEVICE_NEW(ctx, t->size * t->size, &f->pivot_tile));
    }
    /* Some is left for the libraries, and for the solves to come. */
    f->device_limit = f->options->gpu_bytes >= 0 ? f->options->gpu_bytes
                                                 : ctx->backend->memory->free_bytes(ctx) / 16 * 15 -
                                                       panel_entries(t) * (int64_t)sizeof(double);
    return MOPLA_OK;
}

static void release_workspace(factoring *f)
{
    mopla_context *ctx = f->t->ctx;
    void *const on_device[] = {f->panel, f->measures, f->pivot_status, f->row_arrivals, f->pivot_tile};
    for (size_t i = 0; i < sizeof on_device / sizeof *on_device; i++)
        device_release(ctx, on_device[i]);
    for (int c = 0; c < CLASSES; c++) {
        device_release(ctx, f->row_memory[c]);
        host_release(ctx, f->row[c]);
    }
    host_release(ctx, f->fetched);
    host_release(ctx, f->targets);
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
