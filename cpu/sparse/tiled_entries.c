/* Packing a reordered matrix, and extracting its diagonal blocks. */
#include "cpu/sparse/tiles.h"
#include "sparse/tiled/entries.h"

typedef struct entries_job {
    tiled pattern;
    mopla_view values;
    csr_view A;
    const dense_blocks *blocks;
    bool fits; /* the pattern was laid out for these rows */
} entries_job;

/* Each slice is zeroed just before it is filled, while it stays in the cache. */
MOPLA_INLINE void pack_tile(mopla_format format, int planes, const entries_job job, const row_tile *t,
                            double *strays)
{
    format = format_for(format, &job.values);
    const int64_t step_bytes = LANES * mopla_codec_bytes(format);
    const tile_slice *slices = job.pattern.slices;
    for (const tile_slice *s = slices + t->first_slice; s < slices + t[1].first_slice; s++) {
        const int64_t units = s->folded ? divide_up(tile_halo_count(t), LANES) : s->width * s->group;
        for (int plane = 0; plane < planes; plane++)
            memset((char *)job.values.data +
                       (plane * job.values.plane_stride / LANES + s->value_start) * step_bytes,
                   0, (size_t)(step_bytes * units));
        for (int i = 0; i < s->lanes * s->group; i++) {
            const tiled_row r = tiled_row_at(&job.pattern, t, s, i / s->group, i % s->group);
            const int64_t later =
                csr_start(&job.A, job.pattern.order[min64(r.internal + LANES, job.pattern.rows - 1)]);
            __builtin_prefetch(job.A.value + later);
            __builtin_prefetch(bytes_on(job.A.column, later * job.A.column_bits / 8));
            __builtin_prefetch(job.A.value + later + LANES);
            __builtin_prefetch(job.A.value + later + 2 * (int64_t)LANES);
            if (!job.fits)
                *strays += tiled_pack_row(format, planes, &job.A, &job.pattern, &r, &job.values) >= 0;
            for (int64_t k = 0, first = csr_start(&job.A, r.row),
                         length = job.fits ? csr_length(&job.A, r.row) : 0;
                 k < length; k++)
                mopla_store(format, planes, &job.values, r.first_value + k * r.value_stride,
                            job.A.value[first + k]);
        }
    }
}

static void pack_task(const void *data, parallel_task *task)
{
    const entries_job *job = data;
    for (const row_tile *t = first_tile_of(&job->pattern, task->begin),
                        *end = first_tile_of(&job->pattern, task->end);
         t < end; t++)
        DISPATCH_COMMON(&job->values, pack_tile, *job, t, task->sums);
}

void ISA_NAME(cpu_tiled_pack)(mopla_context *ctx, const csr_view *A, const tiled *pattern,
                              const mopla_view *values, double *strays)
{
    parallel_sum(ctx, tiled_tasks(pattern), 1, pack_task,
                 &(entries_job){*pattern, *values, .A = *A, .fits = !strays}, strays, strays != NULL);
}

static void extract_diagonal(const entries_job *job, const row_tile *t, const tile_slice *s)
{
    double diagonal[MAX_GROUP][LANES];
    DISPATCH_COMMON(&job->values, find_tile_diagonal, &job->pattern, &job->values, *s, diagonal);
    for (int lane = 0, i = t->first_row + s->row; lane < s->lanes; lane++)
        for (int member = 0; member < s->group; member++)
            job->blocks->entries[tiled_place(&job->pattern, i++)] += diagonal[member][lane];
}

static void extract_task(const void *data, parallel_task *task)
{
    const entries_job job = *(const entries_job *)data;
    const tile_slice *slices = job.pattern.slices;
    for (const row_tile *t = first_tile_of(&job.pattern, task->begin),
                        *end = first_tile_of(&job.pattern, task->end);
         t < end; t++)
        for (const tile_slice *s = slices + t->first_slice; s < slices + t[1].first_slice; s++)
            if (!job.blocks->start && !s->folded)
                extract_diagonal(&job, t, s);
            else
                for (int lane = 0; lane < s->lanes; lane++)
                    tiled_extract_lane(job.blocks, &job.pattern, t, s, lane, &job.values);
}

void ISA_NAME(cpu_tiled_extract_blocks)(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                                        const dense_blocks *blocks)
{
    parallel_for(ctx, tiled_tasks(pattern), 1, extract_task,
                 &(entries_job){*pattern, *values, .blocks = blocks});
}
