#include "sparse/graph/arcs.h"

#include <float.h>
#include <inttypes.h>

#include "core/distributed/distribution.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/csr/host_csr.h"

void arcs_release(mopla_context *ctx, arc_list *list)
{
    host_release(ctx, list->row_start);
    host_release(ctx, list->waiting);
    for (int k = 0; k < 3; k++)
        host_release(ctx, list->copies[k]);
}

static mopla_status bring_to_host(mopla_context *ctx, arc_list *list)
{
    mopla_edges *edges = &list->edges;
    const int64_t most = (int64_t)MAX_DIMENSION * context_ranks(ctx);
    list->sources = edges->nodes;
    if (edges->nodes < 1 || edges->nodes > most)
        return edges->nodes == 0
                   ? INVALID(ctx, "the graph is empty: it has no nodes")
                   : INVALID(ctx, "a graph has 1 to %" PRId64 " nodes, not %" PRId64, most, edges->nodes);
    if (edges->count > 0 && (!edges->to || !(edges->from || list->row_start)))
        return INVALID(ctx, "the graph has edges, but an array of their nodes is NULL");
    const void *weight = edges->weight;
    PASS(fetch_to_host(ctx, edges->count, edges->index_bits, &edges->from, &list->copies[0]));
    PASS(fetch_to_host(ctx, edges->count, edges->index_bits, &edges->to, &list->copies[1]));
    PASS(fetch_to_host(ctx, edges->count, 64, &weight, &list->copies[2]));
    edges->weight = weight;
    return MOPLA_OK;
}

mopla_status arcs_from_edges(mopla_context *ctx, const mopla_edges *given, arc_list *list)
{
    *list = (arc_list){.edges.size = sizeof *given};
    const mopla_edges *edges = &list->edges;
    if (!given)
        return INVALID(ctx, "the edges are NULL");
    PASS(sized_read(ctx, "mopla_edges", given, &list->edges));
    if (edges->index_bits != 32 && edges->index_bits != 64)
        return INVALID(ctx, "node numbers have 32 or 64 bits, not %d", edges->index_bits);
    if (edges->base != 0 && edges->base != 1)
        return INVALID(ctx, "nodes are counted from 0 or 1, not from %d", edges->base);
    if (edges->count < 0)
        return INVALID(ctx, "the number of edges is %" PRId64, edges->count);
    return bring_to_host(ctx, list);
}

mopla_status arcs_from_csr(mopla_context *ctx, const mopla_csr *given, arc_list *list)
{
    *list = (arc_list){0};
    mopla_csr csr;
    PASS(context_agree(ctx, csr_read_description(ctx, given, &csr)));
    const distribution rows = distribution_of_shares(ctx, csr.rows);
    list->rows = rows.own;
    list->first_row = rows.first;
    if (rows.total != csr.cols)
        return INVALID(ctx, "the matrix is %" PRId64 " x %" PRId64 ", and a graph needs a square one",
                       rows.total, csr.cols);
    PASS(csr_import_starts(ctx, &csr, rows.first, &list->row_start));
    list->edges = (mopla_edges){.nodes = csr.cols,
                                .count = list->row_start[csr.rows],
                                .to = csr.column,
                                .weight = csr.value,
                                .index_bits = csr.column_bits,
                                .base = csr.base,
                                .undirected = csr.triangles == MOPLA_TRIANGLES_ONE};
    return bring_to_host(ctx, list);
}

static int64_t row_of(const arc_list *list, int64_t edge)
{
    int64_t low = 0, high = list->rows - 1;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (list->row_start[middle + 1] <= edge)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

MOPLA_INLINE bool is_node(const mopla_edges *edges, int bits, const void *nodes, int64_t k)
{
    return (uint64_t)index_at(nodes, bits, k) - (uint64_t)edges->base < (uint64_t)edges->nodes;
}

MOPLA_INLINE int64_t find_invalid_among(int bits, const mopla_edges edges, int64_t begin, int64_t end)
{
    for (int64_t k = begin; k < end; k++)
        if (!is_node(&edges, bits, edges.to, k) || (edges.from && !is_node(&edges, bits, edges.from, k)) ||
            (edges.weight && !(edges.weight[k] >= 0 && edges.weight[k] <= DBL_MAX)))
            return k;
    return -1;
}

static int64_t find_invalid(const void *job, int64_t begin, int64_t end)
{
    const mopla_edges *edges = job;
    return edges->index_bits == 32 ? find_invalid_among(32, *edges, begin, end)
                                   : find_invalid_among(64, *edges, begin, end);
}

mopla_status arcs_check(mopla_context *ctx, const arc_list *list)
{
    const mopla_edges *edges = &list->edges;
    const int bits = edges->index_bits;
    const int64_t k = parallel_find(ctx, edges->count, 16384, find_invalid, edges);
    if (k < 0)
        return MOPLA_OK;
    context_set_message(ctx, "edge %" PRId64 ", from node %" PRId64 " to node %" PRId64 ",", k + 1,
                        edges->from ? index_at(edges->from, bits, k)
                                    : list->first_row + row_of(list, k) + edges->base,
                        index_at(edges->to, bits, k));
    if (is_node(edges, bits, edges->to, k) && (!edges->from || is_node(edges, bits, edges->from, k)))
        return INVALID(ctx, "%s has the weight %g, but weights must be finite and not negative", ctx->message,
                       edges->weight[k]);
    return INVALID(ctx, "%s leaves the graph, whose nodes are %d to %" PRId64, ctx->message, edges->base,
                   edges->nodes + edges->base - 1);
}

static void read_nodes(const mopla_edges *edges, const void *array, int64_t first, int count, int32_t *nodes)
{
    const int base = edges->base;
    if (edges->index_bits == 32) {
#pragma omp simd
        for (int k = 0; k < count; k++)
            nodes[k] = ((const int32_t *)array)[first + k] - base;
        return;
    }
#pragma omp simd
    for (int k = 0; k < count; k++)
        nodes[k] = (int32_t)(((const int64_t *)array)[first + k] - base);
}

bool arcs_read(const arc_list *list, int64_t *next, int64_t end, arc_chunk *chunk)
{
    const mopla_edges *edges = &list->edges;
    const int64_t first = *next;
    const int count = chunk->count = (int)min64(end - first, CHUNK_EDGES);
    if (count <= 0)
        return false;
    *next += count;
    read_nodes(edges, edges->to, first, count, chunk->to);
    if (edges->weight)
        memcpy(chunk->weight, edges->weight + first, (size_t)count * sizeof *chunk->weight);
    if (edges->from)
        read_nodes(edges, edges->from, first, count, chunk->from);
    else
        for (int64_t row = row_of(list, first), k = 0; k < count; row++)
            for (const int64_t stop = min64(list->row_start[row + 1] - first, count); k < stop; k++)
                chunk->from[k] = (int32_t)row;
    for (int k = 0; edges->undirected && k < count; k++) {
        chunk->from[chunk->count] = chunk->to[k];
        chunk->to[chunk->count] = chunk->from[k];
        chunk->weight[chunk->count] = edges->weight ? chunk->weight[k] : 1;
        chunk->count += chunk->from[k] != chunk->to[k];
    }
    return true;
}
