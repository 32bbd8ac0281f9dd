/* mpiexec -n 4 mpi_rows: CG on a chain of springs, of which each rank makes only its own rows. */
#include <stdio.h>

#include <mopla/mopla.h>
#include <mopla/mpi.h>

enum { ROWS = 1000 }; /* on each rank */

int main(int argc, char **argv)
{
    int provided, rank, ranks;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    /* Columns are those of the whole matrix. b and x have this rank's entries. */
    static int64_t row_start[ROWS + 1], column[3 * ROWS];
    static double value[3 * ROWS], b[ROWS], x[ROWS];
    const int64_t n = (int64_t)ROWS * ranks, first = (int64_t)ROWS * rank;
    for (int64_t i = 0, entries = 0; i < ROWS; row_start[++i] = entries) {
        for (int64_t j = first + i - 1; j <= first + i + 1; j++)
            if (j >= 0 && j < n) {
                column[entries] = j;
                value[entries++] = j == first + i ? 2.1 : -1;
            }
        b[i] = 1;
    }
    const mopla_csr rows = mopla_csr_from_int64(ROWS, n, row_start, column, value);

    mopla_context *ctx;
    mopla_operator *A = NULL, *M = NULL;
    mopla_solver *cg = NULL;
    mopla_report report = MOPLA_REPORT_INIT;
    const bool failed = mopla_mpi_context_create(MPI_COMM_WORLD, NULL, NULL, &ctx) ||
                        mopla_sparse_create(ctx, &rows, NULL, &A) || mopla_block_jacobi_create(A, NULL, &M) ||
                        mopla_solver_create(A, M, NULL, &cg) || mopla_solve(cg, b, x, &report);
    if (rank == 0 && failed)
        fprintf(stderr, "%s\n", mopla_context_message(ctx));
    else if (rank == 0)
        printf("%d iterations, to a relative residual of %.1e\n", (int)report.iterations,
               report.relative_residual);

    mopla_solver_destroy(cg);
    mopla_operator_destroy(M);
    mopla_operator_destroy(A);
    mopla_context_destroy(ctx);
    MPI_Finalize();
    return failed;
}
