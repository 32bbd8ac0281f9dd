/* Sending arcs to the owners of their targets. They go in rounds, through buffers that stay in the cache. */
#include "sparse/graph/distribute.h"

#include "core/distributed/comm_pattern.h"
#include "core/memory.h"
#include "sparse/csr/host_csr.h"

enum { LEAST_ROUND = 1 << 15, EDGES_A_MESSAGE = 1024, AHEAD = 16 };

typedef struct arc {
    int64_t from, to;
    double weight;
} arc;

/* An arc travels as its source and its place among the receiver's nodes; then its weight, if there is one. */
enum { TARGET_AT = 8, WEIGHT_AT = 12, WEIGHTED_BYTES = 20 };

typedef struct mailbox {
    char *arcs;
    int64_t capacity;
} mailbox;

typedef struct arc_exchange {
    mopla_context *ctx;
    const arc_list *given;
    distribution nodes;
    int ranks;
    int64_t *starts, *next;
    int64_t row; /* of a CSR: not after the round's first edge */
    size_t arc_bytes;
    mailbox leaving, arrived;
    ghost_table *ghosts;
    triplets kept;
    uint8_t *waiting;
} arc_exchange;

static int64_t round_edges(const arc_exchange *d)
{
    return max64(LEAST_ROUND, (int64_t)EDGES_A_MESSAGE * d->ranks);
}

MOPLA_INLINE void take(const arc_exchange *d, arc a, int64_t *restrict next, char *restrict arcs)
{
    const int owner = distribution_owner(d->starts, d->ranks, a.to);
    const int64_t at = next[owner]++;
    if (!arcs)
        return;
    char *slot = arcs + (size_t)at * d->arc_bytes;
    const int32_t target = (int32_t)(a.to - d->starts[owner]);
    memcpy(slot, &a.from, sizeof a.from);
    memcpy(slot + TARGET_AT, &target, sizeof target);
    if (d->arc_bytes == WEIGHTED_BYTES)
        memcpy(slot + WEIGHT_AT, &a.weight, sizeof a.weight);
}

/* Count each rank's arcs among these edges in next[rank] or, given a place, put them there. Returns the last
 * row. */
MOPLA_INLINE int64_t sort_edges(int bits, const arc_exchange d, int64_t begin, int64_t end,
                                int64_t *restrict next, char *restrict arcs)
{
    const mopla_edges edges = d.given->edges;
    const int64_t *row_start = d.given->row_start;
    int64_t row = d.row;
    for (int64_t k = begin; k < min64(end, edges.count); k++) {
        while (row_start && row_start[row + 1] <= k)
            row++;
        const arc a = {row_start ? d.given->first_row + row : index_at(edges.from, bits, k) - edges.base,
                       index_at(edges.to, bits, k) - edges.base, edges.weight ? edges.weight[k] : 1};
        take(&d, a, next, arcs);
        if (edges.undirected && a.from != a.to)
            take(&d, (arc){a.to, a.from, a.weight}, next, arcs);
    }
    return row;
}

MOPLA_INLINE int64_t sort_out(const arc_exchange *d, int64_t begin, int64_t end, int64_t *next, char *arcs)
{
    return d->given->edges.index_bits == 32 ? sort_edges(32, *d, begin, end, next, arcs)
                                            : sort_edges(64, *d, begin, end, next, arcs);
}

static mopla_status make_room(const arc_exchange *d, int64_t count, mailbox *box)
{
    if (box->arcs && count <= box->capacity)
        return MOPLA_OK;
    box->capacity = count + count / 4;
    return HOST_RESIZE(d->ctx, 0, box->capacity * (int64_t)d->arc_bytes, &box->arcs);
}

/* Arcs from ghosts are listed first and looked up after, so that neither loop has a branch to guess. */
static mopla_status keep_chunk(arc_exchange *d, const char *arcs, int count)
{
    const distribution nodes = d->nodes;
    const triplets kept = d->kept;
    int64_t sources[CHUNK_EDGES], places[CHUNK_EDGES];
    int remote = 0;
    for (int64_t k = kept.count; k < kept.count + count; k++, arcs += d->arc_bytes) {
        int64_t source;
        memcpy(&source, arcs, sizeof source);
        kept.row[k] = (int32_t)(source - nodes.first);
        memcpy(&kept.column[k], arcs + TARGET_AT, sizeof *kept.column);
        if (kept.value)
            memcpy(&kept.value[k], arcs + WEIGHT_AT, sizeof *kept.value);
        sources[remote] = source;
        places[remote] = k;
        remote += (uint64_t)(source - nodes.first) >= (uint64_t)nodes.own;
    }
    d->kept.count += count;
    for (int k = 0; k < remote; k++) {
        int32_t ghost;
        if (k + AHEAD < remote)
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

static mopla_status distribute_round(arc_exchange *d, int64_t first)
{
    mopla_context *ctx = d->ctx;
    mopla_status status;
    comm_pattern r;
    TRY(comm_pattern_begin(ctx, &r));
    sort_out(d, first, first + round_edges(d), r.out + 1, NULL);
    TRY(comm_pattern_connect(ctx, true, &r));
    status = make_room(d, r.sent, &d->leaving);
    TRY(context_agree(ctx, status == MOPLA_OK ? make_room(d, r.received, &d->arrived) : status));
    memcpy(d->next, r.out, (size_t)d->ranks * sizeof *d->next);
    d->row = sort_out(d, first, first + round_edges(d), d->next, d->leaving.arcs);
    comm_pattern_carry(ctx, &r, false, d->arc_bytes, d->leaving.arcs, d->arrived.arcs);
    for (int64_t k = 0; k < r.received && status == MOPLA_OK; k += CHUNK_EDGES)
        status = keep_chunk(d, d->arrived.arcs + (size_t)k * d->arc_bytes,
                            (int)min64(CHUNK_EDGES, r.received - k));
    status = context_agree(ctx, status);
done:
    comm_pattern_release(ctx, &r);
    return status;
}

static mopla_status prepare(arc_exchange *d, bool weighted)
{
    mopla_context *ctx = d->ctx;
    const mopla_edges *edges = &d->given->edges;
    PASS(context_agree(ctx, weighted && !edges->weight && edges->count > 0
                                ? INVALID(ctx, "the edges have no weights, but another rank's have")
                                : HOST_NEW(ctx, d->ranks, &d->next)));
    PASS(distribution_list_starts(ctx, d->nodes, &d->starts));
    sort_out(d, 0, edges->count, memset(d->next, 0, (size_t)d->ranks * sizeof *d->next), NULL);
    ctx->communicator->allreduce(ctx, REDUCE_SUM, d->next, d->ranks);
    PASS(context_agree(ctx, triplets_resize(ctx, d->next[context_rank(ctx)], weighted, &d->kept)));
    PASS(context_agree(ctx, HOST_NEW(ctx, d->nodes.own, &d->waiting)));
    memset(d->waiting, 0, (size_t)d->nodes.own);
    return MOPLA_OK;
}

mopla_status arcs_distribute(mopla_context *ctx, const arc_list *given, distribution nodes,
                             ghost_table *ghosts, arc_list *own)
{
    const bool weighted = context_allreduce(ctx, REDUCE_MAX, given->edges.weight != NULL);
    const int64_t most_edges = context_allreduce(ctx, REDUCE_MAX, given->edges.count);
    arc_exchange d = {ctx,
                      given,
                      nodes,
                      context_ranks(ctx),
                      .arc_bytes = weighted ? WEIGHTED_BYTES : WEIGHT_AT,
                      .ghosts = ghosts};
    mopla_status status = prepare(&d, weighted);
    for (int64_t first = 0; first < most_edges && status == MOPLA_OK; first += round_edges(&d))
        status = distribute_round(&d, first);
    *own =
        (arc_list){mopla_edges_from_int32(nodes.own, d.kept.count, d.kept.row, d.kept.column, d.kept.value),
                   .copies = {d.kept.row, d.kept.column, d.kept.value},
                   .sources = nodes.own + 1 + ghosts->count, .waiting = d.waiting};
    void *const arrays[] = {d.starts, d.next, d.leaving.arcs, d.arrived.arcs};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        host_release(ctx, arrays[i]);
    return status;
}
