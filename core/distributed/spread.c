#include "core/distributed/spread.h"

#include "core/memory.h"

spread spread_whole(mopla_context *ctx, int64_t total)
{
    return context_is_alone(ctx) ? (spread){total, .own = total} : (spread){total, .shared = total};
}

spread spread_evenly(mopla_context *ctx, int64_t total, int64_t grain)
{
    const int64_t ranks = context_ranks(ctx), rank = context_rank(ctx), grains = divide_up(total, grain);
    const int64_t first = grains / ranks * rank + min64(rank, grains % ranks),
                  end = first + grains / ranks + (rank < grains % ranks);
    const int64_t start = min64(first * grain, total);
    return (spread){total, start, min64(end * grain, total) - start, 0};
}

spread spread_of_shares(mopla_context *ctx, int64_t own)
{
    return (spread){context_tally(ctx, TALLY_SUM, own), context_tally(ctx, TALLY_BEFORE, own), own, 0};
}

bool spreads_match(mopla_context *ctx, spread a, spread b)
{
    return !context_tally(ctx, TALLY_MOST, a.own != b.own || a.shared > 0 || b.shared > 0);
}

mopla_status spread_list_starts(mopla_context *ctx, spread s, int64_t **starts)
{
    const int ranks = context_ranks(ctx);
    PASS(context_agree(ctx, HOST_NEW(ctx, ranks + 1, starts)));
    memset(*starts, 0, (size_t)(ranks + 1) * sizeof **starts);
    (*starts)[context_rank(ctx) + 1] = s.first + s.own;
    ctx->communicator->tally(ctx, TALLY_SUM, *starts, ranks + 1);
    return MOPLA_OK;
}
