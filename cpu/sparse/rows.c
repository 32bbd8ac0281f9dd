/* The pass over a matrix's exact rows. */
#include "cpu/sparse/tiles.h"
#include "sparse/matrix/row_pass.h"

enum { ITEM_GRAIN = 512 };

typedef struct rows_job {
    matrix_part part;
    row_pass pass;
} rows_job;

MOPLA_INLINE void pass_items(mopla_format format, int planes, const rows_job job, const parallel_task *task)
{
    for (int64_t item = task->begin, end = task->end; item < end; item++)
        row_pass_item(format_for(format, &job.part.values.exact), planes, &job.part, &job.pass, item);
}

/* The pass without x, on all the lanes of a tile's slice at once. */
MOPLA_INLINE void measure_slice(mopla_format format, int planes, const rows_job *job, const row_tile *t,
                                const tile_slice s)
{
    const mopla_view values = job->part.values.exact;
    double diagonal[MAX_GROUP][LANES];
    find_tile_diagonal(format, planes, &job->part.tiles, &values, s, diagonal);
    for (int member = 0; member < s.group; member++) {
        double terms[LANES] = {0}, largest[LANES] = {0}, least[LANES], entries[LANES];
        vec_store(least, vec_splat(INFINITY));
        for (int64_t step = 0; step < s.width; step++) {
            vec_store(entries,
                      vec_read(format, planes, &values, (s.value_start + step * s.group + member) * LANES));
#pragma omp simd
            for (int lane = 0; lane < LANES; lane++) {
                const double size = fabs(entries[lane]), counted = size == 0 ? INFINITY : size;
                terms[lane] += size;
                largest[lane] = size > largest[lane] ? size : largest[lane];
                least[lane] = counted < least[lane] ? counted : least[lane];
            }
        }
        for (int lane = 0; lane < s.lanes; lane++)
            row_pass_end(&job->pass,
                         &(row_totals){terms[lane], largest[lane], least[lane], diagonal[member][lane], 0, 0},
                         tiled_place(&job->part.tiles, t->first_row + s.row + lane * s.group + member));
    }
}

static void measure_tiles_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    const tiled *pattern = &job->part.tiles;
    const mopla_view *values = &job->part.values.exact;
    for (const row_tile *t = first_tile_of(pattern, task->begin), *end = first_tile_of(pattern, task->end);
         t < end; t++)
        for (int64_t k = t->first_slice; k < t[1].first_slice; k++)
            if (pattern->slices[k].folded)
                row_pass_tiled(values->format, values->planes, pattern, values, &job->pass, k * LANES);
            else
                DISPATCH_COMMON(values, measure_slice, job, t, pattern->slices[k]);
}

static void rows_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    DISPATCH_COMMON(&job->part.values.exact, pass_items, *job, task);
}

void ISA_NAME(cpu_pass_rows)(mopla_context *ctx, const matrix_part *part, const row_pass *pass)
{
    if (part->layout == LAYOUT_TILED && !pass->x && !pass->residual)
        parallel_for(ctx, tiled_tasks(&part->tiles), 1, measure_tiles_task, &(rows_job){*part, *pass});
    else
        parallel_for(ctx, row_pass_items(part), ITEM_GRAIN, rows_task, &(rows_job){*part, *pass});
}
