#include "sparse/csr/split.h"

#include <inttypes.h>

#include "core/memory.h"

static mopla_status add_remote(mopla_context *ctx, const splitting *s, int64_t row, int64_t column,
                               double value)
{
    triplets *list = &s->remote->list;
    if (list->count == s->remote->capacity) {
        PASS(triplets_resize(ctx, 2 * list->count + 256, true, list));
        s->remote->capacity = 2 * list->count + 256;
    }
    int32_t *number = &list->column[list->count];
    if (s->adds_ghosts)
        PASS(ghost_meet(ctx, s->ghosts, column, number));
    else if ((*number = ghost_find(s->ghosts, column)) < 0)
        return INVALID(ctx,
                       "row %" PRId64 " cannot have column %" PRId64
                       ", which is another rank's and not in the matrix's pattern",
                       s->first_row + row + 1, column + 1);
    list->row[list->count] = (int32_t)row;
    list->value[list->count++] = value;
    return MOPLA_OK;
}

/* `first` is the process's row for local's first, and `start` the block's row starts from there. */
MOPLA_INLINE mopla_status split_entries(int bits, mopla_context *ctx, const splitting *s, const mopla_csr csr,
                                        const int64_t *start, int64_t first, const host_csr local)
{
    const distribution cols = s->cols;
    int64_t kept = local.start[0] = 0;
    for (int64_t row = 0; row < local.rows; local.start[++row] = kept)
        for (int64_t e = start[row], end = start[row + 1]; e < end; e++) {
            const int64_t column = index_at(csr.column, bits, e) - csr.base,
                          place = distribution_place(cols, column);
            if (!isfinite(csr.value[e]))
                return INVALID(ctx, "the value in row %" PRId64 ", column %" PRId64 " is NaN or infinite",
                               s->first_row + first + row + 1, column + 1);
            if (place < 0) {
                PASS(add_remote(ctx, s, first + row, column, csr.value[e]));
                continue;
            }
            local.column[kept] = (int32_t)place;
            local.value[kept++] = csr.value[e];
        }
    return MOPLA_OK;
}

mopla_status rows_split(mopla_context *ctx, const splitting *s, const checked_csr *block, int64_t given,
                        int64_t begin, int64_t end, host_csr *local, value_stats *values)
{
    const int64_t *start = block->start + begin, entries = block->start[end] - *start,
                  remote = s->remote->list.count;
    mopla_status status;
    *local = (host_csr){.rows = end - begin, .cols = distribution_length(s->cols)};
    PASS(csr_check_whole_rows(ctx, &block->csr));
    PASS(HOST_NEW(ctx, local->rows + 1, &local->start));
    PASS(HOST_NEW(ctx, entries, &local->column));
    PASS(HOST_NEW(ctx, entries, &local->value));
    TRY(block->csr.column_bits == 32 ? split_entries(32, ctx, s, block->csr, start, given + begin, *local)
                                     : split_entries(64, ctx, s, block->csr, start, given + begin, *local));
    if (!block->canonical)
        TRY(csr_sort_and_sum(ctx, local));
    TRY(rows_check_sums(ctx, local, values));
done:
    s->remote->list.count = status == MOPLA_OK ? s->remote->list.count : remote;
    return status;
}
