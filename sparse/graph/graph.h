/* A process's nodes and their incoming arcs as PageRank reads them, and the stages of making that. */
#ifndef MOPLA_SPARSE_GRAPH_GRAPH_H
#define MOPLA_SPARSE_GRAPH_GRAPH_H

#include "core/distributed/halo.h"
#include "sparse/graph/arcs.h"
#include "sparse/graph/layout.h"

/* Its arrays are made on the host, and then moved to the back end. */
struct mopla_graph {
    mopla_context *ctx;
    mopla_graph_info info;
    mopla_format storage; /* never MOPLA_AUTO */
    arc_blocks arcs;
    int64_t steps;
    mopla_view weights; /* over their source's total, in the places of arcs.source. No data if unweighted */
    int32_t *number;    /* the caller's, of each node */
    uint32_t *degree;   /* its outgoing arcs; in a weighted graph 1. 0 for a sink */
    halo halo;          /* for the shares of other processes' nodes, which follow the padding's */
    int64_t waiting;    /* the leading nodes, of which some need those */
};

/* By the caller's numbers. What concerns outgoing arcs has an entry for every source. */
typedef struct node_tables {
    uint32_t *incoming, *outgoing;
    int32_t *rank;  /* its new number */
    int64_t *place; /* in arcs.source, of its next incoming arc */
    long double
        *totals; /* by the new numbers: of outgoing weights, in a range that no sum of doubles leaves */
} node_tables;

/* order.c: count the degrees, number the nodes and lay out the blocks. Release the tables in any case. */
mopla_status graph_order(mopla_graph *graph, const arc_list *list, node_tables *tables);

/* placing.c: total the weights of the process's arcs, or count them; and fill in the sources and the weights.
 */
mopla_status graph_weigh(const mopla_graph *graph, const arc_list *list, node_tables *tables);
mopla_status graph_place_arcs(mopla_graph *graph, const arc_list *list, const node_tables *tables);

#endif
