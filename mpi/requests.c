/* Messages between pairs of ranks: a pattern's transfers, which run beside other work, and plain sends. */
#include "core/distributed/comm_pattern.h"
#include "core/memory.h"
#include "mpi/world.h"

enum { TRANSFER_TAG, SEND_RECV_TAG };

typedef struct comm_requests {
    char *stage; /* pinned memory for both ends; NULL where MPI reads the back end's own */
    /* Of the transfer under way. */
    const char *arrivals;
    void *destination; /* NULL if the arrivals are in place */
    size_t arriving_bytes;
    int pending;
    MPI_Request requests[];
} comm_requests;

mopla_status requests_open(mopla_context *ctx, bool on_host, comm_pattern *r)
{
    const world *w = ctx->world;
    int64_t messages = 0;
    for (int k = 0; k < w->all.size; k++)
        messages += divide_up((r->out[k + 1] - r->out[k]) * LARGEST_ITEM, w->largest_message) +
                    divide_up((r->in[k + 1] - r->in[k]) * LARGEST_ITEM, w->largest_message);
    comm_requests *t = r->comm_requests =
        host_allocate(ctx, 1, sizeof *t + (size_t)messages * sizeof(MPI_Request));
    if (!t)
        return MOPLA_OUT_OF_MEMORY;
    t->stage = NULL;
    if (w->stage && !on_host &&
        !(t->stage = ctx->backend->memory->allocate_staging(ctx, (size_t)(r->sent + r->received + 1) *
                                                                     sizeof(double))))
        return MOPLA_OUT_OF_MEMORY;
    return MOPLA_OK;
}

void requests_close(mopla_context *ctx, comm_pattern *r)
{
    if (r->comm_requests->stage)
        ctx->backend->memory->release_staging(ctx, r->comm_requests->stage);
    host_release(ctx, r->comm_requests);
}

static MPI_Request post(mopla_context *ctx, bool sends, char *memory, int bytes, int peer, int tag)
{
    world *w = ctx->world;
    MPI_Request request = MPI_REQUEST_NULL;
    w->traffic[0] += sends && peer != w->all.rank ? bytes : 0;
    w->traffic[1] += sends && peer != w->all.rank;
    world_note(ctx,
               check_mpi(ctx, sends ? MPI_Isend(memory, bytes, MPI_BYTE, peer, tag, w->all.comm, &request)
                                    : MPI_Irecv(memory, bytes, MPI_BYTE, peer, tag, w->all.comm, &request)));
    return request; // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): the caller finishes it
}

static void post_all(mopla_context *ctx, comm_requests *t, bool sends, const int64_t *starts, int item_bytes,
                     char *memory)
{
    const world *w = ctx->world;
    for (int peer = 0; peer < w->all.size; peer++)
        for (int64_t at = starts[peer] * item_bytes, end = starts[peer + 1] * item_bytes; at < end;
             at += w->largest_message)
            t->requests[t->pending++] =
                post(ctx, sends, memory + at, (int)min64(w->largest_message, end - at), peer, TRANSFER_TAG);
}

void requests_start(mopla_context *ctx, const comm_pattern *r, const comm_transfer *given)
{
    comm_requests *t = r->comm_requests;
    const memory_kernels *kernels = ctx->backend->memory;
    const size_t leaving_bytes = (size_t)(given->back ? r->received : r->sent) * (size_t)given->item_bytes;
    char *from = (char *)given->from, *to = given->to;
    t->arriving_bytes = (size_t)(given->back ? r->sent : r->received) * (size_t)given->item_bytes;
    t->destination = NULL;
    t->pending = 0;
    if (t->stage && !given->on_host) {
        kernels->copy(ctx, from, t->stage, leaving_bytes);
        t->destination = to;
        from = t->stage;
        t->arrivals = to = t->stage + leaving_bytes;
    }
    world_note(ctx, kernels->wait(ctx));
    post_all(ctx, t, false, given->back ? r->out : r->in, given->item_bytes, to);
    post_all(ctx, t, true, given->back ? r->in : r->out, given->item_bytes, from);
}

void requests_finish(mopla_context *ctx, const comm_pattern *r)
{
    comm_requests *t = r->comm_requests;
    for (int k = 0; k < t->pending; k++)
        world_note(ctx, request_finish(ctx, &t->requests[k]));
    if (t->destination)
        ctx->backend->memory->copy(ctx, t->arrivals, t->destination, t->arriving_bytes);
}

void requests_send_recv(mopla_context *ctx, void *memory, int64_t bytes, int from, int to)
{
    const world *w = ctx->world;
    const bool sends = w->all.rank == from;
    for (int64_t at = 0; at < bytes && from != to; at += w->largest_message) {
        MPI_Request request =
            post(ctx, sends, (char *)memory + at, (int)min64(w->largest_message, bytes - at),
                 sends ? to : from, SEND_RECV_TAG);
        world_note(ctx, request_finish(ctx, &request));
    }
}
