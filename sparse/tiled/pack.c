/* Packing the values of CSR rows into tiles. */
#include <inttypes.h>

#include "core/memory.h"
#include "sparse/sliced/pack.h"
#include "sparse/tiled/entries.h"
#include "sparse/tiled/kernels.h"
#include "sparse/tiled/pattern.h"

static mopla_status fetch(mopla_context *ctx, int64_t bytes, void *pointer)
{
    void **array = pointer;
    const void *on_device = *array;
    if (!(*array = host_allocate(ctx, bytes, 1)))
        return MOPLA_OUT_OF_MEMORY;
    return ctx->backend->memory->download(ctx, on_device, *array, (size_t)bytes);
}

#define FETCH_MEMBER(member, count) \
    (host->member = device->member, fetch(ctx, (count) * (int64_t)sizeof *host->member, &host->member))

static mopla_status fetch_pattern(mopla_context *ctx, const tiled *device, tiled *host)
{
    PASS(FETCH_MEMBER(tiles, device->tile_count + 1));
    PASS(FETCH_MEMBER(slices, device->slice_count));
    PASS(FETCH_MEMBER(halos, device->halo_count));
    PASS(FETCH_MEMBER(indices, device->step_count * STEP_INDEX_BYTES));
    return FETCH_MEMBER(order, device->rows);
}

/* After packing has met one, find a stray entry again, to name it. */
static mopla_status refuse_stray(mopla_context *ctx, const row_packer *p, const mopla_view *values)
{
    const tiled *pattern = p->pattern;
    const csr_view *rows = p->rows;
    for (int64_t item = 0; item < pattern->slice_count; item++) {
        const tile_slice *s = pattern->slices + item;
        for (int i = 0; i < s->lanes * s->group; i++) {
            const tiled_row r =
                tiled_row_at(pattern, tile_with_slice(pattern, item), s, i / s->group, i % s->group);
            const int64_t e = tiled_pack_row(values->format, values->planes, rows, pattern, &r, values);
            if (e >= 0)
                return INVALID(ctx, "row %" PRId64 ", column %" PRId64 " is not in the matrix's pattern",
                               r.row + 1, csr_column(rows, e) + 1);
        }
    }
    return MOPLA_OK;
}

static void pack_tiles(mopla_context *ctx, const backend *table, const row_packer *p,
                       const mopla_view *values, double *strays)
{
    table->tiled->pack(ctx, p->rows, p->pattern, values, strays);
}

static void pack_own_rows(mopla_context *ctx, const backend *table, const row_packer *p,
                          const mopla_view *values, double *strays)
{
    *strays = 0;
    pack_tiles(ctx, table, p, values, NULL);
}

mopla_status tiled_pack(mopla_context *ctx, const matrix_values *value_format, const tiled *pattern,
                        const csr_view *rows, matrix_values *values)
{
    const row_packer packer = {pattern, rows, pattern->value_count, pack_own_rows, refuse_stray};
    return values_pack_by(ctx, value_format, &packer, ON_HOST, values);
}

mopla_status tiled_repack(mopla_context *ctx, const matrix_values *value_format, const tiled *pattern,
                          const csr_view *rows, memory_place place, matrix_values *values)
{
    row_packer packer = {pattern, rows, pattern->value_count, pack_tiles, refuse_stray};
    if (place != ON_HOST || !ctx->backend->separate_memory)
        return values_pack_by(ctx, value_format, &packer, place, values);
    tiled host = {pattern->rows, pattern->tile_count, pattern->slice_count,
                  .value_count = pattern->value_count};
    mopla_status status;
    TRY(fetch_pattern(ctx, pattern, &host));
    packer.pattern = &host;
    TRY(values_pack_by(ctx, value_format, &packer, place, values));
done:
    tiled_release(ctx, host_release, &host);
    return status;
}
