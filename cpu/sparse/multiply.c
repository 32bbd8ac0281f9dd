/* y = alpha A x + beta y for the packed matrix. A step of a slice is one load of x for all its lanes, and one
 * widening load and FMA for each row of the group.
 *
 * Where x has yet to be updated, each thread first does the two ends of its share of rows, which its
 * neighbours read. It does the rest just ahead of the band, so that those streams arrive while the core is
 * busy. */
#include "cpu/sparse/slices.h"

enum { FRONT_STRIDE = 4 * LANES, LEAST_TASKS = 2 /* that are worth waking a thread for */ };

typedef struct multiply_job {
    sliced pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
    double step, beta; /* of p.first */
    int shares;
    int64_t tasks, task_work;
    double *dots; /* of each task, whose size does not depend on the threads */
} multiply_job;

/* Entries that are still to be updated; `next` is INT64_MAX once there are none. */
typedef struct front {
    int64_t next, end;
} front;

typedef struct partial_dot {
    vec adjacent;
    double others;
} partial_dot;

/* Sorted rows hide that y and the shift are streams. */
MOPLA_INLINE void prefetch_results(const multiply_job *job, const slice *s)
{
    const int64_t row =
        (int64_t)s->panel_row + 2 * PANEL_ROWS + (s - job->pattern.slices) % (PANEL_ROWS / LANES) * LANES;
    __builtin_prefetch(bytes_on(job->p.y, row * (int64_t)sizeof *job->p.y), 1, 3);
    if (job->shift)
        __builtin_prefetch(bytes_on(job->shift, row * (int64_t)sizeof *job->shift), 0, 3);
}

__attribute__((noinline, cold)) static double sum_without_zeros(const multiply_job *job, const slice *s,
                                                                int lane, int member)
{
    const slice_row r = slice_row_at(&job->pattern, s, lane, member);
    return slice_row_sum_without_zeros(job->values.format, job->values.planes, &r, &job->values, job->p.x);
}

/* Write the slice's rows from their sums, and return their share of x . y. */
__attribute__((noinline)) static double finish_slice(const multiply_job *job, const slice *s,
                                                     double sums[][LANES])
{
    const product p = job->p;
    const uint32_t *shift = job->shift;
    const int64_t first = s->panel_row;
    if (s->folded)
        sums[0][0] = vec_sum(vec_load(sums[0]));
    double dot = 0;
    for (int member = 0, group = s->group, lanes = s->lanes; member < group; member++)
        for (int lane = 0; lane < lanes; lane++) {
            const int64_t row = first + s->row[lane] + member;
            // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the caller was dispatched on s->group
            double sum = sums[member][lane];
            if (shift)
                sum += mopla_decode(MOPLA_SEG32, shift[row]) * p.x[row];
            if (isnan(sum))
                sum = sum_without_zeros(job, s, lane, member);
            p.y[row] = sum = product_result(&p, sum, row);
            if (p.dot)
                dot += p.x[row] * sum;
        }
    return dot;
}

/* The same for eight adjacent rows, in the usual case. False if it is not that. */
MOPLA_INLINE bool finish_adjacent(const multiply_job *job, int64_t first, vec sum, vec *dot)
{
    const product *p = &job->p;
    if (job->shift)
        sum = vec_fma(vec_widen(MOPLA_SEG32, job->shift + first), vec_load(p->x + first), sum);
    if (p->beta != 0 || vec_has_nan(sum))
        return false;
    sum = vec_mul(vec_splat(p->alpha), sum);
    if (p->dot)
        *dot = vec_fma(vec_load(p->x + first), sum, *dot);
    vec_store(p->y + first, sum);
    return true;
}

MOPLA_INLINE void multiply_slice(column_kind columns, int group, mopla_format format, int planes,
                                 const multiply_job *job, const mopla_view *values, const slice *s,
                                 partial_dot *dot)
{
    vec sums[MAX_GROUP];
    sum_slice(format, planes, columns, group, &job->pattern, values, s, job->p.x, sums);
    if (columns == COLUMNS_STRIDED && group == 1 && finish_adjacent(job, s->base, sums[0], &dot->adjacent))
        return;
    double finished[MAX_GROUP][LANES];
#pragma GCC unroll 3
    for (int member = 0; member < group; member++)
        vec_store(finished[member], sums[member]);
    dot->others += finish_slice(job, s, finished);
}

MOPLA_INLINE void multiply_unrolled(mopla_format format, int planes, const multiply_job *job,
                                    const mopla_view *values, const slice *s, partial_dot *dot)
{
    vec sums[UNROLLED_SLICES];
    sum_unrolled(format, planes, &job->pattern, values, s, job->p.x, sums);
#pragma GCC unroll 4
    for (int k = 0; k < UNROLLED_SLICES; k++) {
        if (finish_adjacent(job, s[k].base, sums[k], &dot->adjacent))
            continue;
        double finished[1][LANES];
        vec_store(finished[0], sums[k]);
        dot->others += finish_slice(job, s + k, finished);
    }
}

__attribute__((noinline)) static void update_direction_to(const multiply_job *job, front *f, int64_t wanted)
{
    const direction_update *d = &job->p.first->d;
    const int64_t end = min64(f->end, (wanted + FRONT_STRIDE - 1) / FRONT_STRIDE * FRONT_STRIDE);
    update_direction_entries(job->step, job->beta, d->z, d->p, d->x, f->next, end);
    f->next = end < f->end ? end : INT64_MAX;
}

MOPLA_INLINE double multiply_slices(mopla_format format, int planes, const multiply_job *job, int64_t begin,
                                    int64_t end, front *f)
{
    const mopla_view values = job->values;
    const int64_t lead = sliced_reach(&job->pattern) + PANEL_ROWS;
    partial_dot dot = {vec_splat(0), 0};
    int64_t cursor = 0;
    for (const slice *s = job->pattern.slices + begin, *last = job->pattern.slices + end; s < last; s++) {
        if (s->panel_row + lead + s->row[0] > f->next)
            update_direction_to(job, f, s->panel_row + lead + s->row[0]);
        if (JOINS_STEPS && format != FORMAT_AT_RUN_TIME && last - s >= UNROLLED_SLICES &&
            starts_unrolled(s)) {
            multiply_unrolled(format, planes, job, &values, s, &dot);
            s += UNROLLED_SLICES - 1;
            continue;
        }
        if (s->columns == COLUMNS_NARROW) {
            cursor = f->next < INT64_MAX ? 0 : prefetch_band(s, job->p.x, cursor);
            prefetch_results(job, s);
        }
        DISPATCH_SLICE(s, multiply_slice, format, planes, job, &values, s, &dot);
    }
    return vec_sum(dot.adjacent) + dot.others;
}

__attribute__((noinline)) static double multiply_range(const multiply_job *job, int64_t begin, int64_t end,
                                                       front *f)
{
    double dot;
    DISPATCH_COMMON(&job->values, dot = multiply_slices, job, begin, end, f);
    return dot;
}

static int64_t first_task(const multiply_job *job, int64_t share)
{
    return job->tasks * share / job->shares;
}

/* Where the entries that a share updates begin; or the point this far from there, in whole vectors. */
static int64_t share_edge(const multiply_job *job, int64_t share, int64_t offset)
{
    const direction_span *span = job->p.first;
    const int64_t i = slice_at(&job->pattern, first_task(job, share) * job->task_work);
    if (share == 0 && offset == 0)
        return span->begin;
    if (i == job->pattern.slice_count)
        return span->end;
    const int64_t row = job->pattern.slices[i].panel_row + offset + (offset > 0 ? LANES - 1 : 0);
    return max64(span->begin, min64(span->end, row / LANES * LANES));
}

/* Of a share's entries, those that no other share reads. */
static front inner_entries(const multiply_job *job, int64_t share)
{
    const int64_t reach = sliced_reach(&job->pattern),
                  next = min64(share_edge(job, share, reach), share_edge(job, share + 1, 0));
    return (front){next, max64(next, share_edge(job, share + 1, -reach))};
}

static void update_direction_ends(const void *data, parallel_task *task)
{
    const multiply_job *job = data;
    const front inner = inner_entries(job, task->begin);
    update_direction_to(job, &(front){share_edge(job, task->begin, 0), inner.next}, inner.next);
    update_direction_to(job, &(front){inner.end, share_edge(job, task->begin + 1, 0)}, job->p.first->end);
}

static void multiply_share(const void *data, parallel_task *task)
{
    const multiply_job *job = data;
    front f = job->p.first ? inner_entries(job, task->begin) : (front){INT64_MAX, 0};
    int64_t t = first_task(job, task->begin), begin = slice_at(&job->pattern, t * job->task_work);
    for (; t < first_task(job, task->begin + 1); t++) {
        const int64_t end = slice_after(&job->pattern, begin, (t + 1) * job->task_work);
        job->dots[t] = multiply_range(job, begin, end, &f);
        begin = end;
    }
    if (f.next < f.end)
        update_direction_to(job, &f, f.end);
}

void ISA_NAME(cpu_multiply)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                            const uint32_t *shift, const product *p)
{
    double dots[MAX_TASKS], dot = 0;
    multiply_job job = {*rows,       *values, shift, *p, .task_work = task_span(sliced_work(rows), TASK_WORK),
                        .dots = dots};
    job.tasks = max64(1, divide_up(sliced_work(rows), job.task_work));
    job.shares = (int)max64(1, min64(ctx->threads, job.tasks / LEAST_TASKS));
    if (p->first) {
        job.step = ratio_value(p->first->d.alpha);
        job.beta = ratio_value(p->first->d.beta);
        parallel_for(ctx, job.shares, 1, update_direction_ends, &job);
    }
    parallel_for(ctx, job.shares, 1, multiply_share, &job);
    for (int64_t t = 0; t < job.tasks; t++)
        dot += dots[t];
    if (p->dot)
        *p->dot = rows->first_row > 0 ? *p->dot + dot : dot;
}

typedef struct columns_job {
    multiply_job one;
    const column_products *p;
} columns_job;

/* The columns take turns on a piece of the matrix, while it stays in the cache. */
static void columns_task(const void *data, parallel_task *task)
{
    const columns_job *job = data;
    multiply_job one = job->one;
    for (int64_t work = task->begin, begin = slice_at(&one.pattern, work), end; work < task->end;
         work += TASK_WORK, begin = end) {
        end = slice_after(&one.pattern, begin, work + TASK_WORK);
        for (int j = 0; j < job->p->count; j++) {
            one.p = column_product(job->p, j);
            multiply_range(&one, begin, end, &(front){INT64_MAX, 0});
        }
    }
}

void ISA_NAME(cpu_multiply_columns)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                                    const uint32_t *shift, const column_products *p)
{
    parallel_for(ctx, sliced_work(rows), TASK_WORK, columns_task,
                 &(columns_job){{*rows, *values, .shift = shift}, p});
}
