/* The kernels of a reordered matrix. In the product a block takes a tile: it copies the tile's entries of x
 * to shared memory, and a thread then sums one lane of a slice from there. A long row is spread over the
 * block. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"
#include "sparse/tiled/entries.h"

enum { TILE_BLOCK = 512 }; /* so that the two blocks whose x fits a V100's shared memory fill half of it */

struct tiled_job {
    tiled pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
};

/* Write row i of a slice from its sum, and return its term of x . y. */
template <mopla_format format, int planes>
DEVICE_INLINE double write_tiled_row(const tiled_job &job, const row_tile *t, const tile_slice &s, int i,
                                     double x, double sum)
{
    const int internal = t->first_row + (int)s.row + i;
    if (job.shift)
        sum = fma(mopla_decode(MOPLA_SEG32, job.shift[internal]), x, sum);
    if (isnan(sum)) {
        const tiled_row r = tiled_row_at(&job.pattern, t, &s, i / (int)s.group, i % (int)s.group);
        sum = tiled_row_sum(format_for(format, &job.values), planes ? planes : job.values.planes,
                            &job.pattern, &job.values, &r, job.p.x, 0, 1);
    }
    const int64_t row = tiled_place(&job.pattern, internal);
    job.p.y[row] = sum = product_result(&job.p, sum, row);
    return x * sum;
}

/* The loads of a batch of steps are all issued before the first is used. */
template <mopla_format format, int planes>
DEVICE_INLINE double sum_tiled_row(const tiled_job &job, const tile_slice &s, int lane, int member,
                                   const double *x)
{
    constexpr int batch = planes == 0 ? 1 : 4;
    const uint8_t *indices = tile_slice_indices(&job.pattern, &s);
    const int stride = (int)s.group * LANES;
    int64_t at = ((int64_t)s.value_start + member) * LANES + lane;
    double sum = 0;
#pragma unroll 1
    for (int left = s.width; left > 0;
         left -= batch, at += batch * stride, indices += batch * STEP_INDEX_BYTES) {
        double value[batch];
        int local[batch];
#pragma unroll
        for (int k = 0; k < batch; k++) {
            value[k] =
                k < left ? load(format, planes ? planes : job.values.planes, job.values, at + k * stride) : 0;
            local[k] = k < left ? local_index(indices, k, lane) : 0;
        }
#pragma unroll
        for (int k = 0; k < batch; k++)
            sum = k < left ? fma(value[k], x[local[k]], sum) : sum;
    }
    return sum;
}

template <mopla_format format, int planes>
DEVICE_INLINE double multiply_long_row(const tiled_job &job, const row_tile *t, const tile_slice &s)
{
    const tiled_row r = tiled_row_at(&job.pattern, t, &s, 0, 0);
    double sum = tiled_row_sum(format_for(format, &job.values), planes ? planes : job.values.planes,
                               &job.pattern, &job.values, &r, job.p.x, (int)threadIdx.x, TILE_BLOCK);
    return merge_block<TILE_BLOCK>(sum) ? write_tiled_row<format, planes>(job, t, s, 0, job.p.x[r.row], sum)
                                        : 0;
}

template <mopla_format format, int planes>
DEVICE_INLINE double multiply_tile(const tiled_job &job, const row_tile *t, double *x)
{
    const int rows = tile_rows_of(t), count = rows + (int)tile_halo_count(t), lane = (int)threadIdx.x % LANES;
    for (int i = (int)threadIdx.x; i < count; i += TILE_BLOCK)
        x[i] = job.p.x[tiled_place(&job.pattern, i < rows ? t->first_row + i
                                                          : job.pattern.halos[t->first_halo + i - rows])];
    __syncthreads();
    double dot = 0;
    for (int k = t->first_slice + (int)threadIdx.x / LANES, end = t[1].first_slice; k < end;
         k += TILE_BLOCK / LANES) {
        const tile_slice s = job.pattern.slices[k];
#pragma unroll 1
        for (int member = 0; member < (int)s.group && lane < (int)s.lanes; member++) {
            const int i = lane * (int)s.group + member;
            const double sum = sum_tiled_row<format, planes>(job, s, lane, member, x);
            dot += write_tiled_row<format, planes>(job, t, s, i, x[s.row + i], sum);
        }
    }
    return dot;
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(TILE_BLOCK, planes ? 2 : 1)
    mopla_tiled_kernel(tiled_job job, grid_reduction<double> total)
{
    __shared__ double x[TILE_COLUMNS];
    double dot = 0;
    for (int i = (int)blockIdx.x; i < job.pattern.tile_count; i += (int)gridDim.x) {
        const row_tile *t = job.pattern.tiles + i;
        const tile_slice first = job.pattern.slices[t->first_slice];
        dot += first.folded ? multiply_long_row<format, planes>(job, t, first)
                            : multiply_tile<format, planes>(job, t, x);
        __syncthreads();
    }
    reduce_grid<TILE_BLOCK>(dot, total);
}

void cuda_tiled_multiply(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                         const uint32_t *shift, const product *p)
{
    void (*kernel)(tiled_job, grid_reduction<double>);
    DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, mopla_tiled_kernel);
    launch(ctx, kernel, blocks_for(ctx, pattern->tile_count, 1), TILE_BLOCK, {*pattern, *values, shift, *p},
           reduce_into<double>(ctx, p->dot));
}

static __global__ void mopla_extract_tiles_kernel(tiled pattern, mopla_view values, dense_blocks blocks)
{
    const int lane = (int)threadIdx.x % LANES;
    FOR_GRID (i, pattern.slice_count, LANES)
        if (lane < (int)pattern.slices[i].lanes)
            tiled_extract_lane(&blocks, &pattern, tile_with_slice(&pattern, i), pattern.slices + i, lane,
                               &values);
}

void cuda_tiled_extract_blocks(mopla_context *ctx, const tiled *pattern, const mopla_view *values,
                               const dense_blocks *blocks)
{
    launch(ctx, mopla_extract_tiles_kernel, blocks_for(ctx, pattern->slice_count * LANES), BLOCK, *pattern,
           *values, *blocks);
}

static __global__ void mopla_pack_kernel(csr_view A, tiled pattern, mopla_view values,
                                         grid_reduction<double> total)
{
    const int lane = (int)threadIdx.x % LANES;
    double strays = 0;
    FOR_GRID (i, pattern.slice_count, LANES) {
        const tile_slice *s = pattern.slices + i;
        for (int member = 0; member < (int)s->group && lane < (int)s->lanes; member++) {
            const tiled_row r = tiled_row_at(&pattern, tile_with_slice(&pattern, i), s, lane, member);
            strays += tiled_pack_row(values.format, values.planes, &A, &pattern, &r, &values) >= 0;
        }
    }
    reduce_grid(strays, total);
}

void cuda_tiled_pack(mopla_context *ctx, const csr_view *A, const tiled *pattern, const mopla_view *values,
                     double *strays)
{
    cuda_memory.zero(ctx, values->data, (size_t)view_bytes(values));
    launch(ctx, mopla_pack_kernel, blocks_for(ctx, pattern->slice_count * LANES), BLOCK, *A, *pattern,
           *values, reduce_into<double>(ctx, strays));
}
