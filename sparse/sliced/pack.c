#include "sparse/sliced/pack.h"

#include <inttypes.h>

#include "core/memory.h"
#include "sparse/sliced/kernels.h"

mopla_status refuse_stray_entry(mopla_context *ctx)
{
    return INVALID(ctx, "an entry is not in the matrix's pattern");
}

/* After packing has met one, find a stray entry again, to name it. */
static mopla_status refuse_stray(mopla_context *ctx, const row_packer *p, const mopla_view *values)
{
    (void)values;
    const sliced *pattern = p->pattern;
    const csr_view *rows = p->rows;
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

static mopla_status pack_on_host(mopla_context *ctx, const row_packer *p, mopla_view *view)
{
    double strays;
    mopla_view staged = *view;
    if (!(staged.data = host_allocate(ctx, view_bytes(view), 1)))
        return MOPLA_OUT_OF_MEMORY;
    p->pack(ctx, ctx->host, p, &staged, &strays);
    if (strays > 0) {
        const mopla_status status =
            context_is_alone(ctx) ? p->refuse_stray(ctx, p, &staged) : refuse_stray_entry(ctx);
        host_release(ctx, staged.data);
        return status;
    }
    PASS(move_to_device(ctx, view_bytes(view), &staged.data));
    view->data = staged.data;
    return MOPLA_OK;
}

static mopla_status pack_on_device(mopla_context *ctx, const row_packer *p, mopla_view *view)
{
    double strays;
    if (!(view->data = device_allocate(ctx, view_bytes(view), 1)))
        return MOPLA_OUT_OF_MEMORY;
    p->pack(ctx, ctx->backend, p, view, ctx->scalars);
    PASS(ctx->backend->memory->download(ctx, ctx->scalars, &strays, sizeof strays));
    return strays > 0 ? refuse_stray_entry(ctx) : MOPLA_OK;
}

mopla_status values_pack_by(mopla_context *ctx, const matrix_values *value_format, const row_packer *p,
                            memory_place place, matrix_values *values)
{
    __typeof__(pack_on_host) *pack = place == ON_HOST ? pack_on_host : pack_on_device;
    *values = values_sized_for(value_format, p->value_count);
    PASS(pack(ctx, p, &values->exact));
    if (values->copied)
        return pack(ctx, p, &values->narrow);
    values->narrow.data = values->exact.data;
    return MOPLA_OK;
}

static void pack_slices(mopla_context *ctx, const backend *table, const row_packer *p,
                        const mopla_view *values, double *strays)
{
    table->sliced->pack(ctx, p->rows, p->pattern, values, strays);
}

mopla_status values_pack(mopla_context *ctx, const matrix_values *value_format, const sliced *pattern,
                         const csr_view *rows, memory_place place, matrix_values *values)
{
    const row_packer packer = {pattern, rows, pattern->value_count, pack_slices, refuse_stray};
    return values_pack_by(ctx, value_format, &packer, place, values);
}
