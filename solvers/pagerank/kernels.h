/* The back end's kernels for PageRank's nodes. */
#ifndef MOPLA_SOLVERS_PAGERANK_KERNELS_H
#define MOPLA_SOLVERS_PAGERANK_KERNELS_H

#include "core/context.h"
#include "solvers/pagerank/nodes.h"

typedef struct pagerank_kernels {
    /* Step n nodes from pass->first, and add their sums to `sums`. */
    void (*pass_nodes)(mopla_context *ctx, int64_t n, const node_pass *pass, double *sums);
} pagerank_kernels;

#endif
