/* Fetching rows of a distributed matrix from the processes that own them. */
#ifndef MOPLA_SPARSE_CSR_REMOTE_ROWS_H
#define MOPLA_SPARSE_CSR_REMOTE_ROWS_H

#include "core/distributed/distribution.h"
#include "sparse/csr/host_csr.h"

typedef struct global_entry {
    int64_t column;
    double value;
} global_entry;

/* Rows in host memory, whose columns are numbered as in the whole matrix. */
typedef struct remote_rows {
    int64_t *start;
    global_entry *entries;
} remote_rows;

/* Fetch the `count` rows that `wanted` lists in rising order, all of them other processes'. `own` is this
 * process's share of the `rows`, and its column j is the matrix's column global_column[j]. Collective. */
mopla_status csr_fetch_rows(mopla_context *ctx, distribution rows, const host_csr *own,
                            const int64_t *global_column, int64_t count, const int64_t *wanted,
                            remote_rows *fetched);
void remote_rows_release(mopla_context *ctx, remote_rows *fetched);

#endif
