/* From the degrees to the nodes' new numbers, and the blocks that will hold their arcs. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/graph/graph.h"

enum {
    CLASSES = 33,                    /* of out-degree, by powers of two */
    WINDOW_NODES = 4096,             /* of a local graph are sorted together */
    CACHED_NODES = 8 * WINDOW_NODES, /* fewer gain nothing from windows */
    WAITING_KEYS = CLASSES * (LONGEST_LANE + 2),
    KEYS = 2 * WAITING_KEYS,
    MOST_COUNTERS = 4 /* threads with tables of their own, for each of the two degrees */
};

typedef struct count_job {
    const arc_list *list;
    uint32_t *counts[2]; /* a table for each share of the edges: incoming, and outgoing */
    int64_t shares;
} count_job;

static int count_near(const arc_chunk *chunk)
{
    int near = 0;
    for (int k = 0; k < chunk->count; k++)
        near += abs(chunk->from[k] - chunk->to[k]) < WINDOW_NODES;
    return near;
}

static void count_task(const void *data, parallel_task *task)
{
    const count_job *job = data;
    const mopla_edges *edges = &job->list->edges;
    const int64_t share = task->index / 2, length = divide_up(edges->count, job->shares);
    uint32_t *counts = job->counts[task->index % 2] + share * job->list->sources;
    arc_chunk chunk;
    const int32_t *nodes = task->index % 2 ? chunk.from : chunk.to;
    memset(counts, 0, (size_t)job->list->sources * sizeof *counts);
    for (int64_t next = share * length;
         arcs_read(job->list, &next, min64((share + 1) * length, edges->count), &chunk);) {
        for (int k = 0; k < chunk.count; k++) /* increments may alias, which keeps few misses in flight */
            __builtin_prefetch(counts + nodes[k], 1);
        for (int k = 0; k < chunk.count; k++)
            counts[nodes[k]]++;
        task->sums[0] += chunk.count;
        task->sums[1] += task->index % 2 ? count_near(&chunk) : 0;
    }
}

static void merge_task(const void *data, parallel_task *task)
{
    const count_job *job = data;
    for (int side = 0; side < 2; side++) {
        uint32_t *counts = job->counts[side];
        int64_t total = 0;
        for (int64_t i = task->begin; i < task->end; i++) {
            for (int64_t share = 1; share < job->shares; share++)
                counts[i] += counts[share * job->list->sources + i];
            total += counts[i];
        }
        task->sums[0] += (double)total;
    }
}

static mopla_status count_degrees(mopla_graph *graph, const arc_list *list, node_tables *tables)
{
    mopla_context *ctx = graph->ctx;
    const int64_t n = list->sources;
    const int64_t shares =
        max64(1, min64(min64(ctx->threads / 2, MOST_COUNTERS), list->edges.count / (4 * n)));
    double sums[2], counted; /* the ends of arcs, and the arcs between near nodes */
    PASS(HOST_NEW(ctx, shares * n, &tables->incoming));
    PASS(HOST_NEW(ctx, shares * n, &tables->outgoing));
    const count_job job = {list, {tables->incoming, tables->outgoing}, shares};
    parallel_sum(ctx, 2 * shares, 1, count_task, &job, sums, 2);
    parallel_sum(ctx, n, 16384, merge_task, &job, &counted, 1);
    graph->info.arcs = (int64_t)sums[0] / 2;
    graph->is_local = graph->arcs.nodes > CACHED_NODES && 2 * sums[1] > (double)graph->info.arcs;
    return counted == sums[0] ? MOPLA_OK
                              : INVALID(ctx, "a node has more than the limit of %u arcs", UINT32_MAX);
}

/* Rows of one length come together, so that slices have almost no padding. Those that need nothing from
 * other processes come last. */
static int key_of(const node_tables *tables, const uint8_t *waiting, bool by_class, int64_t node)
{
    const uint32_t incoming = tables->incoming[node], outgoing = tables->outgoing[node];
    const int class = !by_class ? 0 : outgoing ? __builtin_clz(outgoing) : CLASSES - 1;
    return incoming > LONGEST_LANE ? class
                                   : (waiting && !waiting[node] ? WAITING_KEYS : 0) + CLASSES +
                                         class * (LONGEST_LANE + 1) + (LONGEST_LANE - (int)incoming);
}

/* The first keys of the three parts of the order: the hubs, the other nodes that wait for a halo, and the
 * rest. */
static const int part_keys[] = {0, CLASSES, WAITING_KEYS, KEYS};

/* Number the caller's nodes from `begin` to `end` by their keys. Each part goes on from its `place`. */
static void number_window(mopla_graph *graph, const uint8_t *waiting, const node_tables *tables,
                          int64_t begin, int64_t end, int32_t place[3])
{
    int32_t next[KEYS] = {0};
    for (int64_t node = begin; node < end; node++)
        next[key_of(tables, waiting, !graph->is_local, node)]++;
    for (int part = 0; part < 3; part++)
        for (int key = part_keys[part]; key < part_keys[part + 1]; key++) {
            place[part] += next[key];
            next[key] = place[part] - next[key];
        }
    for (int64_t node = begin; node < end; node++) {
        const int32_t rank = tables->rank[node] = next[key_of(tables, waiting, !graph->is_local, node)]++;
        graph->number[rank] = (int32_t)node;
        graph->degree[rank] = tables->outgoing[node];
    }
}

static void number_nodes(mopla_graph *graph, const uint8_t *waiting, const node_tables *tables)
{
    const int64_t n = graph->arcs.nodes, window = graph->is_local ? WINDOW_NODES : n;
    int32_t place[3] = {0};
    for (int64_t node = 0; node < n; node++) {
        const int key = key_of(tables, waiting, false, node);
        place[1] += key < part_keys[1];
        place[2] += key < part_keys[2];
    }
    graph->info.hubs = graph->arcs.hubs = place[1];
    graph->waiting = place[2];
    for (int64_t begin = 0; begin < n; begin += window)
        number_window(graph, waiting, tables, begin, min64(begin + window, n), place);
}

static int64_t steps_of_hub(const mopla_graph *graph, const node_tables *tables, int64_t hub)
{
    return divide_up(tables->incoming[graph->number[hub]], LANES);
}

static mopla_status lay_out(mopla_graph *graph, const node_tables *tables)
{
    arc_blocks *arcs = &graph->arcs;
    PASS(HOST_NEW(graph->ctx, arcs->hubs + 1, &arcs->first_piece));
    for (int64_t hub = 0; hub < arcs->hubs; hub++) {
        arcs->first_piece[hub] = arcs->pieces;
        arcs->pieces += divide_up(steps_of_hub(graph, tables, hub), PIECE_STEPS);
    }
    arcs->first_piece[arcs->hubs] = arcs->pieces;
    arcs->slices = divide_up(arcs->nodes - arcs->hubs, LANES);
    PASS(HOST_NEW(graph->ctx, arcs->pieces + arcs->slices + 1, &arcs->first_step));

    int64_t *block = arcs->first_step, step = 0;
    for (int64_t hub = 0; hub < arcs->hubs; hub++) {
        tables->place[graph->number[hub]] = step * LANES;
        const int64_t end = step + steps_of_hub(graph, tables, hub);
        for (; step < end; step = min64(step + PIECE_STEPS, end))
            *block++ = step;
    }
    for (int64_t first = arcs->hubs; first < arcs->nodes; first += LANES) {
        int64_t width = 0;
        for (int lane = 0; lane < min64(LANES, arcs->nodes - first); lane++) {
            const int32_t node = graph->number[first + lane];
            tables->place[node] = step * LANES + lane;
            width = max64(width, tables->incoming[node]);
        }
        *block++ = step;
        step += width;
    }
    graph->steps = *block = step;
    return MOPLA_OK;
}

mopla_status graph_order(mopla_graph *graph, const arc_list *list, node_tables *tables)
{
    mopla_context *ctx = graph->ctx;
    const int64_t n = graph->arcs.nodes = list->edges.nodes;
    PASS(count_degrees(graph, list, tables));
    PASS(HOST_NEW(ctx, list->sources, &tables->rank));
    PASS(HOST_NEW(ctx, n, &tables->place));
    PASS(HOST_NEW(ctx, n, &graph->number));
    PASS(HOST_NEW(ctx, n, &graph->degree));
    number_nodes(graph, list->waiting, tables);
    return lay_out(graph, tables);
}
