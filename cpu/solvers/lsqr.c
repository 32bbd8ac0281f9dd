/* LSQR's passes over the columns. */
#include "cpu/kernels.h"

MOPLA_INLINE void pass_span(column_stage stage, const column_pass pass, parallel_task *task)
{
    const double beta = column_beta(&pass);
    double sums[COLUMN_SUMS] = {0};
    for (int64_t j = task->begin, end = task->end; j < end; j++)
        column_step(stage, &pass, j, beta, sums);
    memcpy(task->sums, sums, sizeof sums);
}

static void pass_task(const void *data, parallel_task *task)
{
    const column_pass *pass = data;
    if (pass->stage == STAGE_UPDATE)
        pass_span(STAGE_UPDATE, *pass, task);
    else if (pass->stage == STAGE_DIRECT)
        pass_span(STAGE_DIRECT, *pass, task);
    else
        pass_span(pass->stage, *pass, task);
}

void ISA_NAME(cpu_pass_columns)(mopla_context *ctx, int64_t n, const column_pass *pass, double *sums)
{
    _Static_assert((int)COLUMN_SUMS <= (int)TASK_SUMS, "a task holds a pass's sums");
    parallel_sum(ctx, n, VECTOR_GRAIN, pass_task, pass, sums, COLUMN_SUMS);
}
