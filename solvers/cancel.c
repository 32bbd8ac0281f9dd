#include "solvers/cancel.h"

void ballot_announce(mopla_context *ctx, stop_ballot *b, mopla_monitor monitor, void *user,
                     const mopla_progress *progress)
{
    if (b->carried)
        return;
    if (monitor)
        b->wish |= monitor(user, progress) != 0;
    b->carried =
        progress->checked || context_is_alone(ctx) ? context_tally(ctx, TALLY_MOST, b->wish) : b->heard;
}
