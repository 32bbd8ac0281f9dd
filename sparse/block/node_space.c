#include "sparse/block/node_space.h"

#include "core/distributed/comm_pattern.h"
#include "core/memory.h"

/* Which nodes go between the ghosts and their owners, in the order of the pattern's items. */
typedef struct node_link {
    comm_pattern requests;
    int64_t *ghosts, *asked; /* this process's ghosts; and its own nodes that are ghosts of others */
} node_link;

/* A link as seen in one direction. */
typedef struct passage {
    bool back;
    const int64_t *senders, *receivers, *out;
    int64_t sent, received;
} passage;

static void link_release(mopla_context *ctx, node_link *l)
{
    comm_pattern_release(ctx, &l->requests);
    host_release(ctx, l->ghosts);
    host_release(ctx, l->asked);
}

static mopla_status link_create(mopla_context *ctx, const node_space *s, node_link *l)
{
    const int ranks = context_ranks(ctx);
    const int64_t count = s->ghosts.count, *entries = s->ghosts.entries;
    mopla_status status;
    int64_t *starts = NULL;
    TRY(distribution_list_starts(ctx, s->nodes, &starts));
    TRY(comm_pattern_begin(ctx, &l->requests));
    for (int64_t k = 0; k < count; k++)
        l->requests.out[distribution_owner(starts, ranks, entries[k]) + 1]++;
    TRY(comm_pattern_connect(ctx, true, &l->requests));
    TRY(context_agree(ctx, HOST_NEW(ctx, 2 * count + ranks, &l->ghosts)));
    TRY(context_agree(ctx, HOST_NEW(ctx, l->requests.received, &l->asked)));
    int64_t *wanted = l->ghosts + count,
            *next = memcpy(wanted + count, l->requests.out, (size_t)ranks * sizeof *next);
    for (int64_t k = 0; k < count; k++) {
        const int64_t place = next[distribution_owner(starts, ranks, entries[k])]++;
        l->ghosts[place] = s->nodes.own + k;
        wanted[place] = entries[k];
    }
    comm_pattern_carry(ctx, &l->requests, false, sizeof *wanted, wanted, l->asked);
    for (int64_t k = 0; k < l->requests.received; k++)
        l->asked[k] -= s->nodes.first;
done:
    host_release(ctx, starts);
    return status;
}

static passage passage_of(const node_link *l, bool to_ghosts)
{
    const comm_pattern *r = &l->requests;
    return to_ghosts ? (passage){true, l->asked, l->ghosts, r->in, r->received, r->sent}
                     : (passage){false, l->ghosts, l->asked, r->out, r->sent, r->received};
}

/* Send `width` values for each node, or for each of lengths[k] items of node k. The caller frees *received.
 */
static mopla_status carry(mopla_context *ctx, const passage *p, const int32_t *lengths, int64_t width,
                          const double *sent, double **received)
{
    mopla_status status;
    comm_pattern r;
    TRY(comm_pattern_begin(ctx, &r));
    for (int rank = 0; rank < context_ranks(ctx); rank++)
        for (int64_t k = p->out[rank]; k < p->out[rank + 1]; k++)
            r.out[rank + 1] += width * (lengths ? lengths[k] : 1);
    TRY(comm_pattern_connect(ctx, true, &r));
    TRY(context_agree(ctx, HOST_NEW(ctx, r.received, received)));
    comm_pattern_carry(ctx, &r, false, sizeof *sent, sent, *received);
done:
    comm_pattern_release(ctx, &r);
    return status;
}

static mopla_status exchange_values(mopla_context *ctx, const node_space *s, bool to_ghosts, int64_t width,
                                    double *values)
{
    if (context_is_alone(ctx))
        return MOPLA_OK;
    mopla_status status;
    node_link l = {0};
    double *sent = NULL, *received = NULL;
    TRY(link_create(ctx, s, &l));
    const passage p = passage_of(&l, to_ghosts);
    TRY(context_agree(ctx, HOST_NEW(ctx, p.sent * width, &sent)));
    for (int64_t k = 0; k < p.sent; k++)
        memcpy(sent + k * width, values + p.senders[k] * width, (size_t)width * sizeof *sent);
    TRY(carry(ctx, &p, NULL, width, sent, &received));
    for (int64_t k = 0; k < p.received; k++)
        for (int64_t i = 0, at = p.receivers[k] * width; i < width; i++, at++)
            values[at] = (to_ghosts ? 0 : values[at]) + received[k * width + i];
done:
    link_release(ctx, &l);
    host_release(ctx, sent);
    host_release(ctx, received);
    return status;
}

mopla_status space_fill_ghosts(mopla_context *ctx, const node_space *s, int width, double *values)
{
    return exchange_values(ctx, s, true, width, values);
}

mopla_status space_add_to_owners(mopla_context *ctx, const node_space *s, int width, double *values)
{
    return exchange_values(ctx, s, false, width, values);
}

/* A block travels as its global column, which a double holds exactly, and then its values. */
static mopla_status list_blocks(mopla_context *ctx, const passage *p, const node_space *cols,
                                const block_csr *A, int32_t *lengths, double **list)
{
    const int64_t size = (int64_t)A->height * A->width;
    int64_t entries = 0;
    for (int64_t k = 0; k < p->sent; k++)
        entries += lengths[k] = p->senders[k] < A->rows ? A->length[p->senders[k]] : 0;
    PASS(HOST_NEW(ctx, entries * (size + 1), list));
    double *next = *list;
    for (int64_t k = 0; k < p->sent; k++)
        for (int64_t i = 0; i < lengths[k]; i++, next += size + 1) {
            const int64_t e = A->start[p->senders[k]] + i;
            next[0] = (double)space_global(cols, A->column[e]);
            memcpy(next + 1, A->value + e * size, (size_t)size * sizeof *next);
        }
    return MOPLA_OK;
}

/* B's row 0 is that of node `first`. A row that comes from several processes has all their blocks. */
static mopla_status place_blocks(mopla_context *ctx, const passage *p, node_space *cols,
                                 const int32_t *lengths, const double *list, int64_t first, block_csr *B)
{
    const int64_t size = (int64_t)B->height * B->width;
    PASS(blocks_allocate_rows(ctx, B));
    memset(B->length, 0, (size_t)B->rows * sizeof *B->length);
    for (int64_t k = 0; k < p->received; k++)
        B->length[p->receivers[k] - first] += lengths[k];
    PASS(blocks_allocate_entries(ctx, B));
    memset(B->length, 0, (size_t)B->rows * sizeof *B->length);
    for (int64_t k = 0; k < p->received; k++)
        for (int64_t i = 0, row = p->receivers[k] - first; i < lengths[k]; i++, list += size + 1) {
            const int64_t e = B->start[row] + B->length[row]++;
            PASS(space_meet(ctx, cols, (int64_t)list[0], &B->column[e]));
            memcpy(B->value + e * size, list + 1, (size_t)size * sizeof *list);
        }
    B->cols = space_count(cols);
    return MOPLA_OK;
}

static mopla_status exchange_rows(mopla_context *ctx, const node_space *rows, node_space *cols,
                                  bool to_ghosts, const block_csr *A, block_csr *B)
{
    mopla_status status;
    node_link l = {0};
    int32_t *lengths = NULL;
    double *sent = NULL, *received = NULL;
    *B =
        (block_csr){to_ghosts ? rows->ghosts.count : rows->nodes.own, .height = A->height, .width = A->width};
    TRY(link_create(ctx, rows, &l));
    const passage p = passage_of(&l, to_ghosts);
    TRY(context_agree(ctx, HOST_NEW(ctx, p.sent + p.received, &lengths)));
    TRY(context_agree(ctx, list_blocks(ctx, &p, cols, A, lengths, &sent)));
    comm_pattern_carry(ctx, &l.requests, p.back, sizeof *lengths, lengths, lengths + p.sent);
    TRY(carry(ctx, &p, lengths, A->height * A->width + 1, sent, &received));
    TRY(context_agree(
        ctx, place_blocks(ctx, &p, cols, lengths + p.sent, received, to_ghosts ? rows->nodes.own : 0, B)));
done:
    link_release(ctx, &l);
    host_release(ctx, lengths);
    host_release(ctx, sent);
    host_release(ctx, received);
    return status;
}

mopla_status blocks_fetch_rows(mopla_context *ctx, const node_space *rows, node_space *cols,
                               const block_csr *A, block_csr *fetched)
{
    *fetched = (block_csr){0};
    return context_is_alone(ctx) ? MOPLA_OK : exchange_rows(ctx, rows, cols, true, A, fetched);
}

static void add_two_rows(const void *job, int64_t row, row_sum *inner, row_sum *sum)
{
    (void)inner;
    for (const block_csr *A = job; A < (const block_csr *)job + 2; A++)
        for (int64_t e = A->start[row], size = (int64_t)A->height * A->width;
             e < A->start[row] + A->length[row]; e++) {
            double *block = row_sum_at(sum, (int)size, A->column[e]);
            for (int k = 0; k < size; k++)
                block[k] += A->value[e * size + k];
        }
}

mopla_status blocks_return_rows(mopla_context *ctx, node_space *s, block_csr *A)
{
    if (context_is_alone(ctx))
        return MOPLA_OK;
    mopla_status status;
    block_csr terms[2] = {*A}, sum = {s->nodes.own, .height = A->height, .width = A->width};
    TRY(exchange_rows(ctx, s, s, false, A, &terms[1]));
    sum.cols = space_count(s);
    TRY(context_agree(ctx, blocks_make(ctx, &(row_maker){add_two_rows, terms, .work = A->entries}, &sum)));
done:
    blocks_release(ctx, A);
    *A = sum;
    blocks_release(ctx, &terms[1]);
    return status;
}
