/* The fused product, with a thread to a row or to a slice's lane. Each reads its entries twice, the second
 * time from the cache, and neighbours with one column merge their terms before an atomic addition. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"
#include "sparse/matrix/part.h"

/* Every thread of a team calls this. Add `count` terms to Atu from `column`, unless that is negative.
 */
template <int team, int count> DEVICE_INLINE void add_merged(double *Atu, int column, double (&terms)[count])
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
            atomicAdd(Atu + column + k, terms[k]);
}

DEVICE_INLINE double finish_row(const fused_product &s, double sum, int64_t row, double &squares)
{
    const double u = fused_row(&s, sum, row);
    if (s.u)
        s.u[row] = u;
    squares = fma(u, u, squares);
    return u;
}

/* One row of the run matrix. Past the last, a thread takes part in the merges only. */
template <mopla_format format, int planes> struct run_row {
    const run_pattern &runs;
    const mopla_view &values;
    int64_t block;
    int lane;
    bool exists;

    __device__ __forceinline__ int column(int k) const
    {
        const run_piece piece = runs.pieces[k];
        return exists
                   ? piece.base + (int)run_index(&piece, runs.indices + block * runs.block_index_bytes, lane)
                   : -1;
    }

    __device__ __forceinline__ double value(int k, int i) const
    {
        const int64_t at = block * LANES * run_width(&runs) + run_value_place(&runs, k, lane) + i;
        return exists ? load(format, planes ? planes : values.planes, values, at) : 0;
    }

    template <int length>
    __device__ __forceinline__ double multiply(int first, int end, const double *x) const
    {
        double sum = 0;
#pragma unroll(length == 1 ? 4 : 2)
        for (int k = first; k < end; k++) {
            const double *operands = x + column(k);
#pragma unroll
            for (int i = 0; i < length; i++)
                sum = fma(value(k, i), operands[i], sum);
        }
        return sum;
    }

    template <int length>
    __device__ __forceinline__ void scatter(int first, int end, const fused_product &s, double u) const
    {
#pragma unroll 1
        for (int k = first; k < end; k++) {
            double terms[length];
#pragma unroll
            for (int i = 0; i < length; i++)
                terms[i] = fused_term(&s, value(k, i), u);
            add_merged<WARP>(s.Atu, column(k), terms);
        }
    }
};

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, planes ? 4 : 2)
    runs_kernel(run_pattern runs, mopla_view values, fused_product s, double *partials)
{
    const int pieces = runs.quads + runs.singles;
    double squares = 0;
    FOR_GRID (warp, (runs.rows + WARP - 1) / WARP, WARP) {
        const int64_t i = warp * WARP + threadIdx.x % WARP;
        const run_row<format, planes> row = {runs, values, i / LANES, (int)(threadIdx.x % LANES),
                                             i < runs.rows};
        const double sum = row.exists && s.x ? row.template multiply<QUAD>(0, runs.quads, s.x) +
                                                   row.template multiply<1>(runs.quads, pieces, s.x)
                                             : 0;
        const double u = row.exists ? finish_row(s, sum, runs.first_row + i, squares) : 0;
        if (s.Atu) {
            row.template scatter<QUAD>(0, runs.quads, s, u);
            row.template scatter<1>(runs.quads, pieces, s, u);
        }
    }
    leave_partial(squares, partials);
}

/* One member of one lane. A zero counts as absent, so that padding carries no NaN. */
template <mopla_format format, int planes>
DEVICE_INLINE void fused_lane(const sliced &pattern, const mopla_view &values, const fused_product &s,
                              const slice *in_memory, int member, double &squares)
{
    const int lane = (int)threadIdx.x % LANES, row = in_memory->panel_row + in_memory->row[lane] + member;
    const slice here = *in_memory;
    const char *indices = slice_indices(&pattern, &here);
    const int64_t first = ((int64_t)here.value_start + member) * LANES + lane, stride = here.group * LANES;
    const int read_planes = planes ? planes : values.planes;
    double sum = 0;
#pragma unroll 4
    for (int step = 0; step < (s.x ? here.width : 0); step++) {
        const double value = load(format, read_planes, values, first + step * stride),
                     x = s.x[slice_column(&here, indices, step, lane)];
        sum = value != 0 ? fma(value, x, sum) : sum;
    }
    if (here.folded)
        sum = team_sum(sum, LANES);
    double u = lane < here.lanes ? finish_row(s, sum, row, squares) : 0;
    if (here.folded) /* only the first lane has one */
        u = team_sum(u, LANES);
#pragma unroll 1
    for (int step = 0; step < (s.Atu ? here.width : 0); step++) {
        const double value = load(format, read_planes, values, first + step * stride);
        double terms[] = {fused_term(&s, value, u)};
        add_merged<LANES>(s.Atu, value != 0 ? (int)slice_column(&here, indices, step, lane) : -1, terms);
    }
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, planes ? 4 : 2)
    slices_kernel(sliced pattern, mopla_view values, fused_product s, double *partials)
{
    double squares = 0;
    FOR_GRID (i, pattern.slice_count, LANES)
#pragma unroll 1
        for (int member = 0; member < pattern.slices[i].group; member++)
            fused_lane<format, planes>(pattern, values, s, pattern.slices + i, member, squares);
    leave_partial(squares, partials);
}

static __global__ void csr_kernel(csr_view A, fused_product s, double *partials)
{
    double squares = 0;
    FOR_GRID (team, (A.rows + LANES - 1) / LANES, LANES) {
        const int64_t row = team * LANES + threadIdx.x % LANES;
        const bool exists = row < A.rows;
        const double u = exists ? finish_row(s, s.x ? csr_row_sum(&A, row, s.x) : 0, row, squares) : 0;
        const int64_t end = exists ? csr_start(&A, row + 1) : 0;
        for (int64_t e = exists ? csr_start(&A, row) : 0; s.Atu && __any_sync(team_mask(LANES), e < end);
             e++) {
            double terms[] = {e < end ? fused_term(&s, A.value[e], u) : 0};
            add_merged<LANES>(s.Atu, e < end ? (int)csr_column(&A, e) : -1, terms);
        }
    }
    leave_partial(squares, partials);
}

/* Returns the number of blocks. */
static int fused_part(mopla_context *ctx, const matrix_part *part, const mopla_view *values,
                      const fused_product &s)
{
    double *partials = partials_of<double>(ctx);
    const int blocks = blocks_for(ctx, part->layout == LAYOUT_SLICED ? part->pattern.slice_count * LANES
                                       : part->layout == LAYOUT_RUNS ? part->runs.rows
                                                                     : part->csr.rows);
    if (part->layout == LAYOUT_SLICED) {
        void (*kernel)(sliced, mopla_view, fused_product, double *);
        DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, slices_kernel);
        launch(ctx, kernel, blocks, BLOCK, part->pattern, *values, s, partials);
    } else if (part->layout == LAYOUT_RUNS) {
        void (*kernel)(run_pattern, mopla_view, fused_product, double *);
        DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, runs_kernel);
        launch(ctx, kernel, blocks, BLOCK, part->runs, *values, s, partials);
    } else {
        launch(ctx, csr_kernel, blocks, BLOCK, part->csr, s, partials);
    }
    return blocks;
}

void cuda_fused_product(mopla_context *ctx, const stored_rows *A, read_precision width,
                        const fused_product *s)
{
    for (int64_t i = 0; i < A->part_count; i++) {
        const int blocks = fused_part(ctx, &A->parts[i], part_values(&A->parts[i], width), *s);
        if (s->squares)
            merge_partials(ctx, blocks, s->squares, i > 0);
    }
}
