/* y = alpha A x + beta y for the packed matrix. */
#include "cuda/reduce.cuh"
#include "cuda/sparse/slices.cuh"

struct multiply_job {
    sliced pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
};

/* Write a lane's rows, and return their share of x . y. */
template <mopla_format format, int planes>
DEVICE_INLINE double multiply_lane(const multiply_job &job, const slice *in_memory, int lane)
{
    const product &p = job.p;
    int row;
    const slice s = fetch_slice(in_memory, lane, row);
    const uint32_t first_shift = job.shift ? job.shift[row] : 0; /* arrives while the lane is summed */
    double sums[MAX_GROUP], dot = 0;
    sum_slice<format, planes>(job.pattern, job.values, s, lane, p.x, sums);
#pragma unroll 1
    for (int member = 0; member < s.group && lane < s.lanes; member++, row++) {
        double sum = member == 0 ? sums[0] : member == 1 ? sums[1] : sums[2];
        const double x = job.shift || p.dot ? p.x[row] : 0;
        if (job.shift)
            sum = fma(mopla_decode(MOPLA_SEG32, member == 0 ? first_shift : job.shift[row]), x, sum);
        if (isnan(sum)) {
            const slice_row r = slice_row_at(&job.pattern, in_memory, lane, member);
            sum = slice_row_sum_without_zeros(format_for(format, &job.values),
                                              planes ? planes : job.values.planes, &r, &job.values, p.x);
        }
        p.y[row] = sum = product_result(&p, sum, row);
        dot = fma(x, sum, dot);
    }
    return dot;
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, 4)
    multiply_kernel(multiply_job job, grid_reduction<double> total)
{
    double dot = 0;
    FOR_GRID (i, job.pattern.slice_count, LANES)
        dot += multiply_lane<format, planes>(job, job.pattern.slices + i, (int)threadIdx.x % LANES);
    reduce_grid(dot, total);
}

void cuda_multiply(mopla_context *ctx, const sliced *rows, const mopla_view *values, const uint32_t *shift,
                   const product *p)
{
    void (*kernel)(multiply_job, grid_reduction<double>);
    DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, multiply_kernel);
    const int blocks = blocks_for(ctx, rows->slice_count * LANES);
    launch(ctx, kernel, blocks, BLOCK, {*rows, *values, shift, *p},
           reduce_into<double>(ctx, p->dot, rows->first_row > 0));
}
