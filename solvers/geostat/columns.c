/* Products and solves with a covariance and its factor, for columns on the host. */
#include "solvers/geostat/columns.h"

#include "core/memory.h"

typedef enum column_work { SOLVE, MULTIPLY, APPLY } column_work;

static mopla_status work_on_device(mopla_operator *A, column_work work, bool transposed, int64_t count,
                                   double *columns)
{
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows, entries = n * count;
    const size_t bytes = (size_t)entries * sizeof *columns;
    mopla_status status;
    double *X = NULL;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, work == SOLVE ? entries : 2 * entries, &X)));
    double *Y = work == SOLVE ? X : X + entries;
    TRY(context_agree(ctx, ctx->backend->memory->upload(ctx, columns, X, bytes)));
    TRY(work == SOLVE      ? mopla_cholesky_solve_triangle(A, transposed, count, X, n)
        : work == MULTIPLY ? mopla_cholesky_multiply(A, transposed, count, X, n, Y, n)
                           : mopla_apply_columns(A, count, 1, X, n, 0, Y, n));
    TRY(context_agree(ctx, ctx->backend->memory->download(ctx, Y, columns, bytes)));
done:
    device_release(ctx, X);
    return status;
}

mopla_status columns_solve(cholesky *factor, bool transposed, int64_t count, double *columns)
{
    return work_on_device(&factor->base, SOLVE, transposed, count, columns);
}

mopla_status columns_multiply(cholesky *factor, bool transposed, int64_t count, double *columns)
{
    return work_on_device(&factor->base, MULTIPLY, transposed, count, columns);
}

mopla_status columns_apply(mopla_operator *A, int64_t count, double *columns)
{
    return work_on_device(A, APPLY, false, count, columns);
}
