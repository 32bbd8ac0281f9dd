/* y = alpha A x + beta y for a reordered matrix. A tile copies its entries of x to a buffer that fits the
 * first cache, and gathers from there. An entry costs its value and 1.5 bytes of index. */
#include "cpu/sparse/tiles.h"

typedef struct tiled_job {
    tiled pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
} tiled_job;

/* A tile's x and A x, by local index. A slice stores whole vectors, and so needs room past the last row. */
typedef struct tile_buffers {
    _Alignas(64) double x[TILE_COLUMNS], sums[TILE_COLUMNS + MAX_GROUP * LANES];
} tile_buffers;

double ISA_NAME(cpu_tiled_row_sum)(const tiled *pattern, const mopla_view *values, const row_tile *t,
                                   const tile_slice *s, int i, const double *x)
{
    const tiled_row r = tiled_row_at(pattern, t, s, i / s->group, i % s->group);
    vec sum = vec_splat(0);
    for (int64_t k = 0; s->folded && k < r.length; k += LANES) {
        int64_t at[LANES];
        for (int lane = 0; lane < LANES; lane++)
            at[lane] = tiled_place(pattern, r.halo[min64(k + lane, r.length - 1)]);
        sum = vec_fma(vec_read_any(values, r.first_value + k), vec_gather(x, at), sum);
    }
    return s->folded && !vec_has_nan(sum)
               ? vec_sum(sum)
               : tiled_row_sum(values->format, values->planes, pattern, values, &r, x, 0, 1);
}

static void gather_x(const tiled *pattern, const row_tile *t, const double *x, double *restrict local)
{
    const int32_t *halo = pattern->halos + t->first_halo, *order = pattern->order;
    const int64_t rows = tile_rows_of(t), count = tile_halo_count(t);
    if (order) {
        for (int64_t i = 0; i < rows; i++)
            local[i] = x[order[t->first_row + i]];
        for (int64_t k = 0; k < count; k++)
            local[rows + k] = x[order[halo[k]]];
        return;
    }
    memcpy(local, x + t->first_row, (size_t)rows * sizeof *x);
    for (int64_t k = 0; k < count; k++)
        local[rows + k] = x[halo[k]];
}

MOPLA_INLINE void sum_tile_slice(mopla_format format, int planes, int group, const mopla_view *values,
                                 const uint8_t *indices, const tile_slice s, tile_buffers *b)
{
    const bool once = can_spare_cache();
    int64_t value = (int64_t)s.value_start * LANES;
    vec sums[MAX_GROUP] = {vec_splat(0), vec_splat(0), vec_splat(0)};
    for (int steps = s.width; steps > 0; steps--, indices += STEP_INDEX_BYTES) {
        int64_t at[LANES];
        local_offsets(indices, at);
        prefetch_stream(once, indices);
        const vec operand = vec_gather(b->x, at);
#pragma GCC unroll 3
        for (int member = 0; member < group; member++, value += LANES) {
            for (int plane = 0; plane < (format == FORMAT_AT_RUN_TIME ? 0 : planes); plane++)
                prefetch_stream(once,
                                code_address(format, values->data, plane * values->plane_stride + value));
            sums[member] = vec_fma(vec_read(format, planes, values, value), operand, sums[member]);
        }
    }
    if (group == 1) {
        vec_store(b->sums + s.row, sums[0]);
        return;
    }
    const int64_t g = group, rows[LANES] = {0, g, 2 * g, 3 * g, 4 * g, 5 * g, 6 * g, 7 * g};
#pragma GCC unroll 3
    for (int member = 0; member < group; member++)
        vec_scatter(b->sums + s.row + member, rows, sums[member]);
}

MOPLA_INLINE void sum_tile(mopla_format format, int planes, const tiled_job *job, const row_tile *t,
                           tile_buffers *b)
{
    const mopla_view values = job->values;
    const tile_slice *slices = job->pattern.slices;
    for (const tile_slice *s = slices + t->first_slice, *end = slices + t[1].first_slice; s < end; s++) {
        const uint8_t *indices = tile_slice_indices(&job->pattern, s);
        if (s->group == 1)
            sum_tile_slice(format, planes, 1, &values, indices, *s, b);
        else if (s->group == 2)
            sum_tile_slice(format, planes, 2, &values, indices, *s, b);
        else
            sum_tile_slice(format, planes, 3, &values, indices, *s, b);
    }
}

/* Add the shift's terms to the sums. Returns whether one may be NaN. */
static bool add_shift(const uint32_t *shift, int rows, tile_buffers *b)
{
    vec total = vec_splat(0);
    int i = 0;
    for (; i + LANES <= rows; i += LANES) {
        vec sum = vec_load(b->sums + i);
        if (shift)
            vec_store(b->sums + i, sum = vec_fma(vec_widen(MOPLA_SEG32, shift + i), vec_load(b->x + i), sum));
        total = vec_add(total, sum);
    }
    double rest = 0;
    for (; i < rows; i++)
        rest += b->sums[i] += shift ? mopla_decode(MOPLA_SEG32, shift[i]) * b->x[i] : 0;
    return vec_has_nan(total) || isnan(rest);
}

__attribute__((cold)) static void mend_nans(const tiled_job *job, const row_tile *t, double *sums)
{
    const tiled *pattern = &job->pattern;
    for (const tile_slice *s = pattern->slices + t->first_slice; s < pattern->slices + t[1].first_slice; s++)
        for (int i = 0; i < s->lanes * s->group; i++)
            if (isnan(sums[s->row + i]))
                sums[s->row + i] = ISA_NAME(cpu_tiled_row_sum)(pattern, &job->values, t, s, i, job->p.x);
}

/* Write a tile's rows of y, and return their share of x . y. */
static double multiply_tile(const tiled_job *job, const row_tile *t)
{
    const tiled *pattern = &job->pattern;
    const product p = job->p;
    const tile_slice *first = pattern->slices + t->first_slice;
    const int rows = tile_rows_of(t);
    tile_buffers b;
    if (first->folded) {
        b.x[0] = p.x[tiled_place(pattern, t->first_row)];
        b.sums[0] = ISA_NAME(cpu_tiled_row_sum)(pattern, &job->values, t, first, 0, p.x);
    } else {
        gather_x(pattern, t, p.x, b.x);
        DISPATCH_COMMON(&job->values, sum_tile, job, t, &b);
    }
    if (add_shift(job->shift ? job->shift + t->first_row : NULL, rows, &b))
        mend_nans(job, t, b.sums);
    if (!pattern->order && p.alpha == 1 && p.beta == 0) {
        memcpy(p.y + t->first_row, b.sums, (size_t)rows * sizeof *p.y);
    } else {
        for (int i = 0; i < rows; i++) {
            const int64_t row = tiled_place(pattern, t->first_row + i);
            p.y[row] = b.sums[i] = product_result(&p, b.sums[i], row);
        }
    }
    const mopla_view own = view_of_doubles(b.x);
    return p.dot ? dot_span(MOPLA_FP64, 1, &own, 0, rows, b.sums) : 0;
}

static void multiply_task(const void *data, parallel_task *task)
{
    const tiled_job *job = data;
    for (const row_tile *t = first_tile_of(&job->pattern, task->begin),
                        *end = first_tile_of(&job->pattern, task->end);
         t < end; t++)
        task->sums[0] += multiply_tile(job, t);
}

void ISA_NAME(cpu_tiled_multiply)(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                                  const uint32_t *shift, const product *p)
{
    parallel_sum(ctx, tiled_tasks(pattern), 1, multiply_task, &(tiled_job){*pattern, *values, shift, *p},
                 p->dot, p->dot != NULL);
}
