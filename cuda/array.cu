/* Kernels on packed arrays. All threads take one branch of DISPATCH, to a loop for that format. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

static __global__ void mopla_stats_kernel(int64_t n, const double *x, grid_reduction<value_stats> total)
{
    value_stats s = stats_empty();
    FOR_GRID (i, n, 1)
        stats_add(&s, i, x[i]);
    reduce_grid(s, total, stats_empty());
}

void cuda_value_stats(mopla_context *ctx, int64_t n, const double *x, value_stats *result)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_stats_kernel, blocks, BLOCK, n, x, reduce_into<value_stats>(ctx, result));
}

DEVICE_INLINE void pack_items(mopla_format format, int planes, int64_t n, const double *x,
                              const mopla_view &to)
{
    FOR_GRID (i, n, 1)
        mopla_store(format, planes, &to, i, x[i]);
}

static __global__ void mopla_pack_kernel(int64_t n, const double *x, mopla_view to)
{
    DISPATCH(&to, pack_items, n, x, to);
}

void cuda_pack(mopla_context *ctx, int64_t n, const double *x, const mopla_view *to)
{
    launch(ctx, mopla_pack_kernel, blocks_for(ctx, n), BLOCK, n, x, *to);
}

DEVICE_INLINE void unpack_items(mopla_format format, int planes, int64_t n, const mopla_view &from, double *x)
{
    FOR_GRID (i, n, 1)
        x[i] = load(format, planes, from, i);
}

static __global__ void mopla_unpack_kernel(int64_t n, mopla_view from, double *x)
{
    DISPATCH(&from, unpack_items, n, from, x);
}

void cuda_unpack(mopla_context *ctx, int64_t n, const mopla_view *from, double *x)
{
    launch(ctx, mopla_unpack_kernel, blocks_for(ctx, n), BLOCK, n, *from, x);
}

DEVICE_INLINE void axpby_items(mopla_format format, int planes, int64_t n, double alpha, const mopla_view &x,
                               double beta, double *y)
{
    FOR_GRID (i, n, 1)
        y[i] = fma(alpha, load(format, planes, x, i), beta == 0 ? 0 : beta * y[i]);
}

static __global__ void mopla_axpby_kernel(int64_t n, double alpha, mopla_view x, double beta, double *y)
{
    DISPATCH(&x, axpby_items, n, alpha, x, beta, y);
}

void cuda_axpby(mopla_context *ctx, int64_t n, double alpha, const mopla_view *x, double beta, double *y)
{
    launch(ctx, mopla_axpby_kernel, blocks_for(ctx, n), BLOCK, n, alpha, *x, beta, y);
}

DEVICE_INLINE double dot_items(mopla_format format, int planes, int64_t n, const mopla_view &x,
                               const double *y)
{
    double sum = 0;
#pragma unroll 4
    FOR_GRID (i, n, 1)
        sum = fma(load(format, planes, x, i), y[i], sum);
    return sum;
}

static __global__ void mopla_dot_kernel(int64_t n, mopla_view x, const double *y,
                                        grid_reduction<double> total)
{
    double sum;
    DISPATCH(&x, sum = dot_items, n, x, y);
    reduce_grid(sum, total);
}

void cuda_dot(mopla_context *ctx, int64_t n, const mopla_view *x, const double *y, double *result)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_dot_kernel, blocks, BLOCK, n, *x, y, reduce_into<double>(ctx, result));
}
