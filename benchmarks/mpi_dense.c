/* mpiexec -n RANKS mpi_dense ORDER ROWS [REPEATS]: Linpack and Cholesky on a grid of that many rows, and by
 * ScaLAPACK on the same grid. They take turns, and each run prints a line of JSON. One rank runs only Mopla.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <mopla/mopla.h>
#include <mopla/mpi.h>

/* ScaLAPACK has no C header. */
void Cblacs_get(int context, int what, int *value);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
int numroc_(const int *n, const int *block, const int *place, const int *first, const int *places);
void pdgesv_(const int *n, const int *columns, double *A, const int *ia, const int *ja, const int *A_shape,
             int *pivots, double *B, const int *ib, const int *jb, const int *B_shape, int *info);
void pdpotrf_(const char *triangle, const int *n, double *A, const int *ia, const int *ja, const int *shape,
              int *info, size_t length);

static const int zero = 0, one = 1;
static const double range = 0.1;

static mopla_context *ctx;
static mopla_mpi_info grid = MOPLA_MPI_INFO_INIT;
static int n, blacs;
static double *coordinates;

static void require(bool holds, const char *message)
{
    if (!holds) {
        fprintf(stderr, "%s\n", message);
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
}

static void check(mopla_status status)
{
    require(status == MOPLA_OK, mopla_context_message(ctx));
}

static void *array_of(size_t count, size_t bytes)
{
    void *memory = calloc(count + 1, bytes);
    if (!memory)
        abort();
    return memory;
}

static double now(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Wtime();
}

/* `peer` is ScaLAPACK's best time, or infinite. */
static void print_run(const char *name, double seconds, double flops, double accuracy, double peer)
{
    if (grid.rank > 0)
        return;
    printf("{\"name\": \"%s\", \"seconds\": %g, \"Gflop/s\": %g, \"accuracy\": %g", name, seconds,
           flops * n * n * n / seconds / 1e9, accuracy);
    if (isfinite(peer))
        printf(", \"scalapack_s\": %g, \"over_scalapack\": %g", peer, peer / seconds);
    puts("}");
}

static double entry_of(bool covariance, int i, int j)
{
    const double *p = coordinates + 2 * (size_t)i, *q = coordinates + 2 * (size_t)j;
    return covariance ? exp(-hypot(p[0] - q[0], p[1] - q[1]) / range) : drand48() - 0.5;
}

/* Making the matrix is not timed here, though it is for Mopla. */
static double time_scalapack(bool cholesky, int block)
{
    const int row = grid.rank / grid.grid_cols, col = grid.rank % grid.grid_cols;
    const int rows = numroc_(&n, &block, &row, &zero, &grid.grid_rows),
              cols = numroc_(&n, &block, &col, &zero, &grid.grid_cols);
    const int A_shape[] = {1, blacs, n, n, block, block, 0, 0, rows},
              B_shape[] = {1, blacs, n, 1, block, block, 0, 0, rows};
    double *A = array_of((size_t)rows * (size_t)(cols + 1), sizeof *A), *b = A + (size_t)rows * (size_t)cols;
    int *pivots = array_of((size_t)rows + (size_t)block, sizeof *pivots), info;
    for (int j = 0; j <= cols; j++)
        for (int i = 0; i < rows; i++)
            A[i + (size_t)j * (size_t)rows] =
                entry_of(cholesky && j < cols, (i / block * grid.grid_rows + row) * block + i % block,
                         j < cols ? (j / block * grid.grid_cols + col) * block + j % block : 0);
    const double start = now();
    if (cholesky)
        pdpotrf_("L", &n, A, &one, &one, A_shape, &info, 1);
    else
        pdgesv_(&n, &one, A, &one, &one, A_shape, pivots, b, &one, &one, B_shape, &info);
    const double seconds = now() - start;
    require(info == 0, "ScaLAPACK failed");
    free(A);
    free(pivots);
    return seconds;
}

static double best_of_scalapack(bool cholesky)
{
    return grid.grid_rows * grid.grid_cols > 1
               ? fmin(time_scalapack(cholesky, 96), time_scalapack(cholesky, 192))
               : INFINITY;
}

static void time_linpack(mopla_arithmetic arithmetic, double peer)
{
    mopla_operator *A, *factors;
    mopla_lu_options options = MOPLA_LU_OPTIONS_INIT;
    mopla_refine_report report = MOPLA_REFINE_REPORT_INIT;
    double *b = array_of(2 * (size_t)n, sizeof *b), *x = b + n, residual;
    options.arithmetic = arithmetic;
    check(mopla_linpack_create(ctx, n, b, &A));
    const double start = now();
    check(mopla_lu_create(A, &options, &factors));
    check(mopla_refine(A, factors, NULL, 1, b, n, x, n, &report));
    const double seconds = now() - start;
    check(mopla_linpack_check(A, b, x, &residual));
    require(residual < 16, "Linpack's check failed");
    print_run(arithmetic ? "linpack/mixed" : "linpack/fp64", seconds, 2.0 / 3, report.backward_error, peer);
    mopla_operator_destroy(factors);
    mopla_operator_destroy(A);
    free(b);
}

static void time_cholesky(double peer)
{
    const mopla_sites sites = mopla_sites_from(n, 2, coordinates);
    const mopla_covariance exponential = {sizeof exponential, MOPLA_KERNEL_MATERN, 1, range, 0.5,
                                          .nugget = 0};
    mopla_cholesky_options options = MOPLA_CHOLESKY_OPTIONS_INIT;
    mopla_cholesky_info report = MOPLA_CHOLESKY_INFO_INIT;
    mopla_operator *A, *L;
    options.accuracy = 1e-8;
    options.tiles = MOPLA_TILES_DENSE;
    check(mopla_covariance_create(ctx, &sites, &exponential, &A));
    const double start = now();
    check(mopla_cholesky_create(A, &options, &L));
    const double seconds = now() - start;
    check(mopla_cholesky_describe(L, &report));
    print_run("cholesky/1e-8", seconds, 1.0 / 3, report.backward_error, peer);
    mopla_operator_destroy(L);
    mopla_operator_destroy(A);
}

static void make_sites(void)
{
    double *given = array_of(2 * (size_t)n, sizeof *given);
    int64_t *order = array_of((size_t)n, sizeof *order);
    const mopla_sites sites = mopla_sites_from(n, 2, given);
    check(mopla_sites_generate(ctx, n, 2, 0.4, 1, given));
    check(mopla_sites_order(ctx, &sites, order));
    coordinates = array_of(2 * (size_t)n, sizeof *coordinates);
    for (int k = 0; k < 2 * n; k++)
        coordinates[k] = given[2 * order[k / 2] + k % 2];
    free(given);
    free(order);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    require(argc >= 3, "usage: mpiexec -n RANKS mpi_dense ORDER ROWS [REPEATS]");
    n = (int)strtol(argv[1], NULL, 10);
    const mopla_mpi_options options = {sizeof options, .grid_rows = (int)strtol(argv[2], NULL, 10)};
    check(mopla_mpi_context_create(MPI_COMM_WORLD, NULL, &options, &ctx));
    check(mopla_mpi_describe(ctx, &grid));
    Cblacs_get(-1, 0, &blacs);
    Cblacs_gridinit(&blacs, "Row", grid.grid_rows, grid.grid_cols);
    srand48(grid.rank);
    make_sites();
    for (long repeats = argc > 3 ? strtol(argv[3], NULL, 10) : 3; repeats > 0; repeats--) {
        const double pdgesv = best_of_scalapack(false);
        time_linpack(MOPLA_ARITHMETIC_FP64, pdgesv);
        time_linpack(MOPLA_ARITHMETIC_MIXED, pdgesv);
        time_cholesky(best_of_scalapack(true));
    }
    free(coordinates);
    mopla_context_destroy(ctx);
    return MPI_Finalize();
}
