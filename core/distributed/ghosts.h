/* Ghosts are the entries of a distributed vector that a process reads but does not own. This table numbers
 * them as they are met. */
#ifndef MOPLA_CORE_DISTRIBUTED_GHOSTS_H
#define MOPLA_CORE_DISTRIBUTED_GHOSTS_H

#include "core/context.h"
#include "core/random.h"

/* A new table is all zeros except for the vector's length. */
typedef struct ghost_table {
    int64_t total, count, capacity;
    int64_t *entries; /* each ghost's global index, by its number */
    /* Ghost numbers, or -1: a hash table, or indexed by entry once that takes little more room. */
    int32_t *slots;
    int64_t slot_count;
} ghost_table;

static inline uint64_t ghost_home(const ghost_table *t, int64_t entry)
{
    return t->slot_count == t->total ? (uint64_t)entry
                                     : random_mix((uint64_t)entry) & ((uint64_t)t->slot_count - 1);
}

static inline int32_t *ghost_slot(const ghost_table *t, int64_t entry)
{
    uint64_t at = ghost_home(t, entry);
    while (t->slot_count != t->total && t->slots[at] >= 0 && t->entries[t->slots[at]] != entry)
        at = (at + 1) & ((uint64_t)t->slot_count - 1);
    return &t->slots[at];
}

static inline void ghost_prefetch(const ghost_table *t, int64_t entry)
{
    if (t->count > 0)
        __builtin_prefetch(&t->slots[ghost_home(t, entry)]);
}

/* The ghost number of a global entry, or -1 if it is not in the table. */
static inline int32_t ghost_find(const ghost_table *t, int64_t entry)
{
    return t->count > 0 ? *ghost_slot(t, entry) : -1;
}

/* Add an entry that is not in the table, and give it the next number. */
mopla_status ghost_add(mopla_context *ctx, ghost_table *t, int64_t entry, int32_t *number);

static inline mopla_status ghost_meet(mopla_context *ctx, ghost_table *t, int64_t entry, int32_t *number)
{
    return (*number = ghost_find(t, entry)) >= 0 ? MOPLA_OK : ghost_add(ctx, t, entry, number);
}

void ghosts_release(mopla_context *ctx, ghost_table *t);

#endif
