/* The product with several columns, for slices and for tiles. A thread reads a row's entries once, and keeps
 * a sum for each column. The columns' entries of x come through the cache: a tile's would not fit shared
 * memory. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

struct columns_job {
    mopla_view values;
    const uint32_t *shift;
    column_products p;
};

typedef sum_array<COLUMNS_AT_ONCE> column_sums;

/* A zero counts as absent, so that padding carries no NaN. */
DEVICE_INLINE void add_entry(const column_products &p, double value, int64_t column, column_sums &sums)
{
#pragma unroll
    for (int j = 0; j < COLUMNS_AT_ONCE; j++)
        if (j < p.count && value != 0)
            sums.at[j] = fma(value, p.x[j][column], sums.at[j]);
}

DEVICE_INLINE void write_columns(const columns_job &job, int64_t shift_at, int64_t row, column_sums &sums)
{
    if (job.shift)
        add_entry(job.p, mopla_decode(MOPLA_SEG32, job.shift[shift_at]), row, sums);
#pragma unroll
    for (int j = 0; j < COLUMNS_AT_ONCE; j++)
        if (j < job.p.count) {
            const product p = column_product(&job.p, j);
            p.y[row] = product_result(&p, sums.at[j], row);
        }
}

DEVICE_INLINE void sum_over_lanes(column_sums &sums)
{
#pragma unroll
    for (double &sum : sums.at)
        sum = team_sum(sum, LANES);
}

static __global__ void mopla_sliced_columns_kernel(sliced pattern, columns_job job)
{
    const int lane = (int)threadIdx.x % LANES;
    FOR_GRID (i, pattern.slice_count, LANES) {
        const slice *s = pattern.slices + i;
#pragma unroll 1
        for (int member = 0; member < s->group; member++) {
            column_sums sums = {};
#pragma unroll 1
            for (int step = 0; step < s->width; step++)
                add_entry(job.p,
                          mopla_load(job.values.format, job.values.planes, &job.values,
                                     ((int64_t)s->value_start + step * s->group + member) * LANES + lane),
                          slice_column(s, slice_indices(&pattern, s), step, lane), sums);
            if (s->folded)
                sum_over_lanes(sums);
            const int64_t row = s->panel_row + s->row[lane] + member;
            if (lane < s->lanes)
                write_columns(job, row, row, sums);
        }
    }
}

/* A long row is shared among the slice's threads. */
static __global__ void mopla_tiled_columns_kernel(tiled pattern, columns_job job)
{
    const int lane = (int)threadIdx.x % LANES;
    FOR_GRID (i, pattern.slice_count, LANES) {
        const tile_slice s = pattern.slices[i];
        const row_tile *t = tile_with_slice(&pattern, i);
#pragma unroll 1
        for (int member = 0; member < (int)s.group && (lane < (int)s.lanes || s.folded); member++) {
            const tiled_row r = tiled_row_at(&pattern, t, &s, s.folded ? 0 : lane, member);
            column_sums sums = {};
#pragma unroll 1
            for (int64_t k = s.folded ? lane : 0; k < r.length; k += s.folded ? LANES : 1)
                add_entry(job.p, tiled_row_value(job.values.format, job.values.planes, &job.values, &r, k),
                          tiled_row_column(&pattern, &r, k), sums);
            if (s.folded)
                sum_over_lanes(sums);
            if (lane < (int)s.lanes)
                write_columns(job, r.internal, r.row, sums);
        }
    }
}

void cuda_multiply_columns(mopla_context *ctx, const sliced *rows, const mopla_view *values,
                           const uint32_t *shift, const column_products *p)
{
    launch(ctx, mopla_sliced_columns_kernel, blocks_for(ctx, rows->slice_count * LANES), BLOCK, *rows,
           {*values, shift, *p});
}

void cuda_tiled_multiply_columns(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                                 const uint32_t *shift, const column_products *p)
{
    launch(ctx, mopla_tiled_columns_kernel, blocks_for(ctx, pattern->slice_count * LANES), BLOCK, *pattern,
           {*values, shift, *p});
}
