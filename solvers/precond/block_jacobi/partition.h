/* Choosing the diagonal blocks. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_PARTITION_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_PARTITION_H

#include "sparse/matrix/matrix.h"

/* The first row of each diagonal block, in host memory. */
typedef struct partition {
    int64_t count, entries;
    int largest;
    int32_t *start; /* count + 1 rows; NULL if every block is one row and need not be listed */
} partition;

mopla_status partition_create(const mopla_operator *A, const mopla_block_jacobi_options *options,
                              partition *blocks);

/* The same blocks for A's twin. *fits says whether its numbering keeps each of them together. */
mopla_status partition_renumber(const mopla_operator *A, const partition *blocks, partition *renumbered,
                                bool *fits);

#endif
