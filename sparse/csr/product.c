/* C = A B, a row at a time (Gustavson 1978). The first pass counts each row's columns, and the second lists
 * and sums them. */
#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/csr/algebra.h"

typedef struct product_job {
    const host_csr *A, *B;
    host_csr *C;
    int64_t shares;
    int32_t *marks; /* for each share, a number for each of B's columns */
} product_job;

/* Count the columns of a row of C, and list them unless `columns` is NULL. A column that was met is marked
 * with -2 - row. */
static int32_t list_columns(const host_csr *A, const host_csr *B, int64_t row, int32_t *marks,
                            int32_t *columns)
{
    const int32_t met = (int32_t)(-2 - row);
    int32_t count = 0;
    for (int64_t a = A->start[row]; a < A->start[row + 1]; a++)
        for (int64_t b = B->start[A->column[a]], end = B->start[A->column[a] + 1]; b < end; b++)
            if (marks[B->column[b]] != met) {
                marks[B->column[b]] = met;
                if (columns)
                    columns[count] = B->column[b];
                count++;
            }
    return count;
}

static int compare_columns(const void *left, const void *right)
{
    return *(const int32_t *)left - *(const int32_t *)right;
}

/* Each column's mark becomes its place in the row. */
static void sum_row(const host_csr *A, const host_csr *B, const host_csr *C, int64_t row, int32_t *marks)
{
    int32_t *columns = C->column + C->start[row];
    double *values = C->value + C->start[row];
    const int32_t count = list_columns(A, B, row, marks, columns);
    qsort(columns, (size_t)count, sizeof *columns, compare_columns);
    for (int32_t k = 0; k < count; k++) {
        marks[columns[k]] = k;
        values[k] = 0;
    }
    for (int64_t a = A->start[row]; a < A->start[row + 1]; a++)
        for (int64_t b = B->start[A->column[a]], end = B->start[A->column[a] + 1]; b < end; b++)
            values[marks[B->column[b]]] += A->value[a] * B->value[b];
}

static void product_task(const void *data, parallel_task *task)
{
    const product_job *job = data;
    const host_csr A = *job->A, B = *job->B, C = *job->C;
    int32_t *marks = memset(job->marks + task->begin * B.cols, 0, (size_t)B.cols * sizeof *marks);
    const int64_t end = csr_share_start(&A, task->end, job->shares);
    for (int64_t row = csr_share_start(&A, task->begin, job->shares); row < end; row++)
        if (C.value)
            sum_row(&A, &B, &C, row, marks);
        else
            C.start[row + 1] = list_columns(&A, &B, row, marks, NULL);
}

mopla_status csr_product(mopla_context *ctx, const host_csr *A, const host_csr *B, host_csr *C)
{
    const int64_t most = 1 + (rows_entries(A) + rows_entries(B)) / (B->cols + 4096);
    product_job job = {A, B, C, .shares = min64(min64(ctx->threads, MAX_TASKS), most)};
    mopla_status status;
    *C = (host_csr){.rows = A->rows, .cols = B->cols};
    TRY(HOST_NEW(ctx, C->rows + 1, &C->start));
    TRY(HOST_NEW(ctx, job.shares * B->cols, &job.marks));
    parallel_for(ctx, job.shares, 1, product_task, &job);
    TRY(csr_allocate_entries(ctx, C));
    parallel_for(ctx, job.shares, 1, product_task, &job);
done:
    host_release(ctx, job.marks);
    return status;
}
