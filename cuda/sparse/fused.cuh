/* What the fused product's kernels share. */
#ifndef MOPLA_CUDA_SPARSE_FUSED_CUH
#define MOPLA_CUDA_SPARSE_FUSED_CUH

#include "cuda/load.cuh"
#include "cuda/reduce.cuh"
#include "sparse/matrix/part.h"

/* Where the terms of A' u go: those of the hot columns to the block's shared memory, and the rest to Atu. */
struct column_sink {
    double *Atu;
    int first_hot, hot_count;

    __device__ __forceinline__ void add(int column, double term) const
    {
        extern __shared__ double dynamic_shared[];
        if ((unsigned)(column - first_hot) < (unsigned)hot_count)
            atomicAdd(dynamic_shared + (column - first_hot), term);
        else
            atomicAdd(Atu + column, term);
    }
};

/* Every thread of a team calls this. Add `count` terms to the sink from `column`, unless that is negative.
 */
template <int team, int count>
DEVICE_INLINE void add_merged(const column_sink &sink, int column, double (&terms)[count])
{
    const unsigned mask = team_mask(team);
#pragma unroll 1
    for (int distance = 1; distance < team; distance *= 2) {
        const bool shared = __shfl_xor_sync(mask, column, distance) == column && column >= 0;
        if (!__any_sync(mask, shared))
            break;
#pragma unroll
        for (int k = 0; k < count; k++) {
            const double theirs = __shfl_xor_sync(mask, terms[k], distance);
            terms[k] += shared ? theirs : 0;
        }
        column = shared && (threadIdx.x & distance) ? -1 : column;
    }
#pragma unroll
    for (int k = 0; k < count; k++)
        if (column >= 0)
            sink.add(column + k, terms[k]);
}

/* fused_runs.cu. Run all of A's parts that are runs, and set *s->squares to their sum. False if there are
 * none. */
bool cuda_fused_runs(mopla_context *ctx, const stored_rows *A, read_precision width, const fused_product *s);

#endif
