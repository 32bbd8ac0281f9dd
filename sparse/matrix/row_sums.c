/* A diagonal shift that gives the rounded matrix the row sums of the exact one. Where rows sum to almost
 * zero, as in a Laplacian, the slowest modes are nearly constant, and rounding the values disturbs them most:
 * CG takes an eighth more iterations. The shift wins those back, for four bytes a row (five significant bits
 * win nothing). With several unknowns at a node the slow modes are others, and it gains nothing. */
#include "accessor/kernels.h"
#include "core/memory.h"
#include "core/parallel.h"
#include "dense/vector.h"
#include "sparse/matrix/matrix.h"

static void count_task(const void *same_pattern, parallel_task *task)
{
    int64_t count = 0;
    for (int64_t row = task->begin; row < task->end; row++)
        count += ((const uint8_t *)same_pattern)[row];
    task->sums[0] = (double)count;
}

int64_t count_same_pattern(const mopla_operator *A)
{
    double count;
    parallel_sum(A->ctx, A->info.rows, 65536, count_task, operator_storage(A)->same_pattern, &count, 1);
    return (int64_t)count;
}

static bool may_gain(const sparse_matrix *A)
{
    const matrix_values *values = &A->parts[0].values;
    if (A->options.storage != MOPLA_AUTO || values->narrow.planes == values->exact.planes ||
        !A->base.distribution.square || !A->storage.same_pattern)
        return false;
    return 4 * context_allreduce(A->base.ctx, REDUCE_SUM, count_same_pattern(&A->base)) <
           A->base.info.total_rows;
}

mopla_status matrix_keep_row_sums(sparse_matrix *A)
{
    if (!may_gain(A))
        return MOPLA_OK;
    mopla_context *ctx = A->base.ctx;
    const int64_t n = A->base.info.rows;
    mopla_status status;
    double *ones = NULL, *sums = NULL, diagonal_norm, sums_norm;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, n, &ones)));
    TRY(context_agree(ctx, DEVICE_NEW(ctx, n, &sums)));
    matrix_extract_diagonal(&A->base, sums);
    TRY(vector_norm(ctx, n, sums, &diagonal_norm));
    ctx->backend->vector->fill(ctx, n, 1, ones);
    TRY(operator_apply(&A->base, READ_EXACT, ones, sums, NULL));
    TRY(vector_norm(ctx, n, sums, &sums_norm));
    if (sums_norm < diagonal_norm / 2) {
        mopla_view shift = view_packed(MOPLA_SEG32, n, 1);
        TRY(A->base.kind->apply(&A->base, READ_NARROW, &(product){-1, ones, 1, sums, .dot = NULL}));
        TRY(context_agree(ctx, DEVICE_NEW(ctx, shift.plane_stride, &A->shift)));
        shift.data = A->shift;
        if (A->base.twin)
            ctx->backend->vector->gather(ctx, n, A->base.order, MOPLA_FP64, sums, ones);
        ctx->backend->arrays->pack(ctx, n, A->base.twin ? ones : sums, &shift);
    }
done:
    device_release(ctx, ones);
    device_release(ctx, sums);
    return status;
}
