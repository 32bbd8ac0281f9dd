/* Solving the tiles of an incomplete factor. A block keeps its tile's part of the vector in shared memory,
 * with a barrier after each level. */
#include "cuda/load.cuh"
#include "sparse/tiled/tiled.h"

/* The thread that has a row's first far entry adds all of them. */
template <mopla_format format>
DEVICE_INLINE void subtract_far(const sparse_triangle &T, int64_t begin, int64_t end, const double *work,
                                double *w)
{
    for (int64_t first = begin + threadIdx.x; first < end; first += BLOCK) {
        const int row = T.far_row[first];
        if (first > begin && T.far_row[first - 1] == row)
            continue;
        double sum = w[row];
        for (int64_t e = first; e < end && T.far_row[e] == row; e++)
            sum = fma(-load(format, 1, T.values, T.near_count + e), work[T.far_column[e]], sum);
        w[row] = sum;
    }
}

template <mopla_format format, int triangle>
static __global__ void __launch_bounds__(BLOCK, 2) mopla_substitute_kernel(tiled_factors F, substitution s)
{
    __shared__ double w[TILE_COLUMNS];
    const sparse_triangle &T = F.triangles[triangle];
    for (int64_t k = blockIdx.x; k < s.tiles; k += gridDim.x) {
        const factor_tile *t = F.tiles + s.first_tile + k;
        const int first = t->first_row, rows = t[1].first_row - first,
                  levels = t[1].first_level - t->first_level;
        const uint16_t *level_end = F.level_end + t->first_level;
        for (int row = (int)threadIdx.x; row < rows; row += BLOCK) {
            if (triangle == LOWER)
                factors_enter(&F, s.b, first + row);
            w[row] = F.work[first + row];
        }
        __syncthreads();
        subtract_far<format>(T, t->first_far[triangle], t[1].first_far[triangle], F.work, w);
        __syncthreads();
        for (int step = 0; step < levels; step++) {
            const int level = triangle == LOWER ? step : levels - 1 - step;
            for (int row = (level > 0 ? level_end[level - 1] : 0) + (int)threadIdx.x; row < level_end[level];
                 row += BLOCK) {
                const uint32_t *start = T.start + first + (triangle == LOWER ? row : rows - 1 - row);
                double sum = w[row];
                for (uint32_t e = start[0], end = start[1]; e < end; e++)
                    sum = fma(-load(format, 1, T.values, e), w[T.column[e]], sum);
                w[row] = sum;
            }
            __syncthreads();
        }
        for (int row = (int)threadIdx.x; row < rows; row += BLOCK) {
            F.work[first + row] = w[row];
            if (triangle == UPPER)
                factors_leave(&F, s.x, first + row);
        }
    }
}

template <int triangle>
static void launch_substitution(mopla_context *ctx, const tiled_factors *F, const substitution *s)
{
    launch(ctx,
           F->triangles[triangle].values.format == MOPLA_FP16
               ? mopla_substitute_kernel<MOPLA_FP16, triangle>
               : mopla_substitute_kernel<FORMAT_AT_RUN_TIME, triangle>,
           blocks_for(ctx, s->tiles * BLOCK), BLOCK, *F, *s);
}

void cuda_substitute(mopla_context *ctx, const tiled_factors *F, const substitution *s)
{
    if (s->triangle == LOWER)
        launch_substitution<LOWER>(ctx, F, s);
    else
        launch_substitution<UPPER>(ctx, F, s);
}
