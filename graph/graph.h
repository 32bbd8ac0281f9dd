/* A graph as PageRank reads it, and the stages of making one. */
#ifndef MOPLA_GRAPH_GRAPH_H
#define MOPLA_GRAPH_GRAPH_H

#include "graph/arcs.h"
#include "graph/layout.h"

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
};

/* By the caller's numbers. */
typedef struct node_tables {
    uint32_t *incoming, *outgoing;
    int32_t *rank;  /* its new number */
    int64_t *place; /* in arcs.source, of its next incoming arc */
} node_tables;

/* order.c: count the degrees, number the nodes and lay out the blocks. Release the tables in any case. */
mopla_status graph_order(mopla_graph *graph, const arc_list *list, node_tables *tables);

/* placing.c: fill in the sources and the weights. */
mopla_status graph_place_arcs(mopla_graph *graph, const arc_list *list, const node_tables *tables);

#endif
