/* P = A with its rows and columns in new orders. */
#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/csr/algebra.h"

typedef struct permute_job {
    const host_csr *A;
    host_csr *P;
    const int32_t *row_order;
    int32_t *new_column; /* or NULL */
} permute_job;

static void copy_task(const void *data, parallel_task *task)
{
    const permute_job *job = data;
    const host_csr A = *job->A, P = *job->P;
    for (int64_t row = task->begin; row < task->end; row++) {
        int64_t from = A.start[job->row_order ? job->row_order[row] : row];
        for (int64_t e = P.start[row]; e < P.start[row + 1]; e++, from++) {
            P.column[e] = job->new_column ? job->new_column[A.column[from]] : A.column[from];
            P.value[e] = A.value[from];
        }
    }
}

mopla_status csr_permute(mopla_context *ctx, const host_csr *A, const int32_t *row_order,
                         const int32_t *column_order, host_csr *P)
{
    permute_job job = {A, P, row_order, NULL};
    mopla_status status;
    *P = (host_csr){.rows = A->rows, .cols = A->cols};
    TRY(HOST_NEW(ctx, A->rows + 1, &P->start));
    for (int64_t row = 0; row < A->rows; row++)
        P->start[row + 1] = row_length(A, row_order ? row_order[row] : row);
    TRY(csr_allocate_entries(ctx, P));
    if (column_order)
        TRY(HOST_NEW(ctx, A->cols, &job.new_column));
    for (int32_t j = 0; column_order && j < A->cols; j++)
        job.new_column[column_order[j]] = j;
    parallel_for(ctx, A->rows, 1024, copy_task, &job);
    if (column_order)
        TRY(csr_sort_and_sum(ctx, P));
done:
    host_release(ctx, job.new_column);
    return status;
}
