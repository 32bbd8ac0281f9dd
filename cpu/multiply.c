/* y = alpha A x + beta y for the packed matrix. A step of a slice is one load of x for all its lanes, and one
 * widening load and FMA for each row of the group. */
#include "cpu/slices.h"

typedef struct multiply_job {
    sliced pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
} multiply_job;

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

MOPLA_INLINE double multiply_slices(mopla_format format, int planes, const multiply_job *job, int64_t begin,
                                    int64_t end)
{
    const mopla_view values = job->values;
    partial_dot dot = {vec_splat(0), 0};
    int64_t cursor = 0;
    for (const slice *s = job->pattern.slices + begin, *last = job->pattern.slices + end; s < last; s++) {
        if (s->columns == COLUMNS_NARROW) {
            cursor = prefetch_band(s, job->p.x, cursor);
            prefetch_results(job, s);
        }
        DISPATCH_SLICE(s, multiply_slice, format, planes, job, &values, s, &dot);
    }
    return vec_sum(dot.adjacent) + dot.others;
}

static void multiply_task(const void *data, parallel_task *task)
{
    const multiply_job *job = data;
    const int64_t begin = slice_at(&job->pattern, task->begin), end = slice_at(&job->pattern, task->end);
    DISPATCH_COMMON(&job->values, task->sums[0] = multiply_slices, job, begin, end);
}

void ISA_NAME(cpu_multiply)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                            const uint32_t *shift, const product *p)
{
    double dot;
    parallel_sum(ctx, sliced_work(rows), TASK_WORK, multiply_task, &(multiply_job){*rows, *values, shift, *p},
                 &dot, 1);
    if (p->dot)
        *p->dot = rows->first_row > 0 ? *p->dot + dot : dot;
}
