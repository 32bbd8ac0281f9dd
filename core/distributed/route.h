/* Items that each of several processes sends to each. All of them call these, but for the release. */
#ifndef MOPLA_CORE_DISTRIBUTED_ROUTE_H
#define MOPLA_CORE_DISTRIBUTED_ROUTE_H

#include "core/context.h"

enum { LARGEST_ITEM = 24 }; /* bytes; in back-end memory, those of a double */

/* Items lie rank after rank, at both ends. */
typedef struct route {
    int64_t *out, *in; /* where each rank's start, and then the end */
    int64_t sent, received;
    struct transit *transit; /* the communicator's own */
} route;

/* Begin a route, count rank k's items in out[k + 1], and connect it. Release it in any case. */
mopla_status route_begin(mopla_context *ctx, route *r);
mopla_status route_connect(mopla_context *ctx, bool on_host, route *r);
void route_release(mopla_context *ctx, route *r);

/* Send items in host memory, and wait for them. */
void route_carry(mopla_context *ctx, const route *r, bool back, size_t item_bytes, const void *from,
                 void *to);

#endif
