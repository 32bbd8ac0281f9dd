/* Kernels on plain vectors. A thread loads all of an item before it stores any, so that the loads overlap. */
#include "core/random.h"
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

static __global__ void mopla_squares_kernel(int64_t n, double scale, const double *x,
                                            grid_reduction<double> total)
{
    double sum = 0;
#pragma unroll 4
    FOR_GRID (i, n, 1)
        sum = fma(scale * x[i], scale * x[i], sum);
    reduce_grid(sum, total);
}

void cuda_sum_squares(mopla_context *ctx, int64_t n, double scale, const double *x, double *result)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_squares_kernel, blocks, BLOCK, n, scale, x, reduce_into<double>(ctx, result));
}

static __global__ void mopla_fill_kernel(int64_t n, double value, double *x)
{
    FOR_GRID (i, n, 1)
        x[i] = value;
}

void cuda_fill(mopla_context *ctx, int64_t n, double value, double *x)
{
    launch(ctx, mopla_fill_kernel, blocks_for(ctx, n), BLOCK, n, value, x);
}

static __global__ void mopla_invert_kernel(int64_t n, double *x)
{
    FOR_GRID (i, n, 1)
        x[i] = 1 / x[i];
}

void cuda_invert(mopla_context *ctx, int64_t n, double *x)
{
    launch(ctx, mopla_invert_kernel, blocks_for(ctx, n), BLOCK, n, x);
}

static __global__ void mopla_randomise_kernel(int64_t n, uint64_t stream, int64_t first, const double *weight,
                                              double *x)
{
    FOR_GRID (i, n, 1)
        x[i] = random_probe(stream, first + i, weight ? weight[i] : 1);
}

void cuda_randomise(mopla_context *ctx, int64_t n, uint64_t stream, int64_t first, const double *weight,
                    double *x)
{
    launch(ctx, mopla_randomise_kernel, blocks_for(ctx, n), BLOCK, n, stream, first, weight, x);
}

DEVICE_INLINE void gather_items(mopla_format format, int64_t n, const int32_t *places, const void *from,
                                void *to)
{
    FOR_GRID (k, n, 1)
        mopla_store_code(format, to, k, mopla_load_code(format, from, places[k]));
}

static __global__ void mopla_gather_kernel(int64_t n, const int32_t *places, mopla_format format,
                                           const void *from, void *to)
{
    DISPATCH_WIDTH(format, gather_items, n, places, from, to);
}

void cuda_gather(mopla_context *ctx, int64_t n, const int32_t *places, mopla_format format, const void *from,
                 void *to)
{
    launch(ctx, mopla_gather_kernel, blocks_for(ctx, n), BLOCK, n, places, format, from, to);
}

static __global__ void mopla_scatter_kernel(int64_t n, const int32_t *places, const double *terms, product p,
                                            grid_reduction<double> total)
{
    double dot = 0;
    FOR_GRID (k, n, 1)
        dot += product_add(&p, terms[k], places[k]);
    reduce_grid(dot, total);
}

void cuda_scatter(mopla_context *ctx, int64_t n, const int32_t *places, const double *terms, const product *p)
{
    const int blocks = blocks_for(ctx, n);
    launch(ctx, mopla_scatter_kernel, blocks, BLOCK, n, places, terms, *p,
           reduce_into<double>(ctx, p->dot, true));
}

/* Reads 24 bytes a row and writes 16. */
static __global__ void mopla_update_direction_kernel(int64_t n, device_ratio alpha_of, device_ratio beta_of,
                                                     const double *z, double *p, double *x)
{
    const double alpha = ratio_value(alpha_of), beta = ratio_value(beta_of);
    FOR_GRID (i, n, 1) {
        const double old_p = p[i], old_x = x[i], direction = z[i];
        x[i] = alpha != 0 ? fma(alpha, old_p, old_x) : old_x;
        p[i] = beta != 0 ? fma(beta, old_p, direction) : direction;
    }
}

/* Several items a thread here too, for the sake of the two divisions. */
void cuda_cg_update_direction(mopla_context *ctx, int64_t n, device_ratio alpha, device_ratio beta,
                              const double *z, double *p, double *x)
{
    launch(ctx, mopla_update_direction_kernel, reducing_blocks_for(ctx, n), BLOCK, n, alpha, beta, z, p, x);
}

/* Reads 16 bytes a row and the diagonal, and writes 16. No planes stands for the identity. */
DEVICE_INLINE sum_pair update_residual_items(mopla_format format, int planes, int64_t n,
                                             const mopla_view &diagonal, const residual_update &d)
{
    const double alpha = ratio_value(d.alpha);
    sum_pair sums = {0, 0};
    FOR_GRID (i, n, 1) {
        const double factor = planes ? load(format, planes, diagonal, i) : 1;
        const double old_r = d.r[i], old_z = alpha != 0 ? d.z[i] : 0;
        const double r = fma(-alpha, old_z, old_r), z = factor * r;
        d.r[i] = r;
        d.z[i] = z;
        sums = {fma(r, z, sums.rz), fma(r, r, sums.rr)};
    }
    return sums;
}

static __global__ void mopla_update_residual_kernel(int64_t n, mopla_view diagonal, residual_update d,
                                                    grid_reduction<sum_pair> total)
{
    sum_pair sums;
    if (diagonal.planes == 0)
        sums = update_residual_items(MOPLA_FP64, 0, n, diagonal, d);
    else
        DISPATCH_COMMON(&diagonal, sums = update_residual_items, n, diagonal, d);
    reduce_grid(sums, total);
}

void cuda_diagonal_cg_update_residual(mopla_context *ctx, int64_t n, const mopla_view *diagonal,
                                      const residual_update *d)
{
    const int blocks = reducing_blocks_for(ctx, n);
    launch(ctx, mopla_update_residual_kernel, blocks, BLOCK, n, diagonal ? *diagonal : mopla_view(), *d,
           reduce_into<sum_pair>(ctx, d->sums));
}

DEVICE_INLINE void scale_items(mopla_format format, int planes, int64_t n, const mopla_view &diagonal,
                               const double *r, double *z)
{
    FOR_GRID (i, n, 1)
        z[i] = load(format, planes, diagonal, i) * r[i];
}

static __global__ void mopla_scale_kernel(int64_t n, mopla_view diagonal, const double *r, double *z)
{
    DISPATCH_COMMON(&diagonal, scale_items, n, diagonal, r, z);
}

void cuda_diagonal_apply(mopla_context *ctx, int64_t n, const mopla_view *diagonal, const double *r,
                         double *z)
{
    launch(ctx, mopla_scale_kernel, blocks_for(ctx, n), BLOCK, n, *diagonal, r, z);
}
