/* The public functions of mopla_graph. */
#include "sparse/graph/graph.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "accessor/plan/plan.h"
#include "core/memory.h"
#include "sparse/graph/distribute.h"

void mopla_graph_options_init(mopla_graph_options *options, size_t size)
{
    const mopla_graph_options defaults = MOPLA_GRAPH_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status read_options(mopla_context *ctx, const mopla_graph_options *given, int64_t nodes,
                                 mopla_graph_options *options)
{
    PASS(sized_read(ctx, "mopla_graph_options", given, options));
    options->storage = plan_storage(ctx, ID_RANKS, options->storage);
    PASS(check_floating_format(ctx, "PageRank", options->storage));
    if (options->own_nodes < -1 || options->own_nodes > min64(nodes, INT32_MAX))
        return INVALID(ctx, "own_nodes is %" PRId64 ", but must be 0 to %" PRId64 ", or -1",
                       options->own_nodes, min64(nodes, INT32_MAX));
    return MOPLA_OK;
}

/* A local graph mixes slowly, and so needs extrapolation from the start. Collective. */
static mopla_format choose_storage(const mopla_graph *graph)
{
    const int64_t local_majority =
        context_allreduce(graph->ctx, REDUCE_SUM, graph->is_local ? graph->info.arcs : -graph->info.arcs);
    return graph->storage != MOPLA_AUTO ? graph->storage
           : graph->is_small            ? MOPLA_FP64
           : local_majority > 0         ? MOPLA_FP32
                                        : MOPLA_BF16;
}

/* Where a kernel needs much work, each phase has as many nodes as a graph that is not small. */
static int count_phases(const mopla_graph *graph, int64_t cache_bytes)
{
    return graph->ctx->backend->needs_large_parts && cache_bytes > 0
               ? (int)max64(1,
                            min64(WANTED_PHASES, graph->arcs.nodes * (int64_t)sizeof(double) / cache_bytes))
               : WANTED_PHASES;
}

static mopla_view choose_weight_format(mopla_format storage, int64_t count)
{
    return storage == MOPLA_FP64
               ? view_packed(MOPLA_FP64, count, 1)
               : view_segmented(storage == MOPLA_SEG16 || storage == MOPLA_SEG48 ? 4 : 2, count);
}

enum { GRAPH_ARRAYS = 6 };

static void list_arrays(mopla_graph *graph, member_array arrays[GRAPH_ARRAYS])
{
    arc_blocks *arcs = &graph->arcs;
    arrays[0] = (member_array){&arcs->first_step, 8 * (arcs->pieces + arcs->slices + 1)};
    arrays[1] = (member_array){&arcs->first_piece, 8 * (arcs->hubs + 1)};
    arrays[2] = (member_array){&arcs->source, 4 * LANES * graph->steps};
    arrays[3] = (member_array){&graph->number, 4 * arcs->nodes};
    arrays[4] = (member_array){&graph->degree, 4 * arcs->nodes};
    arrays[5] = (member_array){&graph->weights.data, graph->weights.data ? view_bytes(&graph->weights) : 0};
}

/* The first `moved` arrays are the back end's. */
static void release(mopla_graph *graph, int moved)
{
    mopla_context *ctx = graph->ctx;
    member_array arrays[GRAPH_ARRAYS];
    list_arrays(graph, arrays);
    for (int k = 0; k < GRAPH_ARRAYS; k++)
        (k < moved ? device_release : host_release)(ctx, member_data(arrays[k]));
    halo_release(ctx, &graph->halo);
    host_release(ctx, graph);
    mopla_context_destroy(ctx);
}

void mopla_graph_destroy(mopla_graph *graph)
{
    if (graph)
        release(graph, GRAPH_ARRAYS);
}

/* Give the ghosts their places after the padding's node, and learn what they send elsewhere. */
static mopla_status join_ranks(mopla_graph *graph, const arc_list *list, distribution nodes,
                               const ghost_table *ghosts, node_tables *tables)
{
    mopla_context *ctx = graph->ctx;
    const int64_t first = nodes.own + 1;
    PASS(halo_create(ctx, nodes, ghosts, tables->outgoing + first, tables->rank, tables->rank + first,
                     &graph->halo));
    tables->rank[nodes.own] = (int32_t)nodes.own;
    for (int64_t k = first; k < list->sources; k++)
        tables->rank[k] += (int32_t)first;
    PASS(context_agree(ctx, graph_weigh(graph, list, tables)));
    return halo_total(ctx, &graph->halo, tables->totals + first, tables->totals);
}

static mopla_status take_degrees(mopla_graph *graph, const arc_list *list, const long double *totals)
{
    for (int64_t i = 0; i < graph->arcs.nodes; i++) {
        if (totals && !list->edges.weight && totals[i] > UINT32_MAX)
            return INVALID(graph->ctx, "a node has more than the limit of %u arcs", UINT32_MAX);
        if (totals)
            graph->degree[i] = list->edges.weight ? totals[i] > 0 : (uint32_t)totals[i];
        graph->info.sinks += graph->degree[i] == 0;
    }
    return MOPLA_OK;
}

/* `ghosts` is NULL on one process. */
static mopla_status assemble(mopla_graph *graph, const arc_list *list, distribution nodes,
                             const ghost_table *ghosts)
{
    mopla_context *ctx = graph->ctx;
    mopla_status status;
    node_tables tables = {0};
    TRY(context_agree(ctx, graph_order(graph, list, &tables)));
    if (ghosts)
        TRY(join_ranks(graph, list, nodes, ghosts, &tables));
    host_release(ctx, tables.incoming);
    host_release(ctx, tables.outgoing);
    tables.incoming = tables.outgoing = NULL;
    if (!ghosts && list->edges.weight)
        TRY(graph_weigh(graph, list, &tables));
    TRY(context_agree(ctx, take_degrees(graph, list, tables.totals)));
    graph->storage = choose_storage(graph);
    graph->weights = choose_weight_format(graph->storage, graph->steps * LANES);
    TRY(context_agree(ctx, graph_place_arcs(graph, list, &tables)));
done:;
    void *const arrays[] = {tables.incoming, tables.outgoing, tables.rank, tables.place, tables.totals};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        host_release(ctx, arrays[i]);
    return status;
}

static mopla_status assemble_share(mopla_graph *graph, const arc_list *given, distribution nodes)
{
    ghost_table ghosts = {.total = nodes.total};
    arc_list own;
    mopla_status status = arcs_distribute(graph->ctx, given, nodes, &ghosts, &own);
    if (status == MOPLA_OK)
        status = assemble(graph, &own, nodes, &ghosts);
    arcs_release(graph->ctx, &own);
    ghosts_release(graph->ctx, &ghosts);
    return status;
}

static mopla_status move_arrays(mopla_graph *graph, int *moved)
{
    member_array arrays[GRAPH_ARRAYS];
    list_arrays(graph, arrays);
    for (; *moved < GRAPH_ARRAYS; ++*moved) {
        if (member_data(arrays[*moved]))
            PASS(move_to_device(graph->ctx, arrays[*moved].bytes, arrays[*moved].pointer));
        graph->info.bytes += arrays[*moved].bytes;
    }
    return MOPLA_OK;
}

static void describe_whole(mopla_graph *graph, distribution nodes)
{
    mopla_graph_info *info = &graph->info;
    int64_t counts[] = {info->arcs, info->sinks, info->hubs, info->bytes + halo_bytes(&graph->halo)};
    graph->ctx->communicator->allreduce(graph->ctx, REDUCE_SUM, counts, 4);
    *info = (mopla_graph_info){
        .size = sizeof *info,
        .nodes = nodes.total,
        .arcs = counts[0],
        .sinks = counts[1],
        .hubs = counts[2],
        .bytes = counts[3],
        .fp64_bytes = 12 * counts[0] + 4 * (nodes.total + 1),
        .weight_formats =
            graph->weights.data ? format_set_of(MOPLA_FP64) | format_set_of(graph->weights.format) : 0,
        .first_node = nodes.first,
        .own_nodes = nodes.own};
}

static mopla_status share_nodes(mopla_context *ctx, const arc_list *list, int64_t asked, distribution *nodes)
{
    const int64_t total = list->edges.nodes;
    *nodes = distribution_of_shares(ctx, context_is_alone(ctx) ? total
                                         : asked >= 0          ? asked
                                         : list->row_start     ? list->rows
                                                               : distribution_even(ctx, total, 1).own);
    if (nodes->total != total)
        return INVALID(ctx, "the ranks own %" PRId64 " nodes, but the graph has %" PRId64, nodes->total,
                       total);
    return host_check_capacity(ctx, "the graph", 42 * (double)nodes->own + 5 * (double)list->edges.count);
}

static mopla_status create(mopla_context *ctx, const arc_list *list, const mopla_graph_options *given,
                           mopla_graph **created)
{
    mopla_graph_options options = MOPLA_GRAPH_OPTIONS_INIT;
    distribution nodes;
    PASS(context_agree(ctx, read_options(ctx, given, list->edges.nodes, &options)));
    const bool is_small = list->edges.nodes * (int64_t)sizeof(double) < options.cache_bytes;
    PASS(CHECK_SAME(ctx, "number of nodes, direction of edges and storage for a graph",
                    (double)list->edges.nodes, !list->edges.undirected, options.storage, is_small));
    PASS(context_agree(ctx, share_nodes(ctx, list, options.own_nodes, &nodes)));
    mopla_status status;
    mopla_graph *graph;
    int moved = 0;
    if (HOST_NEW(ctx, 1, &graph) == MOPLA_OK)
        *graph = (mopla_graph){.ctx = context_retain(ctx), .storage = options.storage, .is_small = is_small};
    TRY(context_agree(ctx, graph ? arcs_check(ctx, list) : MOPLA_OUT_OF_MEMORY));
    TRY(context_is_alone(ctx) ? assemble(graph, list, nodes, NULL) : assemble_share(graph, list, nodes));
    graph_cut_phases(graph, count_phases(graph, options.cache_bytes));
    TRY(synchronize_all(ctx, move_arrays(graph, &moved)));
    describe_whole(graph, nodes);
    *created = graph;
done:
    if (status != MOPLA_OK && graph)
        release(graph, moved);
    return status;
}

mopla_status mopla_graph_create(mopla_context *ctx, const mopla_edges *edges,
                                const mopla_graph_options *options, mopla_graph **graph)
{
    PASS(BEGIN_TOGETHER(ctx, "graph", graph));
    mopla_status status;
    arc_list list;
    TRY(context_agree(ctx, arcs_from_edges(ctx, edges, &list)));
    TRY(create(ctx, &list, options, graph));
done:
    arcs_release(ctx, &list);
    return status;
}

mopla_status mopla_graph_create_from_csr(mopla_context *ctx, const mopla_csr *csr,
                                         const mopla_graph_options *options, mopla_graph **graph)
{
    PASS(BEGIN_TOGETHER(ctx, "graph", graph));
    mopla_status status;
    arc_list list;
    TRY(context_agree(ctx, arcs_from_csr(ctx, csr, &list)));
    TRY(create(ctx, &list, options, graph));
done:
    arcs_release(ctx, &list);
    return status;
}

mopla_status mopla_graph_describe(const mopla_graph *graph, mopla_graph_info *info)
{
    return graph ? sized_write(graph->ctx, "mopla_graph_info", &graph->info, info) : MOPLA_INVALID_INPUT;
}
