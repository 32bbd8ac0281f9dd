/* The banded preconditioner: the walks that make it, and its substitutions. */
#include "cpu/kernels.h"

#define WALK_INLINE MOPLA_INLINE
#define WALK_ADD(sum, term) ((sum) += (term))
#include "solvers/lsqr/band/row_walk.h"

enum { BLOCK_GRAIN = 512 };

typedef struct walk_job {
    const stored_rows *A;
    row_walk walk;
    walk_sums sums;
} walk_job;

MOPLA_INLINE void walk_share(mopla_format format, int planes, part_layout layout, const walk_job *job,
                             const matrix_part part, int64_t share)
{
    const mopla_view values = part_exact_values(&part);
    const row_walk walk = job->walk;
    const int64_t items = row_pass_items(&part), end = items * (share + 1) / job->sums.copies;
    double *sums = job->sums.first + share * job->sums.length, room[WIDEST_BAND] = {0};
    for (int64_t item = items * share / job->sums.copies; item < end; item++)
        if (walk.stage == WALK_GATHER)
            walk_item(format_for(format, &values), planes, WALK_GATHER, layout, &part, &values, &walk, item,
                      room, sums);
        else
            walk_item(format_for(format, &values), planes, WALK_SURVEY, layout, &part, &values, &walk, item,
                      room, sums);
}

static void walk_task(const void *data, parallel_task *task)
{
    const walk_job *job = data;
    for (const matrix_part *part = job->A->parts; part < job->A->parts + job->A->part_count; part++)
        DISPATCH_PART(part, walk_share, job, *part, task->begin);
}

void ISA_NAME(cpu_walk_rows)(mopla_context *ctx, const stored_rows *A, const row_walk *walk,
                             const walk_sums *sums)
{
    parallel_for(ctx, sums->copies, 1, walk_task, &(walk_job){A, *walk, *sums});
}

typedef struct solve_job {
    band_factor factor;
    const double *x;
    double *y;
} solve_job;

static void solve_task(const void *data, parallel_task *task)
{
    const solve_job job = *(const solve_job *)data;
    for (int64_t block = task->begin, end = task->end; block < end; block++)
        band_solve_block(&job.factor, block, job.x, job.y);
}

void ISA_NAME(cpu_band_solve)(mopla_context *ctx, const band_factor *factor, const double *x, double *y)
{
    parallel_for(ctx, factor->block_count, BLOCK_GRAIN, solve_task, &(solve_job){*factor, x, y});
}
