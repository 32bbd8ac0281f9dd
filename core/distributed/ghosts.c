#include "core/distributed/ghosts.h"

#include "core/memory.h"

enum { MOST_GHOSTS = 1 << 30 };

static mopla_status grow(mopla_context *ctx, ghost_table *t)
{
    if (t->count == MOST_GHOSTS)
        return INVALID(ctx, "a rank reads more than the limit of %d entries from others", MOST_GHOSTS);
    const int64_t capacity = max64(64, 2 * t->capacity),
                  slot_count = t->total <= 8 * capacity ? t->total : 2 * capacity;
    PASS(HOST_RESIZE(ctx, t->count, capacity, &t->entries));
    if (slot_count != t->slot_count) {
        PASS(HOST_RESIZE(ctx, 0, slot_count, &t->slots));
        t->slot_count = slot_count;
        memset(t->slots, -1, (size_t)slot_count * sizeof *t->slots);
        for (int32_t number = 0; number < t->count; number++)
            *ghost_slot(t, t->entries[number]) = number;
    }
    t->capacity = capacity;
    return MOPLA_OK;
}

mopla_status ghost_add(mopla_context *ctx, ghost_table *t, int64_t entry, int32_t *number)
{
    if (t->count == t->capacity)
        PASS(grow(ctx, t));
    t->entries[t->count] = entry;
    *number = *ghost_slot(t, entry) = (int32_t)t->count++;
    return MOPLA_OK;
}

void ghosts_release(mopla_context *ctx, ghost_table *t)
{
    host_release(ctx, t->entries);
    host_release(ctx, t->slots);
    *t = (ghost_table){.total = t->total};
}
