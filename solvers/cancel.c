#include "solvers/cancel.h"

void call_monitor(mopla_context *ctx, cancel_request *request, mopla_monitor monitor, void *user,
                  const mopla_progress *progress)
{
    if (request->acknowledged)
        return;
    if (monitor)
        request->local |= monitor(user, progress) != 0;
    request->acknowledged = progress->checked || context_is_alone(ctx)
                                ? context_allreduce(ctx, REDUCE_MAX, request->local)
                                : request->global;
}
