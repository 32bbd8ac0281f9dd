/* Products of block matrices. R A P is made a row at a time: the row of R A stays in the cache, and is never
 * stored. */
#include "core/parallel.h"
#include "sparse/block/block_csr.h"

typedef struct triple_job {
    block_csr R, A, P, more;
} triple_job;

/* sum += left times a row of B, for blocks of m x k and k x n. */
MOPLA_INLINE void add_row(int m, int k, int n, const double *left, const block_csr *B, int64_t row,
                          row_sum *sum)
{
    const int32_t *column = B->column + B->start[row], length = B->length[row];
    const double *value = B->value + B->start[row] * k * n;
    double factor[MAX_BLOCK * MAX_BLOCK];
    memcpy(factor, left, (size_t)(m * k) * sizeof *factor);
    for (int64_t e = 0; e < length; e++)
        block_add_product(m, k, n, factor, value + e * k * n, row_sum_at(sum, m * n, column[e]));
}

MOPLA_INLINE void sum_triple(int fine, int coarse, const triple_job *job, int64_t row, row_sum *inner,
                             row_sum *out)
{
    const block_csr *R = &job->R;
    row_sum RA = *inner, sum = *out; /* so that the counts stay in registers */
    for (int64_t e = R->start[row], end = e + R->length[row]; e < end; e++)
        add_row(coarse, fine, fine, R->value + e * coarse * fine, &job->A, R->column[e], &RA);
    for (int64_t e = 0; e < RA.count; e++) {
        const int64_t j = RA.column[e], own = job->P.rows;
        RA.place[j] = -1;
        add_row(coarse, fine, coarse, RA.value + e * coarse * fine, j < own ? &job->P : &job->more,
                j < own ? j : j - own, &sum);
    }
    out->count = sum.count;
}

static void make_triple_row(const void *data, int64_t row, row_sum *inner, row_sum *sum)
{
    const triple_job *job = data;
    DISPATCH_BLOCKS(job->A.height, job->R.height, sum_triple, job, row, inner, sum);
}

mopla_status blocks_triple_product(mopla_context *ctx, const block_csr *R, const block_csr *A,
                                   const block_csr *P, const block_csr *more, int64_t most_entries,
                                   block_csr *C)
{
    const triple_job job = {*R, *A, *P, *more};
    *C = (block_csr){R->rows, C->cols, .height = R->height, .width = R->height};
    return blocks_make(
        ctx, &(row_maker){make_triple_row, &job, A->cols, R->height * A->width, 4 * A->entries, most_entries},
        C);
}

typedef struct scale_job {
    const double *left, *right;
    block_csr A;
} scale_job;

/* B = L B R'. */
MOPLA_INLINE void scale_block(int height, int width, const double *restrict L, const double *restrict R,
                              double *restrict B)
{
    double T[MAX_BLOCK * MAX_BLOCK];
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++) {
            double sum = R ? 0 : B[i * width + j];
            for (int k = 0; R && k < width; k++)
                sum += B[i * width + k] * R[j * width + k];
            T[i * width + j] = sum;
        }
    for (int k = 0; k < height * width; k++)
        B[k] = L ? 0 : T[k];
    if (L)
        block_add_product(height, height, width, L, T, B);
}

MOPLA_INLINE void scale_rows(int height, int width, const scale_job job, const parallel_task *task)
{
    const block_csr A = job.A;
    for (int64_t row = task->begin; row < task->end; row++)
        for (int64_t e = A.start[row], end = e + A.length[row]; e < end; e++)
            scale_block(height, width, job.left ? job.left + row * height * height : NULL,
                        job.right ? job.right + (int64_t)A.column[e] * width * width : NULL,
                        A.value + e * height * width);
}

static void scale_task(const void *data, parallel_task *task)
{
    const scale_job *job = data;
    if (job->A.height == 6 && job->A.width == 3)
        scale_rows(6, 3, *job, task);
    else
        DISPATCH_BLOCKS(job->A.height, job->A.width, scale_rows, *job, task);
}

void blocks_scale(const mopla_context *ctx, const double *left, const double *right, block_csr *A)
{
    parallel_for(ctx, A->rows, 256, scale_task, &(scale_job){left, right, *A});
}
