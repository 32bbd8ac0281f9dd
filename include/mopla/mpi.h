/** A context over the ranks of an MPI communicator. This is libmopla_mpi, which is linked beside libmopla and
 *  MPI. mopla.h does not include it.
 *
 *  All ranks make the same calls with the same options, from the thread that may call MPI. Threads need
 *  MPI_THREAD_FUNNELED or more. A failure on one rank is returned on all, with one message.
 *
 *  Sparse matrices, callbacks and graphs are split by rows, in the order of the ranks: each gives its own
 *  rows, with the columns of the whole, and has its own entries of the vectors. The functions that read or
 *  generate a whole matrix or graph give each rank a share. In dense work each holds its own blocks of a
 *  factor, but the whole of every vector and list of sites.
 *
 *  Each rank calls these alone, and mopla_context_agree shares their failures: the functions for vectors, the
 *  others for files, a builder's appends, and those that only describe an object. */
#ifndef MOPLA_MPI_H
#define MOPLA_MPI_H

#include <mpi.h>

#include <mopla/context.h>

typedef struct mopla_mpi_options {
    size_t size;
    /** The ranks fill this grid by rows. A 0 is worked out from the other; with both 0 the grid is as square
     *  as it can be, and no taller than wide; a Cholesky then takes a single row of ranks as a column. */
    int grid_rows, grid_cols;
    /** MPI can read and write the GPU's memory. Otherwise data passes through pinned host memory. */
    bool gpu_aware;
    /** Longer messages are split: 8 to 2^30 bytes. 0 means 2^30, or 2^24 through pinned memory. */
    int64_t largest_message;
} mopla_mpi_options;

#define MOPLA_MPI_OPTIONS_INIT                    \
    {                                             \
        sizeof(mopla_mpi_options), 0, 0, false, 0 \
    }
MOPLA_API void mopla_mpi_options_init(mopla_mpi_options *options, size_t size);

/** As mopla_context_create, on all ranks of comm, which is duplicated with its error handler: MPI's own
 *  failures are not recovered from. All destroy it, before MPI_Finalize.
 *
 *  With the device "cuda" and no stream, the ranks of a node take its GPUs in turn. With 0 threads they share
 *  its cores, unless $OMP_NUM_THREADS is set. The ranks' kind of device, instruction set and number of
 *  threads must be the same, since they decide the block sizes and the rounding. */
MOPLA_API mopla_status mopla_mpi_context_create(MPI_Comm comm, const mopla_context_options *options,
                                                const mopla_mpi_options *mpi_options, mopla_context **ctx);

/** The same from a Fortran handle, such as mpi4py's comm.py2f(). */
MOPLA_API mopla_status mopla_mpi_context_create_fortran(MPI_Fint comm, const mopla_context_options *options,
                                                        const mopla_mpi_options *mpi_options,
                                                        mopla_context **ctx);

typedef struct mopla_mpi_info {
    size_t size;
    int rank, grid_rows, grid_cols;
    /** By all ranks, since the context was made. MPI chooses its own algorithms, so these count the least
     *  that it must send: to m ranks, m - 1 copies for a broadcast or a sum, and twice that for a sum that
     *  all need. */
    int64_t bytes_sent, messages_sent;
} mopla_mpi_info;

#define MOPLA_MPI_INFO_INIT                   \
    {                                         \
        sizeof(mopla_mpi_info), 0, 0, 0, 0, 0 \
    }

/** All ranks call it. */
MOPLA_API mopla_status mopla_mpi_describe(mopla_context *ctx, mopla_mpi_info *info);

#endif
