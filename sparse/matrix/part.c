/* Packing rows into new parts of a matrix. */
#include "core/memory.h"
#include "sparse/matrix/matrix.h"
#include "sparse/sliced/mirror.h"
#include "sparse/sliced/pattern.h"

static int64_t expected_entries(const sparse_matrix *A)
{
    return context_ranks(A->base.ctx) * max64(A->entries, A->expected_entries);
}

bool matrix_gains_by_joining(const sparse_matrix *A)
{
    return A->base.ctx->backend->joins_passes && A->base.distribution.square &&
           expected_entries(A) * (int64_t)sizeof(double) >= A->options.cache_bytes;
}

mopla_status matrix_add_part(sparse_matrix *A, part_layout layout, matrix_part **part)
{
    PASS(HOST_RESIZE(A->base.ctx, A->all_parts, A->all_parts + 1, &A->parts));
    *part = memset(&A->parts[A->all_parts++], 0, sizeof **part);
    (*part)->layout = layout;
    A->part_count += !A->off_diagonal;
    return MOPLA_OK;
}

mopla_status matrix_count_rows(sparse_matrix *A, int64_t rows, int64_t entries, const value_stats *values,
                               matrix_values *value_format)
{
    stats_merge(&A->values, values);
    A->rows_packed += rows;
    A->entries += entries;
    return values_choose_format(A->base.ctx, &A->options, &A->values, expected_entries(A), value_format);
}

/* Pack the rows as a new sliced part. `same_pattern` receives a flag for each row, and may be NULL. */
static mopla_status add_sliced(sparse_matrix *A, const row_block *block, const matrix_values *value_format,
                               uint8_t *same_pattern)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    const csr_view view = rows_view(block->rows, block->first_row);
    sliced host = {0};
    matrix_part *part;
    uint8_t *unwanted = NULL;
    TRY(matrix_add_part(A, LAYOUT_SLICED, &part));
    if (!same_pattern)
        TRY(HOST_NEW(ctx, block->rows->rows, &unwanted));
    TRY(pattern_create(ctx, block, unwanted ? unwanted : same_pattern, &host));
    if (same_pattern && matrix_gains_by_joining(A))
        TRY(mirror_pattern(ctx, block, &host));
    slice *const tried = host.slices;
    status = mirror_pack(ctx, value_format, &host, &view, &part->values);
    host_release(ctx, tried != host.slices ? tried : NULL);
    TRY(status);
    TRY(pattern_move_to_device(ctx, &host, &part->pattern));
done:
    host_release(ctx, unwanted);
    host_release(ctx, host.slices);
    host_release(ctx, host.indices);
    return status;
}

mopla_status matrix_add_rows(sparse_matrix *A, const host_csr *rows, const value_stats *values)
{
    const row_block block = {rows, A->rows_packed};
    matrix_values value_format;
    PASS(matrix_count_rows(A, rows->rows, rows_entries(rows), values, &value_format));
    return add_sliced(A, &block, &value_format,
                      A->storage.same_pattern ? A->storage.same_pattern + block.first_row : NULL);
}

mopla_status matrix_add_off_diagonal(sparse_matrix *A, const host_csr *rows, const value_stats *values)
{
    matrix_values value_format;
    PASS(matrix_count_rows(A, 0, rows_entries(rows), values, &value_format));
    return add_sliced(A, &(row_block){rows, 0}, &value_format, NULL);
}
