/* The fused product's threads. Each takes a fixed share of the rows. The first adds to Atu itself, and the
 * others to windows of their own, which cover only the columns that they reach and are merged afterwards. */
#include "cpu/sparse/fused.h"

#include "core/memory.h"

enum { LEAST_SHARE = 2048 }; /* in steps */

/* Not a measure of work, which new values may change. */
typedef struct place {
    int64_t part, unit;
} place;

typedef struct share {
    place begin, end;
    column_span windows[WINDOWS];
    double *Atu_windows[WINDOWS];
} share;

typedef struct fused_schedule {
    int count;
    double *sums; /* the windows' memory: zero between fused products */
    share shares[];
} fused_schedule;

typedef struct fused_job {
    const stored_rows *A;
    read_precision width;
    const fused_product *s;
} fused_job;

static const layout_kernels *layout_of(const matrix_part *part)
{
    return part->layout == LAYOUT_SLICED  ? &ISA_NAME(sliced_layout)
           : part->layout == LAYOUT_TILED ? &ISA_NAME(tiled_layout)
           : part->layout == LAYOUT_RUNS  ? &ISA_NAME(runs_layout)
                                          : &ISA_NAME(csr_layout);
}

/* The first unit that starts at or after this much of all the parts' work. */
static place place_at(const stored_rows *A, int64_t work)
{
    for (int64_t i = 0; i < A->part_count; i++) {
        const layout_kernels *layout = layout_of(&A->parts[i]);
        if (work < layout->work(&A->parts[i]))
            return (place){i, layout->unit_at(&A->parts[i], work)};
        work -= layout->work(&A->parts[i]);
    }
    return (place){A->part_count, 0};
}

static unit_range units_of(const share *mine, const stored_rows *A, int64_t i)
{
    const matrix_part *part = &A->parts[i];
    if (i < mine->begin.part || i > mine->end.part)
        return (unit_range){part, 0, 0};
    const layout_kernels *layout = layout_of(part);
    return (unit_range){part, i == mine->begin.part ? mine->begin.unit : 0,
                        i == mine->end.part ? mine->end.unit : layout->unit_at(part, layout->work(part))};
}

static void reach_task(const void *data, parallel_task *task)
{
    const stored_rows *A = data;
    share *mine = &((fused_schedule *)A->schedule)->shares[task->begin];
    for (int w = 0; w < WINDOWS; w++)
        mine->windows[w] = (column_span){A->cols, 0};
    for (int64_t i = 0; i < A->part_count && task->begin > 0; i++) {
        const unit_range units = units_of(mine, A, i);
        layout_of(units.part)->reach(&units, mine->windows);
    }
}

/* In whole cache lines, so that no two threads write to one. */
static int64_t window_length(column_span span)
{
    return divide_up(max64(span.end - span.begin, 0), LANES) * LANES;
}

/* Returns the length of all the windows. */
static int64_t divide_work(mopla_context *ctx, const stored_rows *A, int64_t work)
{
    fused_schedule *schedule = A->schedule;
    for (int i = 0; i < schedule->count; i++)
        schedule->shares[i] = (share){.begin = place_at(A, work * i / schedule->count),
                                      .end = place_at(A, work * (i + 1) / schedule->count)};
    parallel_for(ctx, schedule->count, 1, reach_task, A);
    int64_t length = 0;
    for (int i = 0; i < schedule->count * WINDOWS; i++)
        length += window_length(schedule->shares[i / WINDOWS].windows[i % WINDOWS]);
    return length;
}

static mopla_status make_schedule(mopla_context *ctx, stored_rows *A)
{
    int64_t work = 0, length;
    for (int64_t i = 0; i < A->part_count; i++)
        work += layout_of(&A->parts[i])->work(&A->parts[i]);
    const int most = (int)max64(1, min64(min64(ctx->threads, MAX_TASKS), work / LEAST_SHARE));
    fused_schedule *schedule = A->schedule =
        host_allocate(ctx, 1, sizeof *schedule + (size_t)most * sizeof(share));
    if (!schedule)
        return MOPLA_OUT_OF_MEMORY;
    *schedule = (fused_schedule){.count = most};
    /* Past half the matrix's length, merging the windows costs more than their threads save. */
    while ((length = divide_work(ctx, A, work)) > work * LANES / 2)
        schedule->count = schedule->count * 3 / 4;
    PASS(HOST_NEW(ctx, length, &schedule->sums));
    A->schedule_bytes = length * (int64_t)sizeof *schedule->sums;
    cpu_memory.zero(ctx, schedule->sums, (size_t)A->schedule_bytes);
    double *next = schedule->sums;
    for (share *mine = schedule->shares; mine < schedule->shares + schedule->count; mine++)
        for (int w = 0; w < WINDOWS; next += window_length(mine->windows[w++]))
            mine->Atu_windows[w] = bytes_on(next, -mine->windows[w].begin * (int64_t)sizeof *next);
    return MOPLA_OK;
}

static void forget_schedule(mopla_context *ctx, stored_rows *A)
{
    if (A->schedule)
        host_release(ctx, ((fused_schedule *)A->schedule)->sums);
    host_release(ctx, A->schedule);
    A->schedule = NULL;
}

static void share_task(const void *data, parallel_task *task)
{
    const fused_job *job = data;
    share mine = ((const fused_schedule *)job->A->schedule)->shares[task->begin];
    for (int w = 0; w < WINDOWS && task->begin == 0; w++)
        mine.Atu_windows[w] = job->s->Atu;
    for (int64_t i = 0; i < job->A->part_count; i++) {
        const unit_range units = units_of(&mine, job->A, i);
        task->sums[0] +=
            layout_of(units.part)->run(&units, part_values(units.part, job->width), job->s, mine.Atu_windows);
    }
}

static void merge_task(const void *data, parallel_task *task)
{
    const fused_job *job = data;
    const fused_schedule *schedule = job->A->schedule;
    double *Atu = job->s->Atu;
    for (const share *other = schedule->shares + 1; other < schedule->shares + schedule->count; other++)
        for (int w = 0; w < WINDOWS; w++) {
            double *sums = other->Atu_windows[w];
            const int64_t end = min64(task->end, other->windows[w].end);
            for (int64_t j = max64(task->begin, other->windows[w].begin); j < end; j++) {
                Atu[j] += sums[j];
                sums[j] = 0;
            }
        }
}

static void run(mopla_context *ctx, const stored_rows *A, read_precision width, const fused_product *s)
{
    const fused_job job = {A, width, s};
    const int shares = ((const fused_schedule *)A->schedule)->count;
    parallel_sum(ctx, shares, 1, share_task, &job, s->squares, s->squares ? 1 : 0);
    if (s->Atu && shares > 1)
        parallel_for(ctx, A->cols, VECTOR_GRAIN, merge_task, &job);
}

const fused_kernels ISA_NAME(cpu_fused) = {
    .schedule = make_schedule,
    .forget = forget_schedule,
    .run = run,
};
