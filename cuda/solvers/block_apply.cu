/* z = M r for block-Jacobi. A warp takes a batch: LANES threads across its blocks, by ROWS_AT_ONCE down
 * their rows, so that it reads each column's entries in order. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"
#include "solvers/precond/block_jacobi/packed_blocks.h"

enum { ROWS_AT_ONCE = WARP / LANES, SMALL_BLOCK = 2 * ROWS_AT_ONCE };

/* A thread's part of a batch: rows `first`, first + ROWS_AT_ONCE and so on, of the block in `lane`. */
struct block_share {
    int size, lanes, lane, first;
    int first_row;
    const char *data;
    double *scaled; /* the block's r times its left scales, LANES apart in shared memory */
};

/* The left scales are items 0 to size - 1, and the right ones follow. */
DEVICE_INLINE uint16_t scale_code(const block_share &b, int item)
{
    return ((const uint16_t *)b.data)[item * b.lanes + b.lane];
}

/* Take the step, and put the operand in shared memory. `rows` rows are loaded before the first is stored. */
template <int rows> DEVICE_INLINE void stage_rows(const block_share &b, const residual_update &d, double step)
{
#pragma unroll 1
    for (int first = b.first; first < b.size; first += rows * ROWS_AT_ONCE) {
        double r[rows], z[rows];
        uint16_t scale[rows];
#pragma unroll
        for (int k = 0, i = first; k < rows; k++, i += ROWS_AT_ONCE) {
            r[k] = i < b.size ? d.r[b.first_row + i] : 0;
            z[k] = i < b.size && step != 0 ? d.z[b.first_row + i] : 0;
            scale[k] = i < b.size ? scale_code(b, i) : 0;
        }
#pragma unroll
        for (int k = 0, i = first; k < rows; k++, i += ROWS_AT_ONCE) {
            if (i < b.size && step != 0)
                d.r[b.first_row + i] = r[k] = fma(-step, z[k], r[k]);
            if (i < b.size)
                b.scaled[i * LANES] = r[k] * widen(MOPLA_SEG16, scale[k]);
        }
    }
}

/* A tile of `rows` by `columns` entries is loaded before the first is used. */
template <int rows, int columns>
DEVICE_INLINE void multiply_rows(mopla_format format, const block_share &b, const char *entries,
                                 const residual_update &d, sum_pair &sums)
{
#pragma unroll 1
    for (int first = b.first; first < b.size; first += rows * ROWS_AT_ONCE) {
        double row_sum[rows] = {};
#pragma unroll 1
        for (int j = 0; j < b.size; j += columns) {
            uint64_t code[columns][rows];
#pragma unroll
            for (int c = 0; c < columns; c++)
#pragma unroll
                for (int k = 0, i = first; k < rows; k++, i += ROWS_AT_ONCE)
                    code[c][k] =
                        j + c < b.size && i < b.size
                            ? mopla_load_code(format, entries, ((j + c) * b.size + i) * b.lanes + b.lane)
                            : 0;
#pragma unroll
            for (int c = 0; c < columns; c++) {
                const double operand = j + c < b.size ? b.scaled[(j + c) * LANES] : 0;
#pragma unroll
                for (int k = 0; k < rows; k++)
                    row_sum[k] = fma(widen(format, code[c][k]), operand, row_sum[k]);
            }
        }
#pragma unroll
        for (int k = 0, i = first; k < rows; k++, i += ROWS_AT_ONCE)
            if (i < b.size) {
                const double r = d.r[b.first_row + i],
                             z = row_sum[k] * widen(MOPLA_SEG16, scale_code(b, b.size + i));
                d.z[b.first_row + i] = z;
                sums = {fma(r, z, sums.rz), fma(r, r, sums.rr)};
            }
    }
}

/* Small blocks wait mostly for their descriptions, and need many warps; large ones need registers. With no
 * sums to find, d.r is only read. */
template <int rows, int largest>
static __global__ void __launch_bounds__(BLOCK, rows == 1 ? 5 : 4)
    mopla_apply_kernel(packed_blocks M, residual_update d, grid_reduction<sum_pair> total)
{
    __shared__ double scaled[BLOCK / WARP][largest * LANES];
    const int lane = (int)threadIdx.x % LANES;
    const double step = ratio_value(d.alpha);
    sum_pair sums = {0, 0};
    FOR_GRID (index, M.batch_count, WARP) {
        const block_batch *whole = M.batches + index;
        const block_share b = {
            lane < whole->lanes ? whole->size : 0, whole->lanes,           lane,
            (int)threadIdx.x % WARP / LANES,       whole->first_row[lane], M.data + whole->offset,
            scaled[threadIdx.x / WARP] + lane};
        const char *entries = b.data + batch_scale_bytes(whole);
        const mopla_format format = (mopla_format)whole->format;
        stage_rows<rows>(b, d, step);
        __syncwarp();
        if (format == MOPLA_FP16)
            multiply_rows<rows, 4>(MOPLA_FP16, b, entries, d, sums);
        else if (format == MOPLA_BF16)
            multiply_rows<rows, 4>(MOPLA_BF16, b, entries, d, sums);
        else if (format == MOPLA_FP32)
            multiply_rows<rows, 4>(MOPLA_FP32, b, entries, d, sums);
        else if (format == MOPLA_FP64)
            multiply_rows<rows, rows == 1 ? 4 : 2>(MOPLA_FP64, b, entries, d, sums);
        else
            multiply_rows<1, 1>(format, b, entries, d, sums);
        __syncwarp();
    }
    reduce_grid(sums, total);
}

void cuda_blocks_cg_update_residual(mopla_context *ctx, const packed_blocks *M, const residual_update *d)
{
    const int blocks = blocks_for(ctx, M->batch_count * WARP);
    launch(ctx,
           M->largest <= SMALL_BLOCK ? mopla_apply_kernel<1, SMALL_BLOCK>
                                     : mopla_apply_kernel<4, MOPLA_MAX_JACOBI_BLOCK>,
           blocks, BLOCK, *M, *d, reduce_into<sum_pair>(ctx, d->sums));
}

void cuda_blocks_apply(mopla_context *ctx, const packed_blocks *M, const double *r, double *z)
{
    const residual_update no_step = {{}, const_cast<double *>(r), z, nullptr};
    cuda_blocks_cg_update_residual(ctx, M, &no_step);
}
