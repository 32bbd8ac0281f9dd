/* PageRank's pass over the nodes. */
#include "cpu/kernels.h"

enum { RUN = 128 };

/* The sums are short, since the scores of many nodes are equal, so that their rounding errors do not cancel.
 * They are taken after the steps, which leaves the compiler free to put those in vectors. */
MOPLA_INLINE void step_run(mopla_format format, node_stage stage, const node_pass *pass, int64_t first,
                           int count, double totals[NODE_SUMS])
{
    double terms[NODE_SUMS][RUN];
#ifndef __clang__
#pragma GCC ivdep
#endif
    for (int i = 0; i < count; i++) {
        double sums[NODE_SUMS] = {-0.0, -0.0, -0.0};
        node_step(format, stage, pass, first + i, sums);
        for (int k = 0; k < NODE_SUMS; k++)
            terms[k][i] = sums[k];
    }
    for (int k = 0; k < NODE_SUMS; k++) {
        vec sum = vec_splat(0);
        for (int i = count; i % LANES; i++)
            terms[k][i] = 0;
        for (int i = 0; i < count; i += LANES)
            sum = vec_add(sum, vec_load(terms[k] + i));
        totals[k] += vec_sum(sum);
    }
}

MOPLA_INLINE void step_nodes(mopla_format format, int planes, node_stage stage, const node_pass pass,
                             parallel_task *task)
{
    (void)planes;
    for (int64_t begin = task->begin; begin < task->end; begin += RUN)
        step_run(format, stage, &pass, pass.first + begin, (int)min64(RUN, task->end - begin), task->sums);
}

/* In each branch the compiler knows which vectors are absent. Otherwise it would mask their loads and stores,
 * which is very slow at a null address. */
MOPLA_INLINE void move_nodes(mopla_format format, int planes, const node_pass pass, parallel_task *task)
{
    const node_stage stage = mopla_codec_is_scaled(format) ? NODES_CORRECT : NODES_ADVANCE;
    node_pass known = pass;
    if (pass.teleport && pass.changes[0]) {
        step_nodes(format, planes, stage, known, task);
    } else if (pass.teleport) {
        known.changes[0] = NULL;
        step_nodes(format, planes, stage, known, task);
    } else if (pass.changes[0]) {
        known.teleport = NULL;
        step_nodes(format, planes, stage, known, task);
    } else {
        known.teleport = NULL;
        known.changes[0] = NULL;
        step_nodes(format, planes, stage, known, task);
    }
}

static void node_task(const void *data, parallel_task *task)
{
    const node_pass *pass = data;
    if (pass->stage == NODES_CORRECT || pass->stage == NODES_ADVANCE)
        DISPATCH_SHARES(&pass->shares, move_nodes, *pass, task);
    else if (pass->stage == NODES_RENEW)
        DISPATCH_SHARES(&pass->shares, step_nodes, NODES_RENEW, *pass, task);
    else if (pass->stage == NODES_LEAP && pass->shares.format == MOPLA_FP64)
        step_nodes(MOPLA_FP64, 1, NODES_LEAP, *pass, task);
    else if (pass->stage == NODES_LEAP)
        step_nodes(MOPLA_FP32, 1, NODES_LEAP, *pass, task);
    else if (pass->stage == NODES_RESCALE)
        step_nodes(MOPLA_FP16, 1, NODES_RESCALE, *pass, task);
    else if (pass->stage == NODES_MIX)
        step_nodes(MOPLA_FP64, 1, NODES_MIX, *pass, task);
    else if (pass->stage == NODES_DOTS)
        step_nodes(MOPLA_FP64, 1, NODES_DOTS, *pass, task);
    else
        step_nodes(MOPLA_FP64, 1, pass->stage, *pass, task);
}

void ISA_NAME(cpu_pass_nodes)(mopla_context *ctx, int64_t n, const node_pass *pass, double *sums)
{
    double own[NODE_SUMS];
    parallel_sum(ctx, n, VECTOR_GRAIN, node_task, pass, own, NODE_SUMS);
    for (int k = 0; k < NODE_SUMS; k++)
        sums[k] += own[k];
}
