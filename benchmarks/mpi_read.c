/* mpiexec -n RANKS mpi_read FILE: time all the ranks as they read a matrix, and in turn the first rank alone.
 * Each has one thread. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <mopla/io.h>
#include <mopla/mpi.h>

enum { REPEATS = 3 };

/* Each is the largest of any rank. The peak is that of the process so far. */
typedef struct cost {
    double seconds, processor_seconds, peak_bytes;
} cost;

static cost so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (cost){MPI_Wtime(),
                  (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
                      1e-6 * (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec),
                  1024.0 * (double)usage.ru_maxrss};
}

static cost read_on(MPI_Comm ranks, const char *path)
{
    const mopla_context_options options = {sizeof options, .threads = 1};
    mopla_context *ctx = NULL;
    mopla_csr *csr = NULL;
    mopla_status status = mopla_mpi_context_create(ranks, &options, NULL, &ctx);
    const cost before = so_far();
    status = status == MOPLA_OK ? mopla_csr_read(ctx, path, &csr) : status;
    const cost after = so_far();
    if (status != MOPLA_OK) {
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    mopla_csr_destroy(csr);
    mopla_context_destroy(ctx);
    double most[] = {after.seconds - before.seconds, after.processor_seconds - before.processor_seconds,
                     after.peak_bytes};
    MPI_Allreduce(MPI_IN_PLACE, most, 3, MPI_DOUBLE, MPI_MAX, ranks);
    return (cost){most[0], most[1], most[2]};
}

/* A rank that spun in a barrier would slow the one that is being timed. */
static void sleep_until_all_arrive(void)
{
    MPI_Request barrier;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE), !done;)
        usleep(10000);
}

static int by_time(const void *a, const void *b)
{
    const double difference = ((const cost *)a)->seconds - ((const cost *)b)->seconds;
    return (difference > 0) - (difference < 0);
}

/* The run with the median time, and the first run's peak: the rank's lone runs raise the later ones. */
static cost summarise(int ranks, cost *runs)
{
    const double peak_bytes = runs[0].peak_bytes;
    qsort(runs, REPEATS, sizeof *runs, by_time);
    const cost median = {runs[REPEATS / 2].seconds, runs[REPEATS / 2].processor_seconds, peak_bytes};
    printf("%4d rank%s  %.3f s (%.3f to %.3f), %.3f s of processor time, peak %.0f MB\n", ranks,
           ranks == 1 ? " " : "s", median.seconds, runs[0].seconds, runs[REPEATS - 1].seconds,
           median.processor_seconds, peak_bytes / 1e6);
    return median;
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
    cost together[REPEATS], alone[REPEATS];
    for (int k = 0; k < REPEATS; k++) {
        together[k] = read_on(MPI_COMM_WORLD, argv[1]);
        if (rank == 0)
            alone[k] = read_on(MPI_COMM_SELF, argv[1]);
        sleep_until_all_arrive();
    }
    if (rank == 0) {
        printf("%s: %.0f MB\n", argv[1], (double)file.st_size / 1e6);
        const cost one = summarise(1, alone), all = summarise(ranks, together);
        printf("%.2f times as fast, with %.2f of the peak\n", one.seconds / all.seconds,
               all.peak_bytes / one.peak_bytes);
    }
    return MPI_Finalize();
}
