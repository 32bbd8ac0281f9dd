/* A binary heap with the least key first. Its owner provides the room. */
#ifndef MOPLA_CORE_HEAP_H
#define MOPLA_CORE_HEAP_H

#include "core/context.h"

typedef struct heap_item {
    double key;
    int32_t item;
} heap_item;

typedef struct heap {
    heap_item *items;
    int64_t count;
} heap;

static inline void heap_push(heap *h, double key, int32_t item)
{
    int64_t at = h->count++;
    for (; at > 0 && h->items[(at - 1) / 2].key > key; at = (at - 1) / 2)
        h->items[at] = h->items[(at - 1) / 2];
    h->items[at] = (heap_item){key, item};
}

static inline heap_item heap_pop(heap *h)
{
    const heap_item least = h->items[0], last = h->items[--h->count];
    int64_t at = 0;
    for (int64_t child = 1; child < h->count; at = child, child = 2 * at + 1) {
        child += child + 1 < h->count && h->items[child + 1].key < h->items[child].key;
        if (!(h->items[child].key < last.key))
            break;
        h->items[at] = h->items[child];
    }
    h->items[at] = last;
    return least;
}

#endif
