#include "solvers/cancel.h"

void call_monitor(mopla_context *ctx, cancel_request *b, mopla_monitor monitor, void *user,
                  const mopla_progress *progress)
{
    if (b->acknowledged)
        return;
    if (monitor)
        b->local |= monitor(user, progress) != 0;
    b->acknowledged =
        progress->checked || context_is_alone(ctx) ? context_allreduce(ctx, REDUCE_MAX, b->local) : b->global;
}
