#include "solvers/precond/block_jacobi/empty_rows.h"

#include "core/memory.h"
#include "sparse/csr/kernels.h"
#include "sparse/reader/reader.h"

static void flag_row(void *start, int64_t row, int32_t count, const int32_t *columns, const double *values)
{
    (void)columns, (void)values;
    ((int32_t *)start)[row + 1] = count == 0;
}

mopla_status empty_rows_find(mopla_operator *A, csr_view *empty)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    mopla_status status;
    row_reader reader;
    int32_t *start = NULL, count = 0;
    double *ones;
    TRY(reader_open(A, &reader));
    TRY(HOST_NEW(ctx, 2 * n + 1, &start)); /* and then the columns */
    TRY(reader_visit(&reader, flag_row, start));
    start[0] = 0;
    for (int32_t row = 0; row < n; row++) {
        start[n + 1 + count] = row;
        start[row + 1] = count += start[row + 1];
    }
    TRY(MOVE_TO_DEVICE(ctx, n + 1 + count, &start));
    *empty = (csr_view){0, n, n, count, start, start + n + 1, NULL, 32, 32, 0};
    start = NULL;
    TRY(DEVICE_NEW(ctx, count, &ones));
    empty->value = ones;
    ctx->backend->vector->fill(ctx, count, 1, ones);
done:
    reader_close(&reader);
    host_release(ctx, start);
    return status;
}

void empty_rows_release(mopla_context *ctx, csr_view *empty)
{
    device_release(ctx, (void *)empty->row_start);
    device_release(ctx, (void *)empty->value);
}

void extract_filled_blocks(const mopla_operator *A, const csr_view *empty, const dense_blocks *blocks,
                           int64_t entries)
{
    matrix_extract_blocks(A, blocks, entries);
    if (empty->entries > 0)
        A->ctx->backend->csr->extract_blocks(A->ctx, empty, blocks);
}
