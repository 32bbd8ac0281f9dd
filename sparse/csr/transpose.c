/* T = A', by a counting sort of the entries. Each thread counts a range of A's rows, and then places them. */
#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/csr/algebra.h"

typedef struct transpose_job {
    const host_csr *A;
    host_csr *T;
    int64_t shares;
    int32_t
        *next; /* for each share and column: first its count of entries, and then its next place in T's row */
} transpose_job;

static void count_task(const void *data, parallel_task *task)
{
    const transpose_job *job = data;
    const host_csr *A = job->A;
    int32_t *count = memset(job->next + task->begin * A->cols, 0, (size_t)A->cols * sizeof *count);
    const int64_t end = A->start[csr_share_start(A, task->end, job->shares)];
    for (int64_t e = A->start[csr_share_start(A, task->begin, job->shares)]; e < end; e++)
        count[A->column[e]]++;
}

static void sum_task(const void *data, parallel_task *task)
{
    const transpose_job *job = data;
    for (int64_t column = task->begin; column < task->end; column++) {
        int32_t length = 0;
        for (int64_t share = 0; share < job->shares; share++) {
            int32_t *next = &job->next[share * job->A->cols + column];
            length += *next;
            *next = length - *next;
        }
        job->T->start[column + 1] = length;
    }
}

static void place_task(const void *data, parallel_task *task)
{
    const transpose_job *job = data;
    const host_csr A = *job->A, T = *job->T;
    int32_t *next = job->next + task->begin * A.cols;
    const int64_t end = csr_share_start(&A, task->end, job->shares);
    for (int64_t row = csr_share_start(&A, task->begin, job->shares); row < end; row++)
        for (int64_t e = A.start[row]; e < A.start[row + 1]; e++) {
            const int64_t place = T.start[A.column[e]] + next[A.column[e]]++;
            T.column[place] = (int32_t)row;
            T.value[place] = A.value[e];
        }
}

mopla_status csr_transpose(mopla_context *ctx, const host_csr *A, host_csr *T)
{
    /* The counts take no more room than the column indices do. */
    transpose_job job = {
        A, T, .shares = min64(min64(ctx->threads, MAX_TASKS), 1 + rows_entries(A) / (A->cols + 4096))};
    mopla_status status;
    *T = (host_csr){.rows = A->cols, .cols = A->rows};
    TRY(HOST_NEW(ctx, T->rows + 1, &T->start));
    TRY(HOST_NEW(ctx, job.shares * A->cols, &job.next));
    parallel_for(ctx, job.shares, 1, count_task, &job);
    parallel_for(ctx, A->cols, 4096, sum_task, &job);
    TRY(csr_allocate_entries(ctx, T));
    parallel_for(ctx, job.shares, 1, place_task, &job);
done:
    host_release(ctx, job.next);
    return status;
}
