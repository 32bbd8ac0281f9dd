#include "graph/deal.h"

#include "core/memory.h"
#include "core/route.h"
#include "sparse/rows.h"

/* It travels without the weight if there is none. */
typedef struct arc {
    int64_t from, to;
    double weight;
} arc;

typedef struct dealing {
    mopla_context *ctx;
    const arc_list *given;
    spread nodes;
    int ranks, rank;
    int64_t *starts;
    route route;
    size_t arc_bytes;
    char *leaving, *arrived;
    int64_t *next; /* for each rank: the count of its arcs, and then the place of the next */
    ghost_table *ghosts;
    triplets kept;
    uint8_t *waiting;
} dealing;

MOPLA_INLINE mopla_status keep(dealing *d, arc a)
{
    const int64_t k = d->kept.count++, place = spread_place(d->nodes, a.from), to = a.to - d->nodes.first;
    int32_t ghost = 0;
    if (place < 0)
        PASS(ghost_meet(d->ctx, d->ghosts, a.from, &ghost));
    d->kept.row[k] = (int32_t)(place < 0 ? d->nodes.own + 1 + ghost : place);
    d->kept.column[k] = (int32_t)to;
    d->waiting[to] |= place < 0;
    if (d->kept.value)
        d->kept.value[k] = a.weight;
    return MOPLA_OK;
}

MOPLA_INLINE mopla_status take(bool counts, dealing *d, arc a)
{
    const int owner = spread_owner(d->starts, d->ranks, a.to);
    const int64_t at = d->next[owner]++;
    if (counts)
        return MOPLA_OK;
    if (owner == d->rank)
        return keep(d, a);
    char *place = d->leaving + (size_t)at * d->arc_bytes;
    memcpy(place, &a, offsetof(arc, weight));
    if (d->kept.value)
        memcpy(place + offsetof(arc, weight), &a.weight, sizeof a.weight);
    return MOPLA_OK;
}

MOPLA_INLINE mopla_status take_all(bool counts, dealing *d)
{
    const mopla_edges edges = d->given->edges;
    const int64_t *row_start = d->given->row_start;
    for (int64_t k = 0, row = 0; k < edges.count; k++) {
        while (row_start && row_start[row + 1] <= k)
            row++;
        const arc a = {row_start ? d->given->first_row + row : index_at(edges.from, edges.index_bits, k) - edges.base,
                       index_at(edges.to, edges.index_bits, k) - edges.base, edges.weight ? edges.weight[k] : 1};
        PASS(take(counts, d, a));
        if (edges.undirected && a.from != a.to)
            PASS(take(counts, d, (arc){a.to, a.from, a.weight}));
    }
    return MOPLA_OK;
}

/* Keep the given arcs that stay, and line up the others. */
static mopla_status sort_out(dealing *d, int64_t staying, bool weighted)
{
    mopla_context *ctx = d->ctx;
    PASS(triplets_resize(ctx, staying + d->route.received, weighted, &d->kept));
    PASS(HOST_NEW(ctx, d->route.sent * (int64_t)d->arc_bytes, &d->leaving));
    PASS(HOST_NEW(ctx, d->route.received * (int64_t)d->arc_bytes, &d->arrived));
    PASS(HOST_NEW(ctx, d->nodes.own, &d->waiting));
    memset(d->waiting, 0, (size_t)d->nodes.own);
    memcpy(d->next, d->route.out, (size_t)d->ranks * sizeof *d->next);
    return take_all(false, d);
}

static mopla_status keep_arrivals(dealing *d)
{
    for (int64_t k = 0; k < d->route.received; k++) {
        const char *place = d->arrived + (size_t)k * d->arc_bytes;
        arc a = {0};
        memcpy(&a, place, offsetof(arc, weight));
        if (d->kept.value)
            memcpy(&a.weight, place + offsetof(arc, weight), sizeof a.weight);
        PASS(keep(d, a));
    }
    return d->nodes.own + d->ghosts->count < MAX_DIMENSION
               ? MOPLA_OK
               : INVALID(d->ctx, "a rank's nodes and the sources of their arcs pass the limit of %d", MAX_DIMENSION);
}

mopla_status arcs_deal(mopla_context *ctx, const arc_list *given, spread nodes, ghost_table *ghosts, arc_list *own)
{
    mopla_status status;
    const bool weighted = context_tally(ctx, TALLY_MOST, given->edges.weight != NULL);
    dealing d = {ctx, given, nodes, context_ranks(ctx), context_rank(ctx),
                 .arc_bytes = weighted ? sizeof(arc) : offsetof(arc, weight), .ghosts = ghosts};
    TRY(context_agree(ctx, weighted && !given->edges.weight && given->edges.count > 0
                               ? INVALID(ctx, "the edges have no weights, but another rank's have")
                               : HOST_NEW(ctx, d.ranks, &d.next)));
    TRY(spread_list_starts(ctx, nodes, &d.starts));
    TRY(route_begin(ctx, &d.route));
    memset(d.next, 0, (size_t)d.ranks * sizeof *d.next);
    TRY(take_all(true, &d));
    for (int k = 0; k < d.ranks; k++)
        d.route.out[k + 1] = k == d.rank ? 0 : d.next[k];
    TRY(route_connect(ctx, true, &d.route));
    TRY(context_agree(ctx, sort_out(&d, d.next[d.rank], weighted)));
    route_carry(ctx, &d.route, false, d.arc_bytes, d.leaving, d.arrived);
    TRY(context_agree(ctx, keep_arrivals(&d)));
done:
    *own = (arc_list){mopla_edges_from_int32(nodes.own, d.kept.count, d.kept.row, d.kept.column, d.kept.value),
                      .copies = {d.kept.row, d.kept.column, d.kept.value},
                      .sources = nodes.own + 1 + ghosts->count, .waiting = d.waiting};
    route_release(ctx, &d.route);
    void *const arrays[] = {d.starts, d.next, d.leaving, d.arrived};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        host_release(ctx, arrays[i]);
    return status;
}
