/* A communication pattern: how many items each process sends to each other one. Collective, except for the
 * release. */
#ifndef MOPLA_CORE_DISTRIBUTED_COMM_PATTERN_H
#define MOPLA_CORE_DISTRIBUTED_COMM_PATTERN_H

#include "core/context.h"

enum { LARGEST_ITEM = 24 }; /* in bytes; an item in back-end memory is at most a double */

/* Both the sender's and the receiver's items are ordered by rank. */
typedef struct comm_pattern {
    int64_t *out, *in; /* the offset of each rank's outgoing and incoming items, and then the total */
    int64_t sent, received;
    struct comm_requests *comm_requests; /* the communicator's private state */
} comm_pattern;

/* To make a pattern: begin it, put the count of items for rank k in out[k + 1], and connect it. */
mopla_status comm_pattern_begin(mopla_context *ctx, comm_pattern *r);
mopla_status comm_pattern_connect(mopla_context *ctx, bool on_host, comm_pattern *r);
void comm_pattern_release(mopla_context *ctx, comm_pattern *r);

/* Send items in host memory, and wait for them. */
void comm_pattern_carry(mopla_context *ctx, const comm_pattern *r, bool back, size_t item_bytes,
                        const void *from, void *to);

#endif
