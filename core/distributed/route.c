#include "core/distributed/route.h"

#include "core/memory.h"

mopla_status route_begin(mopla_context *ctx, route *r)
{
    const int64_t length = context_ranks(ctx) + 1;
    *r = (route){0};
    PASS(context_agree(ctx, HOST_NEW(ctx, 2 * length, &r->out)));
    memset(r->out, 0, 2 * (size_t)length * sizeof *r->out);
    r->in = r->out + length;
    return MOPLA_OK;
}

mopla_status route_connect(mopla_context *ctx, bool on_host, route *r)
{
    ctx->communicator->trade(ctx, r->out + 1, r->in + 1);
    for (int k = 1; k <= context_ranks(ctx); k++) {
        r->out[k] = r->sent += r->out[k];
        r->in[k] = r->received += r->in[k];
    }
    return context_agree(ctx, ctx->communicator->open_route(ctx, on_host, r));
}

void route_release(mopla_context *ctx, route *r)
{
    if (r->transit)
        ctx->communicator->close_route(ctx, r);
    host_release(ctx, r->out);
    *r = (route){0};
}

void route_carry(mopla_context *ctx, const route *r, bool back, size_t item_bytes, const void *from, void *to)
{
    ctx->communicator->start_trip(ctx, r, &(trip){from, to, (int)item_bytes, back, .on_host = true});
    ctx->communicator->finish_trip(ctx, r);
}
