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

/* The pass without x takes all the lanes of a slice at once. */
typedef struct lane_totals {
    double terms[LANES], largest[LANES], least[LANES];
} lane_totals;

MOPLA_INLINE lane_totals no_totals(void)
{
    lane_totals t = {0};
    vec_store(t.least, vec_splat(INFINITY));
    return t;
}

MOPLA_INLINE void take_step(lane_totals *t, vec step)
{
    double entries[LANES];
    vec_store(entries, step);
#pragma omp simd
    for (int lane = 0; lane < LANES; lane++) {
        const double size = fabs(entries[lane]), counted = size == 0 ? INFINITY : size;
        t->terms[lane] += size;
        t->largest[lane] = size > t->largest[lane] ? size : t->largest[lane];
        t->least[lane] = counted < t->least[lane] ? counted : t->least[lane];
    }
}

MOPLA_INLINE void end_lane(const rows_job *job, const lane_totals *t, int lane, double diagonal, int64_t row)
{
    row_pass_end(&job->pass, &(row_totals){t->terms[lane], t->largest[lane], t->least[lane], diagonal, 0, 0},
                 row);
}

MOPLA_INLINE void measure_slice(mopla_format format, int planes, const rows_job *job, const slice *s)
{
    const mopla_view values = job->part.values.exact;
    const step_mirror *mirrors = slice_mirrors(s, slice_indices(&job->part.pattern, s));
    const int64_t first = (int64_t)s->value_start * LANES;
    for (int member = 0; member < s->group; member++) {
        lane_totals t = no_totals();
        for (int64_t step = 0; step < s->mirrored; step++)
            take_step(&t, read_mirror(format, planes, s->group, &values, first, mirrors[step], member));
        for (int64_t step = 0; step < s->width - s->mirrored; step++)
            take_step(&t, vec_read(format, planes, &values, first + (step * s->group + member) * LANES));
        for (int64_t lane = 0, k = 0; lane < s->lanes; lane++) {
            const slice_row r = slice_row_at(&job->part.pattern, s, (int)lane, member);
            k = lane > 0 && s->columns == COLUMNS_STRIDED ? k : slice_row_find(&r, r.row);
            const bool has_diagonal = k < r.length && slice_row_column(&r, k) == r.row;
            end_lane(job, &t, (int)lane,
                     has_diagonal
                         ? mopla_load(format_for(format, &values), planes, &values, slice_row_value(&r, k))
                         : 0,
                     r.row);
        }
    }
}

static void measure_slices_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    const mopla_view *values = &job->part.values.exact;
    for (int64_t k = task->begin; k < task->end; k++)
        if (job->part.pattern.slices[k].folded)
            row_pass_lane(values->format, values->planes, &job->part.pattern, values, &job->pass, k * LANES);
        else
            DISPATCH_COMMON(values, measure_slice, job, job->part.pattern.slices + k);
}

MOPLA_INLINE void measure_tile_slice(mopla_format format, int planes, const rows_job *job,
                                     const row_tile *within, const tile_slice s)
{
    const mopla_view values = job->part.values.exact;
    double diagonal[MAX_GROUP][LANES];
    find_tile_diagonal(format, planes, &job->part.tiles, &values, s, diagonal);
    for (int member = 0; member < s.group; member++) {
        lane_totals t = no_totals();
        for (int64_t step = 0; step < s.width; step++)
            take_step(&t,
                      vec_read(format, planes, &values, (s.value_start + step * s.group + member) * LANES));
        for (int lane = 0; lane < s.lanes; lane++)
            end_lane(job, &t, lane, diagonal[member][lane],
                     tiled_place(&job->part.tiles, within->first_row + s.row + lane * s.group + member));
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
                DISPATCH_COMMON(values, measure_tile_slice, job, t, pattern->slices[k]);
}

/* Only the largest magnitudes. A vector of quads holds those of two rows, four apart. */
MOPLA_INLINE void measure_run_blocks(mopla_format format, int planes, const rows_job job,
                                     const parallel_task *task)
{
    const run_pattern *runs = &job.part.runs;
    for (int64_t block = task->begin, end = task->end; block < end; block++) {
        lane_totals pairs[QUAD] = {0}, singles = {0};
        int64_t value = block * LANES * run_width(runs);
        for (int k = 0; k < runs->quads; k++)
#pragma GCC unroll 4
            for (int q = 0; q < QUAD; q++, value += LANES)
                take_step(&pairs[q], vec_read(format, planes, &job.part.values.exact, value));
        for (int k = 0; k < runs->singles; k++, value += LANES)
            take_step(&singles, vec_read(format, planes, &job.part.values.exact, value));
        for (int lane = 0; lane < min64(LANES, runs->rows - block * LANES); lane++) {
            double *to = job.pass.largest + runs->first_row + block * LANES + lane;
            double largest = *to > singles.largest[lane] ? *to : singles.largest[lane];
            for (int i = 0; i < QUAD; i++) {
                const double size = pairs[lane % QUAD].largest[lane / QUAD * QUAD + i];
                largest = size > largest ? size : largest;
            }
            *to = largest;
        }
    }
}

static void measure_runs_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    DISPATCH_COMMON(&job->part.values.exact, measure_run_blocks, *job, task);
}

static void rows_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    DISPATCH_COMMON(&job->part.values.exact, pass_items, *job, task);
}

void ISA_NAME(cpu_pass_rows)(mopla_context *ctx, const matrix_part *part, const row_pass *pass)
{
    const bool measures = !pass->x && !pass->residual;
    if (measures && part->layout == LAYOUT_SLICED)
        parallel_for(ctx, part->pattern.slice_count, ITEM_GRAIN / LANES, measure_slices_task,
                     &(rows_job){*part, *pass});
    else if (measures && part->layout == LAYOUT_TILED)
        parallel_for(ctx, tiled_tasks(&part->tiles), 1, measure_tiles_task, &(rows_job){*part, *pass});
    else if (measures && part->layout == LAYOUT_RUNS && pass->largest && !pass->terms && !pass->share &&
             !pass->inverse)
        parallel_for(ctx, run_blocks(&part->runs), ITEM_GRAIN / LANES, measure_runs_task,
                     &(rows_job){*part, *pass});
    else
        parallel_for(ctx, row_pass_items(part), ITEM_GRAIN, rows_task, &(rows_job){*part, *pass});
}
