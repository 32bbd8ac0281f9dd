/* Calling a solver's monitor, and passing its request to cancel to all processes. */
#ifndef MOPLA_SOLVERS_CANCEL_H
#define MOPLA_SOLVERS_CANCEL_H

#include <mopla/solver.h>

#include "core/context.h"

/* Make `request` the context's cancel request, which short all-reduces carry, until cancel_end. */
static inline void cancel_begin(mopla_context *ctx, cancel_request *request)
{
    *request = (cancel_request){.outer = ctx->cancel};
    ctx->cancel = request;
}

static inline void cancel_end(mopla_context *ctx, const cancel_request *request)
{
    ctx->cancel = request->outer;
}

/* Call the monitor, unless it is NULL or all processes have acknowledged a request to cancel. Until then all
 * their monitors get the same calls, so that they can send messages of their own. Collective. */
void call_monitor(mopla_context *ctx, cancel_request *request, mopla_monitor monitor, void *user,
                  const mopla_progress *progress);

#endif
