/* Laying out a pattern, with a thread to a panel. The threads are few and slow, so each block has only one
 * warp. */
#include "cuda/launch.cuh"
#include "sparse/sliced/panel.h"

static __global__ void mopla_lay_out_kernel(layout_job job)
{
    const int64_t thread = (int64_t)blockIdx.x * WARP + threadIdx.x;
    for (int64_t panel = thread; thread < job.builder_count && panel < job.panels; panel += job.builder_count)
        if (job.slices)
            panel_write(&job.rows, &job, panel, job.builders + thread);
        else
            panel_draft(&job.rows, &job, panel, job.builders + thread);
}

void cuda_lay_out(mopla_context *ctx, const layout_job *job)
{
    if (job->panels > 0)
        launch(ctx, mopla_lay_out_kernel, (int)divide_up(job->builder_count, WARP), WARP, *job);
}
