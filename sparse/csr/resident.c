#include "sparse/csr/resident.h"

#include "core/memory.h"
#include "sparse/csr/kernels.h"

/* The import names a fault's row and cause. That it copies the arrays no longer matters. */
static mopla_status refuse(mopla_context *ctx, const mopla_csr *csr)
{
    host_csr rows;
    value_stats values;
    const mopla_status status = rows_import(ctx, csr, 0, &rows, &values);
    rows_release(ctx, &rows);
    return status != MOPLA_OK ? status : INVALID(ctx, "the CSR arrays changed while they were being read");
}

static mopla_status find_arrays(mopla_context *ctx, const mopla_csr *csr, csr_view *view)
{
    const int64_t start_bytes = csr->row_start_bits / 8;
    union {
        int32_t narrow;
        int64_t wide;
    } end;
    PASS(check_on_device(ctx, "row_start", csr->row_start, (csr->rows + 1) * start_bytes));
    PASS(ctx->backend->memory->download(ctx, (const char *)csr->row_start + csr->rows * start_bytes, &end,
                                        (size_t)start_bytes));
    const int64_t last = start_bytes == 4 ? end.narrow : end.wide;
    if (last < csr->base || last > INT64_MAX / 8 || (last > csr->base && (!csr->column || !csr->value)))
        return refuse(ctx, csr);
    *view = (csr_view){.rows = csr->rows,
                       .cols = csr->cols,
                       .entries = last - csr->base,
                       .row_start = csr->row_start,
                       .column = csr->column,
                       .value = csr->value,
                       .row_start_bits = csr->row_start_bits,
                       .column_bits = csr->column_bits,
                       .base = csr->base};
    PASS(check_on_device(ctx, "column", csr->column, view->entries * (csr->column_bits / 8)));
    return CHECK_ON_DEVICE(ctx, "value", view->entries, csr->value);
}

mopla_status resident_inspect(mopla_context *ctx, const mopla_csr *given, resident_csr *A)
{
    mopla_status status;
    mopla_csr csr;
    uint8_t *traits = NULL, all = 0;
    *A = (resident_csr){0};
    TRY(csr_read_description(ctx, given, &csr));
    if (csr.triangles != MOPLA_TRIANGLES_BOTH)
        TRY(INVALID(ctx, "one triangle cannot be used in place: mopla_sparse_create takes it"));
    TRY(find_arrays(ctx, &csr, &A->view));
    TRY(DEVICE_NEW(ctx, csr.rows, &traits));
    TRY(HOST_NEW(ctx, csr.rows, &A->same_pattern));
    ctx->backend->csr->inspect(ctx, &A->view, traits);
    TRY(ctx->backend->memory->download(ctx, traits, A->same_pattern, (size_t)csr.rows));
    for (int64_t row = 0; row < csr.rows; row++) {
        all |= A->same_pattern[row];
        A->same_pattern[row] &= ROW_SAME_PATTERN;
    }
    if (all & ROW_INVALID || (csr.rows == 0 && A->view.entries > 0))
        TRY(refuse(ctx, &csr));
    A->sorted = !(all & ROW_UNSORTED);
    TRY(stats_on_device(ctx, A->view.entries, csr.value, &A->values));
    if (!stats_is_finite(&A->values))
        TRY(refuse(ctx, &csr));
done:
    device_release(ctx, traits);
    return status;
}
