/* The memory of a triangle's tiles, and reading and writing them in their formats. */
#include "dense/triangle/triangle.h"

#include "core/memory.h"

enum { TILE_ALIGNMENT = 256 };

mopla_status triangle_create(triangle *L)
{
    const tiling *t = &L->tiling;
    mopla_context *ctx = t->ctx;
    const int64_t tiles = triangle_index(t->count, 0);
    PASS(host_check_capacity(ctx, "the table of tiles",
                             (double)tiles * (sizeof(stored_tile) + sizeof(double))));
    PASS(HOST_NEW(ctx, tiles, &L->tiles));
    PASS(HOST_NEW(ctx, t->count, &L->columns));
    memset(L->columns, 0, (size_t)t->count * sizeof *L->columns);
    triangle_clear(L);
    return HOST_NEW(ctx, t->count * pieces_count(t), &L->pieces);
}

static void release_staging(mopla_context *ctx, void *memory)
{
    if (memory)
        ctx->backend->memory->release_staging(ctx, memory);
}

void triangle_drop_travel_copies(triangle *L)
{
    for (int64_t j = 0; j < L->tiling.count; j++) {
        release_staging(L->tiling.ctx, L->columns[j].travel_memory);
        L->columns[j].travel_memory = NULL;
        for (int64_t i = j; i < L->tiling.count; i++)
            triangle_at(L, i, j)->travel_data = NULL;
    }
}

void triangle_clear(triangle *L)
{
    const tiling *t = &L->tiling;
    triangle_drop_travel_copies(L);
    L->bytes = L->host_bytes = L->device_bytes = 0;
    for (int64_t j = 0; j < t->count; j++) {
        (L->columns[j].on_host ? release_staging : device_release)(t->ctx, L->columns[j].memory);
        device_release(t->ctx, L->columns[j].diagonal_memory);
        L->columns[j] = (stored_column){0};
        for (int64_t i = j; i < t->count; i++)
            *triangle_at(L, i, j) = (stored_tile){.format = i == j ? MOPLA_FP64 : TILE_DROPPED};
    }
}

void triangle_release(triangle *L)
{
    mopla_context *ctx = L->tiling.ctx;
    if (L->columns)
        triangle_clear(L);
    host_release(ctx, L->tiles);
    host_release(ctx, L->columns);
    host_release(ctx, L->pieces);
    device_release(ctx, L->scales);
    tiling_release(&L->tiling);
}

tile triangle_tile_as(const triangle *L, int64_t i, int64_t j, mopla_format format, void *memory)
{
    return stored_as(triangle_at(L, i, j), tiling_rows(&L->tiling, i), tiling_rows(&L->tiling, j), format,
                     memory);
}

int64_t triangle_bytes(const triangle *L, int64_t i, int64_t j, mopla_format format)
{
    return i == j ? L->columns[j].diagonal_bytes
                  : stored_bytes(triangle_at(L, i, j), tiling_rows(&L->tiling, i), tiling_rows(&L->tiling, j),
                                 format);
}

/* Give this process's tiles of column j, or their travel copies, their places in `memory`, which may be NULL.
 * Returns the bytes that they take. */
static int64_t place_tiles(const triangle *L, int64_t j, bool copies, char *memory)
{
    int64_t bytes = 0;
    for (int64_t i = j + 1; i < L->tiling.count; i++) {
        stored_tile *stored = triangle_at(L, i, j);
        const mopla_format format = copies ? stored->travel_format : stored->format;
        if (!owns(&L->tiling, i, j) || format == TILE_DROPPED || (copies && format == stored->format))
            continue;
        *(copies ? &stored->travel_data : &stored->data) = memory ? memory + bytes : NULL;
        bytes += divide_up(triangle_bytes(L, i, j, format), TILE_ALIGNMENT) * TILE_ALIGNMENT;
    }
    return bytes;
}

static mopla_status allocate_tiles(const triangle *L, int64_t j, bool copies, char **memory)
{
    mopla_context *ctx = L->tiling.ctx;
    const int64_t bytes = place_tiles(L, j, copies, NULL);
    if (bytes == 0)
        return MOPLA_OK;
    *memory = L->columns[j].on_host ? ctx->backend->memory->allocate_staging(ctx, (size_t)bytes)
                                    : device_allocate(ctx, bytes, 1);
    place_tiles(L, j, copies, *memory);
    return *memory ? MOPLA_OK : MOPLA_OUT_OF_MEMORY;
}

mopla_status triangle_allocate_column(triangle *L, int64_t j, int64_t limit)
{
    mopla_context *ctx = L->tiling.ctx;
    stored_column *column = &L->columns[j];
    const int64_t bytes = place_tiles(L, j, false, NULL);
    column->on_host = ctx->backend->separate_memory && L->device_bytes + bytes > limit;
    *(column->on_host ? &L->host_bytes : &L->device_bytes) += bytes;
    for (int64_t i = j + 1; i < L->tiling.count; i++)
        L->bytes += triangle_bytes(L, i, j, triangle_at(L, i, j)->format);
    PASS(host_check_capacity(ctx, "the factor, so far,",
                             (double)(ctx->backend->separate_memory ? L->host_bytes : L->device_bytes)));
    PASS(allocate_tiles(L, j, false, &column->memory));
    return column->on_host ? allocate_tiles(L, j, true, &column->travel_memory) : MOPLA_OK;
}

mopla_status triangle_keep_diagonal(triangle *L, int64_t k, const char *staged, int64_t bytes,
                                    mopla_format_set formats)
{
    mopla_context *ctx = L->tiling.ctx;
    stored_column *column = &L->columns[k];
    int64_t known[] = {bytes, formats};
    ctx->communicator->allreduce(ctx, REDUCE_OR, known, 2);
    L->bytes += column->diagonal_bytes = known[0];
    column->diagonal_formats = (mopla_format_set)known[1];
    PASS(context_agree(ctx, bytes > 0 ? DEVICE_NEW(ctx, bytes, &column->diagonal_memory) : MOPLA_OK));
    if (bytes == 0)
        return MOPLA_OK;
    ctx->backend->memory->copy(ctx, staged, column->diagonal_memory, (size_t)bytes);
    for (stored_tile *piece = triangle_pieces(L, k); piece < triangle_pieces(L, k + 1); piece++)
        piece->data = piece->data ? column->diagonal_memory + ((char *)piece->data - staged) : NULL;
    return MOPLA_OK;
}

/* Returns the packed tile, where the device has it. */
static tile write_as(const triangle *L, int64_t i, int64_t j, const tile *from, mopla_format format,
                     void *data, int worker)
{
    const tiling *t = &L->tiling;
    const bool on_host = L->columns[j].on_host;
    const tile to =
        triangle_tile_as(L, i, j, format, on_host ? tiling_scratch(t, worker, SCRATCH_ARRIVAL) : data);
    t->kernels->convert(t->ctx, from, &to);
    if (on_host)
        t->ctx->backend->memory->copy(t->ctx, to.data, data, (size_t)tile_bytes(&to));
    return to;
}

void triangle_write(const triangle *L, int64_t i, int64_t j, const tile *from, int worker)
{
    const stored_tile *stored = triangle_at(L, i, j);
    const tile packed = write_as(L, i, j, from, stored->format, stored->data, worker);
    if (packed.format != MOPLA_FP64)
        L->tiling.kernels->convert(L->tiling.ctx, &packed, from);
    if (stored->travel_data)
        write_as(L, i, j, from, stored->travel_format, stored->travel_data, worker);
}

mopla_format triangle_fetched_format(const stored_tile *stored, mopla_format reader)
{
    return stored->travel_data && !is_narrower(stored->travel_format, reader) ? stored->travel_format
                                                                              : stored->format;
}

tile triangle_read(const triangle *L, int64_t i, int64_t j, int first, int rows, mopla_format format,
                   void *memory, int worker)
{
    const tiling *t = &L->tiling;
    const stored_tile *stored = triangle_at(L, i, j);
    tile from = triangle_tile_as(L, i, j, stored->format, stored->data),
         to = triangle_tile_as(L, i, j, format, memory);
    to.leading = to.rows = rows;
    if (L->columns[j].on_host) {
        const mopla_format fetched = triangle_fetched_format(stored, format);
        const bool as_wanted = fetched == format && rows == from.rows;
        from = triangle_tile_as(L, i, j, fetched,
                                as_wanted ? memory : tiling_scratch(t, worker, SCRATCH_ARRIVAL));
        t->ctx->backend->memory->copy(t->ctx, fetched == stored->format ? stored->data : stored->travel_data,
                                      from.data, (size_t)tile_bytes(&from));
        if (as_wanted)
            return from;
    }
    from = tile_part(from, first, 0, rows, from.cols);
    if (from.format == format && !L->columns[j].on_host)
        return from;
    t->kernels->convert(t->ctx, &from, &to);
    return to;
}

tile triangle_operand(const triangle *L, int64_t i, int64_t j, int first, int rows, mopla_format format,
                      int worker)
{
    const mopla_format stored = triangle_at(L, i, j)->format;
    return triangle_read(L, i, j, first, rows, tiling_can_read(&L->tiling, stored, format) ? stored : format,
                         tiling_scratch(&L->tiling, worker, SCRATCH_OPERAND), worker);
}

void triangle_write_low_rank(const triangle *L, int64_t i, int64_t j, const low_rank_tile *from, int worker)
{
    const tiling *t = &L->tiling;
    const stored_tile *stored = triangle_at(L, i, j);
    void *packed = L->columns[j].on_host ? tiling_scratch(t, worker, SCRATCH_ARRIVAL) : stored->data;
    low_rank_pack(t, &stored->low_rank_form, from, packed);
    if (packed != stored->data)
        t->ctx->backend->memory->copy(t->ctx, packed, stored->data,
                                      (size_t)triangle_bytes(L, i, j, stored->format));
}

stored_tile triangle_fetch(const triangle *L, int64_t i, int64_t j, int worker)
{
    const tiling *t = &L->tiling;
    stored_tile fetched = *triangle_at(L, i, j);
    if (L->columns[j].on_host && fetched.format != TILE_DROPPED) {
        fetched.data = tiling_scratch(t, worker, SCRATCH_ARRIVAL);
        t->ctx->backend->memory->copy(t->ctx, triangle_at(L, i, j)->data, fetched.data,
                                      (size_t)triangle_bytes(L, i, j, fetched.format));
    }
    return fetched;
}

void triangle_read_low_rank(const triangle *L, int64_t i, int64_t j, const low_rank_tile *to, int worker)
{
    const stored_tile fetched = triangle_fetch(L, i, j, worker);
    low_rank_unpack(&L->tiling, &fetched.low_rank_form, fetched.data, to);
}
