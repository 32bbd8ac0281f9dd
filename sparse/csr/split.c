#include "sparse/csr/split.h"

#include <inttypes.h>

#include "core/memory.h"

static mopla_status add_far(mopla_context *ctx, const splitting *s, int64_t row, int64_t column, double value)
{
    triplets *list = &s->far->list;
    if (list->count == s->far->capacity) {
        PASS(triplets_resize(ctx, 2 * list->count + 256, true, list));
        s->far->capacity = 2 * list->count + 256;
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

/* `first` is the process's row for near's first, and `start` the block's row starts from there. */
MOPLA_INLINE mopla_status split_entries(int bits, mopla_context *ctx, const splitting *s, const mopla_csr csr,
                                        const int64_t *start, int64_t first, const csr_rows near)
{
    const distribution cols = s->cols;
    int64_t kept = near.start[0] = 0;
    for (int64_t row = 0; row < near.rows; near.start[++row] = kept)
        for (int64_t e = start[row], end = start[row + 1]; e < end; e++) {
            const int64_t column = index_at(csr.column, bits, e) - csr.base,
                          place = distribution_place(cols, column);
            if (!isfinite(csr.value[e]))
                return INVALID(ctx, "the value in row %" PRId64 ", column %" PRId64 " is NaN or infinite",
                               s->first_row + first + row + 1, column + 1);
            if (place < 0) {
                PASS(add_far(ctx, s, first + row, column, csr.value[e]));
                continue;
            }
            near.column[kept] = (int32_t)place;
            near.value[kept++] = csr.value[e];
        }
    return MOPLA_OK;
}

mopla_status rows_split(mopla_context *ctx, const splitting *s, const checked_csr *block, int64_t given,
                        int64_t begin, int64_t end, csr_rows *near, survey *values)
{
    const int64_t *start = block->start + begin, entries = block->start[end] - *start,
                  far = s->far->list.count;
    mopla_status status;
    *near = (csr_rows){.rows = end - begin, .cols = distribution_length(s->cols)};
    PASS(csr_check_whole_rows(ctx, &block->csr));
    PASS(HOST_NEW(ctx, near->rows + 1, &near->start));
    PASS(HOST_NEW(ctx, entries, &near->column));
    PASS(HOST_NEW(ctx, entries, &near->value));
    TRY(block->csr.column_bits == 32 ? split_entries(32, ctx, s, block->csr, start, given + begin, *near)
                                     : split_entries(64, ctx, s, block->csr, start, given + begin, *near));
    if (!block->tidy)
        TRY(rows_tidy(ctx, near));
    TRY(rows_survey_sums(ctx, near, values));
done:
    s->far->list.count = status == MOPLA_OK ? s->far->list.count : far;
    return status;
}
