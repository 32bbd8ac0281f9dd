/* `mopla-mpi` runs on all the ranks that mpiexec starts. */
#include <stdio.h>
#include <unistd.h>

#include <mopla/mpi.h>

#include "cli/common/messages.h"
#include "cli/common/ranks.h"

const bool ranks_use_mpi = true;

static int rank, ranks;
static int failure; /* Once it is agreed, all are on their way out, by paths that may differ. */

void ranks_begin(void)
{
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (rank > 0)
        silence_all_messages();
    if (rank > 0 && !freopen("/dev/null", "w", stdout))
        MPI_Abort(MPI_COMM_WORLD, EXIT_RESOURCE);
}

int ranks_end(int exit_status)
{
    exit_status = ranks_agree(exit_status);
    MPI_Finalize();
    return exit_status;
}

int ranks_count(void)
{
    return ranks;
}

bool ranks_is_first(void)
{
    return rank == 0;
}

int ranks_agree(int exit_status)
{
    if (failure != EXIT_DONE)
        return exit_status != EXIT_DONE ? exit_status : failure;
    int first = exit_status == EXIT_DONE ? ranks : rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD, &request);
    /* A rank outside a grid waits here while the others work. */
    for (int done = 0; MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        usleep(200);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (first == ranks)
        return EXIT_DONE;
    error_text theirs = last_error();
    MPI_Bcast(&exit_status, 1, MPI_INT, first, MPI_COMM_WORLD);
    failure = exit_status;
    MPI_Bcast(&theirs, sizeof theirs, MPI_BYTE, first, MPI_COMM_WORLD);
    return first == 0 ? exit_status : print_error(exit_status, "on rank %d, %s", first, theirs.text);
}

void ranks_share(void *memory, size_t bytes)
{
    MPI_Bcast(memory, (int)bytes, MPI_BYTE, 0, MPI_COMM_WORLD);
}

int64_t ranks_sum(int64_t count)
{
    MPI_Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return count;
}

int64_t ranks_sum_before(int64_t count)
{
    int64_t sum;
    MPI_Scan(&count, &sum, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sum - count;
}

/* The parts follow each other, and none has 2^31 entries. */
void ranks_gather(double *whole, int64_t first, int64_t count)
{
    if (rank > 0)
        MPI_Send(whole + first, (int)count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
    for (int other = 1, length; rank == 0 && other < ranks; other++, count += length) {
        MPI_Status status;
        MPI_Probe(other, 0, MPI_COMM_WORLD, &status);
        MPI_Get_count(&status, MPI_DOUBLE, &length);
        MPI_Recv(whole + count, length, MPI_DOUBLE, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
}

mopla_status ranks_create_context(const mopla_context_options *options, const rank_grid *grid,
                                  mopla_context **ctx)
{
    const int members = grid->rows > 0 ? grid->rows * grid->cols : ranks;
    const int place = grid->by_columns ? rank % grid->rows * grid->cols + rank / grid->rows : rank;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, rank < members ? 0 : MPI_UNDEFINED, place, &comm);
    *ctx = NULL;
    if (comm == MPI_COMM_NULL)
        return MOPLA_OK;
    int sides[] = {grid->rows, grid->cols};
    if (grid->tall)
        MPI_Dims_create(members, 2, sides);
    const mopla_mpi_options mpi = {sizeof mpi, sides[0], sides[1], grid->gpu_aware, 0};
    const mopla_status status = mopla_mpi_context_create(comm, options, &mpi, ctx);
    MPI_Comm_free(&comm);
    return status;
}

traffic ranks_traffic(mopla_context *ctx)
{
    mopla_mpi_info report = MOPLA_MPI_INFO_INIT;
    mopla_mpi_describe(ctx, &report);
    return (traffic){report.grid_rows, report.grid_cols, report.bytes_sent, report.messages_sent};
}
