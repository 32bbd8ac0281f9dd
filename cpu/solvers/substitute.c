/* Solving the tiles of an incomplete factor. Rows are too short for SIMD, so only the values are widened with
 * it, some rows ahead. Rows of one level do not wait for each other. */
#include "cpu/kernels.h"
#include "sparse/tiled/tiled.h"

enum { AHEAD = 256 };

typedef struct substitution_job {
    tiled_factors F;
    substitution s;
} substitution_job;

/* Widen at least `count` values from `first`, and more if `limit` allows. Returns the end. */
MOPLA_INLINE int64_t widen_ahead(mopla_format format, const mopla_view *values, int64_t first, int64_t count,
                                 int64_t limit, double *wide)
{
    const int64_t end = min64(first + max64(count, AHEAD), limit);
    for (int64_t e = first; e < end; e += LANES)
        vec_store(wide + (e - first), vec_read(format, 1, values, e));
    return end;
}

MOPLA_INLINE void substitute_tile(mopla_format format, const substitution_job *job, const factor_tile *t)
{
    const tiled_factors *F = &job->F;
    const int triangle = job->s.triangle;
    const sparse_triangle T = F->triangles[triangle];
    const int64_t first = t->first_row, rows = t[1].first_row - first, far_end = t[1].first_far[triangle];
    const uint32_t *start = T.start + first;
    double wide[TILE_COLUMNS + LANES], *w = F->work + first;
    for (int64_t row = first; triangle == LOWER && row < first + rows; row++)
        factors_enter(F, job->s.b, row);
    for (int64_t e = t->first_far[triangle]; e < far_end; e += LANES) {
        vec_store(wide, vec_read(format, 1, &T.values, T.near_count + e));
        for (int64_t k = 0; k < min64(LANES, far_end - e); k++)
            w[T.far_row[e + k]] -= wide[k] * F->work[T.far_column[e + k]];
    }
    for (int64_t k = 0, begin = *start, end = begin; k < rows; k++) {
        if (start[k + 1] > end)
            end =
                widen_ahead(format, &T.values, begin = start[k], start[k + 1] - start[k], start[rows], wide);
        const int64_t row = triangle == LOWER ? k : rows - 1 - k;
        double sum = w[row];
        for (int64_t e = start[k]; e < start[k + 1]; e++)
            sum -= wide[e - begin] * w[T.column[e]];
        w[row] = sum;
    }
    for (int64_t row = first; triangle == UPPER && row < first + rows; row++)
        factors_leave(F, job->s.x, row);
}

static void substitution_task(const void *data, parallel_task *task)
{
    const substitution_job job = *(const substitution_job *)data;
    const mopla_format format = job.F.triangles[job.s.triangle].values.format;
    for (int64_t k = job.s.first_tile + task->begin; k < job.s.first_tile + task->end; k++)
        if (format == MOPLA_FP16)
            substitute_tile(MOPLA_FP16, &job, job.F.tiles + k);
        else if (format == MOPLA_FP32)
            substitute_tile(MOPLA_FP32, &job, job.F.tiles + k);
        else
            substitute_tile(FORMAT_AT_RUN_TIME, &job, job.F.tiles + k);
}

void ISA_NAME(cpu_substitute)(mopla_context *ctx, const tiled_factors *F, const substitution *s)
{
    parallel_for(ctx, s->tiles, 1, substitution_task, &(substitution_job){*F, *s});
}
