/* Calling a solver's monitor, and passing its request to cancel to all processes. */
#ifndef MOPLA_SOLVERS_CANCEL_H
#define MOPLA_SOLVERS_CANCEL_H

#include <mopla/solver.h>

#include "core/context.h"

/* Make b the context's ballot, for the length of a solve. */
static inline void ballot_open(mopla_context *ctx, stop_ballot *b)
{
    *b = (stop_ballot){.outer = ctx->ballot};
    ctx->ballot = b;
}

static inline void ballot_close(mopla_context *ctx, const stop_ballot *b)
{
    ctx->ballot = b->outer;
}

/* Call the monitor, unless it is NULL or all processes have heard of a wish to cancel. Until then all their
 * monitors get the same calls, so that they can send messages of their own. */
void ballot_announce(mopla_context *ctx, stop_ballot *b, mopla_monitor monitor, void *user,
                     const mopla_progress *progress);

#endif
