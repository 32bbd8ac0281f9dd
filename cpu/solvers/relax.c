/* A Jacobi sweep over the packed matrix, each slice at its own width. Besides the matrix it moves 28 bytes a
 * row, or 32 with an FP64 diagonal. */
#include "cpu/sparse/slices.h"
#include "solvers/precond/smoother/jacobi_step.h"

typedef struct relax_job {
    sliced pattern;
    mopla_view values;
    uint8_t *planes;
    widening w;
} relax_job;

typedef struct partial_squares {
    vec adjacent[2];
    double others[2];
} partial_squares;

__attribute__((noinline)) static void finish_slice(const jacobi_step *step, const slice *s,
                                                   double sums[][LANES], double squares[2])
{
    if (s->folded)
        sums[0][0] = vec_sum(vec_load(sums[0]));
    for (int member = 0; member < s->group; member++)
        for (int lane = 0; lane < s->lanes; lane++)
            jacobi_sweep_row(step, (int64_t)s->panel_row + s->row[lane] + member, sums[member][lane],
                             squares);
}

MOPLA_INLINE void finish_adjacent(const jacobi_step *step, int64_t first, vec sum, vec squares[2])
{
    const vec inverse = step->inverse.format == MOPLA_FP64 ? vec_read(MOPLA_FP64, 1, &step->inverse, first)
                                                           : vec_read(MOPLA_SEG32, 1, &step->inverse, first);
    if (step->shift)
        sum = vec_fma(vec_widen(MOPLA_SEG32, step->shift + first), vec_load(step->x + first), sum);
    const vec residual = vec_fma(vec_splat(-1), sum, vec_load(step->b + first));
    const vec update = vec_mul(vec_mul(vec_splat(step->omega), inverse), residual);
    vec_store(step->next + first, vec_add(vec_load(step->x + first), update));
    squares[0] = vec_fma(residual, residual, squares[0]);
    squares[1] = vec_fma(update, update, squares[1]);
}

MOPLA_INLINE bool any_is_waiting(const jacobi_step *step, int64_t first)
{
    uint64_t marks = 0;
    if (step->waiting)
        memcpy(&marks, step->waiting + first, LANES);
    return marks != 0;
}

MOPLA_INLINE void relax_slice(column_kind columns, int group, mopla_format format, int planes,
                              const relax_job *job, const mopla_view *values, const slice *s,
                              partial_squares *squares)
{
    vec sums[MAX_GROUP];
    sum_slice(format, planes, columns, group, &job->pattern, values, s, job->w.step.x, sums);
    if (columns == COLUMNS_STRIDED && group == 1 && !any_is_waiting(&job->w.step, s->base)) {
        finish_adjacent(&job->w.step, s->base, sums[0], squares->adjacent);
        return;
    }
    double finished[MAX_GROUP][LANES];
#pragma GCC unroll 3
    for (int member = 0; member < group; member++)
        vec_store(finished[member], sums[member]);
    finish_slice(&job->w.step, s, finished, squares->others);
}

/* Relax slices from *first for as long as they have this width, and leave *first at the next. */
MOPLA_INLINE void relax_slices(mopla_format format, int planes, const relax_job *job, const mopla_view values,
                               int64_t *first, int64_t end, double sums[2])
{
    partial_squares squares = {{vec_splat(0), vec_splat(0)}, {0, 0}};
    int64_t i = *first, cursor = 0;
    for (; i < end && (!job->planes || job->planes[i] == planes); i++) {
        const slice *s = job->pattern.slices + i;
        if (s->columns == COLUMNS_NARROW)
            cursor = prefetch_band(s, job->w.step.x, cursor);
        DISPATCH_SLICE(s, relax_slice, format, planes, job, &values, s, &squares);
    }
    *first = i;
    for (int k = 0; k < 2; k++)
        sums[k] += vec_sum(squares.adjacent[k]) + squares.others[k];
}

static void relax_task(const void *data, parallel_task *task)
{
    const relax_job *job = data;
    mopla_view values = job->values;
    const int64_t end = slice_at(&job->pattern, task->end);
    for (int64_t i = slice_at(&job->pattern, task->begin); i < end;) {
        values.planes = job->planes ? job->planes[i] : values.planes;
        if (values.format == MOPLA_SEG16)
            relax_slices(MOPLA_SEG16, values.planes, job, values, &i, end, task->sums);
        else
            DISPATCH_COMMON(&values, relax_slices, job, values, &i, end, task->sums);
    }
}

static void add_sums(const sliced *rows, const double *sums, int count, double *total)
{
    for (int k = 0; k < count; k++)
        total[k] = rows->first_row > 0 ? total[k] + sums[k] : sums[k];
}

void ISA_NAME(cpu_relax)(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                         const uint8_t *planes, const jacobi_step *step)
{
    double sums[2];
    parallel_sum(ctx, sliced_work(rows), TASK_WORK, relax_task,
                 &(relax_job){*rows, *values, (uint8_t *)planes, {.step = *step}}, sums, 2);
    add_sums(rows, sums, 2, step->sums);
}

static void from_product_task(const void *data, parallel_task *task)
{
    const jacobi_step step = *(const jacobi_step *)data;
    vec squares[2] = {vec_splat(0), vec_splat(0)};
    int64_t row = task->begin;
    for (; row + LANES <= task->end; row += LANES)
        finish_adjacent(&step, row, vec_load(step.next + row), squares);
    for (int k = 0; k < 2; k++)
        task->sums[k] = vec_sum(squares[k]);
    for (; row < task->end; row++)
        jacobi_row(&step, row, step.next[row], task->sums);
}

typedef struct listed_job {
    const int32_t *rows;
    jacobi_step step;
} listed_job;

static void listed_task(const void *data, parallel_task *task)
{
    const listed_job job = *(const listed_job *)data;
    for (int64_t k = task->begin; k < task->end; k++)
        jacobi_row(&job.step, job.rows[k], job.step.next[job.rows[k]], task->sums);
}

void ISA_NAME(cpu_relax_from_product)(mopla_context *ctx, int64_t n, const int32_t *rows,
                                      const jacobi_step *step)
{
    double sums[2];
    if (rows)
        parallel_sum(ctx, n, VECTOR_GRAIN, listed_task, &(listed_job){rows, *step}, sums, 2);
    else
        parallel_sum(ctx, n, VECTOR_GRAIN, from_product_task, step, sums, 2);
    for (int k = 0; k < 2; k++)
        step->sums[k] = rows ? step->sums[k] + sums[k] : sums[k];
}

static void widen_task(const void *data, parallel_task *task)
{
    const relax_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++)
        widen_slice(&job->w, job->pattern.slices + i, job->planes + i, task->sums);
}

void ISA_NAME(cpu_widen_slices)(mopla_context *ctx, const sliced *rows, uint8_t *planes, const widening *w)
{
    double slices[MAX_PLANES];
    parallel_sum(ctx, rows->slice_count, VECTOR_GRAIN / LANES, widen_task,
                 &(relax_job){.pattern = *rows, .planes = planes, .w = *w}, slices, MAX_PLANES);
    add_sums(rows, slices, MAX_PLANES, w->slices);
}
