/* Products with the transpose: a fused product over stored rows, or else the kind's two products in turn. */
#include "core/memory.h"
#include "core/operator/operator.h"

mopla_status operator_prepare_fused(mopla_operator *A)
{
    mopla_context *ctx = A->ctx;
    if (!A->kind->storage && !A->kind->apply_transposed)
        return INVALID(
            ctx,
            "the operator has no transpose: use a sparse matrix, or mopla_operator_create_with_transpose");
    if (!A->kind->storage)
        return A->product_room ? MOPLA_OK
                               : DEVICE_NEW(ctx, A->info.rows + A->info.cols + 1, &A->product_room);
    stored_rows *rows = &A->kind->storage(A)->rows;
    const mopla_status status = rows->schedule ? MOPLA_OK : ctx->backend->fused->schedule(ctx, rows);
    if (status != MOPLA_OK)
        ctx->backend->fused->forget(ctx, rows);
    return status == MOPLA_OK && A->kind->prepare_fused ? A->kind->prepare_fused(A) : status;
}

int64_t operator_fused_bytes(const mopla_operator *A)
{
    return A->product_room ? (A->info.rows + A->info.cols + 1) * (int64_t)sizeof *A->product_room
                           : operator_storage(A)->rows.schedule_bytes;
}

static void combine(mopla_context *ctx, int64_t n, double alpha, const double *x, double beta, double *y)
{
    const mopla_view view = view_of_doubles(x);
    ctx->backend->vector->axpby(ctx, n, alpha, &view, beta, y);
}

/* Returns roots times u, which is in `room` unless there are no roots. */
static double *weigh(mopla_context *ctx, int64_t m, const double *roots, double *u, double *room)
{
    const mopla_view view = view_of_doubles(roots);
    if (roots)
        ctx->backend->vector->diagonal_apply(ctx, m, &view, u, room);
    return roots ? room : u;
}

static mopla_status fused_by_products(mopla_operator *A, read_precision width, const fused_product *s)
{
    mopla_context *ctx = A->ctx;
    const int64_t m = A->info.rows, n = A->info.cols;
    double *Ax = A->product_room, *Atu = Ax + m + m % 2; /* the caller's kernels may want 16-byte alignment */
    double *u = s->u ? s->u : Ax;
    if (s->x)
        PASS(operator_apply(A, width, s->x, Ax, NULL));
    if (!s->x && s->keep == 0) {
        ctx->backend->vector->fill(ctx, m, 0, u);
    } else if (!s->x || s->keep == 0) {
        combine(ctx, m, s->x ? s->alpha : s->keep, s->x ? Ax : s->from, 0, u);
    } else if (u == s->from) {
        combine(ctx, m, s->alpha, Ax, s->keep, u);
    } else {
        combine(ctx, m, s->keep, s->from, s->alpha, Ax);
        if (u != Ax)
            combine(ctx, m, 1, Ax, 0, u);
    }
    u = weigh(ctx, m, s->roots, u, Ax);
    if (s->squares)
        ctx->backend->vector->sum_squares(ctx, m, 1, u, s->squares);
    if (!s->Atu)
        return MOPLA_OK;
    u = weigh(ctx, m, s->roots, u, Ax);
    PASS(A->kind->apply_transposed(A, width, &(product){.alpha = 1, .x = u, .y = Atu}));
    combine(ctx, n, 1, Atu, 1, s->Atu);
    return MOPLA_OK;
}

mopla_status operator_fused_product(mopla_operator *A, read_precision width, const fused_product *s)
{
    if (!A->kind->storage)
        return fused_by_products(A, width, s);
    if (A->kind->fused_product)
        A->kind->fused_product(A, width, s);
    else
        A->ctx->backend->fused->run(A->ctx, &operator_storage(A)->rows, width, s);
    return MOPLA_OK;
}

/* A fused product whose Atu comes out whole, having started as zero in the shared columns of all ranks but
 * one. */
static mopla_status fused_together(mopla_operator *A, const fused_product *s)
{
    const distribution cols = A->distribution.cols;
    PASS(operator_fused_product(A, READ_EXACT, s));
    if (A->kind->storage && cols.shared > 0)
        A->ctx->communicator->sum(A->ctx, s->Atu + cols.own, cols.shared);
    return MOPLA_OK;
}

mopla_status operator_column_squares(mopla_operator *A, double scale, const double *roots, double *work,
                                     double *Atu, double *squares)
{
    enum { PROBES = 16 };
    mopla_context *ctx = A->ctx;
    const int64_t n = A->info.cols;
    ctx->backend->memory->zero(ctx, squares, (size_t)n * sizeof *squares);
    if (A->kind->storage && !operator_storage(A)->rows.may_repeat)
        return fused_together(
            A, &(fused_product){.keep = scale, .from = roots, .Atu = squares, .squared = true});
    const mopla_view itself = view_of_doubles(Atu);
    const double keep = scale / sqrt(PROBES * 7.0 / 12); /* a probe's entries have that mean square */
    for (int probe = 0; probe < PROBES; probe++) {
        ctx->backend->vector->randomise(ctx, A->info.rows, (uint64_t)probe, A->info.first_row, NULL, work);
        weigh(ctx, A->info.rows, roots, work, work);
        ctx->backend->vector->fill(ctx, n, 0, Atu);
        PASS(operator_fused_product(A, READ_EXACT, &(fused_product){.keep = keep, .from = work, .Atu = Atu}));
        ctx->communicator->sum(ctx, Atu + A->distribution.cols.own, A->distribution.cols.shared);
        ctx->backend->vector->diagonal_apply(ctx, n, &itself, Atu, Atu);
        combine(ctx, n, 1, Atu, 1, squares);
    }
    return MOPLA_OK;
}

mopla_status mopla_apply_transposed(mopla_operator *A, double alpha, const double *x, double beta, double *y)
{
    if (!A)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = A->ctx;
    PASS(context_agree(ctx, check_product(ctx, A->info.rows, x, A->info.cols, y)));
    PASS(context_agree(ctx, operator_prepare_fused(A)));
    const int64_t n = A->info.cols, kept = beta == 0 ? 0
                                           : A->kind->storage
                                               ? distribution_counted(ctx, A->distribution.cols)
                                               : n;
    if (kept > 0)
        combine(ctx, kept, beta, y, 0, y);
    if (kept < n)
        ctx->backend->vector->fill(ctx, n - kept, 0, y + kept);
    return synchronize_all(ctx, fused_together(A, &(fused_product){.keep = alpha, .from = x, .Atu = y}));
}
