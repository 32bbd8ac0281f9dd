/* Items that each of several processes sends to each. All of them call these, but for the release. */
#ifndef MOPLA_CORE_DISTRIBUTED_COMM_PATTERN_H
#define MOPLA_CORE_DISTRIBUTED_COMM_PATTERN_H

#include "core/context.h"

enum { LARGEST_ITEM = 24 }; /* bytes; in back-end memory, those of a double */

/* Items lie rank after rank, at both ends. */
typedef struct comm_pattern {
    int64_t *out, *in; /* where each rank's start, and then the end */
    int64_t sent, received;
    struct comm_requests *comm_requests; /* the communicator's own */
} comm_pattern;

/* Begin a pattern, count rank k's items in out[k + 1], and connect it. Release it in any case. */
mopla_status comm_pattern_begin(mopla_context *ctx, comm_pattern *r);
mopla_status comm_pattern_connect(mopla_context *ctx, bool on_host, comm_pattern *r);
void comm_pattern_release(mopla_context *ctx, comm_pattern *r);

/* Send items in host memory, and wait for them. */
void comm_pattern_carry(mopla_context *ctx, const comm_pattern *r, bool back, size_t item_bytes,
                        const void *from, void *to);

#endif
