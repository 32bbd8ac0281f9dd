/* The communicator of core/communicator.h, on MPI. Back-end memory is sent in pieces, through the host if MPI
 * cannot read it. */
#include <string.h>

#include "core/memory.h"
#include "mpi/world.h"

enum { EVERY_RANK = -1, LARGEST_REDUCTION = 1 << 22 }; /* MPI takes as much memory again for one */

/* A reduction to the root, or with MPI_OP_NULL a broadcast from it. */
typedef struct exchange {
    const subcomm *subcomm;
    MPI_Op operation;
    int root;
} exchange;

void world_note(mopla_context *ctx, mopla_status status)
{
    world *w = ctx->world;
    if (status != MOPLA_OK && w->failure == MOPLA_OK) {
        w->failure = status;
        memcpy(w->cause, ctx->message, sizeof w->cause);
    }
}

static mopla_status exchange_piece(mopla_context *ctx, const exchange *e, void *memory, int bytes)
{
    if (e->operation == MPI_OP_NULL)
        return subcomm_broadcast(ctx, e->subcomm, memory, bytes, e->root);
    if (e->root != EVERY_RANK)
        return subcomm_sum_to(ctx, e->subcomm, memory, bytes / (int)sizeof(double), e->root);
    if (e->operation == MPI_BOR)
        return subcomm_reduce(ctx, e->subcomm, memory, bytes, MPI_BYTE, MPI_BOR);
    return subcomm_reduce(ctx, e->subcomm, memory, bytes / (int)sizeof(double), MPI_DOUBLE, e->operation);
}

/* A rank whose device has failed still takes part, or the others would wait for ever. */
static void run(mopla_context *ctx, exchange e, void *memory, int64_t bytes)
{
    const world *w = ctx->world;
    const memory_kernels *kernels = ctx->backend->memory;
    const bool reduces = e.operation != MPI_OP_NULL, is_root = e.subcomm->rank == e.root,
               sends = reduces || is_root, receives = reduces ? is_root || e.root == EVERY_RANK : !is_root;
    const int64_t most = reduces ? min64(w->largest_message, LARGEST_REDUCTION) : w->largest_message;
    for (int64_t first = 0; first < bytes && e.subcomm->size > 1; first += most) {
        char *piece = (char *)memory + first;
        const int length = (int)min64(most, bytes - first);
        if (w->stage && sends)
            kernels->copy(ctx, piece, w->stage, (size_t)length);
        world_note(ctx, kernels->wait(ctx));
        world_note(ctx, exchange_piece(ctx, &e, w->stage ? w->stage : piece, length));
        if (w->stage && receives)
            kernels->copy(ctx, w->stage, piece, (size_t)length);
    }
}

static void sum(mopla_context *ctx, double *values, int64_t count)
{
    world *w = ctx->world;
    const size_t bytes = (size_t)count * sizeof *values;
    if (count == 0 || count > SHORT_SUM || !ctx->cancel || w->all.size == 1) {
        run(ctx, (exchange){&w->all, MPI_SUM, EVERY_RANK}, values, (int64_t)bytes);
        return;
    }
    world_note(ctx, ctx->backend->memory->download(ctx, values, w->short_sum, bytes));
    w->short_sum[count] = ctx->cancel->local;
    for (int64_t first = 0, most = w->largest_message / 8; first <= count; first += most)
        world_note(ctx, subcomm_reduce(ctx, &w->all, w->short_sum + first,
                                       (int)min64(most, count + 1 - first), MPI_DOUBLE, MPI_SUM));
    ctx->cancel->global = w->short_sum[count] > 0;
    world_note(ctx, ctx->backend->memory->upload(ctx, w->short_sum, values, bytes));
}

static void allreduce(mopla_context *ctx, reduction kind, int64_t *values, int count)
{
    const subcomm *all = &ctx->world->all;
    MPI_Op operation = kind == REDUCE_SUM ? MPI_SUM : kind == REDUCE_MAX ? MPI_MAX : MPI_BOR;
    world_note(ctx, kind == REDUCE_EXSCAN ? subcomm_exscan(ctx, all, values, count)
                                          : subcomm_reduce(ctx, all, values, count, MPI_INT64_T, operation));
}

static bool poll_cancel(mopla_context *ctx, bool local, bool is_last)
{
    world *w = ctx->world;
    if (w->is_voting)
        world_note(ctx, request_finish(ctx, &w->voting));
    const bool global = w->is_voting && w->cancel_poll;
    w->cancel_poll = local;
    w->is_voting = !is_last;
    if (is_last)
        return context_allreduce(ctx, REDUCE_MAX, local);
    world_note(ctx, subcomm_start_max(ctx, &w->all, &w->cancel_poll, &w->voting));
    return global;
}

static void alltoall(mopla_context *ctx, const int64_t *to_each, int64_t *from_each)
{
    world_note(ctx, subcomm_alltoall(ctx, &ctx->world->all, to_each, from_each));
}

static void maximum(mopla_context *ctx, double *values, int64_t count)
{
    run(ctx, (exchange){&ctx->world->all, MPI_MAX, EVERY_RANK}, values, count * (int64_t)sizeof *values);
}

static process_grid grid(mopla_context *ctx)
{
    const world *w = ctx->world;
    return (process_grid){w->column.size, w->row.size, w->column.rank, w->row.rank, w->grid_was_asked};
}

static void sum_along_row(mopla_context *ctx, double *values, int64_t count, int to_col)
{
    run(ctx, (exchange){&ctx->world->row, MPI_SUM, to_col}, values, count * (int64_t)sizeof *values);
}

static void broadcast_down_column(mopla_context *ctx, void *memory, int64_t bytes, int from_row)
{
    run(ctx, (exchange){&ctx->world->column, MPI_OP_NULL, from_row}, memory, bytes);
}

static void broadcast_along_row(mopla_context *ctx, void *memory, int64_t bytes, int from_col)
{
    world *w = ctx->world;
    if (w->stage || bytes > w->largest_message || w->row.size == 1) {
        run(ctx, (exchange){&w->row, MPI_OP_NULL, from_col}, memory, bytes);
        return;
    }
    world_note(ctx, ctx->backend->memory->wait(ctx));
    world_note(ctx, subcomm_start_broadcast(ctx, &w->row, memory, (int)bytes, from_col,
                                            &w->broadcasts[w->broadcasting++]));
}

static void finish_along_row(mopla_context *ctx)
{
    world *w = ctx->world;
    while (w->broadcasting > 0)
        world_note(ctx, request_finish(ctx, &w->broadcasts[--w->broadcasting]));
}

static void broadcast(mopla_context *ctx, void *memory, int64_t bytes, int from)
{
    run(ctx, (exchange){&ctx->world->all, MPI_OP_NULL, from}, memory, bytes);
}

static void merge_down_column(mopla_context *ctx, void *memory, int64_t bytes)
{
    run(ctx, (exchange){&ctx->world->column, MPI_BOR, EVERY_RANK}, memory, bytes);
}

static mopla_status agree(mopla_context *ctx, mopla_status status)
{
    world *w = ctx->world;
    if (w->failure != MOPLA_OK)
        status = FAILURE(ctx, w->failure, "%s", w->cause);
    w->failure = MOPLA_OK;
    return subcomm_agree(ctx, &w->all, status);
}

static void leave(mopla_context *ctx)
{
    if (ctx->world->stage)
        ctx->backend->memory->release_staging(ctx, ctx->world->stage);
    world_release(ctx->world);
    host_release(ctx, ctx->world);
}

const communicator mpi_communicator = {.sum = sum,
                                       .maximum = maximum,
                                       .allreduce = allreduce,
                                       .poll_cancel = poll_cancel,
                                       .grid = grid,
                                       .sum_along_row = sum_along_row,
                                       .broadcast_down_column = broadcast_down_column,
                                       .broadcast_along_row = broadcast_along_row,
                                       .finish_along_row = finish_along_row,
                                       .merge_down_column = merge_down_column,
                                       .agree = agree,
                                       .leave = leave,
                                       .send_recv = requests_send_recv,
                                       .broadcast = broadcast,
                                       .alltoall = alltoall,
                                       .open_pattern = requests_open,
                                       .close_pattern = requests_close,
                                       .comm_begin = requests_start,
                                       .comm_end = requests_finish};
