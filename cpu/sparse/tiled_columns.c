/* The product of a reordered matrix with several columns. A tile interleaves the columns' entries of x, so
 * that an entry of the matrix costs one broadcast and one FMA for all of them, and no gather. */
#include "core/memory.h"
#include "cpu/sparse/tiles.h"

_Static_assert((int)COLUMNS_AT_ONCE == (int)LANES, "a column to each lane of a vector");

enum { CHUNK_STEPS = 32, HALO_AHEAD = 24 };

typedef double interleaved[LANES]; /* one entry of each column */

typedef struct columns_job {
    tiled pattern;
    mopla_view values;
    const uint32_t *shift;
    column_products p;
    int64_t shares;
    interleaved *buffers; /* TILE_COLUMNS for each share, which is too much for a stack */
} columns_job;

/* Some steps of a slice, decoded. */
typedef struct step_chunk {
    _Alignas(64) double values[CHUNK_STEPS * MAX_GROUP][LANES];
    int64_t local[CHUNK_STEPS][LANES];
    int steps;
    /* The first two planes of the values that come later, and the bytes of each in a step. They are
     * prefetched among the FMAs, so that the memory and the core are busy at once. */
    const char *later[2];
    int64_t step_bytes;
} step_chunk;

static void gather_columns(const columns_job *job, const row_tile *t, interleaved *local)
{
    const tiled *pattern = &job->pattern;
    const int32_t *halo = pattern->halos + t->first_halo;
    const int64_t rows = tile_rows_of(t), count = rows + tile_halo_count(t);
    const double *x[LANES];
    for (int j = 0; j < LANES; j++)
        x[j] = job->p.x[j < job->p.count ? j : 0];
    for (int64_t i = 0; i < count; i++) {
        const int64_t place = tiled_place(pattern, i < rows ? t->first_row + i : halo[i - rows]);
        if (i + HALO_AHEAD >= rows && i + HALO_AHEAD < count) {
            const int64_t later = tiled_place(pattern, halo[i + HALO_AHEAD - rows]);
#pragma GCC unroll 8
            for (int j = 0; j < LANES; j++)
                __builtin_prefetch(x[j] + later);
        }
#pragma GCC unroll 8
        for (int j = 0; j < LANES; j++)
            local[i][j] = x[j][place];
    }
}

MOPLA_INLINE void decode_values(mopla_format format, int planes, const mopla_view values, int64_t first,
                                int count, step_chunk *chunk)
{
    for (int k = 0; k < count; k++, first += LANES)
        vec_store(chunk->values[k], vec_read(format, planes, &values, first));
}

static void decode_chunk(const columns_job *job, const tile_slice *s, int first_step, step_chunk *chunk)
{
    const uint8_t *indices = tile_slice_indices(&job->pattern, s) + first_step * STEP_INDEX_BYTES;
    const int steps = chunk->steps = (int)min64(CHUNK_STEPS, s->width - first_step);
    for (int step = 0; step < steps; step++, indices += STEP_INDEX_BYTES) {
        prefetch_stream(can_spare_cache(), indices);
        local_offsets(indices, chunk->local[step]);
    }
    const mopla_view *values = &job->values;
    const int64_t first = ((int64_t)s->value_start + first_step * s->group) * LANES,
                  bytes = mopla_codec_bytes(values->format);
    DISPATCH_COMMON(values, decode_values, *values, first, steps * s->group, chunk);
    chunk->step_bytes = s->group * LANES * bytes;
    chunk->later[0] = bytes_on(values->data, first * bytes + CHUNK_STEPS * chunk->step_bytes + STREAM_AHEAD);
    chunk->later[1] = bytes_on(chunk->later[0], values->planes > 1 ? values->plane_stride * bytes : 0);
}

/* Enough lanes go together to hide the FMA's latency. */
MOPLA_INLINE void sum_chunk(int group, const step_chunk *chunk, const double *x, interleaved *sums)
{
    const int together = group == 1 ? 4 : 2;
    const int64_t pace = chunk->step_bytes * together / LANES;
    int64_t ahead = 0;
    for (int lane = 0; lane < LANES; lane += together) {
        vec sum[2 * MAX_GROUP];
#pragma GCC unroll 6
        for (int k = 0; k < together * group; k++)
            sum[k] = vec_load(sums[lane * group + k]);
        for (int step = 0; step < chunk->steps; step++, ahead += pace) {
            prefetch_line(false, bytes_on(chunk->later[0], ahead));
            prefetch_line(false, bytes_on(chunk->later[1], ahead));
#pragma GCC unroll 6
            for (int k = 0; k < together * group; k++)
                sum[k] = vec_fma(vec_splat(chunk->values[step * group + k % group][lane + k / group]),
                                 vec_load(x + LANES * chunk->local[step][lane + k / group]), sum[k]);
        }
#pragma GCC unroll 6
        for (int k = 0; k < together * group; k++)
            vec_store(sums[lane * group + k], sum[k]);
    }
}

static void sum_columns(const columns_job *job, const tile_slice *s, const double *x, interleaved *sums)
{
    step_chunk chunk;
    for (int i = 0; i < LANES * s->group; i++)
        vec_store(sums[i], vec_splat(0));
    for (int step = 0; step < s->width; step += CHUNK_STEPS) {
        decode_chunk(job, s, step, &chunk);
        if (s->group == 1)
            sum_chunk(1, &chunk, x, sums);
        else if (s->group == 2)
            sum_chunk(2, &chunk, x, sums);
        else
            sum_chunk(3, &chunk, x, sums);
    }
}

/* `x` and `sums` start at the slice's first row. */
static void write_rows(const columns_job *job, const row_tile *t, const tile_slice *s, interleaved *x,
                       interleaved *sums)
{
    const tiled *pattern = &job->pattern;
    const int64_t first = t->first_row + s->row;
    const int rows = s->lanes * s->group;
    for (int i = 0; i < rows; i++) {
        vec sum = vec_load(sums[i]);
        if (job->shift)
            vec_store(sums[i], sum = vec_fma(vec_splat(mopla_decode(MOPLA_SEG32, job->shift[first + i])),
                                             vec_load(x[i]), sum));
        for (int j = 0; vec_has_nan(sum) && j < job->p.count; j++)
            if (isnan(sums[i][j]))
                sums[i][j] = ISA_NAME(cpu_tiled_row_sum)(pattern, &job->values, t, s, i, job->p.x[j]);
    }
    for (int j = 0; j < job->p.count; j++) {
        const product p = column_product(&job->p, j);
        for (int i = 0; i < rows && !pattern->order; i += LANES) { /* x is for the next tile */
            __builtin_prefetch(bytes_on(p.y + first + i, VECTOR_AHEAD / 2), 1);
            __builtin_prefetch(bytes_on(p.x + first + i, tile_rows_of(t) * (int64_t)sizeof *p.x), 0, 1);
        }
        for (int i = 0; i < rows; i++) {
            const int64_t row = tiled_place(pattern, first + i);
            p.y[row] = product_result(&p, sums[i][j], row);
        }
    }
}

static void multiply_tile(const columns_job *job, const row_tile *t, interleaved *x)
{
    const tiled *pattern = &job->pattern;
    const tile_slice *s = pattern->slices + t->first_slice;
    _Alignas(64) interleaved sums[MAX_GROUP * LANES];
    if (s->folded) {
        for (int j = 0; j < LANES; j++) {
            const bool exists = j < job->p.count;
            x[0][j] = exists ? job->p.x[j][tiled_place(pattern, t->first_row)] : 0;
            sums[0][j] =
                exists ? ISA_NAME(cpu_tiled_row_sum)(pattern, &job->values, t, s, 0, job->p.x[j]) : 0;
        }
        write_rows(job, t, s, x, sums);
        return;
    }
    gather_columns(job, t, x);
    for (; s < pattern->slices + t[1].first_slice; s++) {
        sum_columns(job, s, *x, sums);
        write_rows(job, t, s, x + s->row, sums);
    }
}

static void columns_task(const void *data, parallel_task *task)
{
    const columns_job *job = data;
    const tiled *pattern = &job->pattern;
    const int64_t work = tiled_work(pattern), end = tile_after(pattern, work * task->end / job->shares);
    for (int64_t i = tile_after(pattern, work * task->begin / job->shares); i < end; i++)
        multiply_tile(job, pattern->tiles + i, job->buffers + task->begin * TILE_COLUMNS);
}

void ISA_NAME(cpu_tiled_multiply_columns)(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                                          const uint32_t *shift, const column_products *p)
{
    columns_job job = {*pattern, *values, shift, *p, .shares = min64(ctx->threads, tiled_tasks(pattern))};
    if (HOST_NEW(ctx, job.shares * TILE_COLUMNS, &job.buffers) == MOPLA_OK)
        parallel_for(ctx, job.shares, 1, columns_task, &job);
    for (int j = 0; !job.buffers && j < p->count; j++) /* one by one they need no memory */
        ISA_NAME(cpu_tiled_multiply)(ctx, pattern, values, shift, (product[]){column_product(p, j)});
    host_release(ctx, job.buffers);
}
