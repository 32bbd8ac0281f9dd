/* The memory that the elimination needs besides the factors: its size, allocation and release. */
#include "core/memory.h"
#include "dense/lu/step.h"

static size_t carve(tile *T, char *memory, size_t used, int64_t leading, int64_t cols, mopla_format format)
{
    *T = (tile){memory ? memory + used : NULL, leading, (int)leading, (int)cols, format, 1};
    return used + (tile_extent(T) + 255) / 256 * 256;
}

/* Lay out a workspace's tiles at `memory`, which may be NULL, and return their bytes. */
static size_t lay_out(const lu_factors *F, lu_place place, char *memory, lu_workspace *work)
{
    const tiling *t = lu_tiling(F);
    const int64_t columns =
        t->grid.rows > 1 ? owned_before(t->count, t->grid.col, t->grid.cols) * t->size : 0;
    tile moves;
    size_t used = carve(&work->panel, memory, 0, t->n + 32, t->size, lu_arithmetic(F));
    used = carve(&work->diagonal, memory, used, t->size, t->size, lu_arithmetic(F));
    used = carve(&work->L, memory, used, 16 * (divide_up(rows_before(t, t->count), 16) | 1), t->size,
                 lu_operands(F, place));
    used = carve(&work->pivot_rows, memory, used, t->size, columns, F->report.storage);
    used = carve(&work->displaced_rows, memory, used, t->size, columns, F->report.storage);
    used = carve(&moves, memory, used, t->size, 2, MOPLA_FP64);
    work->moves = moves.data;
    return used;
}

int64_t lu_workspace_bytes(const lu_factors *F, lu_place place)
{
    lu_workspace unused;
    return (int64_t)lay_out(F, place, NULL, &unused);
}

mopla_status lu_take_workspace(lu_step *s)
{
    mopla_context *ctx = s->t->ctx;
    const memory_kernels *memory = ctx->backend->memory;
    for (lu_place place = ON_BACKEND; place < PLACES && s->F->sides[place].memory; place++) {
        lu_workspace *work = &s->workspaces[place];
        const size_t bytes = (size_t)lu_workspace_bytes(s->F, place);
        *work = (lu_workspace){
            s, &s->F->sides[place], place,
            .memory = (place == ON_CPU ? memory->allocate_staging : memory->allocate)(ctx, bytes)};
        if (!work->memory)
            return MOPLA_OUT_OF_MEMORY;
        lay_out(s->F, place, work->memory, work);
        work->side->memory->zero(ctx, work->memory, bytes);
    }
    PASS(DEVICE_NEW(ctx, 2 * s->t->size + 1, &s->diagonal));
    memory->zero(ctx, s->diagonal, (size_t)(2 * s->t->size + 1) * sizeof *s->diagonal);
    s->pivots = (int64_t *)(s->diagonal + s->t->size);
    PASS(HOST_NEW(ctx, 2 * s->t->size + 1, &s->fetched_diagonal));
    s->fetched = (int64_t *)(s->fetched_diagonal + s->t->size);
    PASS(HOST_NEW(ctx, 4 * s->t->size, &s->listed));
    PASS(HOST_NEW(ctx, s->t->n, &s->origin));
    for (int32_t row = 0; row < s->t->n; row++)
        s->origin[row] = row;
    return MOPLA_OK;
}

void lu_release_workspace(lu_step *s)
{
    mopla_context *ctx = s->t->ctx;
    device_release(ctx, s->workspaces[ON_BACKEND].memory);
    if (s->workspaces[ON_CPU].memory)
        ctx->backend->memory->release_staging(ctx, s->workspaces[ON_CPU].memory);
    device_release(ctx, s->diagonal);
    host_release(ctx, s->fetched_diagonal);
    host_release(ctx, s->listed);
    host_release(ctx, s->origin);
}
