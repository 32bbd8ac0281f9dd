#include "core/distributed/halo.h"

#include <stdlib.h>

#include "core/memory.h"

/* Each owner's ghosts are sorted into buckets by floor(log2(times read)), the most read first. */
enum { READ_CLASSES = 32 };

static int compare_ghosts(const void *left, const void *right, void *data)
{
    const int64_t *entries = data, a = entries[*(const int32_t *)left], b = entries[*(const int32_t *)right];
    return (a > b) - (a < b);
}

/* Also counts each owner's. */
static mopla_status order_ghosts(mopla_context *ctx, const int64_t *starts, const ghost_table *ghosts,
                                 const uint32_t *reads, int32_t *order, comm_pattern *requests)
{
    const int ranks = context_ranks(ctx), keys = ranks * READ_CLASSES;
    int32_t *listed;
    PASS(HOST_NEW(ctx, ghosts->count + keys + 1, &listed));
    int32_t *next = memset(listed + ghosts->count, 0, (size_t)(keys + 1) * sizeof *next);
    for (int32_t k = 0; k < ghosts->count; k++) {
        const int owner = distribution_owner(starts, ranks, ghosts->entries[k]);
        requests->out[owner + 1]++;
        order[k] = owner * READ_CLASSES + (reads ? __builtin_clz(reads[k] | 1) : 0);
        next[order[k] + 1]++;
        listed[k] = k;
    }
    if (!reads)
        qsort_r(listed, (size_t)ghosts->count, sizeof *listed, compare_ghosts, ghosts->entries);
    for (int key = 1; key < keys; key++)
        next[key] += next[key - 1];
    for (int32_t k = 0; k < ghosts->count; k++)
        order[listed[k]] = next[order[listed[k]]]++;
    host_release(ctx, listed);
    return MOPLA_OK;
}

static mopla_status keep_places(mopla_context *ctx, const int64_t *asked, int64_t first,
                                const int32_t *place_of, halo *h)
{
    const int64_t count = h->requests.received;
    PASS(DEVICE_NEW(ctx, count, &h->outbox));
    PASS(HOST_NEW(ctx, count, &h->places));
    for (int64_t k = 0; k < count; k++)
        h->places[k] = place_of ? place_of[asked[k] - first] : (int32_t)(asked[k] - first);
    return MOVE_TO_DEVICE(ctx, count, &h->places);
}

mopla_status halo_create(mopla_context *ctx, distribution vector, const ghost_table *ghosts,
                         const uint32_t *reads, const int32_t *place_of, int32_t *order, halo *h)
{
    mopla_status status;
    int64_t *starts = NULL, *wanted = NULL;
    *h = (halo){0};
    TRY(distribution_list_starts(ctx, vector, &starts));
    TRY(comm_pattern_begin(ctx, &h->requests));
    TRY(context_agree(ctx, order_ghosts(ctx, starts, ghosts, reads, order, &h->requests)));
    TRY(comm_pattern_connect(ctx, false, &h->requests));
    TRY(context_agree(ctx, HOST_NEW(ctx, ghosts->count + h->requests.received, &wanted)));
    int64_t *asked = wanted + ghosts->count;
    for (int64_t k = 0; k < ghosts->count; k++)
        wanted[order[k]] = ghosts->entries[k];
    comm_pattern_carry(ctx, &h->requests, false, sizeof *wanted, wanted, asked);
    TRY(context_agree(ctx, keep_places(ctx, asked, vector.first, place_of, h)));
done:
    host_release(ctx, starts);
    host_release(ctx, wanted);
    return status;
}

void halo_release(mopla_context *ctx, halo *h)
{
    comm_pattern_release(ctx, &h->requests);
    device_release(ctx, h->places);
    device_release(ctx, h->outbox);
}

void halo_start(mopla_context *ctx, const halo *h, mopla_format format, const void *own, void *ghosts)
{
    ctx->backend->vector->gather(ctx, h->requests.received, h->places, format, own, h->outbox);
    ctx->communicator->comm_begin(
        ctx, &h->requests, &(comm_transfer){h->outbox, ghosts, mopla_codec_bytes(format), .back = true});
}

void halo_finish(mopla_context *ctx, const halo *h)
{
    ctx->communicator->comm_end(ctx, &h->requests);
}

/* A rank at a time, since several may have asked for one entry. */
void halo_add_to_owners(mopla_context *ctx, const halo *h, const double *ghosts, double *own)
{
    const int64_t *in = h->requests.in;
    ctx->communicator->comm_begin(ctx, &h->requests,
                                  &(comm_transfer){ghosts, h->outbox, sizeof *ghosts, .back = false});
    halo_finish(ctx, h);
    for (int k = 0; k < context_ranks(ctx); k++)
        if (in[k + 1] > in[k])
            ctx->backend->vector->scatter(ctx, in[k + 1] - in[k], h->places + in[k], h->outbox + in[k],
                                          &(product){.alpha = 1, .y = own});
}

mopla_status halo_total(mopla_context *ctx, const halo *h, long double *ghosts, long double *own)
{
    const int64_t count = h->requests.received;
    mopla_status status;
    long double *terms = NULL;
    int32_t *places = NULL;
    TRY(context_agree(ctx, HOST_NEW(ctx, count, &terms)));
    TRY(context_agree(ctx, HOST_NEW(ctx, count, &places)));
    TRY(context_fetch(ctx, h->places, places, (size_t)count * sizeof *places));
    comm_pattern_carry(ctx, &h->requests, false, sizeof *terms, ghosts, terms);
    for (int64_t k = 0; k < count; k++)
        own[places[k]] += terms[k];
    for (int64_t k = 0; k < count; k++)
        terms[k] = own[places[k]];
    comm_pattern_carry(ctx, &h->requests, true, sizeof *terms, terms, ghosts);
done:
    host_release(ctx, terms);
    host_release(ctx, places);
    return status;
}
