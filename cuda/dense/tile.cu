/* The tile kernels that read and write entries themselves. */
#include "cuda/dense/tile.cuh"
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

enum { IN_FLIGHT = 4 };

/* The thread's next few entries of a column, all loaded before any is used. */
DEVICE_INLINE void load_rows(mopla_format format, int planes, const mopla_view &column, int first, int rows,
                             double values[IN_FLIGHT])
{
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        values[k] = first + k * BLOCK < rows ? load(format, planes, column, first + k * BLOCK) : 0;
}

DEVICE_INLINE void store_rows(mopla_format format, int planes, const mopla_view &column, int first, int rows,
                              const double values[IN_FLIGHT])
{
    (void)planes;
#pragma unroll
    for (int k = 0; k < IN_FLIGHT; k++)
        if (first + k * BLOCK < rows)
            mopla_store_code(format, column.data, first + k * BLOCK, mopla_encode(format, values[k]));
}

/* to = alpha from + beta to, in the codes of `to`, which is FP64 unless beta is 0. */
static __global__ void mopla_add_kernel(double alpha, tile from, double beta, tile to)
{
    FOR_GRID (col, to.cols, BLOCK) {
        const mopla_view source = tile_column(&from, col), target = tile_column(&to, col);
        for (int first = (int)threadIdx.x; first < to.rows; first += IN_FLIGHT * BLOCK) {
            double values[IN_FLIGHT], old[IN_FLIGHT];
            DISPATCH(&source, load_rows, source, first, to.rows, values);
            load_rows(MOPLA_FP64, 1, target, first, beta == 0 ? 0 : to.rows, old);
#pragma unroll
            for (int k = 0; k < IN_FLIGHT; k++)
                values[k] = fma(alpha, values[k], beta * old[k]);
            DISPATCH(&target, store_rows, target, first, to.rows, values);
        }
    }
}

void cuda_add_tile(mopla_context *ctx, double alpha, const tile *from, double beta, const tile *to)
{
    launch_by_columns(ctx, mopla_add_kernel, to, alpha, *from, beta, *to);
}

void cuda_convert_tile(mopla_context *ctx, const tile *from, const tile *to)
{
    cuda_add_tile(ctx, 1 / to->scale, from, 0, to);
}

static __global__ void mopla_upper_kernel(tile D, bool mirrored)
{
    double *entries = static_cast<double *>(D.data);
    FOR_GRID (col, D.cols, BLOCK)
        FOR_ROWS (row, col)
            entries[row + col * D.leading] = mirrored ? entries[col + row * D.leading] : 0;
}

void cuda_set_upper(mopla_context *ctx, const tile *D, bool mirrored)
{
    launch_by_columns(ctx, mopla_upper_kernel, D, *D, mirrored);
}

static __global__ void mopla_measure_kernel(tile T, double scale, double *squares)
{
    FOR_GRID (col, T.cols, BLOCK) {
        const double *entries = static_cast<const double *>(T.data) + col * T.leading;
        double sum = 0;
#pragma unroll 4
        FOR_ROWS (row, T.rows)
            sum = fma(scale * entries[row], scale * entries[row], sum);
        if (merge_block(sum))
            squares[col] = sum;
        __syncthreads();
    }
}

void cuda_measure_tile(mopla_context *ctx, const tile *T, double scale, double *squares)
{
    launch_by_columns(ctx, mopla_measure_kernel, T, *T, scale, squares);
}
