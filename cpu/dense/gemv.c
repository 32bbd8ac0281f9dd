/* y = alpha A x + beta y and its transpose, for a packed A stored by columns. Each reads A once. */
#include "cpu/dense/columns.h"
#include "cpu/dense/panels.h"

enum { TASK_ENTRIES = 16384 };

typedef struct gemv_job {
    gemv_shape shape;
    mopla_view A;
    product p;
} gemv_job;

static void plain_task(const void *data, parallel_task *task)
{
    const gemv_job *job = data;
    scale_rows(job->p.beta, job->p.y, job->p.y, task->begin, task->end);
    DISPATCH(&job->A, add_columns, job->shape, job->A, job->p.alpha, job->p.x, job->p.y, task->begin,
             task->end);
}

MOPLA_INLINE void dot_columns(mopla_format format, int planes, const gemv_job job, int64_t begin, int64_t end)
{
    for (int64_t j = begin; j < end; j++) {
        const int64_t first = job.shape.rows > 0 ? j * job.shape.leading : 0;
        const double sum = dot_span(format, planes, &job.A, first, first + job.shape.rows, job.p.x);
        job.p.y[j] = product_result(&job.p, sum, j);
    }
}

static void transposed_task(const void *data, parallel_task *task)
{
    const gemv_job *job = data;
    DISPATCH(&job->A, dot_columns, *job, task->begin, task->end);
}

void ISA_NAME(cpu_gemv)(mopla_context *ctx, const gemv_shape *shape, const mopla_view *A, const product *p)
{
    const gemv_job job = {*shape, *A, *p};
    if (shape->transposed) {
        parallel_for(ctx, shape->cols, divide_up(TASK_ENTRIES, max64(shape->rows, 1)), transposed_task, &job);
    } else {
        /* Long runs of a column stream best. Each y_i is summed alike however the rows are cut. */
        const int64_t share = LANES * divide_up(shape->rows, (int64_t)LANES * ctx->threads);
        parallel_for(ctx, shape->rows, max64(128, min64(share, 4096)), plain_task, &job);
    }
}

void ISA_NAME(cpu_multiply_column)(const tile_product *p)
{
    const gemv_job job = {{p->transpose_A, p->A.rows, p->A.cols, p->A.leading},
                          tile_column(&p->A, 0),
                          {p->alpha, p->B.data, p->beta, p->C.data, .dot = NULL}};
    (p->transpose_A ? transposed_task : plain_task)(&job, &(parallel_task){.end = p->C.rows});
}
