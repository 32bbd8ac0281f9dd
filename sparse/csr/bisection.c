/* Recursive bisection by level sets (Simon 1991). A piece is ordered breadth first from a pseudo-peripheral
 * node, and cut where the weights are as the numbers of parts on the two sides. The time is the edges times
 * log(parts). */
#include "sparse/csr/bisection.h"

#include "core/memory.h"

enum { SWEEPS = 3 }; /* each starts where the last one ended */

typedef struct bisection {
    const host_csr *graph;
    const int32_t *first_row;
    int64_t *part;      /* the first part of the piece that a node is in, or -1 once a sweep has met it */
    int64_t most_edges; /* a node with more, such as a constraint, would bring all others into one level */
} bisection;

static int64_t weight_of(const bisection *b, int32_t node)
{
    return (b->first_row[node + 1] - b->first_row[node]) * (row_length(b->graph, node) + 1);
}

/* Order the piece breadth first, one connected part after another. Each starts from its last node in the
 * order before, which is the farthest from that sweep's start. */
static void sweep(const bisection *b, int64_t piece, int64_t count, int32_t *nodes, int32_t *queue)
{
    const host_csr *graph = b->graph;
    for (int64_t head = 0, tail = 0, seed = count; tail < count; head++) {
        if (head == tail) {
            while (b->part[nodes[--seed]] != piece)
                continue;
            b->part[queue[tail++] = nodes[seed]] = -1;
        }
        const int32_t node = queue[head];
        if (row_length(graph, node) > b->most_edges)
            continue;
        for (int64_t e = graph->start[node]; e < graph->start[node + 1]; e++)
            if (b->part[graph->column[e]] == piece && row_length(graph, graph->column[e]) <= b->most_edges)
                b->part[queue[tail++] = graph->column[e]] = -1;
    }
    for (int64_t k = 0; k < count; k++)
        b->part[nodes[k] = queue[k]] = piece;
}

// NOLINTNEXTLINE(misc-no-recursion): the depth is log(parts)
static void bisect(const bisection *b, int first_part, int parts, int64_t count, int32_t *nodes,
                   int32_t *queue)
{
    if (parts == 1)
        return;
    for (int k = 0; k < SWEEPS; k++)
        sweep(b, first_part, count, nodes, queue);
    const int lower = parts / 2;
    int64_t total = 0, cut = 0;
    for (int64_t k = 0; k < count; k++)
        total += weight_of(b, nodes[k]);
    for (int64_t left = total / parts * lower; cut < count && 2 * left >= weight_of(b, nodes[cut]); cut++)
        left -= weight_of(b, nodes[cut]);
    for (int64_t k = cut; k < count; k++)
        b->part[nodes[k]] = first_part + lower;
    bisect(b, first_part, lower, cut, nodes, queue);
    bisect(b, first_part + lower, parts - lower, count - cut, nodes + cut, queue);
}

mopla_status graph_bisect(mopla_context *ctx, const host_csr *graph, const int32_t *first_row, int parts,
                          int64_t *part)
{
    const int64_t count = graph->rows;
    const bisection b = {graph, first_row, part, 100 + 20 * rows_entries(graph) / max64(count, 1)};
    int32_t *nodes;
    PASS(HOST_NEW(ctx, 2 * count, &nodes));
    for (int32_t node = 0; node < count; node++) {
        nodes[node] = node;
        part[node] = 0;
    }
    bisect(&b, 0, parts, count, nodes, nodes + count);
    host_release(ctx, nodes);
    return MOPLA_OK;
}
