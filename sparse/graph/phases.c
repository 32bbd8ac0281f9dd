/* The phases of a sweep. The nodes that need no halo come first, while that travels. The hubs come last,
 * since they have most to gain from new scores. */
#include "sparse/graph/graph.h"

/* Phases are made of items: each hub is one, and then each slice. */
static int64_t block_of(const arc_blocks *arcs, int64_t item)
{
    return item < arcs->hubs ? arcs->first_piece[item] : arcs->pieces + item - arcs->hubs;
}

static int64_t node_of(const arc_blocks *arcs, int64_t item)
{
    return item < arcs->hubs ? item : min64(arcs->hubs + (item - arcs->hubs) * LANES, arcs->nodes);
}

static int64_t work_before(const arc_blocks *arcs, int64_t item)
{
    return arcs->first_step[block_of(arcs, item)] * LANES + 3 * node_of(arcs, item);
}

/* Each phase but the last has more than `work`. */
static void cut_items(mopla_graph *graph, int64_t begin, int64_t end, int64_t work, bool waits)
{
    const arc_blocks *arcs = &graph->arcs;
    for (int64_t item = begin + 1; item <= end; item++) {
        if (item < end && work_before(arcs, item) - work_before(arcs, begin) <= work)
            continue;
        graph->phases[graph->phase_count++] =
            (graph_phase){node_of(arcs, begin), node_of(arcs, item) - node_of(arcs, begin),
                          block_of(arcs, begin), block_of(arcs, item) - block_of(arcs, begin), waits};
        begin = item;
    }
}

void graph_cut_phases(mopla_graph *graph, int wanted)
{
    const arc_blocks *arcs = &graph->arcs;
    const int64_t items = arcs->hubs + arcs->slices,
                  ready = arcs->hubs + divide_up(graph->waiting - arcs->hubs, LANES),
                  work = work_before(arcs, items) / wanted;
    cut_items(graph, ready, items, work, false);
    cut_items(graph, arcs->hubs, ready, work, true);
    cut_items(graph, 0, arcs->hubs, work, true);
}

arc_blocks graph_phase_arcs(const mopla_graph *graph, const graph_phase *phase)
{
    const arc_blocks *all = &graph->arcs;
    arc_blocks arcs = {phase->nodes, .first_step = all->first_step + phase->first_block,
                       .source = all->source};
    if (phase->first_node < all->hubs) {
        arcs.hubs = phase->nodes;
        arcs.pieces = phase->blocks;
        arcs.first_piece = all->first_piece + phase->first_node;
    } else {
        arcs.slices = phase->blocks;
    }
    return arcs;
}
