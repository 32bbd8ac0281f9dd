/* Putting each arc in its target's row. A batch of arcs is first sorted into buckets by target, so that one
 * thread owns each row and finds its place in the cache. Rows keep the caller's order on any number of
 * threads. */
#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/graph/graph.h"

enum { BATCHES = 8, SORTING_TASKS = 64, BUCKETS = 256, LEAST_ROUND = 4096, AHEAD = 16 };

typedef struct distributed_arc {
    int32_t source, target; /* by its new number, and by the caller's */
} distributed_arc;

typedef struct placing {
    const mopla_graph *graph;
    const arc_list *list;
    const node_tables *tables;
    int64_t first;            /* the batch's first edge */
    int64_t (*next)[BUCKETS]; /* for each task: its count, and then its place in the bucket */
    int64_t bucket_start[BUCKETS + 1];
    distributed_arc *distributed;
    double *weights;
} placing;

/* Neighbours share a bucket, and so a cache line of `place`. */
static int bucket_of(int32_t target)
{
    return target >> 6 & (BUCKETS - 1);
}

static void count_task(const void *data, parallel_task *task)
{
    const placing *p = data;
    int64_t *counts = memset(p->next[task->index], 0, sizeof *p->next);
    arc_chunk chunk;
    for (int64_t edge = p->first + task->begin; arcs_read(p->list, &edge, p->first + task->end, &chunk);)
        for (int k = 0; k < chunk.count; k++)
            counts[bucket_of(chunk.to[k])]++;
}

static void distribute_task(const void *data, parallel_task *task)
{
    const placing *p = data;
    const int32_t *rank = p->tables->rank;
    const long double *totals = p->weights ? p->tables->totals : NULL;
    int64_t *next = p->next[task->index];
    distributed_arc *distributed = p->distributed;
    arc_chunk chunk;
    for (int64_t edge = p->first + task->begin; arcs_read(p->list, &edge, p->first + task->end, &chunk);) {
        for (int k = 0; k < chunk.count; k++) /* a loop of its own has more loads in flight */
            chunk.from[k] = rank[chunk.from[k]];
        for (int k = 0; k < chunk.count; k++) {
            const int64_t at = next[bucket_of(chunk.to[k])]++;
            distributed[at] = (distributed_arc){chunk.from[k], chunk.to[k]};
            if (totals)
                p->weights[at] = chunk.weight[k] > 0 ? (double)(chunk.weight[k] / totals[chunk.from[k]]) : 0;
        }
    }
}

static void place_task(const void *data, parallel_task *task)
{
    const placing *p = data;
    const arc_blocks arcs = p->graph->arcs;
    const mopla_view weights = p->graph->weights;
    const distributed_arc *distributed = p->distributed;
    const int64_t first_sliced = arcs.first_step[arcs.pieces] * LANES;
    int64_t *place = p->tables->place;
    for (int64_t k = p->bucket_start[task->begin], end = p->bucket_start[task->end]; k < end; k++) {
        if (k + AHEAD < end)
            __builtin_prefetch(arcs.source + place[distributed[k + AHEAD].target], 1);
        const int64_t at = place[distributed[k].target];
        place[distributed[k].target] = at + (at < first_sliced ? 1 : LANES);
        arcs.source[at] = distributed[k].source;
        if (weights.data)
            mopla_store(weights.format, weights.planes, &weights, at, p->weights[k]);
    }
}

static void place_batch(placing *p, int64_t edges)
{
    const mopla_context *ctx = p->graph->ctx;
    const int64_t grain =
        CHUNK_EDGES * divide_up(max64(LEAST_ROUND, divide_up(edges, SORTING_TASKS)), CHUNK_EDGES);
    const int tasks = parallel_for(ctx, edges, grain, count_task, p);
    int64_t at = 0;
    for (int bucket = 0; bucket < BUCKETS; bucket++) {
        for (int task = 0; task < tasks; task++) {
            const int64_t count = p->next[task][bucket];
            p->next[task][bucket] = at;
            at += count;
        }
        p->bucket_start[bucket + 1] = at;
    }
    parallel_for(ctx, edges, grain, distribute_task, p);
    parallel_for(ctx, BUCKETS, 1, place_task, p);
}

static void pad_task(const void *data, parallel_task *task)
{
    const arc_blocks arcs = *(const arc_blocks *)data;
#pragma omp simd
    for (int64_t at = task->begin; at < task->end; at++)
        arcs.source[at] = (int32_t)arcs.nodes;
}

mopla_status graph_weigh(const mopla_graph *graph, const arc_list *list, node_tables *tables)
{
    PASS(HOST_NEW(graph->ctx, list->sources, &tables->totals));
    for (int64_t i = 0; i < list->sources; i++)
        tables->totals[tables->rank[i]] = list->edges.weight ? 0 : tables->outgoing[i];
    arc_chunk chunk;
    for (int64_t edge = 0; list->edges.weight && arcs_read(list, &edge, list->edges.count, &chunk);)
        for (int k = 0; k < chunk.count; k++)
            tables->totals[tables->rank[chunk.from[k]]] += chunk.weight[k];
    return MOPLA_OK;
}

static mopla_status prepare_weights(mopla_graph *graph, placing *p, int64_t batch_arcs)
{
    mopla_context *ctx = graph->ctx;
    char *data;
    PASS(HOST_NEW(ctx, view_bytes(&graph->weights), &data));
    ctx->host->memory->zero(ctx, graph->weights.data = data, (size_t)view_bytes(&graph->weights));
    return HOST_NEW(ctx, batch_arcs, &p->weights);
}

mopla_status graph_place_arcs(mopla_graph *graph, const arc_list *list, const node_tables *tables)
{
    mopla_context *ctx = graph->ctx;
    mopla_status status;
    placing p = {.graph = graph, .list = list, .tables = tables};
    const int64_t edges = list->edges.count, batch = CHUNK_EDGES * (edges / (BATCHES * CHUNK_EDGES) + 1),
                  batch_arcs = list->edges.undirected ? 2 * batch : batch;
    TRY(HOST_NEW(ctx, (graph->steps + 1) * LANES, &graph->arcs.source));
    TRY(HOST_NEW(ctx, min64(SORTING_TASKS, divide_up(batch, LEAST_ROUND)), &p.next));
    TRY(HOST_NEW(ctx, batch_arcs, &p.distributed));
    if (list->edges.weight)
        TRY(prepare_weights(graph, &p, batch_arcs));
    parallel_for(ctx, graph->steps * LANES, 16384, pad_task, &graph->arcs);
    for (; p.first < edges; p.first += batch)
        place_batch(&p, min64(batch, edges - p.first));
done:
    host_release(ctx, p.next);
    host_release(ctx, p.distributed);
    host_release(ctx, p.weights);
    return status;
}
