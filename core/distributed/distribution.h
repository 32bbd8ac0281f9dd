/* How a vector is distributed over the processes. */
#ifndef MOPLA_CORE_DISTRIBUTED_DISTRIBUTION_H
#define MOPLA_CORE_DISTRIBUTED_DISTRIBUTION_H

#include "core/context.h"

/* A process owns the entries [first, first + own), and the ranges are in the order of the ranks. After its
 * own it stores the vector's last `shared` entries, of which every process has a copy. */
typedef struct distribution {
    int64_t total, first, own, shared;
} distribution;

static inline int64_t distribution_length(distribution s)
{
    return s.own + s.shared;
}

/* How many of its local entries a process adds to a global sum, so that shared entries count once. */
static inline int64_t distribution_counted(mopla_context *ctx, distribution s)
{
    return s.own + (context_rank(ctx) == 0 ? s.shared : 0);
}

/* The local index of global entry i, or -1. */
MOPLA_INLINE int64_t distribution_place(distribution s, int64_t i)
{
    return (uint64_t)(i - s.first) < (uint64_t)s.own ? i - s.first
           : i >= s.total - s.shared                 ? i - (s.total - s.shared) + s.own
                                                     : -1;
}

/* The global entry at a local index. */
static inline int64_t distribution_entry(distribution s, int64_t place)
{
    return place < s.own ? s.first + place : s.total - s.shared + place - s.own;
}

/* A vector of which every process has a whole copy. */
distribution distribution_whole(mopla_context *ctx, int64_t total);

/* Nearly equal shares, which start at multiples of `grain`. */
distribution distribution_even(mopla_context *ctx, int64_t total, int64_t grain);

/* The distribution in which this process owns `own` entries. Collective. */
distribution distribution_of_shares(mopla_context *ctx, int64_t own);

/* Whether two vectors are split alike, with nothing shared. Collective. */
bool distributions_match(mopla_context *ctx, distribution a, distribution b);

/* List each rank's first entry, and then the end of the last rank's. The caller frees the list. Collective.
 */
mopla_status distribution_list_starts(mopla_context *ctx, distribution s, int64_t **starts);

/* The rank that owns entry i, given the list of starts. */
static inline int distribution_owner(const int64_t *starts, int ranks, int64_t i)
{
    int owner = 0;
    for (int left = ranks; left > 1; left -= left / 2)
        owner += starts[owner + left / 2] <= i ? left / 2 : 0;
    return owner;
}

#endif
