/* Choosing the tile size, the workers' scratch, and operations on tall matrices. */
#include "dense/tile/tiling.h"

#include "core/memory.h"
#include "dense/vector.h"

/* Large tiles make the fastest products, but there must be enough of them to share among the workers and to
 * tell far from near. They come out nearly equal. */
mopla_status tiling_choose_size(mopla_context *ctx, int64_t n, int64_t *size)
{
    tile_traits traits;
    PASS(ctx->backend->tiles->begin(ctx, &traits));
    const process_grid grid = ctx->communicator->grid(ctx);
    /* A rank keeps a panel for each side along which the grid is split, and they must be small beside its
     * share. */
    const int64_t sides = min64(grid.rows, grid.cols) > 1 ? grid.rows + grid.cols : grid.rows * grid.cols,
                  tiles = max64(16, traits.workers / 2) * sides,
                  wanted = max64(traits.tile_size / 4, min64(traits.tile_size, n / tiles));
    if (*size == 0 && n > 0)
        *size = traits.tile_unit * divide_up(divide_up(n, divide_up(n, wanted)), traits.tile_unit);
    *size = max64(1, min64(*size, n));
    return MOPLA_OK;
}

mopla_status tiling_create(mopla_context *ctx, int64_t n, int64_t size, tiling *t)
{
    *t = (tiling){.ctx = ctx,
                  .kernels = ctx->backend->tiles,
                  .grid = ctx->communicator->grid(ctx),
                  .n = n,
                  .size = size};
    PASS(t->kernels->begin(ctx, &t->traits));
    PASS(tiling_choose_size(ctx, n, &t->size));
    t->count = divide_up(n, t->size);
    return DEVICE_NEW(ctx, tiling_scratch_entries(t), &t->scratch);
}

void tiling_release(tiling *t)
{
    device_release(t->ctx, t->scratch);
    t->scratch = NULL;
}

void tiling_broadcast_down_column(const tiling *t, void *memory, int64_t bytes, int64_t i)
{
    const communicator *others = t->ctx->communicator;
    if (t->grid.rows > 1)
        (t->grid.rows > others->grid(t->ctx).rows ? others->broadcast : others->broadcast_down_column)(
            t->ctx, memory, bytes, (int)(i % t->grid.rows));
}

mopla_status call_work_monitor(mopla_context *ctx, mopla_work_monitor monitor, void *user, double done)
{
    const bool cancelled = monitor && monitor(user, done) != 0;
    return context_agree(ctx, cancelled ? FAILURE(ctx, MOPLA_CANCELLED, "cancelled") : MOPLA_OK);
}

typedef struct scaling_job {
    const tiling *t;
    tile X, Y;
    const double *row_scale;
    int64_t strips;
} scaling_job;

static mopla_status scale_strip(void *data, int64_t strip, int worker)
{
    (void)worker;
    const scaling_job *job = data;
    const int64_t first = strip * job->Y.cols / job->strips,
                  cols = (strip + 1) * job->Y.cols / job->strips - first;
    const tile from = tile_part(job->X, 0, first, job->Y.rows, cols),
               to = tile_part(job->Y, 0, first, job->Y.rows, cols);
    job->t->kernels->scale(job->t->ctx, &from, job->row_scale, NULL, &to);
    return MOPLA_OK;
}

mopla_status tall_scale(const tiling *t, const tile *X, const double *row_scale, const tile *Y)
{
    scaling_job job = {t, *X, *Y, row_scale, min64(Y->cols, t->traits.workers)};
    return Y->rows > 0 && Y->cols > 0 ? tiling_batch(t, job.strips, scale_strip, &job) : MOPLA_OK;
}

/* A matrix with no gaps is one run of entries. */
static int runs_of(const tile *Y, bool together, int64_t *length)
{
    *length = together ? (int64_t)Y->rows * Y->cols : Y->rows;
    return *length == 0 ? 0 : together ? 1 : Y->cols;
}

void tall_zero(const tiling *t, const tile *Y)
{
    int64_t length;
    for (int run = 0, runs = runs_of(Y, Y->leading == Y->rows, &length); run < runs; run++)
        vector_zero(t->ctx, length, tile_column(Y, run).data);
}

void tall_copy(const tiling *t, const tile *X, const tile *Y)
{
    int64_t length;
    for (int run = 0, runs = runs_of(Y, Y->leading == Y->rows && X->leading == X->rows, &length); run < runs;
         run++)
        vector_copy(t->ctx, length, tile_column(X, run).data, tile_column(Y, run).data);
}

static void sum_entries(const tiling *t, const tile *Y)
{
    t->ctx->communicator->sum(t->ctx, Y->data, (int64_t)Y->rows * Y->cols);
}

/* A band's columns are short, so they go a tile at a time. The messages do not depend on Y's gaps, which may
 * differ among the processes. */
void tall_sum(const tiling *t, const tile *Y)
{
    const int64_t width = Y->rows <= t->size ? t->size : 1;
    for (int64_t first = 0; first < Y->cols && !context_is_alone(t->ctx); first += width) {
        const tile part = tile_part(*Y, 0, first, Y->rows, min64(width, Y->cols - first));
        if (part.cols == 1) {
            sum_entries(t, &part);
            continue;
        }
        const tile packed = tile_of_doubles(t->scratch, part.rows, part.cols, part.rows);
        tall_copy(t, &part, &packed);
        sum_entries(t, &packed);
        tall_copy(t, &packed, &part);
    }
}
