/* Inverting the diagonal blocks, and packing them in batches of one size and format. */
#include "solvers/precond/block_jacobi/batches.h"

#include <inttypes.h>

#include "core/memory.h"
#include "solvers/precond/block_jacobi/kernels.h"

/* Large enough to fill most lanes, and small enough for r and z to stay in the first two caches. */
enum { RANGE_ROWS = 2048 };

#define COUNT_ONE(with, ID, name, bits, exponent, fraction) +1
enum { FORMAT_CODES = 1 MOPLA_FORMAT_LIST(COUNT_ONE, ) };

mopla_status refuse_singular(const mopla_operator *A, int64_t first, int64_t end)
{
    if (A->order && !A->twin) { /* A is a twin, in which a block keeps the order of its rows */
        int32_t given;
        PASS(A->ctx->backend->memory->download(A->ctx, A->order + first, &given, sizeof given));
        end += given - first;
        first = given;
    }
    const int64_t first_row = A->info.first_row + first, end_row = A->info.first_row + end;
    const bool cut = (first == 0 && first_row > 0) || (end == A->info.rows && end_row < A->info.total_rows);
    if (end - first == 1)
        return FAILURE(A->ctx, MOPLA_SINGULAR,
                       "the diagonal entry of row %" PRId64 " is zero, or too small to invert", end_row);
    return FAILURE(A->ctx, MOPLA_SINGULAR,
                   "the diagonal block of rows %" PRId64 " to %" PRId64 " is singular%s", first_row + 1,
                   end_row, cut ? "; it borders on another rank's rows, which no block can cross" : "");
}

static void release_dense(mopla_context *ctx, dense_blocks *dense)
{
    void *const arrays[] = {dense->start, dense->block_of, dense->offset, dense->entries,
                            dense->left,  dense->right,    dense->format};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        device_release(ctx, arrays[i]);
}

static mopla_status create_dense(mopla_context *ctx, const partition *blocks, dense_blocks *dense)
{
    const int64_t count = blocks->count, n = blocks->start[count];
    dense->count = count;
    dense->largest = blocks->largest;
    PASS(DEVICE_NEW(ctx, count + 1, &dense->start));
    PASS(ctx->backend->memory->upload(ctx, blocks->start, dense->start,
                                      (size_t)(count + 1) * sizeof(int32_t)));

    PASS(HOST_NEW(ctx, n, &dense->block_of));
    for (int32_t b = 0; b < count; b++)
        for (int32_t row = blocks->start[b]; row < blocks->start[b + 1]; row++)
            dense->block_of[row] = b;
    PASS(MOVE_TO_DEVICE(ctx, n, &dense->block_of));

    PASS(HOST_NEW(ctx, count, &dense->offset));
    for (int64_t b = 0, offset = 0; b < count; b++) {
        const int64_t size = blocks->start[b + 1] - blocks->start[b];
        dense->offset[b] = offset;
        offset += size * size;
    }
    PASS(MOVE_TO_DEVICE(ctx, count, &dense->offset));

    PASS(DEVICE_NEW(ctx, blocks->entries, &dense->entries));
    PASS(DEVICE_NEW(ctx, n, &dense->left));
    PASS(DEVICE_NEW(ctx, n, &dense->right));
    return DEVICE_NEW(ctx, count, &dense->format);
}

/* Group the blocks into row ranges and batches, and count them. With NULL arrays, only count. */
static void group_blocks(const partition *blocks, const uint8_t *format, packed_blocks *packed)
{
    packed->range_count = packed->batch_count = 0;
    for (int64_t b = 0;; packed->range_count++) {
        const int32_t first_row = blocks->start[b];
        if (packed->ranges)
            packed->ranges[packed->range_count] = (row_range){first_row, (int32_t)packed->batch_count};
        if (b == blocks->count)
            return;
        struct {
            int32_t index, lanes;
        } open[MOPLA_MAX_JACOBI_BLOCK][FORMAT_CODES] = {0};
        for (; b < blocks->count && blocks->start[b] - first_row < RANGE_ROWS; b++) {
            const int size = blocks->start[b + 1] - blocks->start[b],
                      lane = open[size - 1][format[b]].lanes++ % LANES;
            if (lane == 0)
                open[size - 1][format[b]].index = (int32_t)packed->batch_count++;
            if (!packed->batches)
                continue;
            block_batch *target = &packed->batches[open[size - 1][format[b]].index];
            if (lane == 0)
                *target = (block_batch){.size = (uint8_t)size, .format = format[b]};
            for (int l = lane; l < (lane == 0 ? LANES : lane + 1); l++)
                target->first_row[l] = blocks->start[b];
            target->lanes++;
        }
    }
}

static mopla_status lay_out(mopla_context *ctx, const partition *blocks, const uint8_t *format,
                            inverse_blocks *inverse)
{
    mopla_status status;
    packed_blocks host = {0}, *packed = &inverse->packed;
    group_blocks(blocks, format, &host);
    TRY(HOST_NEW(ctx, host.range_count + 1, &host.ranges));
    TRY(HOST_NEW(ctx, host.batch_count, &host.batches));
    group_blocks(blocks, format, &host);
    int64_t data_bytes = 0;
    for (block_batch *b = host.batches; b < host.batches + host.batch_count; b++) {
        b->offset = data_bytes;
        data_bytes += batch_bytes(b);
        inverse->formats |= format_set_of((mopla_format)b->format);
    }
    data_bytes += LANES * sizeof(double);
    const size_t range_bytes = (size_t)(host.range_count + 1) * sizeof(row_range);
    const size_t batch_bytes = (size_t)host.batch_count * sizeof(block_batch);
    inverse->bytes = data_bytes + (int64_t)(range_bytes + batch_bytes);

    *packed = (packed_blocks){
        .range_count = host.range_count, .batch_count = host.batch_count, .largest = blocks->largest};
    TRY(DEVICE_NEW(ctx, host.range_count + 1, &packed->ranges));
    TRY(DEVICE_NEW(ctx, host.batch_count, &packed->batches));
    TRY(DEVICE_NEW(ctx, data_bytes, &packed->data));
    TRY(ctx->backend->memory->upload(ctx, host.ranges, packed->ranges, range_bytes));
    TRY(ctx->backend->memory->upload(ctx, host.batches, packed->batches, batch_bytes));
    ctx->backend->memory->zero(ctx, packed->data, (size_t)data_bytes);
done:
    host_release(ctx, host.ranges);
    host_release(ctx, host.batches);
    return status;
}

mopla_status inverse_blocks_create(const mopla_operator *A, const csr_view *empty, const partition *blocks,
                                   const mopla_block_jacobi_options *options, inverse_blocks *inverse)
{
    mopla_context *ctx = A->ctx;
    mopla_status status;
    dense_blocks dense = {0};
    uint8_t *format = NULL;
    TRY(create_dense(ctx, blocks, &dense));
    extract_filled_blocks(A, empty, &dense, blocks->entries);
    ctx->backend->jacobi->invert_blocks(ctx, &dense, options->storage, options->accuracy);
    TRY(HOST_NEW(ctx, blocks->count, &format));
    TRY(ctx->backend->memory->download(ctx, dense.format, format, (size_t)blocks->count));
    for (int64_t b = 0; b < blocks->count; b++)
        if (format[b] == BLOCK_SINGULAR)
            TRY(refuse_singular(A, blocks->start[b], blocks->start[b + 1]));
    TRY(lay_out(ctx, blocks, format, inverse));
    ctx->backend->jacobi->pack_blocks(ctx, &dense, &inverse->packed);
    TRY(ctx->backend->memory->wait(ctx));
done:
    host_release(ctx, format);
    release_dense(ctx, &dense);
    return status;
}

void inverse_blocks_release(mopla_context *ctx, inverse_blocks *inverse)
{
    device_release(ctx, inverse->packed.ranges);
    device_release(ctx, inverse->packed.batches);
    device_release(ctx, inverse->packed.data);
}
