/* Splitting a process's rows of a distributed matrix into local entries, whose x it holds, and remote ones.
 */
#ifndef MOPLA_SPARSE_CSR_SPLIT_H
#define MOPLA_SPARSE_CSR_SPLIT_H

#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"
#include "sparse/csr/host_csr.h"

/* The remote entries, ordered by row. Rows count from the process's first, and columns are ghost numbers. */
typedef struct remote_entries {
    triplets list;
    int64_t capacity;
} remote_entries;

typedef struct splitting {
    distribution cols;
    int64_t first_row; /* the global index of the process's first row */
    ghost_table *ghosts;
    bool adds_ghosts; /* if false, a column that is neither local nor a known ghost is refused */
    remote_entries *remote;
} splitting;

/* Split rows [begin, end) of a block that starts at the process's row `given`. `local` gets the local
 * entries, with columns that index the process's x, and `values` their statistics. On failure s->remote is
 * unchanged. */
mopla_status rows_split(mopla_context *ctx, const splitting *s, const checked_csr *block, int64_t given,
                        int64_t begin, int64_t end, host_csr *local, value_stats *values);

#endif
