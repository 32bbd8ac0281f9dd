/* The halo exchange, which brings each process the values of its ghosts. Collective, except for halo_release
 * and halo_bytes. */
#ifndef MOPLA_CORE_DISTRIBUTED_HALO_H
#define MOPLA_CORE_DISTRIBUTED_HALO_H

#include "core/distributed/comm_pattern.h"
#include "core/distributed/distribution.h"
#include "core/distributed/ghosts.h"

typedef struct halo {
    comm_pattern requests; /* from the ghosts to their owners */
    int32_t *places; /* in back-end memory: the local indices of the entries that other processes read */
    double *outbox;
} halo;

/* Make the halo, and sort the ghosts by owner and then by index; or, if `reads` counts each one's uses, by
 * owner and then most read first. order[k] becomes the position of ghost k. Own entry i is stored at
 * place_of[i], or at i if that is NULL. */
mopla_status halo_create(mopla_context *ctx, distribution vector, const ghost_table *ghosts,
                         const uint32_t *reads, const int32_t *place_of, int32_t *order, halo *h);
void halo_release(mopla_context *ctx, halo *h);

static inline int64_t halo_bytes(const halo *h)
{
    return h->requests.received * (int64_t)(sizeof *h->places + sizeof *h->outbox);
}

/* Fill `ghosts` with the owners' values, still in their stored format. Other work may be issued before
 * halo_finish. */
void halo_start(mopla_context *ctx, const halo *h, mopla_format format, const void *own, void *ghosts);
void halo_finish(mopla_context *ctx, const halo *h);

/* Add the ghosts to their owners' entries. */
void halo_add_to_owners(mopla_context *ctx, const halo *h, const double *ghosts, double *own);

/* Add the ghosts to their owners' entries on the host, and copy the totals back to the ghosts. */
mopla_status halo_total(mopla_context *ctx, const halo *h, long double *ghosts, long double *own);

#endif
