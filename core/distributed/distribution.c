#include "core/distributed/distribution.h"

#include "core/memory.h"

distribution distribution_whole(mopla_context *ctx, int64_t total)
{
    return context_is_alone(ctx) ? (distribution){total, .own = total}
                                 : (distribution){total, .shared = total};
}

distribution distribution_even(mopla_context *ctx, int64_t total, int64_t grain)
{
    const int64_t ranks = context_ranks(ctx), rank = context_rank(ctx), grains = divide_up(total, grain);
    const int64_t first = grains / ranks * rank + min64(rank, grains % ranks),
                  end = first + grains / ranks + (rank < grains % ranks);
    const int64_t start = min64(first * grain, total);
    return (distribution){total, start, min64(end * grain, total) - start, 0};
}

distribution distribution_of_shares(mopla_context *ctx, int64_t own)
{
    return (distribution){context_allreduce(ctx, REDUCE_SUM, own), context_allreduce(ctx, REDUCE_EXSCAN, own),
                          own, 0};
}

bool distributions_match(mopla_context *ctx, distribution a, distribution b)
{
    return !context_allreduce(ctx, REDUCE_MAX, a.own != b.own || a.shared > 0 || b.shared > 0);
}

mopla_status distribution_list_starts(mopla_context *ctx, distribution s, int64_t **starts)
{
    const int ranks = context_ranks(ctx);
    PASS(context_agree(ctx, HOST_NEW(ctx, ranks + 1, starts)));
    memset(*starts, 0, (size_t)(ranks + 1) * sizeof **starts);
    (*starts)[context_rank(ctx) + 1] = s.first + s.own;
    ctx->communicator->allreduce(ctx, REDUCE_SUM, *starts, ranks + 1);
    return MOPLA_OK;
}
