#include "core/distributed/comm_pattern.h"

#include "core/memory.h"

mopla_status comm_pattern_begin(mopla_context *ctx, comm_pattern *r)
{
    const int64_t length = context_ranks(ctx) + 1;
    *r = (comm_pattern){0};
    PASS(context_agree(ctx, HOST_NEW(ctx, 2 * length, &r->out)));
    memset(r->out, 0, 2 * (size_t)length * sizeof *r->out);
    r->in = r->out + length;
    return MOPLA_OK;
}

mopla_status comm_pattern_connect(mopla_context *ctx, bool on_host, comm_pattern *r)
{
    ctx->communicator->alltoall(ctx, r->out + 1, r->in + 1);
    for (int k = 1; k <= context_ranks(ctx); k++) {
        r->out[k] = r->sent += r->out[k];
        r->in[k] = r->received += r->in[k];
    }
    return context_agree(ctx, ctx->communicator->open_pattern(ctx, on_host, r));
}

void comm_pattern_release(mopla_context *ctx, comm_pattern *r)
{
    if (r->comm_requests)
        ctx->communicator->close_pattern(ctx, r);
    host_release(ctx, r->out);
    *r = (comm_pattern){0};
}

void comm_pattern_carry(mopla_context *ctx, const comm_pattern *r, bool back, size_t item_bytes,
                        const void *from, void *to)
{
    ctx->communicator->comm_begin(ctx, r, &(comm_transfer){from, to, (int)item_bytes, back, .on_host = true});
    ctx->communicator->comm_end(ctx, r);
}
