/* Projecting on a packed basis, and combining its columns. Each reads the basis once. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"

enum { GROUP = 4, IN_FLIGHT = 8 };

using group_sums = sum_array<2 * GROUP + 1>;

/* A block takes a few columns of a piece. Neighbouring blocks share the piece, and so w and v in the cache.
 */
template <mopla_format format, int planes>
static __global__ void mopla_project_kernel(packed_columns V, projection p, int pieces, int groups)
{
    const int64_t length = divide_up(divide_up(V.rows, pieces), WARP) * WARP;
    FOR_GRID (task, (int64_t)pieces * groups, BLOCK) {
        const int piece = (int)task / groups, first = (int)task % groups * GROUP;
        const int64_t end = min64((piece + 1) * length, V.rows);
        group_sums sums = {};
#pragma unroll 1
        for (int64_t i = piece * length + threadIdx.x; i < end; i += BLOCK) {
            const double w = p.w[i], v = p.v[i];
#pragma unroll
            for (int c = 0; c < GROUP; c++) {
                const double entry =
                    first + c < V.count ? load(format, 1, V.values, (first + c) * V.leading + i) : 0;
                sums.at[2 * c] = fma(entry, w, sums.at[2 * c]);
                sums.at[2 * c + 1] = fma(entry, v, sums.at[2 * c + 1]);
            }
            sums.at[2 * GROUP] = fma(w, w, sums.at[2 * GROUP]);
        }
        if (merge_block(sums)) {
            double *partial = p.partials + (int64_t)piece * projection_sums(V.count);
#pragma unroll
            for (int k = 0; k < 2 * GROUP; k++)
                if (first + k / 2 < V.count)
                    partial[2 * first + k] = sums.at[k];
            if (first == 0)
                partial[2 * V.count] = sums.at[2 * GROUP];
        }
        __syncthreads();
    }
}

static __global__ void mopla_join_projection_kernel(projection p, int pieces, int sums)
{
    FOR_GRID (k, sums, WARP) {
        double sum = 0;
        for (int piece = (int)threadIdx.x % WARP; piece < pieces; piece += WARP)
            sum += p.partials[(int64_t)piece * sums + k];
        sum = team_sum(sum, WARP);
        if (threadIdx.x % WARP == 0)
            p.sums[k] = sum;
    }
}

void cuda_project(mopla_context *ctx, const packed_columns *V, const projection *p)
{
    void (*kernel)(packed_columns, projection, int, int);
    DISPATCH_COMMON(&V->values, CHOOSE_KERNEL, kernel, mopla_project_kernel);
    const int pieces = (int)projection_pieces(V->rows), groups = (int)max64(1, divide_up(V->count, GROUP)),
              sums = projection_sums(V->count);
    launch(ctx, kernel, blocks_for(ctx, (int64_t)pieces * groups, 1), BLOCK, *V, *p, pieces, groups);
    launch(ctx, mopla_join_projection_kernel, blocks_for(ctx, (int64_t)sums * WARP), BLOCK, *p, pieces, sums);
}

template <mopla_format format, int planes>
static __global__ void mopla_combine_kernel(packed_columns V, column_mix c)
{
    constexpr int batch = format == FORMAT_AT_RUN_TIME ? 1 : IN_FLIGHT;
    FOR_GRID (i, V.rows, 1) {
        double u = c.keep != 0 ? c.keep * c.w[i] : 0;
#pragma unroll 1
        for (int first = 0; first < V.count; first += batch) {
            double entry[batch];
#pragma unroll
            for (int k = 0; k < batch; k++)
                entry[k] = first + k < V.count ? load(format, 1, V.values, (first + k) * V.leading + i) : 0;
#pragma unroll
            for (int k = 0; k < batch; k++)
                u = first + k < V.count ? fma(entry[k], c.weights[first + k], u) : u;
        }
        if (c.append) {
            mopla_store(format_for(format, &V.values), 1, &V.values, V.count * V.leading + i, u);
            u = load(format, 1, V.values, V.count * V.leading + i);
        }
        c.u[i] = u;
    }
}

void cuda_combine(mopla_context *ctx, const packed_columns *V, const column_mix *c)
{
    void (*kernel)(packed_columns, column_mix);
    DISPATCH_COMMON(&V->values, CHOOSE_KERNEL, kernel, mopla_combine_kernel);
    launch(ctx, kernel, blocks_for(ctx, V->rows), BLOCK, *V, *c);
}
