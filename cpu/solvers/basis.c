/* Projecting on a packed basis, and combining its columns. Each reads the basis once, while a task's share of
 * the plain vectors stays in the cache. */
#include "cpu/dense/columns.h"

_Static_assert((int)MAX_PIECES == (int)MAX_TASKS, "a task is a piece");

enum { STRIP = 2048 }; /* rows of u that stay in the first cache while the columns are added */

typedef struct basis_job {
    packed_columns V;
    projection p;
    column_mix c;
} basis_job;

MOPLA_INLINE void project_columns(mopla_format format, int planes, int count, const basis_job *job, int first,
                                  const parallel_task *task, double *sums)
{
    const mopla_view values = job->V.values;
    const int64_t leading = job->V.leading;
    const double *w = job->p.w, *v = job->p.v;
    vec on_w[2] = {vec_splat(0), vec_splat(0)}, on_v[2] = {vec_splat(0), vec_splat(0)};
    int64_t i = task->begin;
    for (const int64_t end = task->end; i + LANES <= end; i += LANES)
#pragma GCC unroll 2
        for (int c = 0; c < count; c++) {
            const int64_t at = (first + c) * leading + i;
            prefetch_column(format, &values, at);
            const vec entries = vec_read(format, planes, &values, at);
            on_w[c] = vec_fma(entries, vec_load(w + i), on_w[c]);
            on_v[c] = vec_fma(entries, vec_load(v + i), on_v[c]);
        }
    for (int c = 0; c < count; c++, sums += 2) {
        sums[0] = vec_sum(on_w[c]);
        sums[1] = vec_sum(on_v[c]);
        for (int64_t k = i; k < task->end; k++) {
            const double entry = mopla_load(values.format, 1, &values, (first + c) * leading + k);
            sums[0] += entry * w[k];
            sums[1] += entry * v[k];
        }
    }
}

MOPLA_INLINE void project_piece(mopla_format format, int planes, const basis_job *job,
                                const parallel_task *task)
{
    const int count = job->V.count;
    double *sums = job->p.partials + (int64_t)task->index * projection_sums(count);
    sums[2 * count] = squares_span(1, job->p.w + task->begin, task->end - task->begin);
    int j = 0;
    for (; j + 2 <= count; j += 2)
        project_columns(format, planes, 2, job, j, task, sums + 2 * j);
    if (j < count)
        project_columns(format, planes, 1, job, j, task, sums + 2 * j);
}

static void project_task(const void *data, parallel_task *task)
{
    const basis_job *job = data;
    DISPATCH_COMMON(&job->V.values, project_piece, job, task);
}

void ISA_NAME(cpu_project)(mopla_context *ctx, const packed_columns *V, const projection *p)
{
    const int sums = projection_sums(V->count);
    const int pieces = parallel_for(ctx, V->rows, PIECE_GRAIN, project_task, &(basis_job){*V, .p = *p});
    memset(p->sums, 0, (size_t)sums * sizeof *p->sums);
    for (int64_t piece = 0; piece < pieces; piece++)
        for (int k = 0; k < sums; k++)
            p->sums[k] += p->partials[piece * sums + k];
}

MOPLA_INLINE void append_strip(mopla_format format, const mopla_view values, int64_t first, double *u,
                               int64_t begin, int64_t end)
{
    float *singles = (float *)values.data + first;
    if (format == MOPLA_FP32 && values.scale == 1) { /* the processor's rounding is several times faster */
#pragma omp simd
        for (int64_t i = begin; i < end; i++)
            u[i] = singles[i] = (float)u[i];
        return;
    }
    for (int64_t i = begin; i < end; i++) {
        mopla_store(format, 1, &values, first + i, u[i]);
        u[i] = mopla_load(format, 1, &values, first + i);
    }
}

MOPLA_INLINE void combine_piece(mopla_format format, int planes, const basis_job *job,
                                const parallel_task *task)
{
    const packed_columns V = job->V;
    const column_mix c = job->c;
    const gemv_shape shape = {.rows = V.rows, .cols = V.count, .leading = V.leading};
    for (int64_t begin = task->begin; begin < task->end; begin += STRIP) {
        const int64_t end = min64(begin + STRIP, task->end);
        scale_rows(c.keep, c.w, c.u, begin, end);
        add_columns(format, planes, shape, V.values, 1, c.weights, c.u, begin, end);
        if (c.append)
            append_strip(format_for(format, &V.values), V.values, V.count * V.leading, c.u, begin, end);
    }
}

static void combine_task(const void *data, parallel_task *task)
{
    const basis_job *job = data;
    DISPATCH_COMMON(&job->V.values, combine_piece, job, task);
}

void ISA_NAME(cpu_combine)(mopla_context *ctx, const packed_columns *V, const column_mix *c)
{
    parallel_for(ctx, V->rows, PIECE_GRAIN, combine_task, &(basis_job){*V, .c = *c});
}
