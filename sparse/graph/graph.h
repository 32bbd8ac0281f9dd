/* A process's nodes and their incoming arcs as PageRank reads them, and the stages of making that. */
#ifndef MOPLA_SPARSE_GRAPH_GRAPH_H
#define MOPLA_SPARSE_GRAPH_GRAPH_H

#include "core/distributed/halo.h"
#include "sparse/graph/arcs.h"
#include "sparse/graph/layout.h"

/* A sweep takes the nodes in phases, so that each reads the new scores of those before it. The cuts at the
 * hubs and at the nodes that wait for a halo can add two. */
enum { WANTED_PHASES = 16, MOST_PHASES = WANTED_PHASES + 2 };

typedef struct graph_phase {
    int64_t first_node, nodes;
    int64_t first_block, blocks; /* pieces, or slices */
    bool waits;                  /* for the halo */
} graph_phase;

/* A graph's arrays are made on the host, and then moved to the back end. */
struct mopla_graph {
    mopla_context *ctx;
    mopla_graph_info info;
    mopla_format storage; /* not MOPLA_AUTO, once the nodes are ordered */
    arc_blocks arcs;
    int64_t steps;
    /* Each arc's weight over its source's total, in the order of arcs.source. No data if unweighted. */
    mopla_view weights;
    int32_t *number;  /* the caller's number for each node */
    uint32_t *degree; /* each node's outgoing arcs, or 1 in a weighted graph; 0 for a sink */
    halo halo;        /* brings the shares of other processes' nodes, which are stored after the padding's */
    int64_t waiting;  /* only nodes before this one may need the halo */
    bool is_local;    /* most arcs join nodes whose numbers were near */
    bool is_small;    /* its scores fit the cache */
    int phase_count;
    graph_phase phases[MOST_PHASES];
};

/* Tables for the set-up, indexed by the caller's numbers. Those about outgoing arcs have an entry for every
 * source. */
typedef struct node_tables {
    uint32_t *incoming, *outgoing;
    int32_t *rank;  /* each node's new number */
    int64_t *place; /* where each node's next incoming arc goes in arcs.source */
    long double *
        totals; /* sums of outgoing weights, by the new numbers, in a type that no sum of doubles overflows */
} node_tables;

/* order.c: count the degrees, number the nodes and lay out the blocks. */
mopla_status graph_order(mopla_graph *graph, const arc_list *list, node_tables *tables);

/* phases.c: cut the blocks, while they are on the host, into about this many phases of equal work; and give
 * one phase's blocks. */
void graph_cut_phases(mopla_graph *graph, int wanted);
arc_blocks graph_phase_arcs(const mopla_graph *graph, const graph_phase *phase);

/* placing.c: total the weights of the process's arcs, or count them; and fill in the sources and the weights.
 */
mopla_status graph_weigh(const mopla_graph *graph, const arc_list *list, node_tables *tables);
mopla_status graph_place_arcs(mopla_graph *graph, const arc_list *list, const node_tables *tables);

#endif
