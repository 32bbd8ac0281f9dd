/* Cutting a graph into compact parts of equal weight, on one process. */
#ifndef MOPLA_SPARSE_CSR_BISECTION_H
#define MOPLA_SPARSE_CSR_BISECTION_H

#include "sparse/csr/host_csr.h"

/* Give each node of the graph, whose values are not read, a part from 0 to parts - 1. Node k stands for the
 * rows from first_row[k] to first_row[k + 1], and weighs as their entries do. */
mopla_status graph_bisect(mopla_context *ctx, const host_csr *graph, const int32_t *first_row, int parts,
                          int64_t *part);

#endif
