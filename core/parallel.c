#include "core/parallel.h"

#include <string.h>

static void run_task(int index, int64_t n, int64_t span, task_function run, const void *job, double *sums)
{
    parallel_task current = {.index = index, .begin = index * span, .end = min64(n, (index + 1) * span)};
    run(job, &current);
    memcpy(sums, current.sums, sizeof current.sums);
}

int parallel_sum(const mopla_context *ctx, int64_t n, int64_t grain, task_function run, const void *job,
                 double *sums, int count)
{
    const int64_t span = task_span(n, grain);
    const int tasks = (int)divide_up(n, span);
    double partial[MAX_TASKS][TASK_SUMS];
    /* An `if` clause would do, but libgomp allocates for each team of one. */
    if (tasks > 1 && ctx->threads > 1) {
#pragma omp parallel for schedule(static) num_threads(ctx->threads)
        for (int t = 0; t < tasks; t++)
            run_task(t, n, span, run, job, partial[t]);
    } else {
        for (int t = 0; t < tasks; t++)
            run_task(t, n, span, run, job, partial[t]);
    }
    for (int k = 0; k < count; k++) {
        double sum = 0;
        for (int t = 0; t < tasks; t++)
            sum += partial[t][k];
        sums[k] = sum;
    }
    return tasks;
}

typedef struct search {
    search_function run;
    const void *job;
    int64_t *found;
} search;

static void search_task(const void *job, parallel_task *task)
{
    const search *s = job;
    s->found[task->index] = s->run(s->job, task->begin, task->end);
}

int64_t parallel_find(const mopla_context *ctx, int64_t n, int64_t grain, search_function run,
                      const void *job)
{
    int64_t found[MAX_TASKS];
    const int tasks = parallel_for(ctx, n, grain, search_task, &(search){run, job, found});
    for (int t = 0; t < tasks; t++)
        if (found[t] >= 0)
            return found[t];
    return -1;
}
