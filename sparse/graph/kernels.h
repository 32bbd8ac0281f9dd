/* The back end's kernels for a graph's arcs. */
#ifndef MOPLA_SPARSE_GRAPH_KERNELS_H
#define MOPLA_SPARSE_GRAPH_KERNELS_H

#include "core/context.h"
#include "sparse/graph/layout.h"

typedef struct graph_kernels {
    void (*pull)(mopla_context *ctx, const arc_blocks *arcs, const pull *p);
} graph_kernels;

#endif
