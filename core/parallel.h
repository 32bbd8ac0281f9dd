/* All of the library's threading. Work is cut into tasks by its size alone, never by the thread count, and
 * sums are added in task order: so results have the same bits on any number of threads. */
#ifndef MOPLA_CORE_PARALLEL_H
#define MOPLA_CORE_PARALLEL_H

#include "core/context.h"

enum { MAX_TASKS = 512, TASK_SUMS = 4 };

typedef struct parallel_task {
    int index;
    int64_t begin, end;
    double sums[TASK_SUMS]; /* start at zero */
} parallel_task;

typedef void (*task_function)(const void *job, parallel_task *task);

static inline int64_t task_span(int64_t n, int64_t grain)
{
    return grain * max64(1, divide_up(n, grain * MAX_TASKS));
}

/* Run [0, n) as at most MAX_TASKS tasks, and return their number. Each but the last has a multiple of `grain`
 * items. The tasks' first `count` sums are added into `sums`. Allocates nothing once the threads exist. */
int parallel_sum(const mopla_context *ctx, int64_t n, int64_t grain, task_function run, const void *job,
                 double *sums, int count);

static inline int parallel_for(const mopla_context *ctx, int64_t n, int64_t grain, task_function run,
                               const void *job)
{
    return parallel_sum(ctx, n, grain, run, job, NULL, 0);
}

/* The wall clock, in seconds. */
double clock_now(void);

/* Count what the threads gained in a loop that ended `now`. It may start a pause. */
void team_record_add(team_record *team, int threads, double gain, double now);

/* parallel_find returns the least item in [0, n) that a search_function finds, or -1. The function returns
 * the first that it finds in its range, or -1. */
typedef int64_t (*search_function)(const void *job, int64_t begin, int64_t end);
int64_t parallel_find(const mopla_context *ctx, int64_t n, int64_t grain, search_function run,
                      const void *job);

#endif
