/* The Linpack benchmark's system, and its check. Entry (i, j) is item i + j n of one stream, and b is column
 * n. */
#include <float.h>
#include <inttypes.h>

#include <mopla/lu.h>

#include "accessor/value_stats.h"
#include "core/memory.h"
#include "dense/tile/general.h"
#include "dense/vector.h"

static mopla_status fill(mopla_operator *A, int64_t first_row, int64_t first_col, const tile *T)
{
    A->ctx->backend->tiles->randomise(A->ctx, first_row + first_col * A->info.rows, A->info.rows, T);
    return MOPLA_OK;
}

static const operator_kind linpack_kind = {
    .apply = apply_as_column, .apply_columns = general_apply_columns, .fill = fill, .general = true};

static mopla_status create(mopla_context *ctx, int64_t n, double *b, mopla_operator **A)
{
    PASS(BEGIN_CREATION(ctx, "matrix", A));
    if (n < 0 || n > INT32_MAX)
        return INVALID(ctx, "a dense matrix cannot have order %" PRId64 ": it must be 0 to %d", n, INT32_MAX);
    if (b && n > 0) {
        const tile column = tile_of_doubles(b, n, 1, n);
        PASS(CHECK_ON_DEVICE(ctx, "b", n, b));
        ctx->backend->tiles->randomise(ctx, n * n, n, &column);
        PASS(ctx->backend->memory->wait(ctx));
    }
    *A = operator_allocate(ctx, &linpack_kind, sizeof **A, n, n);
    return *A ? MOPLA_OK : MOPLA_OUT_OF_MEMORY;
}

mopla_status mopla_linpack_create(mopla_context *ctx, int64_t n, double *b, mopla_operator **A)
{
    return operator_agree(ctx, create(ctx, n, b, A), A);
}

static mopla_status largest_entry(mopla_context *ctx, int64_t n, const double *x, double *largest)
{
    value_stats s;
    PASS(stats_on_device(ctx, n, x, &s));
    *largest = stats_is_finite(&s) ? stats_magnitude(&s) : INFINITY;
    return MOPLA_OK;
}

mopla_status mopla_linpack_check(mopla_operator *A, const double *b, const double *x, double *scaled_residual)
{
    if (!A)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.rows;
    PASS(context_agree(
        ctx, A->kind->general && scaled_residual
                 ? check_product(ctx, n, x, n, b)
                 : INVALID(ctx, "Linpack's check needs a general dense matrix, and a place for its result")));
    mopla_status status;
    tiling t;
    equilibration e = {0};
    double r_size, x_size, b_size;
    TRY(context_agree(ctx, tiling_create(ctx, n, 0, &t)));
    TRY(equilibrate(&t, A, &e));
    double *r = e.rows; /* only the norm is wanted of it */
    TRY(operator_apply(A, READ_EXACT, x, r, NULL));
    vector_axpby(ctx, n, -1, b, 1, r);
    TRY(largest_entry(ctx, n, r, &r_size));
    TRY(largest_entry(ctx, n, x, &x_size));
    TRY(largest_entry(ctx, n, b, &b_size));
    *scaled_residual = isinf(r_size) || isinf(x_size) ? INFINITY
                       : r_size == 0                  ? 0
                                     : (double)(r_size / (DBL_EPSILON / 2 * (e.norm * x_size + b_size) * n));
done:
    equilibration_release(ctx, &e);
    tiling_release(&t);
    return synchronize_all(ctx, status);
}
