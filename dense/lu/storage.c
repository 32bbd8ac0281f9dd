/* Where the factors lie, and filling them with the equilibrated matrix. */
#include "core/memory.h"
#include "dense/lu/lu.h"
#include "dense/tile/symmetric.h"

static int64_t owned_columns(const tiling *t, int64_t before)
{
    return owned_before(min64(before, t->count), t->grid.col, t->grid.cols);
}

static int64_t blocks_before(const lu_factors *F, lu_place place, int64_t j)
{
    const tiling *t = lu_tiling(F);
    const int64_t owned = owned_columns(t, j),
                  on_cpu = owned * F->sides[ON_CPU].blocks / max64(owned_columns(t, t->count), 1);
    return place == ON_CPU ? on_cpu : owned - on_cpu;
}

lu_place lu_place_of(const lu_factors *F, int64_t j)
{
    return blocks_before(F, ON_CPU, j + 1) > blocks_before(F, ON_CPU, j) ? ON_CPU : ON_BACKEND;
}

int64_t lu_columns_before(const lu_factors *F, lu_place place, int64_t j)
{
    const tiling *t = lu_tiling(F);
    const int64_t last = t->count - 1;
    const bool has_last = j > last && last >= 0 && owns_col(t, last) && lu_place_of(F, last) == place;
    return blocks_before(F, place, j) * t->size - (has_last ? t->count * t->size - t->n : 0);
}

tile lu_column(const lu_factors *F, int64_t j)
{
    const lu_place place = lu_place_of(F, j);
    const tile *matrix = &F->sides[place].matrix;
    return tile_part(*matrix, 0, lu_columns_before(F, place, j), matrix->rows, tiling_rows(lu_tiling(F), j));
}

static tile column_on_backend(const lu_factors *F, int64_t j)
{
    const tile column = lu_column(F, j);
    return lu_place_of(F, j) == ON_CPU ? tile_part(F->arrival, 0, 0, column.rows, column.cols) : column;
}

tile lu_fetch_column(const lu_factors *F, int64_t j)
{
    const tile column = lu_column(F, j), fetched = column_on_backend(F, j);
    if (fetched.data != column.data)
        F->sides[ON_BACKEND].memory->copy(lu_tiling(F)->ctx, column.data, fetched.data, tile_extent(&column));
    return fetched;
}

/* Whole cache lines, and an odd number of them, so that the entries of a row do not fight over one set. */
static tile lay_out_matrix(const lu_factors *F, int64_t cols)
{
    const tiling *t = lu_tiling(F);
    const int64_t rows = rows_before(t, t->count);
    return (tile){NULL, 16 * (divide_up(rows, 16) | 1), (int)rows, (int)cols, F->report.storage, 1};
}

/* The same for all processes of a column, whose rows are exchanged side by side. */
static mopla_status choose_share(lu_factors *F, const mopla_lu_options *options)
{
    const tiling *t = lu_tiling(F);
    mopla_context *ctx = t->ctx;
    const tile column = lay_out_matrix(F, t->size);
    const int64_t owned = owned_columns(t, t->count), bytes = max64((int64_t)tile_extent(&column), 1);
    const int64_t room = options->gpu_bytes >= 0 ? options->gpu_bytes
                                                 : ctx->backend->memory->free_bytes(ctx) / 16 * 15 -
                                                       lu_workspace_bytes(F, ON_BACKEND) - bytes;
    double share = options->cpu_share;
    if (share < 0)
        PASS(context_agree(ctx, lu_measure_share(F, &share)));
    share = fmax(share, 1 - (double)min64(max64(room, 0) / bytes + (owned == 0), max64(owned, 1)) /
                                (double)max64(owned, 1));
    PASS(ctx->backend->memory->upload(ctx, &share, ctx->scalars, sizeof share));
    ctx->communicator->maximum(ctx, ctx->scalars, 1);
    PASS(ctx->backend->memory->download(ctx, ctx->scalars, &share, sizeof share));
    F->sides[ON_CPU].blocks = lround(share * (double)owned);
    F->report.cpu_share = (double)F->sides[ON_CPU].blocks / (double)max64(owned, 1);
    return MOPLA_OK;
}

static mopla_status allocate_on_host(lu_factors *F)
{
    lu_side *side = &F->sides[ON_CPU];
    mopla_context *ctx = lu_tiling(F)->ctx;
    side->t = *lu_tiling(F);
    side->t.kernels = ctx->host->tiles;
    side->t.scratch = NULL;
    side->memory = ctx->host->memory;
    PASS(side->t.kernels->begin(ctx, &side->t.traits));
    PASS(HOST_NEW(ctx, tiling_scratch_entries(&side->t), &side->t.scratch));
    F->arrival = lay_out_matrix(F, side->t.size);
    if (!(F->arrival.data = device_allocate(ctx, (int64_t)tile_extent(&F->arrival), 1)) ||
        !(side->matrix.data = ctx->backend->memory->allocate_staging(ctx, tile_extent(&side->matrix))))
        return MOPLA_OUT_OF_MEMORY;
    ctx->backend->memory->zero(ctx, F->arrival.data, tile_extent(&F->arrival));
    return MOPLA_OK;
}

static mopla_status allocate_sides(lu_factors *F)
{
    lu_side *own = &F->sides[ON_BACKEND], *host = &F->sides[ON_CPU];
    const tiling *t = &own->t;
    mopla_context *ctx = t->ctx;
    own->memory = ctx->backend->memory;
    own->blocks = owned_columns(t, t->count) - host->blocks;
    for (lu_place place = ON_BACKEND; place < PLACES; place++)
        F->sides[place].matrix = lay_out_matrix(F, lu_columns_before(F, place, t->count));
    const tile *in_host_memory = ctx->backend->separate_memory ? &host->matrix : &own->matrix;
    PASS(host_check_capacity(
        ctx, "the LU factorisation",
        (double)in_host_memory->leading * in_host_memory->cols * mopla_codec_bytes(F->report.storage) +
            (double)lu_workspace_bytes(F, ctx->backend->separate_memory ? ON_CPU : ON_BACKEND)));
    if (!(own->matrix.data = device_allocate(ctx, (int64_t)tile_extent(&own->matrix), 1)))
        return MOPLA_OUT_OF_MEMORY;
    PASS(DEVICE_NEW(ctx, 4 * t->n, &F->moves));
    PASS(HOST_NEW(ctx, t->count, &F->move_counts));
    return host->blocks > 0 ? allocate_on_host(F) : MOPLA_OK;
}

mopla_status lu_allocate(lu_factors *F, const mopla_lu_options *options)
{
    const tiling *t = lu_tiling(F);
    if (t->ctx->backend->separate_memory) {
        const tile panel = {NULL, t->n + 32, (int)t->n, (int)t->size, lu_arithmetic(F), 1};
        const bool may_fit =
            t->n > 0 && (int64_t)tile_extent(&panel) < t->ctx->backend->memory->free_bytes(t->ctx);
        PASS(context_agree(t->ctx, may_fit ? t->kernels->reserve_getrf(t->ctx, &panel) : MOPLA_OK));
        PASS(choose_share(F, options));
    }
    PASS(context_agree(t->ctx, allocate_sides(F)));
    mopla_lu_info *report = &F->report;
    report->block_size = t->size;
    report->host_bytes = (int64_t)tile_extent(&F->sides[ON_CPU].matrix);
    report->bytes = (int64_t)(tile_extent(&F->sides[ON_BACKEND].matrix) + tile_extent(&F->arrival)) +
                    report->host_bytes + 8 * (8 * t->n + tiling_scratch_entries(t));
    report->workspace_bytes =
        lu_workspace_bytes(F, ON_BACKEND) + (report->host_bytes > 0 ? lu_workspace_bytes(F, ON_CPU) : 0);
    report->bytes = context_allreduce(t->ctx, REDUCE_SUM, report->bytes);
    report->host_bytes = context_allreduce(t->ctx, REDUCE_SUM, report->host_bytes);
    report->workspace_bytes = context_allreduce(t->ctx, REDUCE_SUM, report->workspace_bytes);
    return MOPLA_OK;
}

void lu_release(lu_factors *F)
{
    mopla_context *ctx = lu_tiling(F)->ctx;
    if (!ctx)
        return;
    if (F->sides[ON_CPU].matrix.data)
        ctx->backend->memory->release_staging(ctx, F->sides[ON_CPU].matrix.data);
    host_release(ctx, F->sides[ON_CPU].t.scratch);
    device_release(ctx, F->sides[ON_BACKEND].matrix.data);
    device_release(ctx, F->arrival.data);
    device_release(ctx, F->moves);
    host_release(ctx, F->move_counts);
    equilibration_release(ctx, &F->scaling);
    tiling_release(&F->sides[ON_BACKEND].t);
    *F = (lu_factors){0};
}

typedef struct filling {
    const lu_factors *F;
    mopla_operator *A;
    int64_t j; /* the block column of a batch of one */
} filling;

/* Scale some of A's columns from `first`, at its row `top`, into their place. */
static void scale_into(const lu_factors *F, tile given, int64_t top, int64_t first, tile place, int worker)
{
    const tiling *t = lu_tiling(F);
    for (int64_t col = 0, width = min64(tiling_cached_columns(t, given.rows), t->size * t->size / given.rows);
         col < given.cols; col += width) {
        const tile from = tile_part(given, 0, col, given.rows, min64(width, given.cols - col)),
                   to = tile_part(place, 0, col, from.rows, from.cols),
                   scaled = to.format == MOPLA_FP64 ? to
                                                    : tile_of_doubles(tiling_scratch(t, worker, SCRATCH_SUMS),
                                                                      from.rows, from.cols, from.rows);
        t->kernels->scale(t->ctx, &from, F->scaling.rows + top, F->scaling.columns + first + col, &scaled);
        if (scaled.data != to.data)
            t->kernels->convert(t->ctx, &scaled, &to);
    }
}

/* One task has all of a block column, so that no two threads fault on one page. */
static mopla_status fill_column(const filling *f, int64_t j, int worker)
{
    const tiling *t = lu_tiling(f->F);
    const tile column = column_on_backend(f->F, j), resident = operator_dense_traits(f->A).resident;
    if (resident.data && t->grid.rows == 1 && t->n <= t->size * t->size) {
        scale_into(f->F, tile_part(resident, 0, j * t->size, t->n, column.cols), 0, j * t->size, column,
                   worker);
        return MOPLA_OK;
    }
    for (int64_t i = t->grid.row; i < t->count; i += t->grid.rows) {
        tile block;
        PASS(general_read(t, f->A, i, j, worker, &block));
        scale_into(f->F, block, i * t->size, j * t->size,
                   tile_part(column, rows_before(t, i), 0, block.rows, block.cols), worker);
    }
    return MOPLA_OK;
}

static mopla_status fill_backend_column(void *data, int64_t index, int worker)
{
    const filling *f = data;
    const tiling *t = lu_tiling(f->F);
    const int64_t j = t->grid.col + index * t->grid.cols;
    return lu_place_of(f->F, j) == ON_BACKEND ? fill_column(f, j, worker) : MOPLA_OK;
}

static mopla_status fill_arrival(void *data, int64_t index, int worker)
{
    (void)index;
    return fill_column(data, ((const filling *)data)->j, worker);
}

static mopla_status fill_columns(filling *f)
{
    const tiling *t = lu_tiling(f->F);
    PASS(tiling_batch(t, owned_columns(t, t->count), fill_backend_column, f));
    for (f->j = t->grid.col; f->j < t->count; f->j += t->grid.cols) {
        if (lu_place_of(f->F, f->j) != ON_CPU)
            continue;
        const tile column = lu_column(f->F, f->j);
        PASS(tiling_batch(t, 1, fill_arrival, f));
        t->ctx->backend->memory->copy(t->ctx, f->F->arrival.data, column.data, tile_extent(&column));
    }
    return f->F->sides[ON_CPU].blocks > 0 ? t->ctx->backend->memory->wait(t->ctx) : MOPLA_OK;
}

mopla_status lu_fill(lu_factors *F, mopla_operator *A)
{
    return context_agree(A->ctx, explain_fills(A, fill_columns(&(filling){F, A, 0})));
}
