/* Bringing a process its ghosts. All processes call these, but for the release. */
#ifndef MOPLA_CORE_DISTRIBUTED_HALO_H
#define MOPLA_CORE_DISTRIBUTED_HALO_H

#include "core/distributed/comm_pattern.h"
#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"

typedef struct halo {
    comm_pattern requests; /* from the ghosts to their owners */
    int32_t *places;       /* in back-end memory: of the entries that others have asked for */
    double *outbox;
} halo;

/* Put the ghosts in order: by their owners, and then as in the vector or, given how often each is read, the
 * busiest first. order[k] becomes the place of ghost k. Own entry i lies at place_of[i], unless that is NULL.
 * Release the halo in any case. */
mopla_status halo_create(mopla_context *ctx, distribution vector, const ghost_table *ghosts,
                         const uint32_t *reads, const int32_t *place_of, int32_t *order, halo *h);
void halo_release(mopla_context *ctx, halo *h);

static inline int64_t halo_bytes(const halo *h)
{
    return h->requests.received * (int64_t)(sizeof *h->places + sizeof *h->outbox);
}

/* Fill `ghosts` with the owners' codes, as they are stored. Other work may be issued before the finish. */
void halo_start(mopla_context *ctx, const halo *h, mopla_format format, const void *own, void *ghosts);
void halo_finish(mopla_context *ctx, const halo *h);

/* Add the ghosts to their owners' entries. */
void halo_add_to_owners(mopla_context *ctx, const halo *h, const double *ghosts, double *own);

/* The same on the host, after which the ghosts have the totals too. */
mopla_status halo_total(mopla_context *ctx, const halo *h, long double *ghosts, long double *own);

#endif
