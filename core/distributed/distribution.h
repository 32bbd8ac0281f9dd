/* How a vector is distributed over the processes. */
#ifndef MOPLA_CORE_DISTRIBUTED_DISTRIBUTION_H
#define MOPLA_CORE_DISTRIBUTED_DISTRIBUTION_H

#include "core/context.h"

/* A process has `own` entries from `first`, in the order of the ranks. After those it has the last `shared`
 * entries, as all others do. */
typedef struct distribution {
    int64_t total, first, own, shared;
} distribution;

static inline int64_t distribution_length(distribution s)
{
    return s.own + s.shared;
}

/* The leading entries that a process counts in a sum over all. */
static inline int64_t distribution_counted(mopla_context *ctx, distribution s)
{
    return s.own + (context_rank(ctx) == 0 ? s.shared : 0);
}

/* Where the process has entry i, or -1. */
MOPLA_INLINE int64_t distribution_place(distribution s, int64_t i)
{
    return (uint64_t)(i - s.first) < (uint64_t)s.own ? i - s.first
           : i >= s.total - s.shared                 ? i - (s.total - s.shared) + s.own
                                                     : -1;
}

/* The entry at a place. */
static inline int64_t distribution_entry(distribution s, int64_t place)
{
    return place < s.own ? s.first + place : s.total - s.shared + place - s.own;
}

/* Every process has all of it. */
distribution distribution_whole(mopla_context *ctx, int64_t total);

/* Nearly equal shares, which start at multiples of `grain`. */
distribution distribution_even(mopla_context *ctx, int64_t total, int64_t grain);

/* All processes call the rest. From the length of each one's share. */
distribution distribution_of_shares(mopla_context *ctx, int64_t own);

/* Whether two vectors are split alike, with nothing shared. */
bool distributions_match(mopla_context *ctx, distribution a, distribution b);

/* Each rank's first entry, and then the end of the last one's. The caller frees them in any case. */
mopla_status distribution_list_starts(mopla_context *ctx, distribution s, int64_t **starts);

/* The rank that owns entry i, by such a list. */
static inline int distribution_owner(const int64_t *starts, int ranks, int64_t i)
{
    int owner = 0;
    for (int left = ranks; left > 1; left -= left / 2)
        owner += starts[owner + left / 2] <= i ? left / 2 : 0;
    return owner;
}

#endif
