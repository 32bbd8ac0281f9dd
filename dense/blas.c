/* dot, axpy and gemv with a packed operand. */
#include <inttypes.h>

#include "accessor/array.h"
#include "core/memory.h"
#include "dense/kernels.h"

mopla_status mopla_dot(const mopla_array *x, mopla_format reading, const double *y, double *result)
{
    mopla_view view = MOPLA_VIEW_INIT;
    PASS(mopla_array_get_view(x, reading, &view));
    mopla_context *ctx = x->ctx;
    if (!result || (!y && x->length > 0))
        return INVALID(ctx, "dot needs y and a place for the result, and one is NULL");
    PASS(CHECK_ON_DEVICE(ctx, "y", x->length, y));
    ctx->backend->vector->dot(ctx, x->length, &view, y, ctx->scalars);
    return ctx->backend->memory->download(ctx, ctx->scalars, result, sizeof *result);
}

mopla_status mopla_axpy(const mopla_array *x, mopla_format reading, double alpha, double *y)
{
    mopla_view view = MOPLA_VIEW_INIT;
    PASS(mopla_array_get_view(x, reading, &view));
    mopla_context *ctx = x->ctx;
    if (!y && x->length > 0)
        return INVALID(ctx, "axpy needs y, which is NULL");
    PASS(CHECK_ON_DEVICE(ctx, "y", x->length, y));
    ctx->backend->vector->axpby(ctx, x->length, alpha, &view, 1, y);
    return ctx->backend->memory->wait(ctx);
}

static bool holds_matrix(const mopla_array *A, int64_t rows, int64_t cols, int64_t lda)
{
    if (rows < 0 || cols < 0 || lda < rows)
        return false;
    return rows == 0 || cols == 0 || (rows <= A->length && cols - 1 <= (A->length - rows) / lda);
}

mopla_status mopla_gemv(const mopla_array *A, mopla_format reading, bool transposed, int64_t rows,
                        int64_t cols, int64_t lda, double alpha, const double *x, double beta, double *y)
{
    mopla_view view = MOPLA_VIEW_INIT;
    PASS(mopla_array_get_view(A, reading, &view));
    mopla_context *ctx = A->ctx;
    if (!holds_matrix(A, rows, cols, lda))
        return INVALID(ctx,
                       "an array of %" PRId64 " does not hold a %" PRId64 " x %" PRId64
                       " matrix with leading dimension %" PRId64,
                       A->length, rows, cols, lda);
    const int64_t x_length = transposed ? rows : cols, y_length = transposed ? cols : rows;
    if ((!x && x_length > 0) || (!y && y_length > 0) || vectors_overlap(x, x_length, y, y_length))
        return INVALID(ctx, "gemv needs an x and a y that do not overlap");
    PASS(CHECK_ON_DEVICE(ctx, "x", x_length, x));
    PASS(CHECK_ON_DEVICE(ctx, "y", y_length, y));
    ctx->backend->dense->gemv(ctx, &(gemv_shape){transposed, rows, cols, lda}, &view,
                              &(product){alpha, x, beta, y, .dot = NULL});
    return ctx->backend->memory->wait(ctx);
}
