/* The passes over the equations' weights. */
#include "cpu/kernels.h"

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
