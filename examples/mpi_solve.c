/* Solve a dense system whose FP32 factors are spread over the ranks: mpiexec -n 4 mpi_solve */
#include <stdio.h>

#include <mopla/mopla.h>
#include <mopla/mpi.h>

enum { ORDER = 600 };

/* A rank is asked only for its own blocks. */
static int fill(void *user, int64_t first_row, int64_t first_col, int rows, int cols, double *block,
                int64_t leading)
{
    (void)user;
    for (int j = 0; j < cols; j++)
        for (int i = 0; i < rows; i++)
            block[i + j * leading] = 1 / ((double)(first_row + i - first_col - j) + 0.5);
    return 0;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    double wanted[ORDER], b[ORDER], x[ORDER]; /* every rank has all of these */
    for (int i = 0; i < ORDER; i++)
        wanted[i] = i + 1;
    mopla_lu_options mixed = MOPLA_LU_OPTIONS_INIT;
    mixed.arithmetic = MOPLA_ARITHMETIC_MIXED;
    mopla_mpi_info report = MOPLA_MPI_INFO_INIT;
    mopla_context *ctx = NULL;
    mopla_operator *A = NULL, *factors = NULL;

    const bool failed = mopla_mpi_context_create(MPI_COMM_WORLD, NULL, NULL, &ctx) ||
                        mopla_dense_create(ctx, ORDER, fill, NULL, &A) || mopla_apply(A, 1, wanted, 0, b) ||
                        mopla_lu_create(A, &mixed, &factors) ||
                        mopla_refine(A, factors, NULL, 1, b, ORDER, x, ORDER, NULL) ||
                        mopla_mpi_describe(ctx, &report);
    if (failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else if (report.rank == 0)
        printf("x ends in %.9f on a %d x %d grid, which sent %.1f MB\n", x[ORDER - 1], report.grid_rows,
               report.grid_cols, (double)report.bytes_sent / 1e6);

    mopla_operator_destroy(factors);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    MPI_Finalize();
    return failed;
}
