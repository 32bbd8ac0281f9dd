#include "sparse/sliced/pack.h"

#include <inttypes.h>

#include "core/memory.h"
#include "sparse/sliced/kernels.h"

mopla_status refuse_stray_entry(mopla_context *ctx)
{
    return INVALID(ctx, "an entry is not in the matrix's pattern");
}

/* After packing has met one, find a stray entry again, to name it. */
static mopla_status refuse_stray(mopla_context *ctx, const sliced *pattern, const csr_view *rows)
{
    for (const slice *s = pattern->slices; s < pattern->slices + pattern->slice_count; s++)
        for (int i = 0; i < s->lanes * s->group; i++) {
            const slice_row r = slice_row_at(pattern, s, i / s->group, i % s->group);
            for (int64_t e = csr_start(rows, r.row); e < csr_start(rows, r.row + 1); e++) {
                const int64_t column = csr_column(rows, e), k = slice_row_find(&r, column);
                if (k == r.length || slice_row_column(&r, k) != column)
                    return INVALID(ctx, "row %" PRId64 ", column %" PRId64 " is not in the matrix's pattern",
                                   r.row + 1, column + 1);
            }
        }
    return MOPLA_OK;
}

static mopla_status pack_on_host(mopla_context *ctx, const sliced *pattern, const csr_view *rows,
                                 mopla_view *view)
{
    double strays;
    mopla_view staged = *view;
    if (!(staged.data = host_allocate(ctx, view_bytes(view), 1)))
        return MOPLA_OUT_OF_MEMORY;
    ctx->host->sliced->pack(ctx, rows, pattern, &staged, &strays);
    if (strays > 0) {
        host_release(ctx, staged.data);
        return context_is_alone(ctx) ? refuse_stray(ctx, pattern, rows) : refuse_stray_entry(ctx);
    }
    PASS(move_to_device(ctx, view_bytes(view), &staged.data));
    view->data = staged.data;
    return MOPLA_OK;
}

static mopla_status pack_on_device(mopla_context *ctx, const sliced *pattern, const csr_view *rows,
                                   mopla_view *view)
{
    double strays;
    if (!(view->data = device_allocate(ctx, view_bytes(view), 1)))
        return MOPLA_OUT_OF_MEMORY;
    ctx->backend->sliced->pack(ctx, rows, pattern, view, ctx->scalars);
    PASS(ctx->backend->memory->download(ctx, ctx->scalars, &strays, sizeof strays));
    return strays > 0 ? refuse_stray_entry(ctx) : MOPLA_OK;
}

mopla_status values_pack(mopla_context *ctx, const matrix_values *value_format, const sliced *pattern,
                         const csr_view *rows, memory_place place, matrix_values *values)
{
    __typeof__(pack_on_host) *pack = place == ON_HOST ? pack_on_host : pack_on_device;
    *values = values_sized_for(value_format, pattern->value_count);
    PASS(pack(ctx, pattern, rows, &values->exact));
    if (values->copied)
        return pack(ctx, pattern, rows, &values->narrow);
    values->narrow.data = values->exact.data;
    return MOPLA_OK;
}
