#include "io/matrix/stored_system.h"

#include <inttypes.h>

#include "core/memory.h"

enum { MAX_EMPTY = 1 << 24 };

void stored_system_release(mopla_context *ctx, stored_system *s)
{
    rows_release(ctx, &s->A);
    host_release(ctx, s->b);
    *s = (stored_system){0};
}

mopla_status check_empty_lines(mopla_context *ctx, int64_t rows, int64_t cols, int64_t entries)
{
    const int64_t longest = max64(rows, cols);
    const char *lines = longest == rows ? "rows" : "columns";
    if (longest - MAX_EMPTY > 2 * min64(entries, longest))
        return INVALID(
            ctx, "%" PRId64 " %s with %" PRId64 " entries would leave more than the limit of %d %s empty",
            longest, lines, entries, MAX_EMPTY, lines);
    return MOPLA_OK;
}

mopla_status check_stored_values(mopla_context *ctx, const char *name, const host_csr *A, int64_t first_row)
{
    value_stats values;
    return rows_check_values(ctx, A, first_row, &values) == MOPLA_OK
               ? MOPLA_OK
               : INVALID(ctx, "%s: %s", name, ctx->message);
}
