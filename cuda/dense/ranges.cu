/* The search for the ranges of many tiles at once, with a block to a tile. It is Gram-Schmidt done twice. */
#include "cuda/dense/tile.cuh"

/* dots[k] = Q_k . y for k in [first, end), with a warp to each. */
DEVICE_INLINE void take_dots(const double *Q, int rows, const double *y, int first, int end, double *dots)
{
    __syncthreads();
    for (int k = first + (int)threadIdx.x / WARP; k < end; k += BLOCK / WARP) {
        const double *column = Q + (int64_t)k * rows;
        double sum = 0;
#pragma unroll 4
        for (int row = (int)threadIdx.x % WARP; row < rows; row += WARP)
            sum = fma(column[row], y[row], sum);
        sum = team_sum(sum, WARP);
        if (threadIdx.x % WARP == 0)
            dots[k] = sum;
    }
    __syncthreads();
}

/* Take the span of Q's first `kept` columns out of the next one, and leave its squared norm from before in
 * dots[kept]. */
DEVICE_INLINE void project_out(double *Q, int rows, int kept, double *dots)
{
    double *y = Q + (int64_t)kept * rows;
    take_dots(Q, rows, y, 0, kept + 1, dots);
    FOR_ROWS (row, rows) {
        double rest = y[row];
#pragma unroll 4
        for (int k = 0; k < kept; k++)
            rest = fma(-dots[k], Q[(int64_t)k * rows + row], rest);
        y[row] = rest;
    }
}

static __global__ void __launch_bounds__(BLOCK, 4) mopla_ranges_kernel(range_search s)
{
    double *Q = static_cast<double *>(s.samples.data) + blockIdx.x * s.stride,
           *dots = s.work + blockIdx.x * s.stride;
    const int rows = s.samples.rows;
    int kept = 0, dropped = 0;
    for (int j = 0; j < s.samples.cols && dropped < s.witnesses; j++) {
        double *y = Q + (int64_t)kept * rows;
        FOR_ROWS (row, rows)
            y[row] = Q[(int64_t)j * rows + row];
        project_out(Q, rows, kept, dots);
        project_out(Q, rows, kept, dots);
        take_dots(Q, rows, y, kept, kept + 1, dots + 1);
        const double before = dots[kept], squares = dots[kept + 1];
        if (squares <= s.floor) {
            dropped++;
            continue;
        }
        if (!(4 * squares > before) || !isfinite(squares)) /* what the first pass left was rounding */
            break;
        const double scale = 1 / sqrt(squares);
        FOR_ROWS (row, rows)
            y[row] *= scale;
        kept++;
        dropped = 0;
    }
    if (threadIdx.x == 0)
        s.ranks[blockIdx.x * s.rank_stride] = dropped == s.witnesses ? kept : -1;
}

void cuda_find_ranges(mopla_context *ctx, const range_search *search)
{
    launch(ctx, mopla_ranges_kernel, search->count, BLOCK, *search);
}
