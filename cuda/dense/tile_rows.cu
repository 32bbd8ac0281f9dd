/* The tile kernels that equilibration and pivoting need. */
#include <float.h>

#include <mopla/lu.h>

#include "core/random.h"
#include "cuda/dense/tile.cuh"
#include "cuda/reduce.cuh"

enum { WARPS = BLOCK / WARP };

/* A NaN counts as infinite. */
struct largest {
    double size;
};

DEVICE_INLINE void merge(largest &into, const largest &other)
{
    into.size = other.size <= into.size ? into.size : other.size <= DBL_MAX ? other.size : (double)INFINITY;
}

/* A block takes WARP rows, and each of its warps a share of the columns. */
static __global__ void mopla_bound_rows_kernel(tile T, const double *column_scale, double *maxima,
                                               double *sums)
{
    __shared__ double shares[2][WARPS][WARP];
    const int lane = (int)threadIdx.x % WARP, warp = (int)threadIdx.x / WARP;
    FOR_GRID (strip, divide_up(T.rows, WARP), BLOCK) {
        const int64_t row = strip * WARP + lane;
        largest bound = {0};
        double sum = 0;
#pragma unroll 8
        for (int64_t col = warp; col < (row < T.rows ? T.cols : 0); col += WARPS) {
            const double size = fabs(static_cast<const double *>(T.data)[row + col * T.leading]) *
                                (column_scale ? column_scale[col] : 1);
            merge(bound, largest{size});
            sum += ROW_SUM_SCALE * size;
        }
        shares[0][warp][lane] = bound.size;
        shares[1][warp][lane] = sum;
        __syncthreads();
        if (warp == 0 && row < T.rows) {
            bound.size = maxima[row];
            sum = sums[row];
            for (int w = 0; w < WARPS; w++) {
                merge(bound, largest{shares[0][w][lane]});
                sum += shares[1][w][lane];
            }
            maxima[row] = bound.size;
            sums[row] = sum;
        }
        __syncthreads();
    }
}

void cuda_bound_rows(mopla_context *ctx, const tile *T, const double *column_scale, double *maxima,
                     double *sums)
{
    launch(ctx, mopla_bound_rows_kernel, blocks_for(ctx, T->rows, WARP), BLOCK, *T, column_scale, maxima,
           sums);
}

static __global__ void mopla_bound_columns_kernel(tile T, const double *row_scale, double *maxima)
{
    FOR_GRID (col, T.cols, BLOCK) {
        const double *entries = static_cast<const double *>(T.data) + col * T.leading;
        largest bound = {threadIdx.x == 0 ? maxima[col] : 0};
#pragma unroll 4
        FOR_ROWS (row, T.rows)
            merge(bound, largest{fabs(row_scale ? entries[row] * row_scale[row] : entries[row])});
        if (merge_block(bound))
            maxima[col] = bound.size;
        __syncthreads();
    }
}

void cuda_bound_columns(mopla_context *ctx, const tile *T, const double *row_scale, double *maxima)
{
    launch_by_columns(ctx, mopla_bound_columns_kernel, T, *T, row_scale, maxima);
}

static __global__ void mopla_scale_tile_kernel(tile from, const double *row_scale, const double *column_scale,
                                               tile to)
{
    FOR_GRID (col, to.cols, BLOCK) {
        const double factor = column_scale ? column_scale[col] : 1;
        FOR_ROWS (row, to.rows)
            static_cast<double *>(to.data)[row + col * to.leading] =
                static_cast<const double *>(from.data)[row + col * from.leading] * factor * row_scale[row];
    }
}

void cuda_scale_tile(mopla_context *ctx, const tile *from, const double *row_scale,
                     const double *column_scale, const tile *to)
{
    launch_by_columns(ctx, mopla_scale_tile_kernel, to, *from, row_scale, column_scale, *to);
}

static __global__ void mopla_randomise_tile_kernel(int64_t first, int64_t stride, tile T)
{
    FOR_GRID (col, T.cols, BLOCK)
        FOR_ROWS (row, T.rows)
            static_cast<double *>(T.data)[row + col * T.leading] =
                random_uniform(LINPACK_STREAM, first + col * stride + row) - 0.5;
}

void cuda_randomise_tile(mopla_context *ctx, int64_t first, int64_t stride, const tile *T)
{
    launch_by_columns(ctx, mopla_randomise_tile_kernel, T, first, stride, *T);
}

template <mopla_format format>
static __global__ void mopla_move_rows_kernel(tile from, tile to, const row_move *moves, int count)
{
    __shared__ uint64_t codes[2 * MOPLA_MAX_LU_BLOCK];
    FOR_GRID (col, from.cols, BLOCK) {
        FOR_ROWS (m, count)
            codes[m] = mopla_load_code(format, from.data, moves[m].from + col * from.leading);
        __syncthreads();
        FOR_ROWS (m, count)
            mopla_store_code(format, to.data, moves[m].to + col * to.leading, codes[m]);
    }
}

#define CHOOSE_WIDTH(format, kernel) kernel = mopla_move_rows_kernel<format>

void cuda_move_rows(mopla_context *ctx, const tile *from, const tile *to, const row_move *moves, int count)
{
    void (*kernel)(tile, tile, const row_move *, int);
    DISPATCH_WIDTH(from->format, CHOOSE_WIDTH, kernel);
    launch_by_columns(ctx, kernel, from, *from, *to, moves, count);
}
