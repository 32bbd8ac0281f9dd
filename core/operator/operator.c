#include "core/operator/operator.h"

#include <inttypes.h>
#include <string.h>

#include "core/memory.h"

void *operator_allocate_distributed(mopla_context *ctx, const operator_kind *kind, size_t bytes,
                                    operator_distribution layout)
{
    mopla_operator *A = host_allocate(ctx, 1, bytes);
    if (!A)
        return NULL;
    memset(A, 0, bytes);
    A->kind = kind;
    A->ctx = context_retain(ctx);
    A->references = 1;
    A->info = (mopla_operator_info){.size = sizeof A->info,
                                    .rows = distribution_length(layout.rows),
                                    .cols = distribution_length(layout.cols),
                                    .total_rows = layout.rows.total,
                                    .total_cols = layout.cols.total,
                                    .first_row = layout.rows.first,
                                    .first_col = layout.cols.first,
                                    .shared_cols = layout.cols.shared};
    A->distribution = layout;
    return A;
}

void *operator_allocate(mopla_context *ctx, const operator_kind *kind, size_t bytes, int64_t rows,
                        int64_t cols)
{
    return operator_allocate_distributed(
        ctx, kind, bytes,
        (operator_distribution){distribution_whole(ctx, rows), distribution_whole(ctx, cols), rows == cols});
}

void operator_total_storage(mopla_operator *A)
{
    mopla_context *ctx = A->ctx;
    mopla_operator_info *info = &A->info;
    int64_t *const counts[] = {&info->entries, &info->bytes, &info->fp64_bytes, &info->iteration_bytes,
                               &info->blocks};
    int64_t sums[sizeof counts / sizeof *counts];
    for (size_t k = 0; k < sizeof counts / sizeof *counts; k++)
        sums[k] = *counts[k];
    ctx->communicator->allreduce(ctx, REDUCE_SUM, sums, sizeof sums / sizeof *sums);
    for (size_t k = 0; k < sizeof counts / sizeof *counts; k++)
        *counts[k] = sums[k];
}

mopla_status operator_check_split(const mopla_operator *A, const char *what)
{
    return A->distribution.rows.shared == 0
               ? MOPLA_OK
               : INVALID(A->ctx,
                         "on several ranks %s needs a matrix that is split by rows: "
                         "solve with a dense one by mopla_refine",
                         what);
}

mopla_status operator_check_square(const mopla_operator *A, const char *what)
{
    const mopla_operator_info *info = &A->info;
    if (info->total_rows != info->total_cols)
        return INVALID(A->ctx, "the matrix is %" PRId64 " x %" PRId64 ", and %s needs a square one",
                       info->total_rows, info->total_cols, what);
    return A->distribution.square
               ? MOPLA_OK
               : INVALID(A->ctx, "%s needs each rank to own as many columns as rows", what);
}

mopla_operator *operator_retain(mopla_operator *A)
{
    if (A)
        A->references++;
    return A;
}

void row_storage_release(mopla_context *ctx, row_storage *storage)
{
    ctx->backend->fused->forget(ctx, &storage->rows);
    host_release(ctx, storage->same_pattern);
}

void mopla_operator_destroy(mopla_operator *A)
{
    if (!A || --A->references > 0)
        return;
    mopla_context *ctx = A->ctx;
    if (A->kind->release)
        A->kind->release(A);
    device_release(ctx, A->product_room);
    host_release(ctx, A);
    mopla_context_destroy(ctx);
}

mopla_status operator_agree(mopla_context *ctx, mopla_status status, mopla_operator **A)
{
    status = agree_if_usable(ctx, status);
    if (status == MOPLA_OK)
        status = CHECK_SAME(ctx, "order", (double)(*A)->info.total_rows);
    if (status != MOPLA_OK && A) {
        mopla_operator_destroy(*A);
        *A = NULL;
    }
    return status;
}

mopla_status mopla_operator_describe(const mopla_operator *A, mopla_operator_info *info)
{
    return A ? sized_write(A->ctx, "mopla_operator_info", &A->info, info) : MOPLA_INVALID_INPUT;
}

mopla_format operator_format(const mopla_operator *A, read_precision width)
{
    if (operator_storage(A)->lossy && width == READ_EXACT)
        return MOPLA_FP64;
    return A->info.iteration_formats ? (mopla_format)__builtin_ctzll(A->info.iteration_formats) : MOPLA_AUTO;
}

mopla_status operator_apply(mopla_operator *A, read_precision width, const double *x, double *y, double *dot)
{
    const bool fused = A->kind->dots;
    PASS(A->kind->apply(A, width, &(product){.alpha = 1, .x = x, .y = y, .dot = fused ? dot : NULL}));
    if (dot && !fused) {
        const mopla_view view = view_of_doubles(x);
        A->ctx->backend->vector->dot(A->ctx, A->info.rows, &view, y, dot);
    }
    return MOPLA_OK;
}

mopla_status operator_cg_update_direction(mopla_operator *A, read_precision width, const direction_update *d,
                                          double *dot)
{
    if (A->kind->cg_update_direction && A->kind->cg_update_direction(A, width, d, dot))
        return MOPLA_OK;
    A->ctx->backend->vector->cg_update_direction(A->ctx, A->info.rows, d->alpha, d->beta, d->z, d->p, d->x);
    return operator_apply(A, width, d->p, d->z, dot);
}

mopla_status operator_cg_update_residual(mopla_operator *M, const residual_update *d)
{
    if (M->kind->cg_update_residual) {
        M->kind->cg_update_residual(M, d);
        return MOPLA_OK;
    }
    M->ctx->backend->vector->diagonal_cg_update_residual(M->ctx, M->info.rows, NULL, d);
    return operator_apply(M, READ_EXACT, d->r, d->z, &d->sums[0]);
}

static mopla_status apply_scaled(mopla_operator *A, read_precision width, const product *p)
{
    if (A->kind->scales || (p->alpha == 1 && p->beta == 0))
        return A->kind->apply(A, width, p);
    mopla_context *ctx = A->ctx;
    mopla_status status;
    double *unscaled = NULL;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, A->info.rows, &unscaled)));
    TRY(operator_apply(A, width, p->x, unscaled, NULL));
    const mopla_view view = view_of_doubles(unscaled);
    ctx->backend->vector->axpby(ctx, A->info.rows, p->alpha, &view, p->beta, p->y);
done:
    device_release(ctx, unscaled);
    return status;
}

mopla_status check_product(mopla_context *ctx, int64_t x_length, const double *x, int64_t y_length,
                           const double *y)
{
    if ((!x && x_length > 0) || (!y && y_length > 0))
        return INVALID(ctx, "a product needs both x and y, and one is NULL");
    if (vectors_overlap(x, x_length, y, y_length))
        return INVALID(ctx, "x and y of a product overlap");
    PASS(CHECK_ON_DEVICE(ctx, "x", x_length, x));
    return CHECK_ON_DEVICE(ctx, "y", y_length, y);
}

static mopla_status apply_checked(mopla_operator *A, read_precision width, const product *p)
{
    if (!A)
        return MOPLA_INVALID_INPUT;
    PASS(context_agree(A->ctx, check_product(A->ctx, A->info.cols, p->x, A->info.rows, p->y)));
    if (A->kind->expect_products)
        A->kind->expect_products(A);
    return synchronize_all(A->ctx, apply_scaled(A, width, p));
}

mopla_status mopla_apply(mopla_operator *A, double alpha, const double *x, double beta, double *y)
{
    return apply_checked(A, READ_EXACT, &(product){alpha, x, beta, y, .dot = NULL});
}

mopla_status mopla_apply_narrow(mopla_operator *A, double alpha, const double *x, double beta, double *y)
{
    return apply_checked(A, READ_NARROW, &(product){alpha, x, beta, y, .dot = NULL});
}
