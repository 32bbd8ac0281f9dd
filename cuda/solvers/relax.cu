/* A Jacobi sweep over the packed matrix, each slice at its own width. */
#include "cuda/reduce.cuh"
#include "cuda/sparse/slices.cuh"
#include "solvers/precond/smoother/jacobi_step.h"

using step_sums = sum_array<2>;
using plane_counts = sum_array<MAX_PLANES>;

struct relax_job {
    sliced pattern;
    mopla_view values;
    const uint8_t *planes;
    jacobi_step step;
};

template <mopla_format format, int planes>
DEVICE_INLINE void relax_lane(const relax_job &job, int64_t i, int lane, step_sums &squares)
{
    int row;
    const slice s = fetch_slice(job.pattern.slices + i, lane, row);
    mopla_view values = job.values;
    values.planes = planes ? planes : job.planes ? job.planes[i] : values.planes;
    double sums[MAX_GROUP];
    sum_slice<format, planes>(job.pattern, values, s, lane, job.step.x, sums);
#pragma unroll 1
    for (int member = 0; member < s.group && lane < s.lanes; member++)
        jacobi_sweep_row(&job.step, row + member,
                         member == 0   ? sums[0]
                         : member == 1 ? sums[1]
                                       : sums[2],
                         squares.at);
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, 3)
    mopla_relax_kernel(relax_job job, grid_reduction<step_sums> total)
{
    step_sums squares = {};
    FOR_GRID (i, job.pattern.slice_count, LANES)
        relax_lane<format, planes>(job, i, (int)threadIdx.x % LANES, squares);
    reduce_grid(squares, total);
}

void cuda_relax(mopla_context *ctx, const sliced *rows, const mopla_view *values, const uint8_t *planes,
                const jacobi_step *step)
{
    void (*kernel)(relax_job, grid_reduction<step_sums>);
    if (values->format == MOPLA_SEG16)
        kernel = mopla_relax_kernel<MOPLA_SEG16, 0>;
    else if (planes)
        kernel = mopla_relax_kernel<MOPLA_SEG32, 0>;
    else
        DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, mopla_relax_kernel);
    const int blocks = blocks_for(ctx, rows->slice_count * LANES);
    launch(ctx, kernel, blocks, BLOCK, {*rows, *values, planes, *step},
           reduce_into<step_sums>(ctx, step->sums, rows->first_row > 0));
}

static __global__ void mopla_relax_from_product_kernel(int64_t n, const int32_t *rows, jacobi_step step,
                                                       grid_reduction<step_sums> total)
{
    step_sums squares = {};
    FOR_GRID (k, n, 1) {
        const int64_t row = rows ? rows[k] : k;
        jacobi_row(&step, row, step.next[row], squares.at);
    }
    reduce_grid(squares, total);
}

void cuda_relax_from_product(mopla_context *ctx, int64_t n, const int32_t *rows, const jacobi_step *step)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_relax_from_product_kernel, blocks, BLOCK, n, rows, *step,
           reduce_into<step_sums>(ctx, step->sums, rows != nullptr));
}

static __global__ void mopla_widen_kernel(sliced pattern, uint8_t *planes, widening w,
                                          grid_reduction<plane_counts> total)
{
    plane_counts slices = {};
    FOR_GRID (i, pattern.slice_count, 1)
        widen_slice(&w, pattern.slices + i, planes + i, slices.at);
    reduce_grid(slices, total);
}

void cuda_widen_slices(mopla_context *ctx, const sliced *rows, uint8_t *planes, const widening *w)
{
    const int blocks = blocks_for(ctx, rows->slice_count);
    launch(ctx, mopla_widen_kernel, blocks, BLOCK, *rows, planes, *w,
           reduce_into<plane_counts>(ctx, w->slices, rows->first_row > 0));
}
