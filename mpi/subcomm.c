/* MPI's collective operations. */
#include <sched.h>
#include <string.h>

#include "mpi/world.h"

enum { EAGER_POLLS = 64 };

mopla_status check_mpi(mopla_context *ctx, int code)
{
    if (code == MPI_SUCCESS)
        return MOPLA_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    return FAILURE(ctx, MOPLA_DEVICE_ERROR, "MPI failed: %s", text);
}

/* MPI_Wait spins, which takes a time slice for each message where ranks outnumber the cores. */
static void yield_until_done(MPI_Request request)
{
    int done = 0;
    for (int64_t polls = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;
         polls++)
        if (polls > EAGER_POLLS)
            sched_yield();
}

static mopla_status finish(mopla_context *ctx, int code, MPI_Request *request)
{
    yield_until_done(*request);
    const int ended = MPI_Wait(request, MPI_STATUS_IGNORE);
    return check_mpi(ctx, code != MPI_SUCCESS ? code : ended);
}

mopla_status request_finish(mopla_context *ctx, MPI_Request *request)
{
    yield_until_done(*request);
    return check_mpi(ctx, MPI_Test(request, &(int){0}, MPI_STATUS_IGNORE));
}

static void count_traffic(mopla_context *ctx, const subcomm *t, int64_t bytes, int passes)
{
    const int64_t messages = t->rank == 0 ? passes * (t->size - 1) : 0;
    if (ctx->world) {
        ctx->world->traffic[0] += messages * bytes;
        ctx->world->traffic[1] += messages;
    }
}

/* The standard requires that all ranks receive identical results, and the solvers branch on them. */
mopla_status subcomm_reduce(mopla_context *ctx, const subcomm *t, void *memory, int count, MPI_Datatype type,
                            MPI_Op operation)
{
    MPI_Request request = MPI_REQUEST_NULL;
    int bytes = 0;
    MPI_Type_size(type, &bytes);
    count_traffic(ctx, t, (int64_t)count * bytes, 2);
    return finish(ctx, MPI_Iallreduce(MPI_IN_PLACE, memory, count, type, operation, t->comm, &request),
                  &request);
}

mopla_status subcomm_sum_to(mopla_context *ctx, const subcomm *t, double *values, int count, int to)
{
    MPI_Request request = MPI_REQUEST_NULL;
    count_traffic(ctx, t, count * (int64_t)sizeof *values, 1);
    return finish(ctx,
                  MPI_Ireduce(t->rank == to ? MPI_IN_PLACE : values, t->rank == to ? values : NULL, count,
                              MPI_DOUBLE, MPI_SUM, to, t->comm, &request),
                  &request);
}

mopla_status subcomm_broadcast(mopla_context *ctx, const subcomm *t, void *memory, int bytes, int from)
{
    MPI_Request request = MPI_REQUEST_NULL;
    count_traffic(ctx, t, bytes, 1);
    return finish(ctx, MPI_Ibcast(memory, bytes, MPI_BYTE, from, t->comm, &request), &request);
}

mopla_status subcomm_start_max(mopla_context *ctx, const subcomm *t, int *value, MPI_Request *request)
{
    count_traffic(ctx, t, sizeof *value, 2);
    return check_mpi(ctx, MPI_Iallreduce(MPI_IN_PLACE, value, 1, MPI_INT, MPI_MAX, t->comm, request));
}

mopla_status subcomm_start_broadcast(mopla_context *ctx, const subcomm *t, void *memory, int bytes, int from,
                                     MPI_Request *request)
{
    count_traffic(ctx, t, bytes, 1);
    return check_mpi(ctx, MPI_Ibcast(memory, bytes, MPI_BYTE, from, t->comm, request));
}

mopla_status subcomm_exscan(mopla_context *ctx, const subcomm *t, int64_t *values, int count)
{
    MPI_Request request = MPI_REQUEST_NULL;
    count_traffic(ctx, t, count * (int64_t)sizeof *values, 1);
    const int code = MPI_Iexscan(MPI_IN_PLACE, values, count, MPI_INT64_T, MPI_SUM, t->comm, &request);
    PASS(check_mpi(ctx, code));
    PASS(request_finish(ctx, &request));
    if (t->rank == 0) /* MPI leaves them undefined */
        memset(values, 0, (size_t)count * sizeof *values);
    return MOPLA_OK;
}

mopla_status subcomm_alltoall(mopla_context *ctx, const subcomm *t, const int64_t *to_each,
                              int64_t *from_each)
{
    MPI_Request request = MPI_REQUEST_NULL;
    count_traffic(ctx, t, sizeof *to_each, t->size);
    return finish(ctx, MPI_Ialltoall(to_each, 1, MPI_INT64_T, from_each, 1, MPI_INT64_T, t->comm, &request),
                  &request);
}

mopla_status subcomm_agree(mopla_context *ctx, const subcomm *t, mopla_status status)
{
    enum { FIRST_FAILED, ALL_FAILED };
    int outcome[] = {status == MOPLA_OK ? t->size : t->rank, status != MOPLA_OK};
    PASS(subcomm_reduce(ctx, t, outcome, 2, MPI_INT, MPI_MIN));
    if (outcome[FIRST_FAILED] == t->size)
        return MOPLA_OK;
    struct {
        mopla_status status;
        char message[MESSAGE_BYTES];
    } first = {.status = status};
    memcpy(first.message, ctx->message, sizeof first.message);
    PASS(subcomm_broadcast(ctx, t, &first, sizeof first, outcome[FIRST_FAILED]));
    return outcome[ALL_FAILED]
               ? FAILURE(ctx, first.status, "%s", first.message)
               : FAILURE(ctx, first.status, "on rank %d, %s", outcome[FIRST_FAILED], first.message);
}

void world_release(world *w)
{
    int finalized;
    MPI_Finalized(&finalized);
    subcomm *const subcomms[] = {&w->column, &w->row, &w->all};
    for (int k = 0; k < 3 && !finalized; k++)
        if (subcomms[k]->size > 0)
            MPI_Comm_free(&subcomms[k]->comm);
}
