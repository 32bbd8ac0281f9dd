/* The pass over a matrix's exact rows. */
#include "cpu/kernels.h"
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
