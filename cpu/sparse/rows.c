/* The pass over a matrix's exact rows, and the passes over their weights. */
#include "cpu/kernels.h"
#include "solvers/weight_pass.h"
#include "sparse/matrix/row_pass.h"

enum { ITEM_GRAIN = 512 };

typedef struct rows_job {
    matrix_part part;
    row_pass pass;
} rows_job;

MOPLA_INLINE void pass_items(mopla_format format, int planes, const rows_job job, const parallel_task *task)
{
    for (int64_t item = task->begin, end = task->end; item < end; item++)
        row_pass_item(format_for(format, &job.part.values.exact), planes, &job.part, &job.pass, item);
}

static void rows_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    DISPATCH_COMMON(&job->part.values.exact, pass_items, *job, task);
}

void ISA_NAME(cpu_pass_rows)(mopla_context *ctx, const matrix_part *part, const row_pass *pass)
{
    parallel_for(ctx, row_pass_items(part), ITEM_GRAIN, rows_task, &(rows_job){*part, *pass});
}

MOPLA_INLINE double weigh_span(weight_stage stage, const weight_pass pass, int64_t begin, int64_t end)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = begin; i < end; i++)
        sum += weight_step(stage, &pass, i);
    return sum;
}

/* Iterations run the first two stages. */
static void weights_task(const void *data, parallel_task *task)
{
    const weight_pass *pass = data;
    if (pass->stage == WEIGHTS_SQUARES)
        task->sums[0] = weigh_span(WEIGHTS_SQUARES, *pass, task->begin, task->end);
    else if (pass->stage == WEIGHTS_DIVIDE)
        weigh_span(WEIGHTS_DIVIDE, *pass, task->begin, task->end);
    else
        task->sums[0] = weigh_span(pass->stage, *pass, task->begin, task->end);
}

void ISA_NAME(cpu_pass_weights)(mopla_context *ctx, int64_t n, const weight_pass *pass, double *sum)
{
    parallel_sum(ctx, n, VECTOR_GRAIN, weights_task, pass, sum, sum ? 1 : 0);
}
