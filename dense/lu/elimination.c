/* Right-looking LU with look-ahead. Step k brings block column k + 1 up to date first, so that one task can
 * factor it while the others update the rest. Each process of its column gathers and factors that whole
 * panel, so pivoting needs no message for each row. A process of one worker factors it first and sends it
 * while it updates; nothing else in a step makes the processes of a row wait for each other. */
#include "core/memory.h"
#include "dense/lu/step.h"

static int64_t blocks_from(const tiling *t, int64_t i)
{
    return owned_before(t->count, t->grid.row, t->grid.rows) - owned_before(i, t->grid.row, t->grid.rows);
}

static void choose_columns(lu_workspace *work, int64_t first_block, int64_t end_block)
{
    work->first = lu_columns_before(work->step->F, work->place, first_block);
    work->end = lu_columns_before(work->step->F, work->place, end_block);
}

/* Finish block column k + 1, which this process owns, and gather it in the back end's panel. */
static mopla_status make_panel(lu_step *s)
{
    mopla_context *ctx = s->t->ctx;
    const int64_t j = s->k + 1;
    lu_workspace *work = &s->workspaces[lu_place_of(s->F, j)];
    const tile made = step_panel(work, j), panel = step_panel(&s->workspaces[ON_BACKEND], j);
    ctx->communicator->finish_along_row(ctx);
    choose_columns(work, j, j + 1);
    if (j > 0)
        PASS(tiling_batch(&work->side->t, count_strips(work), solve_strip, work));
    if (s->t->grid.rows > 1)
        work->side->memory->zero(ctx, made.data, tile_extent(&made));
    PASS(tiling_batch(&work->side->t, blocks_from(s->t, j), make_panel_block, work));
    if (made.data != panel.data)
        ctx->backend->memory->copy(ctx, made.data, panel.data, tile_extent(&made));
    ctx->communicator->merge_down_column(ctx, panel.data, (int64_t)tile_extent(&panel));
    ctx->backend->memory->zero(ctx, s->pivots, sizeof *s->pivots);
    return MOPLA_OK;
}

static mopla_status factor_panel(void *data, int64_t index, int worker)
{
    (void)index, (void)worker;
    const lu_workspace *work = data;
    const tile panel = step_panel(work, work->step->k + 1);
    const tile along = {panel.data, panel.leading + 1, 1, panel.cols, panel.format, 1},
               diagonal = tile_of_doubles(work->step->diagonal, 1, panel.cols, 1);
    PASS(work->side->t.kernels->getrf(work->step->t->ctx, &panel, work->step->pivots));
    work->side->t.kernels->convert(work->step->t->ctx, &along, &diagonal);
    return MOPLA_OK;
}

static mopla_status factor_or_update(void *work, int64_t index, int worker)
{
    return index == 0 ? factor_panel(work, 0, worker) : update_strip(work, index - 1, worker);
}

static size_t pivot_bytes(const lu_step *s, int64_t j)
{
    return (size_t)(s->t->size + tiling_rows(s->t, j) + 1) * sizeof *s->pivots;
}

/* Start the factored panel j and its pivots on their way. Two GPUs may round differently and so choose other
 * pivots, so their column first takes its first process's. */
static void broadcast_panel(const lu_step *s, int64_t j)
{
    mopla_context *ctx = s->t->ctx;
    const tile panel = step_panel(&s->workspaces[ON_BACKEND], j);
    const int owner = (int)(j % s->t->grid.cols);
    if (ctx->backend->separate_memory && owns_col(s->t, j)) {
        tiling_broadcast_down_column(s->t, panel.data, (int64_t)tile_extent(&panel), 0);
        tiling_broadcast_down_column(s->t, s->diagonal, (int64_t)pivot_bytes(s, j), 0);
    }
    ctx->communicator->broadcast_along_row(ctx, panel.data, (int64_t)tile_extent(&panel), owner);
    ctx->communicator->broadcast_along_row(ctx, s->diagonal, (int64_t)pivot_bytes(s, j), owner);
}

/* Update the columns after k, if there is such a step, and factor column k + 1. The host's part comes last,
 * as it runs while a GPU works through its queue. */
static mopla_status update_and_factor_next(lu_step *s, bool looks_ahead)
{
    const tiling *t = s->t;
    const bool has_panel = owns_col(t, s->k + 1);
    const bool early = s->is_sent = has_panel && looks_ahead && t->traits.workers == 1,
               overlaps = has_panel && looks_ahead && !early && s->k >= 0;
    lu_workspace *own = &s->workspaces[ON_BACKEND];
    if (has_panel)
        PASS(make_panel(s));
    if (early) {
        PASS(tiling_batch(t, 1, factor_panel, own));
        broadcast_panel(s, s->k + 1);
    }
    for (lu_workspace *work = own; work < own + PLACES && work->memory && s->k >= 0; work++) {
        choose_columns(work, s->k + 2, t->count);
        PASS(overlaps && work == own
                 ? t->kernels->batch_with_urgent(t->ctx, 1 + count_strips(work), factor_or_update, work)
                 : tiling_batch(&work->side->t, count_strips(work), update_strip, work));
    }
    return has_panel && !overlaps && !early ? tiling_batch(t, 1, factor_panel, own) : MOPLA_OK;
}

/* Bring the factored panel k and its pivots to every process, and to both sides. */
static mopla_status share_panel(lu_step *s)
{
    mopla_context *ctx = s->t->ctx;
    const tile panel = step_panel(&s->workspaces[ON_BACKEND], s->k);
    if (!s->is_sent) {
        ctx->communicator->finish_along_row(ctx);
        broadcast_panel(s, s->k);
    }
    if (!owns_col(s->t, s->k))
        ctx->communicator->finish_along_row(ctx);
    if (s->workspaces[ON_CPU].memory)
        ctx->backend->memory->copy(ctx, panel.data, s->workspaces[ON_CPU].panel.data, tile_extent(&panel));
    return ctx->backend->memory->download(ctx, s->diagonal, s->fetched_diagonal, pivot_bytes(s, s->k));
}

/* The matrix's entries are near 1. A 16-bit format is held to FP32's rounding, or few matrices would pass. */
static bad_pivot find_bad_pivot(const lu_step *s)
{
    const mopla_format storage = s->F->report.storage;
    const double least = storage == MOPLA_FP64
                             ? 0
                             : 8 * fmin(mopla_format_roundoff(storage), mopla_format_roundoff(MOPLA_FP32));
    for (int j = 0; j < tiling_rows(s->t, s->k); j++) {
        const double size = fabs(s->fetched_diagonal[j]);
        if (!isfinite(size) || size <= least || s->fetched[0] == j + 1)
            return (bad_pivot){isfinite(size) ? MOPLA_FALLBACK_SINGULAR : MOPLA_FALLBACK_NOT_FINITE,
                               s->k * s->t->size + j + 1};
    }
    return (bad_pivot){0};
}

static mopla_status take_panel(lu_step *s)
{
    PASS(exchange_list(s));
    for (lu_workspace *work = s->workspaces; work < s->workspaces + PLACES && work->memory; work++) {
        PASS(tiling_batch(&work->side->t, blocks_from(s->t, s->k) + 1, take_panel_block, work));
        choose_columns(work, s->k + 1, s->t->count);
        if (s->t->grid.rows > 1)
            PASS(exchange_across_grid(s, work));
    }
    return MOPLA_OK;
}

mopla_status lu_eliminate(lu_factors *F, const mopla_lu_options *options, bad_pivot *bad)
{
    const tiling *t = lu_tiling(F);
    mopla_context *ctx = t->ctx;
    mopla_status status;
    lu_step s = {.F = F, .t = t, .k = -1};
    bool local = false, cancelled = false;
    *bad = (bad_pivot){0};
    TRY(context_agree(ctx, lu_take_workspace(&s)));
    while (s.k + 1 < t->count && !cancelled) {
        TRY(context_agree_on_gpu(ctx, update_and_factor_next(&s, options->look_ahead)));
        s.k++;
        TRY(context_agree_on_gpu(ctx, share_panel(&s)));
        if ((*bad = find_bad_pivot(&s)).kind != MOPLA_FALLBACK_NONE)
            break;
        TRY(context_agree_on_gpu(ctx, take_panel(&s)));
        if (options->monitor)
            local |=
                options->monitor(options->monitor_user, 1 - pow(1 - (double)s.k / (double)t->count, 3)) != 0;
        cancelled = ctx->communicator->poll_cancel(ctx, local, false);
    }
done:
    ctx->communicator->finish_along_row(ctx);
    if (ctx->communicator->poll_cancel(ctx, local, true) && status == MOPLA_OK)
        status = FAILURE(ctx, MOPLA_CANCELLED, "cancelled");
    status = synchronize(ctx, status);
    lu_release_workspace(&s);
    return status;
}
