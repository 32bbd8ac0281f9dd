/* A process's rows of a distributed matrix, split into the entries whose x it has and the others. */
#ifndef MOPLA_SPARSE_CSR_SPLIT_H
#define MOPLA_SPARSE_CSR_SPLIT_H

#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"
#include "sparse/csr/rows.h"

/* In the order of their rows, which count from the process's first. Columns are the ghosts' numbers. */
typedef struct far_entries {
    triplets list;
    int64_t capacity;
} far_entries;

typedef struct splitting {
    distribution cols;
    int64_t first_row; /* of the process, in the whole */
    ghost_table *ghosts;
    bool adds_ghosts; /* or else a column that is neither near nor among them is refused */
    far_entries *far;
} splitting;

/* Split rows `begin` to `end` of a block that starts at the process's row `given`. The near entries are
 * surveyed, and have the columns of its x. Release them in any case. On failure `far` is as it was. */
mopla_status rows_split(mopla_context *ctx, const splitting *s, const checked_csr *block, int64_t given,
                        int64_t begin, int64_t end, csr_rows *near, survey *values);

#endif
