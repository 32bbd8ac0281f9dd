/* Making a context on every rank: its share of the node, and its place in the grid. */
#include <inttypes.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/memory.h"
#include "core/words.h"
#include "mpi/world.h"

enum { LARGEST_MESSAGE = 1 << 30, LARGEST_STAGED = 1 << 24 };

/* `notes` takes the messages, as a rank may fail to make a context at all. */
typedef struct start {
    mopla_context notes;
    mopla_context_options options;
    mopla_mpi_options mpi;
    char device[32];
    world w;
} start;

static mopla_status count_members(start *s, int code, subcomm *t)
{
    PASS(check_mpi(&s->notes, code));
    MPI_Comm_size(t->comm, &t->size);
    MPI_Comm_rank(t->comm, &t->rank);
    return MOPLA_OK;
}

static bool mpi_is_running(void)
{
    int started, finalized;
    MPI_Initialized(&started);
    MPI_Finalized(&finalized);
    return started && !finalized;
}

static mopla_status join(start *s, MPI_Comm comm)
{
    int between = 0;
    if (!mpi_is_running())
        return INVALID(&s->notes, "an MPI context must be made between MPI_Init and MPI_Finalize");
    if (comm == MPI_COMM_NULL || MPI_Comm_test_inter(comm, &between) != MPI_SUCCESS || between)
        return INVALID(&s->notes, "the communicator is null, or is between two groups");
    return count_members(s, MPI_Comm_dup(comm, &s->w.all.comm), &s->w.all);
}

static mopla_status choose_grid(start *s)
{
    const int ranks = s->w.all.size, asked_rows = s->mpi.grid_rows, asked_cols = s->mpi.grid_cols;
    int rows = asked_rows > 0 ? asked_rows : asked_cols > 0 ? ranks / asked_cols : (int)sqrt(ranks);
    while (asked_rows == 0 && asked_cols == 0 && ranks % rows != 0)
        rows--;
    const int cols = asked_cols > 0 ? asked_cols : ranks / rows;
    if (asked_rows < 0 || asked_cols < 0 || (int64_t)rows * cols != ranks)
        return INVALID(&s->notes, "%d ranks do not suit grid_rows = %d and grid_cols = %d", ranks, asked_rows,
                       asked_cols);
    s->w.grid_was_asked = asked_rows > 0 || asked_cols > 0;
    s->mpi.grid_rows = rows;
    s->mpi.grid_cols = cols;
    return MOPLA_OK;
}

static mopla_status read_options(start *s, const mopla_context_options *options, const mopla_mpi_options *mpi)
{
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", MOPLA_VERSION_MAJOR, MOPLA_VERSION_MINOR,
             MOPLA_VERSION_PATCH);
    if (strcmp(version, mopla_version()) != 0)
        return INVALID(&s->notes, "libmopla_mpi is of version %s, but libmopla of %s", version,
                       mopla_version());
    PASS(sized_read(&s->notes, "mopla_context_options", options, &s->options));
    PASS(sized_read(&s->notes, "mopla_mpi_options", mpi, &s->mpi));
    const int64_t largest = s->mpi.largest_message;
    if (largest != 0 && (largest < 8 || largest > LARGEST_MESSAGE))
        return INVALID(&s->notes, "largest_message is %" PRId64 ", but must be 8 to %d, or 0", largest,
                       LARGEST_MESSAGE);
    return choose_grid(s);
}

static int count_gpus(void)
{
    mopla_context *probe;
    int count = 0;
    mopla_context_create(NULL, &probe);
    while (mopla_gpu_describe(probe, count, NULL) == MOPLA_OK)
        count++;
    mopla_context_destroy(probe);
    return count;
}

static mopla_status share_node(start *s)
{
    subcomm node;
    PASS(count_members(
        s, MPI_Comm_split_type(s->w.all.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node.comm), &node));
    cpu_set_t cores = {0};
    sched_getaffinity(0, sizeof cores, &cores);
    const mopla_status merged = subcomm_reduce(&s->notes, &node, &cores, sizeof cores, MPI_BYTE, MPI_BOR);
    MPI_Comm_free(&node.comm);
    PASS(merged);
    const bool takes_turns = s->options.device && same_word(s->options.device, "cuda") && !s->options.stream;
    const int gpus = takes_turns ? count_gpus() : 0;
    if (gpus > 0) {
        snprintf(s->device, sizeof s->device, "cuda:%d", node.rank % gpus);
        s->options.device = s->device;
    }
    int threads = omp_get_max_threads();
    if (!getenv("OMP_NUM_THREADS"))
        threads = (int)min64(threads, max64(1, CPU_COUNT(&cores) / node.size));
    PASS(subcomm_reduce(&s->notes, &s->w.all, &threads, 1, MPI_INT, MPI_MIN));
    s->options.threads = s->options.threads != 0 ? s->options.threads : threads;
    return MOPLA_OK;
}

static mopla_status create_own(start *s, mopla_context **created)
{
    mopla_status status = mopla_context_create(&s->options, created);
    mopla_context *ctx = *created;
    TRY(status);
    const bool staged = ctx->backend->separate_memory && !s->mpi.gpu_aware;
    s->w.largest_message = s->mpi.largest_message > 0 ? s->mpi.largest_message / 8 * 8
                           : staged                   ? LARGEST_STAGED
                                                      : LARGEST_MESSAGE;
    TRY(HOST_NEW(ctx, 1, &ctx->world));
    *ctx->world = (world){0};
    ctx->communicator = &mpi_communicator;
    if (staged && !(s->w.stage = ctx->world->stage =
                        ctx->backend->memory->allocate_staging(ctx, (size_t)s->w.largest_message)))
        status = MOPLA_OUT_OF_MEMORY;
done:
    return status == MOPLA_OK ? MOPLA_OK : FAILURE(&s->notes, status, "%s", mopla_context_message(ctx));
}

static mopla_status check_alike(start *s, const mopla_context *ctx)
{
    char own[160] = "", first[sizeof own];
    snprintf(own, sizeof own, "%s, %s, %d thread(s), a %d x %d grid and messages of %" PRId64 " bytes",
             mopla_context_device(ctx), mopla_context_instruction_set(ctx), ctx->threads, s->mpi.grid_rows,
             s->mpi.grid_cols, s->w.largest_message);
    memcpy(first, own, sizeof first);
    PASS(subcomm_broadcast(&s->notes, &s->w.all, first, sizeof first, 0));
    return strcmp(own, first) == 0
               ? MOPLA_OK
               : INVALID(&s->notes, "the context has %s, but must match rank 0's %s", own, first);
}

static mopla_status start_together(start *s, const mopla_context_options *options,
                                   const mopla_mpi_options *mpi, mopla_context **ctx)
{
    world *w = &s->w;
    PASS(subcomm_agree(&s->notes, &w->all, read_options(s, options, mpi)));
    PASS(share_node(s));
    PASS(subcomm_agree(&s->notes, &w->all, create_own(s, ctx)));
    PASS(subcomm_agree(&s->notes, &w->all, check_alike(s, *ctx)));
    const int row = w->all.rank / s->mpi.grid_cols, col = w->all.rank % s->mpi.grid_cols;
    PASS(count_members(s, MPI_Comm_split(w->all.comm, row, col, &w->row.comm), &w->row));
    return count_members(s, MPI_Comm_split(w->all.comm, col, row, &w->column.comm), &w->column);
}

void mopla_mpi_options_init(mopla_mpi_options *options, size_t size)
{
    const mopla_mpi_options defaults = MOPLA_MPI_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status mopla_mpi_context_create(MPI_Comm comm, const mopla_context_options *options,
                                      const mopla_mpi_options *mpi, mopla_context **ctx)
{
    if (!ctx)
        return MOPLA_INVALID_INPUT;
    *ctx = NULL;
    mopla_status status;
    start s = {.options = MOPLA_CONTEXT_OPTIONS_INIT, .mpi = MOPLA_MPI_OPTIONS_INIT};
    TRY(join(&s, comm));
    TRY(start_together(&s, options, mpi, ctx));
    *(*ctx)->world = s.w;
    return MOPLA_OK;
done:
    world_release(&s.w);
    mopla_context_destroy(*ctx);
    /* One that fails to start holds only a message. */
    s.options.threads = -1;
    mopla_context_create(&s.options, ctx);
    if (*ctx)
        context_set_message(*ctx, "%s", s.notes.message);
    return status;
}

mopla_status mopla_mpi_context_create_fortran(MPI_Fint comm, const mopla_context_options *options,
                                              const mopla_mpi_options *mpi, mopla_context **ctx)
{
    return mopla_mpi_context_create(mpi_is_running() ? MPI_Comm_f2c(comm) : MPI_COMM_NULL, options, mpi, ctx);
}

mopla_status mopla_mpi_describe(mopla_context *ctx, mopla_mpi_info *result)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    world *w = ctx->world;
    if (!w)
        return INVALID(ctx, "the context is not from mopla_mpi_context_create");
    const int64_t own[] = {w->traffic[0], w->traffic[1]};
    int64_t all[] = {own[0], own[1]};
    PASS(subcomm_reduce(ctx, &w->all, all, 2, MPI_INT64_T, MPI_SUM));
    memcpy(w->traffic, own, sizeof own); /* asking adds nothing */
    const mopla_mpi_info report = {sizeof report, w->all.rank, w->column.size, w->row.size, all[0], all[1]};
    return sized_write(ctx, "mopla_mpi_info", &report, result);
}
