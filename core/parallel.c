/* OpenMP's threads spin while they wait for each other. That is best on free cores. On shared ones a thread
 * spins for a whole time slice while its partner is not running; and for small work, waking a thread costs
 * more than it saves. So each loop is timed, and once the threads have lost more than they gained, the
 * caller's thread works alone for a while. Tasks do not depend on who runs them, so neither do results. */
#include "core/parallel.h"

#include <math.h>
#include <omp.h>
#include <string.h>

/* In seconds. A record remembers only so much gain for each thread. Pauses double while the losses go on. */
static const double most_gain = 0.01, most_loss = 0.001, first_pause = 0.1, longest_pause = 2;

/* Starting the threads is not worth it until loops of few tasks have taken this long. */
static const double least_work = 0.003;
enum { FEW_TASKS = 32 };

typedef struct task_loop {
    int64_t n, span;
    int tasks;
    task_function run;
    const void *job;
    double (*sums)[TASK_SUMS];
} task_loop;

static void run_tasks(const task_loop *loop, int begin, int end)
{
    for (int t = begin; t < end; t++) {
        parallel_task task = {
            .index = t, .begin = t * loop->span, .end = min64(loop->n, (t + 1) * loop->span)};
        loop->run(loop->job, &task);
        memcpy(loop->sums[t], task.sums, sizeof task.sums);
    }
}

/* Returns how long the threads worked, added up. */
static double run_in_team(const task_loop *loop, int threads)
{
    double work = 0;
#pragma omp parallel num_threads(threads) reduction(+ : work)
    {
        const int64_t thread = omp_get_thread_num(), size = omp_get_num_threads();
        const double start = omp_get_wtime();
        run_tasks(loop, (int)divide_up(loop->tasks * thread, size),
                  (int)divide_up(loop->tasks * (thread + 1), size));
        work = omp_get_wtime() - start;
    }
    return work;
}

double clock_now(void)
{
    return omp_get_wtime();
}

void team_record_add(team_record *team, int threads, double gain, double now)
{
    team->gain += gain;
    if (team->gain >= most_gain * threads) {
        team->gain = most_gain * threads;
        team->pause = 0;
    } else if (team->gain < -most_loss) {
        team->pause = fmin(fmax(2 * team->pause, first_pause), longest_pause);
        team->alone_until = now + team->pause;
        team->gain = 0;
    }
}

static void run_loop(mopla_context *ctx, const task_loop *loop)
{
    const bool may_share = loop->tasks > 1 && ctx->threads > 1 && !omp_in_parallel();
    const double start = may_share ? omp_get_wtime() : 0;
    if (!may_share || start < ctx->team.alone_until) {
        run_tasks(loop, 0, loop->tasks);
        return;
    }
    if (loop->tasks <= FEW_TASKS && ctx->team.early_work < least_work) {
        run_tasks(loop, 0, loop->tasks);
        ctx->team.early_work += omp_get_wtime() - start;
        return;
    }
    ctx->team.early_work = INFINITY;
    const double alone = run_in_team(loop, ctx->threads), now = omp_get_wtime();
    team_record_add(&ctx->team, ctx->threads, alone - (now - start), now);
}

int parallel_sum(const mopla_context *ctx, int64_t n, int64_t grain, task_function run, const void *job,
                 double *sums, int count)
{
    const int64_t span = task_span(n, grain);
    const int tasks = (int)divide_up(n, span);
    double partial[MAX_TASKS][TASK_SUMS];
    run_loop((mopla_context *)ctx,
             &(task_loop){n, span, tasks, run, job, partial}); /* only its record changes */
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
