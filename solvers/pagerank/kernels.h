/* The back end's kernels for PageRank's nodes. */
#ifndef MOPLA_SOLVERS_PAGERANK_KERNELS_H
#define MOPLA_SOLVERS_PAGERANK_KERNELS_H

#include "accessor/view.h"
#include "core/context.h"
#include "solvers/pagerank/nodes.h"

/* A pass for LANES personalisations at once. Each array has a row of LANES for each node, and all is FP64 but
 * the changes. A sink's share is its score. */
typedef enum group_stage {
    GROUP_READ,   /* next = the caller's vectors over `factors`, in the caller's order */
    GROUP_IMPORT, /* the teleport vectors = those, and the scores = those times `factors` */
    GROUP_SWEEP,  /* one phase, from `shares` to `next`. `factors` are the jumps. Records changes[0] */
    GROUP_DOTS,   /* the sums are the lower triangle of the changes' Gram matrix */
    GROUP_MIX,    /* as NODES_MIX, with `weights` */
    GROUP_LEAP,   /* add the changes times `weights` to the scores */
    GROUP_EXPORT, /* next = the scores, in the caller's order */
    GROUP_WRITE   /* the caller's vectors = next over `factors` */
} group_stage;

typedef struct group_pass {
    group_stage stage;
    const struct mopla_graph *graph;
    const struct graph_phase *phase;
    double damping;
    int columns; /* that the caller has; the other lanes repeat its first */
    const double *given;
    double *scores;
    double *shares, *next; /* with a last row of zeros, for the padding */
    double *teleport;      /* only the rows that has_jump marks are ever touched */
    uint8_t *has_jump;
    float *changes[CHANGES];
    double factors[LANES], weights[CHANGES][LANES];
    double *room; /* for the sums of MAX_TASKS tasks */
} group_pass;

typedef struct pagerank_kernels {
    /* Step n nodes from pass->first, and add their sums to `sums`. */
    void (*pass_nodes)(mopla_context *ctx, int64_t n, const node_pass *pass, double *sums);
    /* Add the pass's sums to `sums`, which has a row for each of NODE_SUMS or PAIRS. Only the CPU has this.
     */
    void (*pass_group)(mopla_context *ctx, const group_pass *pass, double sums[][LANES]);
} pagerank_kernels;

#endif
