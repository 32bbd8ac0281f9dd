/* What a context keeps of its ranks. libmopla_mpi shares libmopla's private structs, so both must come from
 * one release. */
#ifndef MOPLA_MPI_WORLD_H
#define MOPLA_MPI_WORLD_H

#include <mopla/mpi.h>

#include "core/context.h"

typedef struct team {
    MPI_Comm comm;
    int size, rank;
} team;

typedef struct world {
    team all, row, column;
    int64_t largest_message;
    void *stage;        /* pinned memory for one message; NULL where MPI reads the back end's own */
    int64_t traffic[2]; /* bytes and messages, of the operations in which this rank led its team */
    /* Of an operation that returns no status, until the next agreement. */
    mopla_status failure;
    char cause[MESSAGE_BYTES];
} world;

extern const communicator mpi_communicator;

/* The status for one of MPI's codes. */
mopla_status check_mpi(mopla_context *ctx, int code);

/* On host memory, in one message. These wait, and leave the core to others if that takes long. */
mopla_status team_reduce(mopla_context *ctx, const team *t, void *memory, int count, MPI_Datatype type,
                         MPI_Op operation);
mopla_status team_sum_to(mopla_context *ctx, const team *t, double *values, int count, int to);
mopla_status team_broadcast(mopla_context *ctx, const team *t, void *memory, int bytes, int from);
mopla_status team_agree(mopla_context *ctx, const team *t, mopla_status status);

/* Free the communicators. */
void world_release(world *w);

#endif
