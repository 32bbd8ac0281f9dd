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

MOPLA_INLINE void prefetch_row(const block_csr *B, int64_t row)
{
    enum { LINE = 8, LINES = 6 };
    const double *value = B->value + B->start[row] * B->height * B->width;
    __builtin_prefetch(B->column + B->start[row]);
    for (int64_t k = 0; k < min64((int64_t)LINE * LINES, (int64_t)B->length[row] * B->height * B->width);
         k += LINE)
        __builtin_prefetch(value + k);
}

MOPLA_INLINE void sum_triple(int fine, int coarse, const triple_job *job, int64_t row, row_sum *inner,
                             row_sum *out)
{
    const block_csr *R = &job->R;
    row_sum RA = *inner, sum = *out; /* so that the counts stay in registers */
    for (int64_t e = R->start[row], end = e + R->length[row]; e < end; e++) {
        prefetch_row(&job->A, R->column[min64(e + 1, end - 1)]);
        add_row(coarse, fine, fine, R->value + e * coarse * fine, &job->A, R->column[e], &RA);
    }
    for (int64_t e = 0; e < RA.count; e++) {
        prefetch_row(&job->P, min64(RA.column[min64(e + 3, RA.count - 1)], job->P.rows - 1));
        const int64_t j = RA.column[e], own = job->P.rows;
        RA.place[j] = -1;
        add_row(coarse, fine, coarse, RA.value + e * coarse * fine, j < own ? &job->P : &job->more,
                j < own ? j : j - own, &sum);
    }
    out->count = sum.count;
}

/* With single values the rows are short, and their ends and their cache misses would cost more than their
 * sums. So the terms are first listed, in whole chunks whatever a row's length, and then added in one loop.
 */
enum { LISTED_TERMS = 512, SHORT_CHUNK = 6 };

typedef struct term_list {
    double *sums;     /* by column. A column that has not been met holds -0 */
    int32_t *columns; /* that have been met */
    int32_t met, count;
    int32_t column[LISTED_TERMS + 2 * ROW_CHUNK];
    double value[LISTED_TERMS + 2 * ROW_CHUNK];
} term_list;

static void add_terms(term_list *t)
{
    double *sums = t->sums;
    int32_t *columns = t->columns, met = t->met;
    for (int k = 0, count = t->count; k < count; k++) {
        const int32_t column = columns[met] = t->column[k];
        met += mopla_codec_bits_of(sums[column]) == mopla_codec_bits_of(-0.0);
        sums[column] += t->value[k];
    }
    t->met = met;
    t->count = 0;
}

/* Adding 0 keeps a term from being -0. */
MOPLA_INLINE void list_row(int chunk, double factor, const block_csr *B, int64_t row, term_list *t)
{
    const int32_t *column = B->column + B->start[row];
    const double *value = B->value + B->start[row];
    int32_t left = B->length[row];
    do {
        double *restrict to = t->value + t->count;
        memcpy(t->column + t->count, column, (size_t)chunk * sizeof *column);
        for (int k = 0; k < chunk; k++)
            to[k] = factor * value[k] + 0.0;
        t->count += left < chunk ? left : chunk;
        if (t->count >= LISTED_TERMS)
            add_terms(t);
        column += chunk;
        value += chunk;
    } while ((left -= chunk) > 0);
}

static double take_sum(double *sums, int32_t column)
{
    const double sum = sums[column];
    sums[column] = -0.0;
    return sum;
}

static void make_scalar_row(const void *data, int64_t row, row_sum *inner, row_sum *sum)
{
    const triple_job job = *(const triple_job *)data;
    term_list t;
    t.sums = inner->value;
    t.columns = inner->column;
    t.met = t.count = 0;
    for (int64_t e = job.R.start[row], end = e + job.R.length[row]; e < end; e++) {
        prefetch_row(&job.A, job.R.column[min64(e + 6, end - 1)]);
        list_row(ROW_CHUNK, job.R.value[e], &job.A, job.R.column[e], &t);
    }
    add_terms(&t);
    const int32_t count = t.met;
    t.sums += job.A.cols;
    t.columns = sum->column;
    t.met = 0;
    for (int32_t e = 0; e < count; e++) {
        const int32_t j = inner->column[e];
        const int64_t later = job.P.start[min64(inner->column[min64(e + 8, count - 1)], job.P.rows - 1)];
        __builtin_prefetch(job.P.value + later);
        __builtin_prefetch(job.P.column + later);
        if (j < job.P.rows)
            list_row(SHORT_CHUNK, take_sum(inner->value, j), &job.P, j, &t);
        else
            list_row(SHORT_CHUNK, take_sum(inner->value, j), &job.more, j - job.P.rows, &t);
    }
    add_terms(&t);
    for (sum->count = 0; sum->count < t.met; sum->count++)
        sum->value[sum->count] = take_sum(t.sums, sum->column[sum->count]);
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
    const int size = R->height * A->width;
    return blocks_make(ctx,
                       &(row_maker){size == 1 ? make_scalar_row : make_triple_row, &job,
                                    A->cols + (size == 1 ? C->cols : 0), size, 4 * A->entries, most_entries,
                                    size == 1},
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
    for (int i = 0; i < height; i++)
        for (int j = 0; j < width; j++)
            B[i * width + j] = L ? 0 : T[i * width + j];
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
