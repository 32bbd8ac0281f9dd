#include "solvers/krylov/lifting.h"

#include "core/memory.h"
#include "solvers/rows.h"

mopla_status lifting_create(const mopla_operator *A, const matrix_form *form, lifting *l)
{
    int64_t count = 0;
    for (int64_t row = 0; form->lifts && row < A->info.rows; row++)
        count += form_is_fixed(form, row);
    if (count == 0)
        return MOPLA_OK;
    PASS(HOST_NEW(A->ctx, count, &l->rows));
    for (int32_t row = 0; row < A->info.rows; row++)
        if (form->roles[row] == ROW_FIXED)
            l->rows[l->count++] = row;
    l->with_diagonal = l->count;
    for (int32_t row = 0; row < A->info.rows; row++)
        if (form->roles[row] == ROW_ZEROED)
            l->rows[l->count++] = row;
    PASS(MOVE_TO_DEVICE(A->ctx, count, &l->rows));
    return DEVICE_NEW(A->ctx, 2 * count, &l->values);
}

void lifting_release(mopla_context *ctx, lifting *l)
{
    device_release(ctx, l->rows);
    device_release(ctx, l->values);
    *l = (lifting){0};
}

void lifting_correct(const mopla_operator *A, const lifting *l, const double *residual, double *work,
                     double *x)
{
    mopla_context *ctx = A->ctx;
    const vector_kernels *kernels = ctx->backend->vector;
    const int64_t count = l->with_diagonal;
    if (count == 0)
        return;
    matrix_extract_diagonal(A, work);
    kernels->gather(ctx, count, l->rows, MOPLA_FP64, residual, l->values);
    kernels->gather(ctx, count, l->rows, MOPLA_FP64, work, l->values + count);
    vector_divide(ctx, count, l->values, l->values + count, l->values);
    kernels->scatter(ctx, count, l->rows, l->values, &(product){.alpha = 1, .y = x});
}

void lifting_clear(mopla_context *ctx, const lifting *l, double *x)
{
    if (l->count == 0)
        return;
    ctx->backend->vector->gather(ctx, l->count, l->rows, MOPLA_FP64, x, l->values);
    ctx->backend->vector->scatter(ctx, l->count, l->rows, l->values, &(product){.alpha = -1, .y = x});
}
