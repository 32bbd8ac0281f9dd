/* A process's rows of a distributed matrix, split into the entries whose x it has and the others. */
#ifndef MOPLA_SPARSE_CSR_SPLIT_H
#define MOPLA_SPARSE_CSR_SPLIT_H

#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"
#include "sparse/csr/host_csr.h"

/* In the order of their rows, which count from the process's first. Columns are the ghosts' numbers. */
typedef struct remote_entries {
    triplets list;
    int64_t capacity;
} remote_entries;

typedef struct splitting {
    distribution cols;
    int64_t first_row; /* of the process, in the whole */
    ghost_table *ghosts;
    bool adds_ghosts; /* or else a column that is neither local nor among them is refused */
    remote_entries *remote;
} splitting;

/* Split rows `begin` to `end` of a block that starts at the process's row `given`. The local entries get
 * statistics, and the columns of its x. Release them in any case. On failure `remote` is as it was. */
mopla_status rows_split(mopla_context *ctx, const splitting *s, const checked_csr *block, int64_t given,
                        int64_t begin, int64_t end, host_csr *local, value_stats *values);

#endif
