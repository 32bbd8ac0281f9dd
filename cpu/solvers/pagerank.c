/* PageRank's pass over the nodes. */
#include "cpu/kernels.h"

/* Short sums: the scores of many nodes are equal, so that their rounding errors do not cancel. */
MOPLA_INLINE void step_nodes(mopla_format format, int planes, node_stage stage, const node_pass pass,
                             parallel_task *task)
{
    (void)planes;
    for (int64_t begin = task->begin; begin < task->end; begin += 128) {
        double sums[NODE_SUMS] = {0};
        for (int64_t i = begin, end = min64(begin + 128, task->end); i < end; i++)
            node_step(format, stage, &pass, i, sums);
        for (int k = 0; k < NODE_SUMS; k++)
            task->sums[k] += sums[k];
    }
}

static void node_task(const void *data, parallel_task *task)
{
    const node_pass *pass = data;
    if (pass->stage == NODES_CORRECT)
        DISPATCH_SHARES(&pass->shares, step_nodes, NODES_CORRECT, *pass, task);
    else if (pass->stage == NODES_RENEW)
        DISPATCH_SHARES(&pass->shares, step_nodes, NODES_RENEW, *pass, task);
    else
        step_nodes(MOPLA_FP64, 1, pass->stage, *pass, task);
}

void ISA_NAME(cpu_pass_nodes)(mopla_context *ctx, int64_t n, const node_pass *pass, double *sums)
{
    parallel_sum(ctx, n, VECTOR_GRAIN, node_task, pass, sums, NODE_SUMS);
}
