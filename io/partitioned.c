/* A matrix's rows, dealt out again among the processes, as a matrix that the library owns. */
#include <inttypes.h>

#include "io/owned_csr.h"
#include "sparse/csr/partition.h"

static mopla_status check_request(mopla_context *ctx, const mopla_csr *given, int64_t node_size,
                                  const int64_t *order, mopla_csr *csr)
{
    if (!order || node_size < 0)
        return INVALID(ctx, "a partition needs room for the order, and a node size of 0 or more");
    PASS(csr_read_description(ctx, given, csr));
    return csr_check_whole_rows(ctx, csr);
}

mopla_status mopla_csr_partition(mopla_context *ctx, const mopla_csr *given, int64_t node_size,
                                 int64_t *order, mopla_csr **partitioned)
{
    PASS(BEGIN_TOGETHER(ctx, "matrix", partitioned));
    mopla_csr csr = {0};
    PASS(context_agree(ctx, check_request(ctx, given, node_size, order, &csr)));
    PASS(CHECK_SAME(ctx, "number of columns and node size", (double)csr.cols, (double)node_size));
    const distribution rows = distribution_of_shares(ctx, csr.rows);
    if (rows.total != csr.cols)
        return INVALID(ctx, "a partition needs a square matrix, not %" PRId64 " x %" PRId64, rows.total,
                       csr.cols);
    if (context_is_alone(ctx) || rows.total > MAX_DIMENSION)
        return MOPLA_OK;
    mopla_status status;
    host_csr A, moved = {0};
    value_stats values;
    TRY(context_agree(ctx, rows_import(ctx, given, rows.first, &A, &values)));
    TRY(csr_partition(ctx, rows, &A, node_size, order, &moved));
    if (moved.start)
        status = owned_csr_agree(ctx, owned_csr_create(ctx, &moved, partitioned), partitioned);
done:
    rows_release(ctx, &A);
    rows_release(ctx, &moved);
    return status;
}
