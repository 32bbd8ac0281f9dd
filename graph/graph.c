/* The graph's public face. */
#include "graph/graph.h"

#include "accessor/array.h"
#include "core/memory.h"

void mopla_graph_options_init(mopla_graph_options *options, size_t size)
{
    const mopla_graph_options defaults = MOPLA_GRAPH_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

static mopla_status choose_storage(mopla_graph *graph, const mopla_graph_options *given, int64_t nodes)
{
    mopla_graph_options options = MOPLA_GRAPH_OPTIONS_INIT;
    PASS(sized_read(graph->ctx, "mopla_graph_options", given, &options));
    PASS(check_floating_format(graph->ctx, "PageRank", options.storage));
    const bool small = nodes * (int64_t)sizeof(double) < options.cache_bytes;
    graph->storage = options.storage != MOPLA_AUTO ? options.storage : small ? MOPLA_FP64 : MOPLA_BF16;
    return MOPLA_OK;
}

static mopla_view plan_weights(mopla_format storage, int64_t count)
{
    return storage == MOPLA_FP64
               ? view_packed(MOPLA_FP64, count, 1)
               : view_segmented(storage == MOPLA_SEG16 || storage == MOPLA_SEG48 ? 4 : 2, count);
}

typedef struct graph_array {
    void *pointer; /* to the graph's own */
    int64_t bytes;
} graph_array;

enum { GRAPH_ARRAYS = 6 };

static void list_arrays(mopla_graph *graph, graph_array arrays[GRAPH_ARRAYS])
{
    arc_blocks *arcs = &graph->arcs;
    arrays[0] = (graph_array){&arcs->first_step, 8 * (arcs->pieces + arcs->slices + 1)};
    arrays[1] = (graph_array){&arcs->first_piece, 8 * (arcs->hubs + 1)};
    arrays[2] = (graph_array){&arcs->source, 4 * LANES * graph->steps};
    arrays[3] = (graph_array){&graph->number, 4 * arcs->nodes};
    arrays[4] = (graph_array){&graph->degree, 4 * arcs->nodes};
    arrays[5] = (graph_array){&graph->weights.data, graph->weights.data ? view_bytes(&graph->weights) : 0};
}

static void *array_data(graph_array array)
{
    void *data;
    memcpy(&data, array.pointer, sizeof data);
    return data;
}

/* The first `moved` arrays are the back end's. */
static void release(mopla_graph *graph, int moved)
{
    mopla_context *ctx = graph->ctx;
    graph_array arrays[GRAPH_ARRAYS];
    list_arrays(graph, arrays);
    for (int k = 0; k < GRAPH_ARRAYS; k++)
        (k < moved ? device_release : host_release)(ctx, array_data(arrays[k]));
    host_release(ctx, graph);
    mopla_context_destroy(ctx);
}

void mopla_graph_destroy(mopla_graph *graph)
{
    if (graph)
        release(graph, GRAPH_ARRAYS);
}

static mopla_status assemble(mopla_graph *graph, const arc_list *list)
{
    mopla_context *ctx = graph->ctx;
    mopla_status status;
    node_tables tables = {0};
    TRY(graph_order(graph, list, &tables));
    host_release(ctx, tables.incoming);
    host_release(ctx, tables.outgoing);
    tables.incoming = tables.outgoing = NULL;
    graph->weights = plan_weights(graph->storage, graph->steps * LANES);
    TRY(graph_place_arcs(graph, list, &tables));
    for (int64_t i = 0; i < graph->info.nodes; i++)
        graph->info.sinks += graph->degree[i] == 0;
    graph->info.fp64_bytes = 12 * graph->info.arcs + 4 * (graph->info.nodes + 1);
    graph->info.weight_formats =
        graph->weights.data ? format_set_of(MOPLA_FP64) | format_set_of(graph->weights.format) : 0;
done:
    host_release(ctx, tables.incoming);
    host_release(ctx, tables.outgoing);
    host_release(ctx, tables.rank);
    host_release(ctx, tables.place);
    return status;
}

static mopla_status create(mopla_context *ctx, const arc_list *list, const mopla_graph_options *options,
                           mopla_graph **created)
{
    PASS(host_check_capacity(ctx, "the graph",
                             42 * (double)list->edges.nodes + 5 * (double)list->edges.count));
    mopla_status status;
    mopla_graph *graph;
    graph_array arrays[GRAPH_ARRAYS];
    int moved = 0;
    PASS(HOST_NEW(ctx, 1, &graph));
    *graph = (mopla_graph){.ctx = context_retain(ctx), .info = MOPLA_GRAPH_INFO_INIT};
    TRY(choose_storage(graph, options, list->edges.nodes));
    TRY(arcs_check(ctx, list));
    TRY(assemble(graph, list));
    list_arrays(graph, arrays);
    for (; moved < GRAPH_ARRAYS; moved++) {
        if (array_data(arrays[moved]))
            TRY(move_to_device(ctx, arrays[moved].bytes, arrays[moved].pointer));
        graph->info.bytes += arrays[moved].bytes;
    }
    TRY(ctx->backend->memory->wait(ctx));
    *created = graph;
done:
    if (status != MOPLA_OK)
        release(graph, moved);
    return status;
}

mopla_status mopla_graph_create(mopla_context *ctx, const mopla_edges *edges,
                                const mopla_graph_options *options, mopla_graph **graph)
{
    PASS(BEGIN_CREATION(ctx, "graph", graph));
    PASS(context_check_alone(ctx, "graph"));
    mopla_status status;
    arc_list list;
    TRY(arcs_from_edges(ctx, edges, &list));
    TRY(create(ctx, &list, options, graph));
done:
    arcs_release(ctx, &list);
    return status;
}

mopla_status mopla_graph_create_from_csr(mopla_context *ctx, const mopla_csr *csr,
                                         const mopla_graph_options *options, mopla_graph **graph)
{
    PASS(BEGIN_CREATION(ctx, "graph", graph));
    PASS(context_check_alone(ctx, "graph"));
    mopla_status status;
    arc_list list;
    TRY(arcs_from_csr(ctx, csr, &list));
    TRY(create(ctx, &list, options, graph));
done:
    arcs_release(ctx, &list);
    return status;
}

mopla_status mopla_graph_describe(const mopla_graph *graph, mopla_graph_info *info)
{
    return graph ? sized_write(graph->ctx, "mopla_graph_info", &graph->info, info) : MOPLA_INVALID_INPUT;
}
