/* Choosing the rows at which block-Jacobi's diagonal blocks start. */
#include "solvers/precond/block_jacobi/partition.h"

#include <inttypes.h>

#include "core/memory.h"

/* A block of s rows adds about s 16-bit entries to each row's work, and a natural block saves at best a few
 * times the iterations. So it may be as large as a mean row is long, which adds half to the product's bytes.
 */
static int affordable_size(const mopla_operator *A)
{
    const int64_t mean_length = divide_up(A->info.entries, max64(A->info.total_rows, 1));
    return (int)max64(1, min64(mean_length, MOPLA_MAX_JACOBI_BLOCK));
}

/* Cut at the ends of natural blocks, and evenly within those above the limit. With `merge`, a block takes in
 * its neighbours for as long as they fit. Returns the count; start may be NULL. */
static int64_t cut_blocks(const mopla_operator *A, int limit, bool merge, int32_t *start)
{
    const int64_t n = A->info.rows;
    const uint8_t *same_pattern = operator_storage(A)->same_pattern;
    int64_t count = 0, open = 0;
    for (int64_t row = 0, end; row < n; row = end) {
        for (end = row + 1; end < n && same_pattern[end];)
            end++;
        for (int64_t pieces = end - row <= limit ? 1 : divide_up(end - row, limit); pieces > 0; pieces--) {
            const int64_t size = pieces == 1 ? end - row : divide_up(end - row, pieces);
            if (count == 0 || !merge || row + size - open > limit) {
                open = row;
                if (start)
                    start[count] = (int32_t)row;
                count++;
            }
            row += size;
        }
    }
    return count;
}

static mopla_status copy_given(mopla_context *ctx, int64_t n, const mopla_block_jacobi_options *options,
                               partition *blocks)
{
    const int64_t *start = options->block_start;
    blocks->count = options->blocks;
    if (blocks->count < 0 || blocks->count > n || start[0] != 0 || start[blocks->count] != n)
        return INVALID(ctx, "block_start must run from 0 to %" PRId64 " in blocks + 1 numbers", n);
    PASS(HOST_NEW(ctx, blocks->count + 1, &blocks->start));
    for (int64_t b = 0; b < blocks->count; b++) {
        if (start[b + 1] <= start[b] || start[b + 1] > start[b] + MOPLA_MAX_JACOBI_BLOCK)
            return INVALID(
                ctx, "block %" PRId64 " runs from %" PRId64 " to %" PRId64 ", but a block has 1 to %d rows",
                b + 1, start[b], start[b + 1], MOPLA_MAX_JACOBI_BLOCK);
        blocks->start[b] = (int32_t)start[b];
    }
    return MOPLA_OK;
}

mopla_status partition_create(const mopla_operator *A, const mopla_block_jacobi_options *options,
                              partition *blocks)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    const bool merge = options->max_block > 0;
    int limit = merge ? options->max_block : affordable_size(A);
    *blocks = (partition){0};
    if (options->block_start) {
        PASS(copy_given(ctx, n, options, blocks));
    } else {
        blocks->count = limit == 1                                ? n
                        : merge || 4 * count_same_pattern(A) >= n ? cut_blocks(A, limit, merge, NULL)
                                                                  : n;
        /* Blocks cost twice as much as a bare diagonal even where they have one row, so a few do not pay. */
        if (!merge && 4 * blocks->count > 3 * n) {
            limit = 1;
            blocks->count = n;
        }
        /* A bare diagonal needs a format with the range of a double; the others need each block's scaling. */
        if (blocks->count == n &&
            (options->storage == MOPLA_AUTO || !mopla_codec_is_scaled(options->storage))) {
            *blocks = (partition){.count = n, .entries = n, .largest = n > 0};
            return MOPLA_OK;
        }
        PASS(HOST_NEW(ctx, blocks->count + 1, &blocks->start));
        cut_blocks(A, limit, merge, blocks->start);
    }
    blocks->start[blocks->count] = (int32_t)n;
    for (int64_t b = 0; b < blocks->count; b++) {
        const int64_t size = blocks->start[b + 1] - blocks->start[b];
        blocks->entries += size * size;
        blocks->largest = (int)max64(blocks->largest, size);
    }
    return MOPLA_OK;
}

/* Where each block starts in the internal numbering; false if one is not a range there. */
static bool follow_order(const partition *blocks, const int32_t *order, uint8_t *size, int32_t *start)
{
    const int32_t n = blocks->start[blocks->count];
    memset(size, 0, (size_t)n);
    for (int64_t b = 0; b < blocks->count; b++)
        size[blocks->start[b]] = (uint8_t)(blocks->start[b + 1] - blocks->start[b]);
    for (int32_t row = 0; row < n; row += size[order[row]]) {
        if (size[order[row]] == 0 || row + size[order[row]] > n)
            return false;
        for (int k = 1; k < size[order[row]]; k++)
            if (order[row + k] != order[row] + k)
                return false;
        *start++ = row;
    }
    *start = n;
    return true;
}

mopla_status partition_renumber(const mopla_operator *A, const partition *blocks, partition *renumbered,
                                bool *fits)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    mopla_status status;
    int32_t *order = NULL;
    uint8_t *size = NULL;
    *renumbered = *blocks;
    renumbered->start = NULL;
    if ((*fits = !blocks->start))
        return MOPLA_OK;
    TRY(HOST_NEW(ctx, n, &order));
    TRY(HOST_NEW(ctx, n, &size));
    TRY(HOST_NEW(ctx, blocks->count + 1, &renumbered->start));
    TRY(ctx->backend->memory->download(ctx, A->order, order, (size_t)n * sizeof *order));
    *fits = follow_order(blocks, order, size, renumbered->start);
done:
    host_release(ctx, order);
    host_release(ctx, size);
    return status;
}
