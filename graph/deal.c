/* The arcs go in rounds, through buffers that are small beside the graph. */
#include "graph/deal.h"

#include "core/memory.h"
#include "core/route.h"
#include "sparse/rows.h"

enum { ROUND_EDGES = 1 << 18, AHEAD = 16 };

/* It travels without the weight if there is none. */
typedef struct arc {
    int64_t from, to;
    double weight;
} arc;

typedef struct mailbox {
    char *arcs;
    int64_t capacity;
} mailbox;

typedef struct dealing {
    mopla_context *ctx;
    const arc_list *given;
    spread nodes;
    int ranks;
    int64_t *starts, *next;
    int64_t row; /* of a CSR: not after the round's first edge */
    size_t arc_bytes;
    mailbox leaving, arrived;
    ghost_table *ghosts;
    triplets kept;
    uint8_t *waiting;
} dealing;

MOPLA_INLINE void take(const dealing *d, arc a, int64_t *next, char *arcs)
{
    const int64_t at = next[spread_owner(d->starts, d->ranks, a.to)]++;
    if (arcs)
        memcpy(arcs + (size_t)at * d->arc_bytes, &a, offsetof(arc, weight));
    if (arcs && d->arc_bytes == sizeof a)
        ((arc *)arcs)[at].weight = a.weight;
}

/* Count each rank's arcs among these edges in next[rank] or, given a place, put them there. Returns the last
 * row. */
MOPLA_INLINE int64_t sort_out(const dealing d, int64_t begin, int64_t end, int64_t *next, char *arcs)
{
    const mopla_edges edges = d.given->edges;
    const int64_t *row_start = d.given->row_start;
    int64_t row = d.row;
    for (int64_t k = begin; k < min64(end, edges.count); k++) {
        while (row_start && row_start[row + 1] <= k)
            row++;
        const arc a = {
            row_start ? d.given->first_row + row : index_at(edges.from, edges.index_bits, k) - edges.base,
            index_at(edges.to, edges.index_bits, k) - edges.base, edges.weight ? edges.weight[k] : 1};
        take(&d, a, next, arcs);
        if (edges.undirected && a.from != a.to)
            take(&d, (arc){a.to, a.from, a.weight}, next, arcs);
    }
    return row;
}

static mopla_status make_room(const dealing *d, int64_t count, mailbox *box)
{
    if (box->arcs && count <= box->capacity)
        return MOPLA_OK;
    box->capacity = count + count / 4;
    return HOST_RESIZE(d->ctx, 0, box->capacity * (int64_t)d->arc_bytes, &box->arcs);
}

/* Arcs from ghosts are listed first and looked up after, so that neither loop has a branch to guess. */
static mopla_status keep_chunk(dealing *d, const char *arcs, int count)
{
    const spread nodes = d->nodes;
    const triplets kept = d->kept;
    int64_t sources[CHUNK_EDGES], places[CHUNK_EDGES];
    int far = 0;
    for (int64_t k = kept.count; k < kept.count + count; k++, arcs += d->arc_bytes) {
        int64_t ends[2];
        memcpy(ends, arcs, sizeof ends);
        kept.row[k] = (int32_t)(ends[0] - nodes.first);
        kept.column[k] = (int32_t)(ends[1] - nodes.first);
        if (kept.value)
            kept.value[k] = ((const arc *)arcs)->weight;
        sources[far] = ends[0];
        places[far] = k;
        far += (uint64_t)(ends[0] - nodes.first) >= (uint64_t)nodes.own;
    }
    d->kept.count += count;
    for (int k = 0; k < far; k++) {
        int32_t ghost;
        if (k + AHEAD < far)
            ghost_prefetch(d->ghosts, sources[k + AHEAD]);
        PASS(ghost_meet(d->ctx, d->ghosts, sources[k], &ghost));
        kept.row[places[k]] = (int32_t)(nodes.own + 1 + ghost);
        d->waiting[kept.column[places[k]]] = 1;
    }
    return nodes.own + d->ghosts->count < MAX_DIMENSION
               ? MOPLA_OK
               : INVALID(d->ctx, "a rank's nodes and the sources of their arcs pass the limit of %d",
                         MAX_DIMENSION);
}

static mopla_status deal_round(dealing *d, int64_t first)
{
    mopla_context *ctx = d->ctx;
    mopla_status status;
    route r;
    TRY(route_begin(ctx, &r));
    sort_out(*d, first, first + ROUND_EDGES, r.out + 1, NULL);
    TRY(route_connect(ctx, true, &r));
    status = make_room(d, r.sent, &d->leaving);
    TRY(context_agree(ctx, status == MOPLA_OK ? make_room(d, r.received, &d->arrived) : status));
    memcpy(d->next, r.out, (size_t)d->ranks * sizeof *d->next);
    d->row = sort_out(*d, first, first + ROUND_EDGES, d->next, d->leaving.arcs);
    route_carry(ctx, &r, false, d->arc_bytes, d->leaving.arcs, d->arrived.arcs);
    for (int64_t k = 0; k < r.received && status == MOPLA_OK; k += CHUNK_EDGES)
        status = keep_chunk(d, d->arrived.arcs + (size_t)k * d->arc_bytes,
                            (int)min64(CHUNK_EDGES, r.received - k));
    status = context_agree(ctx, status);
done:
    route_release(ctx, &r);
    return status;
}

static mopla_status prepare(dealing *d, bool weighted)
{
    mopla_context *ctx = d->ctx;
    const mopla_edges *edges = &d->given->edges;
    PASS(context_agree(ctx, weighted && !edges->weight && edges->count > 0
                                ? INVALID(ctx, "the edges have no weights, but another rank's have")
                                : HOST_NEW(ctx, d->ranks, &d->next)));
    PASS(spread_list_starts(ctx, d->nodes, &d->starts));
    sort_out(*d, 0, edges->count, memset(d->next, 0, (size_t)d->ranks * sizeof *d->next), NULL);
    ctx->communicator->tally(ctx, TALLY_SUM, d->next, d->ranks);
    PASS(context_agree(ctx, triplets_resize(ctx, d->next[context_rank(ctx)], weighted, &d->kept)));
    PASS(context_agree(ctx, HOST_NEW(ctx, d->nodes.own, &d->waiting)));
    memset(d->waiting, 0, (size_t)d->nodes.own);
    return MOPLA_OK;
}

mopla_status arcs_deal(mopla_context *ctx, const arc_list *given, spread nodes, ghost_table *ghosts,
                       arc_list *own)
{
    const bool weighted = context_tally(ctx, TALLY_MOST, given->edges.weight != NULL);
    const int64_t most_edges = context_tally(ctx, TALLY_MOST, given->edges.count);
    dealing d = {ctx,
                 given,
                 nodes,
                 context_ranks(ctx),
                 .arc_bytes = weighted ? sizeof(arc) : offsetof(arc, weight),
                 .ghosts = ghosts};
    mopla_status status = prepare(&d, weighted);
    for (int64_t first = 0; first < most_edges && status == MOPLA_OK; first += ROUND_EDGES)
        status = deal_round(&d, first);
    *own =
        (arc_list){mopla_edges_from_int32(nodes.own, d.kept.count, d.kept.row, d.kept.column, d.kept.value),
                   .copies = {d.kept.row, d.kept.column, d.kept.value},
                   .sources = nodes.own + 1 + ghosts->count, .waiting = d.waiting};
    void *const arrays[] = {d.starts, d.next, d.leaving.arcs, d.arrived.arcs};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        host_release(ctx, arrays[i]);
    return status;
}
