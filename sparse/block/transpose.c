/* T = A', by a counting sort of the blocks. Each thread counts a range of A's rows, and then places them. */
#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/block/block_csr.h"

typedef struct transpose_job {
    const block_csr *A;
    block_csr *T;
    int64_t shares;
    int32_t
        *next; /* for each share and column: first its count of blocks, and then its next place in T's row */
} transpose_job;

static void count_task(const void *data, parallel_task *task)
{
    const transpose_job *job = data;
    const block_csr A = *job->A;
    int32_t *count = memset(job->next + task->begin * A.cols, 0, (size_t)A.cols * sizeof *count);
    for (int64_t row = A.rows * task->begin / job->shares, last = A.rows * task->end / job->shares;
         row < last; row++)
        for (int64_t e = A.start[row], end = e + A.length[row]; e < end; e++)
            count[A.column[e]]++;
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
        job->T->length[column] = length;
    }
}

MOPLA_INLINE void place_rows(int height, int width, const transpose_job *job, const parallel_task *task)
{
    const block_csr A = *job->A, T = *job->T;
    int32_t *next = job->next + task->begin * A.cols;
    for (int64_t row = A.rows * task->begin / job->shares, last = A.rows * task->end / job->shares;
         row < last; row++)
        for (int64_t e = A.start[row], end = e + A.length[row]; e < end; e++) {
            const int64_t to = T.start[A.column[e]] + next[A.column[e]]++;
            T.column[to] = (int32_t)row;
            for (int j = 0; j < width; j++)
                for (int i = 0; i < height; i++)
                    T.value[(to * width + j) * height + i] = A.value[(e * height + i) * width + j];
        }
}

static void place_task(const void *data, parallel_task *task)
{
    const transpose_job *job = data;
    DISPATCH_BLOCKS(job->A->height, job->A->width, place_rows, job, task);
}

mopla_status blocks_transpose(mopla_context *ctx, const block_csr *A, block_csr *T)
{
    transpose_job job = {A, T,
                         .shares = min64(min64(ctx->threads, MAX_TASKS), 1 + A->entries / (A->cols + 4096))};
    mopla_status status;
    *T = (block_csr){A->cols, A->rows, .height = A->width, .width = A->height};
    TRY(blocks_allocate_rows(ctx, T));
    TRY(HOST_NEW(ctx, job.shares * A->cols, &job.next));
    parallel_for(ctx, job.shares, 1, count_task, &job);
    parallel_for(ctx, A->cols, 4096, sum_task, &job);
    TRY(blocks_allocate_entries(ctx, T));
    parallel_for(ctx, job.shares, 1, place_task, &job);
done:
    host_release(ctx, job.next);
    return status;
}
