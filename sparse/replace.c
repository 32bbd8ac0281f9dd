/* New values for a packed matrix's pattern, from host or GPU memory. */
#include <inttypes.h>

#include "core/memory.h"
#include "sparse/matrix.h"
#include "sparse/resident.h"

static void swap_values(sparse_matrix *A, matrix_values *other)
{
    for (int64_t i = 0; i < A->part_count; i++) {
        const matrix_values held = A->parts[i].values;
        A->parts[i].values = other[i];
        other[i] = held;
    }
}

/* Exchange each part's values with `other`'s, or on failure change nothing. */
static mopla_status adopt_values(sparse_matrix *A, matrix_values *other)
{
    uint32_t *old_shift = A->shift;
    A->shift = NULL;
    swap_values(A, other);
    const mopla_status status = settle(A->base.ctx, matrix_keep_row_sums(A));
    if (status != MOPLA_OK) {
        device_release(A->base.ctx, A->shift);
        swap_values(A, other);
        A->shift = old_shift;
        return status;
    }
    device_release(A->base.ctx, old_shift);
    A->base.revision++;
    matrix_describe_storage(A);
    return MOPLA_OK;
}

/* The rows are on the host, and the pattern on a GPU. */
static mopla_status pack_with_fetched_pattern(mopla_context *ctx, const matrix_values *plan,
                                              const sliced *pattern, const csr_view *rows,
                                              matrix_values *values)
{
    mopla_status status;
    const memory_kernels *memory = ctx->backend->memory;
    sliced host = *pattern;
    host.indices = NULL;
    TRY(HOST_NEW(ctx, host.slice_count, &host.slices));
    TRY(HOST_NEW(ctx, host.index_bytes, &host.indices));
    TRY(memory->download(ctx, pattern->slices, host.slices, (size_t)host.slice_count * sizeof(slice)));
    TRY(memory->download(ctx, pattern->indices, host.indices, (size_t)host.index_bytes));
    TRY(values_pack(ctx, plan, &host, rows, ON_HOST, values));
done:
    host_release(ctx, host.slices);
    host_release(ctx, host.indices);
    return status;
}

static mopla_status replace(sparse_matrix *A, const csr_view *rows, const survey *values, memory_place place)
{
    mopla_context *ctx = A->base.ctx;
    const mopla_operator_info *info = &A->base.info;
    mopla_status status;
    matrix_values plan, *spare = NULL;
    int64_t spares = 0;
    if (rows->rows != info->rows || rows->cols != info->cols)
        TRY(INVALID(ctx,
                    "the new values are %" PRId64 " x %" PRId64 ", but the matrix is %" PRId64 " x %" PRId64,
                    rows->rows, rows->cols, info->rows, info->cols));
    TRY(values_plan(ctx, &A->options, values, info->entries, &plan));
    TRY(HOST_NEW(ctx, A->part_count, &spare));
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++) {
        matrix_values *packed = &spare[spares++];
        *packed = (matrix_values){0};
        if (ctx->module && place == ON_HOST)
            TRY(pack_with_fetched_pattern(ctx, &plan, &part->pattern, rows, packed));
        else
            TRY(values_pack(ctx, &plan, &part->pattern, rows, place, packed));
    }
    TRY(adopt_values(A, spare));
done:
    while (spares > 0)
        values_release(ctx, &spare[--spares]);
    host_release(ctx, spare);
    return status;
}

/* MOPLA_INVALID_INPUT means only that the host must take over: to convert the rows, or to name the fault. */
static mopla_status replace_on_gpu(sparse_matrix *A, const mopla_csr *csr)
{
    resident_csr arrays;
    mopla_status status = resident_inspect(A->base.ctx, csr, &arrays);
    if (status == MOPLA_OK)
        status = arrays.sorted ? replace(A, &arrays.view, &arrays.values, ON_THIS_GPU) : MOPLA_INVALID_INPUT;
    host_release(A->base.ctx, arrays.repeats);
    return status;
}

static mopla_status replace_on_host(sparse_matrix *A, const mopla_csr *csr)
{
    csr_rows rows;
    survey values;
    mopla_status status = rows_import(A->base.ctx, csr, 0, &rows, &values);
    if (status == MOPLA_OK) {
        const csr_view view = rows_view(&rows, 0);
        status = replace(A, &view, &values, ON_HOST);
    }
    rows_release(A->base.ctx, &rows);
    return status;
}

mopla_status mopla_sparse_replace_values(mopla_operator *base, const mopla_csr *csr)
{
    if (!base)
        return MOPLA_INVALID_INPUT;
    sparse_matrix *A = as_sparse_matrix(base);
    if (!A)
        return INVALID(base->ctx, "only a packed sparse matrix has values to replace");
    const mopla_status status = base->ctx->module ? replace_on_gpu(A, csr) : MOPLA_INVALID_INPUT;
    return status == MOPLA_INVALID_INPUT ? replace_on_host(A, csr) : status;
}
