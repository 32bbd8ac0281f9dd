/* y = alpha A x + beta y and its transpose, for a packed A stored by columns. Each reads A once. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

enum { WARPS = BLOCK / WARP, IN_FLIGHT = 8, LEAST_PIECE = 4 * BLOCK };

/* The sum of A[first + k * stride] x[k] over k = begin, begin + step, ... below end. */
DEVICE_INLINE double strided_dot(mopla_format format, int planes, const mopla_view &A, int64_t first,
                                 int64_t stride, const double *x, int64_t begin, int step, int64_t end)
{
    double sum = 0;
    int64_t k = begin;
    for (; k + (IN_FLIGHT - 1) * step < end; k += IN_FLIGHT * step) {
#pragma unroll
        for (int ahead = 0; ahead < IN_FLIGHT * step; ahead += step)
            sum = fma(load(format, planes, A, first + (k + ahead) * stride), x[k + ahead], sum);
    }
#pragma unroll 1
    for (; k < end; k += step)
        sum = fma(load(format, planes, A, first + k * stride), x[k], sum);
    return sum;
}

/* A block takes WARP rows, and each of its warps a share of the columns. */
static __global__ void mopla_plain_kernel(gemv_shape shape, mopla_view A, product p)
{
    __shared__ double shares[WARPS][WARP];
    const int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP;
    FOR_GRID (strip, divide_up(shape.rows, WARP), BLOCK) {
        const int64_t row = strip * WARP + lane;
        if (row < shape.rows)
            DISPATCH(&A, shares[warp][lane] = strided_dot, A, row, shape.leading, p.x, warp, WARPS,
                     shape.cols);
        __syncthreads();
        if (warp == 0 && row < shape.rows) {
            double sum = 0;
            for (int w = 0; w < WARPS; w++)
                sum += shares[w][lane];
            p.y[row] = product_result(&p, sum, row);
        }
        __syncthreads();
    }
}

/* A block takes a column, or one of its pieces where there are too few columns to fill the GPU. */
static __global__ void mopla_transposed_kernel(gemv_shape shape, mopla_view A, product p, int pieces,
                                               double *partials)
{
    const int64_t length = divide_up(shape.rows, pieces);
    FOR_GRID (task, shape.cols * pieces, BLOCK) {
        const int64_t column = task / pieces, begin = task % pieces * length;
        double sum;
        DISPATCH(&A, sum = strided_dot, A, shape.rows > 0 ? column * shape.leading : 0, 1, p.x,
                 begin + threadIdx.x, BLOCK, min64(begin + length, shape.rows));
        if (merge_block(sum)) {
            if (pieces > 1)
                partials[task] = sum;
            else
                p.y[column] = product_result(&p, sum, column);
        }
        __syncthreads();
    }
}

static __global__ void mopla_join_pieces_kernel(const double *partials, int pieces, product p)
{
    double sum = 0;
    for (int piece = (int)threadIdx.x; piece < pieces; piece += BLOCK)
        sum += partials[blockIdx.x * pieces + piece];
    if (merge_block(sum))
        p.y[blockIdx.x] = product_result(&p, sum, blockIdx.x);
}

void cuda_gemv(mopla_context *ctx, const gemv_shape *shape, const mopla_view *A, const product *p)
{
    if (!shape->transposed) {
        launch(ctx, mopla_plain_kernel, blocks_for(ctx, shape->rows, WARP), BLOCK, *shape, *A, *p);
    } else if (shape->cols > 0) {
        const int pieces =
            (int)max64(1, min64(ctx->gpu->max_blocks / shape->cols, shape->rows / LEAST_PIECE));
        double *partials = partials_of<double>(ctx);
        launch(ctx, mopla_transposed_kernel, blocks_for(ctx, shape->cols * pieces, 1), BLOCK, *shape, *A, *p,
               pieces, partials);
        if (pieces > 1)
            launch(ctx, mopla_join_pieces_kernel, (int)shape->cols, BLOCK, partials, pieces, *p);
    }
}
