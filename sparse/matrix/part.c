/* Packing rows into new parts of a matrix. */
#include "core/memory.h"
#include "sparse/matrix/matrix.h"
#include "sparse/sliced/mirror.h"
#include "sparse/sliced/pattern.h"
#include "sparse/tiled/pattern.h"

enum { LEAST_SENT_ENTRIES = 1 << 18 };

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

static mopla_status pack_on_host(const sparse_matrix *A, const row_block *block,
                                 const matrix_values *value_format, uint8_t *same_pattern, matrix_part *part)
{
    mopla_context *ctx = A->base.ctx;
    mopla_status status;
    const csr_view view = rows_view(block->rows, block->first_row);
    sliced host;
    TRY(pattern_create(ctx, ctx->host, &view, same_pattern, &host));
    if (same_pattern && matrix_gains_by_joining(A))
        TRY(mirror_pattern(ctx, block, &host));
    slice *const tried = host.slices;
    status = mirror_pack(ctx, value_format, &host, &view, &part->values);
    host_release(ctx, tried != host.slices ? tried : NULL);
    TRY(status);
    TRY(pattern_move_to_device(ctx, &host, &part->pattern));
done:
    host_release(ctx, host.slices);
    host_release(ctx, host.indices);
    return status;
}

static mopla_status pack_on_device(mopla_context *ctx, const csr_view *rows,
                                   const matrix_values *value_format, uint8_t *same_pattern,
                                   matrix_part *part)
{
    PASS(pattern_create(ctx, ctx->backend, rows, same_pattern, &part->pattern));
    return values_pack(ctx, value_format, &part->pattern, rows, ON_THIS_GPU, &part->values);
}

static int64_t csr_bytes(const csr_view *rows)
{
    return 8 * (rows->rows + 1) + 12 * rows->entries;
}

/* Sending the CSR and packing it there pays unless the matrix is small. There must be room for both forms. */
static bool is_worth_sending(mopla_context *ctx, const csr_view *rows)
{
    return ctx->backend->separate_memory && rows->entries >= LEAST_SENT_ENTRIES &&
           3 * csr_bytes(rows) + pattern_workspace_bytes(rows) < ctx->backend->memory->free_bytes(ctx);
}

static mopla_status send_and_pack(mopla_context *ctx, const csr_view *rows, const matrix_values *value_format,
                                  uint8_t *same_pattern, matrix_part *part)
{
    mopla_status status;
    const memory_kernels *memory = ctx->backend->memory;
    char *arrays;
    PASS(DEVICE_NEW(ctx, csr_bytes(rows), &arrays));
    int64_t *start = (int64_t *)arrays;
    double *value = (double *)(start + rows->rows + 1);
    int32_t *column = (int32_t *)(value + rows->entries);
    csr_view sent = *rows;
    sent.row_start = start;
    sent.value = value;
    sent.column = column;
    TRY(memory->upload(ctx, rows->row_start, start, (size_t)(rows->rows + 1) * sizeof *start));
    TRY(memory->upload(ctx, rows->value, value, (size_t)rows->entries * sizeof *value));
    TRY(memory->upload(ctx, rows->column, column, (size_t)rows->entries * sizeof *column));
    TRY(pack_on_device(ctx, &sent, value_format, same_pattern, part));
done:
    device_release(ctx, arrays);
    return status;
}

/* Pack the rows as a new sliced part. `same_pattern` receives a flag for each row, and may be NULL. */
static mopla_status add_sliced(sparse_matrix *A, const row_block *block, const matrix_values *value_format,
                               uint8_t *same_pattern)
{
    const csr_view view = rows_view(block->rows, block->first_row);
    matrix_part *part;
    PASS(matrix_add_part(A, LAYOUT_SLICED, &part));
    return is_worth_sending(A->base.ctx, &view)
               ? send_and_pack(A->base.ctx, &view, value_format, same_pattern, part)
               : pack_on_host(A, block, value_format, same_pattern, part);
}

mopla_status matrix_add_resident(sparse_matrix *A, const csr_view *rows, const value_stats *values)
{
    matrix_values value_format;
    matrix_part *part;
    PASS(matrix_count_rows(A, rows->rows, rows->entries, values, &value_format));
    PASS(matrix_add_part(A, LAYOUT_SLICED, &part));
    return pack_on_device(A->base.ctx, rows, &value_format, A->storage.same_pattern, part);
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

void part_release(mopla_context *ctx, matrix_part *part)
{
    if (part->layout == LAYOUT_RUNS) {
        device_release(ctx, part->runs.pieces);
        device_release(ctx, part->runs.indices);
    } else if (part->layout == LAYOUT_TILED) {
        tiled_release(ctx, device_release, &part->tiles);
    } else {
        device_release(ctx, part->pattern.slices);
        device_release(ctx, part->pattern.indices);
    }
    values_release(ctx, &part->values);
}
