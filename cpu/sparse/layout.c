/* Laying out a pattern, a panel at a time. */
#include "cpu/kernels.h"
#include "sparse/sliced/panel.h"

enum { PANEL_GRAIN = 4 };

static void lay_out_task(const void *data, parallel_task *task)
{
    const layout_job *job = data;
    csr_view A = job->rows;
    A.row_start_bits = 64; /* they are so already; this lets the compiler know */
    A.column_bits = 32;
    A.base = 0;
    panel_builder builder;
    for (int64_t panel = task->begin; panel < task->end; panel++)
        if (job->slices)
            panel_write(&A, job, panel, &builder);
        else
            panel_draft(&A, job, panel, &builder);
}

void ISA_NAME(cpu_lay_out)(mopla_context *ctx, const layout_job *job)
{
    parallel_for(ctx, job->panels, PANEL_GRAIN, lay_out_task, job);
}
