/* y = alpha A x + beta y for the packed matrix. */
#include "cuda/reduce.cuh"
#include "cuda/sparse/slices.cuh"
#include "cuda/sparse/wide_slices.cuh"

struct multiply_job {
    sliced pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
};

/* Write one row of y from its sum, and return its term of x . y. */
template <mopla_format format, int planes>
DEVICE_INLINE double write_row(const multiply_job &job, const slice *in_memory, int lane, int member, int row,
                               uint32_t shift, double sum)
{
    const product &p = job.p;
    const double x = job.shift || p.dot ? p.x[row] : 0;
    if (job.shift)
        sum = fma(mopla_decode(MOPLA_SEG32, shift), x, sum);
    if (isnan(sum)) {
        const slice_row r = slice_row_at(&job.pattern, in_memory, lane, member);
        sum = slice_row_sum_without_zeros(format_for(format, &job.values),
                                          planes ? planes : job.values.planes, &r, &job.values, p.x);
    }
    p.y[row] = sum = product_result(&p, sum, row);
    return x * sum;
}

/* Write a lane's rows, and return their share of x . y. */
template <mopla_format format, int planes>
DEVICE_INLINE double multiply_lane(const multiply_job &job, const slice *in_memory, int lane)
{
    int row;
    const slice s = fetch_slice(in_memory, lane, row);
    const uint32_t first_shift = job.shift ? job.shift[row] : 0; /* arrives while the lane is summed */
    double sums[MAX_GROUP], dot = 0;
    sum_slice<format, planes>(job.pattern, job.values, s, lane, job.p.x, sums);
#pragma unroll 1
    for (int member = 0; member < s.group && lane < s.lanes; member++, row++)
        dot += write_row<format, planes>(job, in_memory, lane, member, row,
                                         member == 0 || !job.shift ? first_shift : job.shift[row],
                                         member == 0   ? sums[0]
                                         : member == 1 ? sums[1]
                                                       : sums[2]);
    return dot;
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, 4)
    mopla_multiply_kernel(multiply_job job, grid_reduction<double> total)
{
    double dot = 0;
    FOR_GRID (i, job.pattern.slice_count, LANES)
        dot += multiply_lane<format, planes>(job, job.pattern.slices + i, (int)threadIdx.x % LANES);
    reduce_grid(dot, total);
}

/* A warp reads the descriptions of a few slices in one load, and then takes them in turn. */
template <mopla_format format, bool triples>
static __global__ void __launch_bounds__(BLOCK, triples ? 3 : 4)
    mopla_wide_multiply_kernel(multiply_job job, grid_reduction<double> total)
{
    double dot = 0;
    const unsigned count = (unsigned)job.pattern.slice_count,
                   thread = threadIdx.x % WARP; /* 64 bits would spill */
    for (unsigned first = (blockIdx.x * BLOCK + threadIdx.x) / WARP * WARP_SLICES; first < count;
         first += gridDim.x * (BLOCK / WARP * WARP_SLICES)) {
        const uint32_t word = first + thread / SLICE_WORDS < count
                                  ? __ldcs((const uint32_t *)(job.pattern.slices + first) + thread)
                                  : 0;
#pragma unroll 1
        for (int k = 0; k < WARP_SLICES && first + k < count; k++) {
            int row;
            const slice s = share_slice(word, k, row);
            const bool writes = wide_lane() < s.lanes && wide_member() < s.group;
            row += wide_member();
            const uint32_t shift = writes && job.shift ? job.shift[row] : 0;
            const double sum = sum_wide_slice<format, triples>(job.pattern, job.values, s, job.p.x);
            if (writes)
                dot += write_row<format, 1>(job, job.pattern.slices + first + k, wide_lane(), wide_member(),
                                            row, shift, sum);
        }
    }
    reduce_grid(dot, total);
}

/* Rows shorter than the steps that a warp reads at once would leave its threads idle. */
static bool takes_whole_warps(const gpu *g, const sliced *rows, const mopla_view *values)
{
    const int threads = g->shapes.slice_threads;
    return values->planes == 1 && (values->format == MOPLA_SEG32 || values->format == MOPLA_FP32) &&
           (threads == 0 ? rows->value_count >= STEPS_AT_ONCE * rows->rows : threads == WARP);
}

template <mopla_format format> static auto wide_kernel_for(const sliced *rows)
{
    return rows->rows > 2 * LANES * rows->slice_count ? mopla_wide_multiply_kernel<format, true>
                                                      : mopla_wide_multiply_kernel<format, false>;
}

void cuda_multiply(mopla_context *ctx, const sliced *rows, const mopla_view *values, const uint32_t *shift,
                   const product *p)
{
    void (*kernel)(multiply_job, grid_reduction<double>);
    if (takes_whole_warps(ctx->gpu, rows, values))
        kernel = values->format == MOPLA_SEG32 ? wide_kernel_for<MOPLA_SEG32>(rows)
                                               : wide_kernel_for<MOPLA_FP32>(rows);
    else
        DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, mopla_multiply_kernel);
    launch(ctx, kernel, blocks_for(ctx, rows->slice_count * LANES), BLOCK, {*rows, *values, shift, *p},
           reduce_into<double>(ctx, p->dot, rows->first_row > 0));
}
