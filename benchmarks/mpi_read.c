/* mpiexec -n RANKS mpi_read FILE: time all the ranks as they read a matrix, and then the first rank alone.
 * Each has one thread. It prints a line of JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mopla/io.h>
#include <mopla/mpi.h>

/* Each is the largest of any rank. The peak is that of the process so far. */
typedef struct cost {
    double seconds, peak_bytes;
} cost;

static cost read_on(MPI_Comm ranks, const char *path)
{
    const mopla_context_options options = {sizeof options, .threads = 1};
    mopla_context *ctx = NULL;
    mopla_csr *csr = NULL;
    mopla_status status = mopla_mpi_context_create(ranks, &options, NULL, &ctx);
    const double start = MPI_Wtime();
    status = status == MOPLA_OK ? mopla_csr_read(ctx, path, &csr) : status;
    const double seconds = MPI_Wtime() - start;
    if (status != MOPLA_OK) {
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    mopla_csr_destroy(csr);
    mopla_context_destroy(ctx);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    double most[] = {seconds, 1024.0 * (double)usage.ru_maxrss};
    MPI_Allreduce(MPI_IN_PLACE, most, 2, MPI_DOUBLE, MPI_MAX, ranks);
    return (cost){most[0], most[1]};
}

/* A rank that spun in a barrier would slow the one that is being timed. */
static void sleep_until_all_arrive(void)
{
    MPI_Request barrier;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE), !done;)
        usleep(10000);
}

int main(int argc, char **argv)
{
    int provided, rank, ranks;
    struct stat file;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (argc != 2 || ranks < 2 || stat(argv[1], &file) != 0) {
        fprintf(stderr,
                "usage: mpiexec -n RANKS mpi_read FILE, with 2 or more ranks and the mpiexec of this MPI\n");
        MPI_Finalize();
        return EXIT_FAILURE;
    }
    const cost together = read_on(MPI_COMM_WORLD, argv[1]);
    if (rank == 0) {
        const cost alone = read_on(MPI_COMM_SELF, argv[1]);
        printf("{\"name\": \"%d\", \"seconds\": %g, \"over_one_rank\": %g, \"peak_over_one_rank\": %g, "
               "\"file_bytes\": %g}\n",
               ranks, together.seconds, alone.seconds / together.seconds,
               together.peak_bytes / alone.peak_bytes, (double)file.st_size);
    }
    sleep_until_all_arrive();
    return MPI_Finalize();
}
