/* Cutting what one process has into shares, and joining them again. */
#include "tests/mpi/ranks.h"

static int64_t start_of(int64_t n, int place, bool lopsided)
{
    const int before = ranks > 2 && place > 1 ? place - 1 : place, holders = ranks - (ranks > 2);
    return lopsided ? (place == ranks ? n : 0) : n * before * (before + 1) / (holders * (holders + 1));
}

share share_of(int64_t n, bool lopsided)
{
    const int64_t first = start_of(n, rank, lopsided);
    return (share){n, first, start_of(n, rank + 1, lopsided) - first, 0};
}

share share_of_y(const mopla_operator *A)
{
    const mopla_operator_info info = info_of(A);
    return (share){info.total_rows, info.first_row, info.rows, 0};
}

share share_of_x(const mopla_operator *A)
{
    const mopla_operator_info info = info_of(A);
    return (share){info.total_cols, info.first_col, info.cols - info.shared_cols, info.shared_cols};
}

const mopla_csr *rows_of(const mopla_csr *whole, share rows)
{
    matrix *A = matrix_new(rows.own, whole->cols, row_begin(whole, whole->rows));
    for (int64_t row = 0; row < rows.own; row++)
        for (int64_t e = row_begin(whole, rows.first + row); e < row_begin(whole, rows.first + row + 1); e++)
            matrix_add(A, row, column_at(whole, e), whole->value[e]);
    return matrix_done(A);
}

mopla_operator *packed_share(const mopla_csr *whole, share rows, mopla_sparse_options options)
{
    mopla_operator *A;
    OK(mopla_sparse_create(ctx, rows_of(whole, rows), &options, &A));
    return keep_operator(A);
}

double *part_of(share s, const double *whole)
{
    double *part = filled(s.own + s.shared, 0);
    memcpy(part, whole + s.first, (size_t)s.own * sizeof *part);
    memcpy(part + s.own, whole + s.total - s.shared, (size_t)s.shared * sizeof *part);
    return part;
}

double *joined(share s, const double *part)
{
    double *whole = filled(s.total, 0);
    memcpy(whole + s.first, part, (size_t)s.own * sizeof *part);
    MPI_Allreduce(MPI_IN_PLACE, whole, (int)s.total, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    memcpy(whole + s.total - s.shared, part + s.own, (size_t)s.shared * sizeof *part);
    return whole;
}

void expect_close(int64_t n, const double *found, const double *expected, double tolerance)
{
    expect_same_on_all(found, (size_t)n * sizeof *found);
    for (int64_t i = 0; i < n; i++)
        EXPECT_NEAR(found[i], expected[i], tolerance);
}

mopla_mpi_info described(void)
{
    mopla_mpi_info report = MOPLA_MPI_INFO_INIT;
    OK(mopla_mpi_describe(ctx, &report));
    return report;
}
