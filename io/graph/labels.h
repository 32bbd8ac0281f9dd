/* The ids that a file gives its nodes, and finding a node by its id. */
#ifndef MOPLA_IO_GRAPH_LABELS_H
#define MOPLA_IO_GRAPH_LABELS_H

#include <mopla/io.h>

#include "io/text/text.h"

struct mopla_labels {
    mopla_context *ctx;
    int64_t count, capacity;
    uint64_t *key; /* a number's size, or a name's place in `names`. NULL if nodes are counted from 1 */
    uint8_t *kind;
    char *names;
    int64_t names_used, names_capacity;
    int32_t *slots; /* a hash table of nodes, or NULL while nobody looks for any */
    int64_t slot_count;
    locale_t c_locale;
    char remark[MESSAGE_BYTES];
};

/* Create labels for the nodes 1 to count; or, with a count of 0, empty ones to add to. */
mopla_status labels_create(mopla_context *ctx, int64_t count, mopla_labels **labels);

/* Find the node with this id. *node is -1 if there is none. */
mopla_status labels_find(mopla_labels *labels, field id, int32_t *node);

enum { LABEL_BATCH = 64 };

/* The same for up to LABEL_BATCH ids, but each unknown one becomes the next node. */
mopla_status labels_add(mopla_labels *labels, int count, const field *ids, int32_t *nodes);

/* Record a remark for the user, unless one is recorded already. */
__attribute__((format(printf, 2, 3))) void labels_remark(mopla_labels *labels, const char *format, ...);

/* Free the memory that only labels_find needs. */
mopla_status labels_shrink(mopla_labels *labels);

#endif
