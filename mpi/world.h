/* A context's MPI state. libmopla_mpi shares libmopla's private structs, so both must come from one release.
 */
#ifndef MOPLA_MPI_WORLD_H
#define MOPLA_MPI_WORLD_H

#include <mopla/mpi.h>

#include "core/context.h"

typedef struct subcomm {
    MPI_Comm comm;
    int size, rank;
} subcomm;

enum { SHORT_SUM = 4096 }; /* the most values in a sum that carries a request to cancel */

typedef struct world {
    subcomm all, row, column;
    bool grid_was_asked;
    int64_t largest_message;
    void *stage; /* pinned memory for one message; NULL where MPI reads the back end's own */
    /* The bytes and messages that this rank has sent, or has counted for a subcommunicator that it leads. */
    int64_t traffic[2];
    int cancel_poll;
    MPI_Request voting, broadcasts[2];
    bool is_voting;
    int broadcasting;
    double short_sum[SHORT_SUM + 1];
    /* The failure of an operation that returns no status, kept until the next agreement. */
    mopla_status failure;
    char cause[MESSAGE_BYTES];
} world;

extern const communicator mpi_communicator;

/* Convert an MPI error code to a status. */
mopla_status check_mpi(mopla_context *ctx, int code);

/* Keep a failure for the next agreement. */
void world_note(mopla_context *ctx, mopla_status status);

/* Non-blocking collectives, which run until their request is finished. */
mopla_status subcomm_start_max(mopla_context *ctx, const subcomm *t, int *value, MPI_Request *request);
mopla_status subcomm_start_broadcast(mopla_context *ctx, const subcomm *t, void *memory, int bytes, int from,
                                     MPI_Request *request);
mopla_status request_finish(mopla_context *ctx, MPI_Request *request);

/* Blocking collectives on host memory, in one message. They yield the core if the wait is long. */
mopla_status subcomm_reduce(mopla_context *ctx, const subcomm *t, void *memory, int count, MPI_Datatype type,
                            MPI_Op operation);
mopla_status subcomm_sum_to(mopla_context *ctx, const subcomm *t, double *values, int count, int to);
mopla_status subcomm_broadcast(mopla_context *ctx, const subcomm *t, void *memory, int bytes, int from);
mopla_status subcomm_exscan(mopla_context *ctx, const subcomm *t, int64_t *values, int count);
mopla_status subcomm_alltoall(mopla_context *ctx, const subcomm *t, const int64_t *to_each,
                              int64_t *from_each);
mopla_status subcomm_agree(mopla_context *ctx, const subcomm *t, mopla_status status);

/* requests.c: the communicator's functions for messages between pairs of ranks. */
mopla_status requests_open(mopla_context *ctx, bool on_host, struct comm_pattern *r);
void requests_close(mopla_context *ctx, struct comm_pattern *r);
void requests_start(mopla_context *ctx, const struct comm_pattern *r, const comm_transfer *given);
void requests_finish(mopla_context *ctx, const struct comm_pattern *r);
void requests_send_recv(mopla_context *ctx, void *memory, int64_t bytes, int from, int to);

/* Free the communicators. */
void world_release(world *w);

#endif
