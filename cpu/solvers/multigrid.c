/* The passes over multigrid's finest nodes. */
#include "cpu/kernels.h"

/* Each case of a cycle gets a loop without branches. */
MOPLA_INLINE void scale_scalars(scaling_stage stage, bool has_b, bool has_t, bool starts, scaling_pass p,
                                const parallel_task *task)
{
    if ((has_b && !p.b) || (has_t && !p.t))
        __builtin_unreachable();
    p.b = has_b ? p.b : NULL;
    p.t = has_t ? p.t : NULL;
    p.starts = starts;
    p.row_of = NULL;
    const int64_t end = task->end;
#pragma omp simd
    for (int64_t node = task->begin; node < end; node++)
        scale_node(stage, 1, &p, node);
}

static void scaling_task(const void *data, parallel_task *task)
{
    const scaling_pass p = *(const scaling_pass *)data;
    const bool is_plain = p.size == 1 && !p.row_of;
    if (is_plain && p.stage == SCALING_RELAX && p.b && p.t && !p.starts)
        scale_scalars(SCALING_RELAX, true, true, false, p, task);
    else if (is_plain && p.stage == SCALING_RELAX && p.b && !p.t && p.starts)
        scale_scalars(SCALING_RELAX, true, false, true, p, task);
    else if (is_plain && p.stage == SCALING_ENTER && p.b && p.t)
        scale_scalars(SCALING_ENTER, true, true, true, p, task);
    else if (is_plain && p.stage == SCALING_LEAVE && !p.starts)
        scale_scalars(SCALING_LEAVE, false, true, false, p, task);
    else
        for (int64_t node = task->begin; node < task->end; node++)
            if (p.size == 3)
                scale_node(p.stage, 3, &p, node);
            else if (p.size == 1)
                scale_node(p.stage, 1, &p, node);
            else
                scale_node(p.stage, p.size, &p, node);
}

void ISA_NAME(cpu_scale_nodes)(mopla_context *ctx, int64_t nodes, const scaling_pass *pass)
{
    parallel_for(ctx, nodes, VECTOR_GRAIN, scaling_task, pass);
}
