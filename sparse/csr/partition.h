/* Dealing the rows of a square matrix out again, so that few entries are in other processes' columns. */
#ifndef MOPLA_SPARSE_CSR_PARTITION_H
#define MOPLA_SPARSE_CSR_PARTITION_H

#include "core/distributed/distribution.h"
#include "sparse/csr/host_csr.h"

/* A is this process's share of the `rows`, with the columns of the whole. `moved` gets its new share, and
 * order[i] becomes the old number of row and column i. If that would gain little, `moved` is left empty and
 * `order` is not written. Nodes are as in mopla_csr_partition. Collective. */
mopla_status csr_partition(mopla_context *ctx, distribution rows, const host_csr *A, int64_t node_size,
                           int64_t *order, host_csr *moved);

#endif
