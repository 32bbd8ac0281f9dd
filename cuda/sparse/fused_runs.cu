/* The fused product on the run layout, in one launch over all the parts, with a thread to a row.
 *
 * Most terms of A' u fall on a few hot columns, such as Gaia's attitude and instrument. Each multiprocessor
 * has one block, which sums those in its shared memory and adds them to Atu once, at its end. */
#include "core/memory.h"
#include "cuda/sparse/fused.cuh"

/* The uncommon formats' kernel needs twice the registers. */
template <int planes> constexpr int run_block = planes ? 1024 : 512;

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
    __device__ __forceinline__ void scatter(int first, int end, const fused_product &s,
                                            const column_sink &sink, double u) const
    {
#pragma unroll 1
        for (int k = first; k < end; k++) {
            double terms[length];
#pragma unroll
            for (int i = 0; i < length; i++)
                terms[i] = fused_term(&s, value(k, i), u);
            add_merged<WARP>(sink, column(k), terms);
        }
    }
};

struct runs_job {
    const matrix_part *parts; /* in GPU memory */
    int part_count;
    read_precision width;
    fused_product s;
    column_sink sink;
};

/* Every thread of a warp calls this, for adjacent rows i of the part. */
template <mopla_format format, int planes>
DEVICE_INLINE void fused_run_row(const runs_job &job, const matrix_part &part, int64_t i, double &squares)
{
    const fused_product &s = job.s;
    const run_pattern &runs = part.runs;
    const int pieces = runs.quads + runs.singles;
    const run_row<format, planes> row = {runs,
                                         job.width == READ_NARROW ? part.values.narrow : part.values.exact,
                                         i / LANES, (int)(threadIdx.x % LANES), i < runs.rows};
    const double sum = row.exists && s.x ? row.template multiply<QUAD>(0, runs.quads, s.x) +
                                               row.template multiply<1>(runs.quads, pieces, s.x)
                                         : 0;
    const double u = row.exists ? fused_row(&s, sum, runs.first_row + i, &squares) : 0;
    if (s.Atu) {
        row.template scatter<QUAD>(0, runs.quads, s, job.sink, u);
        row.template scatter<1>(runs.quads, pieces, s, job.sink, u);
    }
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(run_block<planes>, 1)
    mopla_runs_kernel(runs_job job, grid_reduction<double> total)
{
    constexpr int block = run_block<planes>;
    extern __shared__ double dynamic_shared[];
    __shared__ matrix_part part;
    for (int k = (int)threadIdx.x; k < job.sink.hot_count; k += block)
        dynamic_shared[k] = 0;
    double squares = 0;
    int chunk = (int)blockIdx.x; /* of `block` rows. The blocks' turns go on from one part to the next. */
    for (int index = 0; index < job.part_count; index++) {
        if (job.parts[index].layout != LAYOUT_RUNS)
            continue;
        if (threadIdx.x == 0)
            part = job.parts[index];
        __syncthreads();
        const int chunks = (int)divide_up(part.runs.rows, block);
        for (; chunk < chunks; chunk += (int)gridDim.x)
            if ((int64_t)chunk * block + threadIdx.x / WARP * WARP < part.runs.rows)
                fused_run_row<format, planes>(job, part, (int64_t)chunk * block + threadIdx.x, squares);
        chunk -= chunks;
        __syncthreads();
    }
    for (int k = (int)threadIdx.x; k < job.sink.hot_count; k += block)
        if (dynamic_shared[k] != 0)
            atomicAdd(job.s.Atu + job.sink.first_hot + k, dynamic_shared[k]);
    reduce_grid<block>(squares, total);
}

/* The schedule is a copy of the parts' descriptions in GPU memory. */
mopla_status cuda_schedule_fused(mopla_context *ctx, stored_rows *A)
{
    bool has_runs = false;
    for (int64_t i = 0; i < A->part_count; i++)
        has_runs |= A->parts[i].layout == LAYOUT_RUNS;
    if (!has_runs)
        return MOPLA_OK;
    A->schedule_bytes = A->part_count * (int64_t)sizeof *A->parts;
    A->schedule = cuda_memory.allocate(ctx, (size_t)A->schedule_bytes);
    return A->schedule ? cuda_memory.upload(ctx, A->parts, A->schedule, (size_t)A->schedule_bytes)
                       : MOPLA_OUT_OF_MEMORY;
}

void cuda_forget_fused(mopla_context *ctx, stored_rows *A)
{
    if (A->schedule)
        cuda_memory.release(ctx, A->schedule);
    A->schedule = nullptr;
    A->schedule_bytes = 0;
}

#define CHOOSE_RUNS_KERNEL(format, planes, kernel, block)     \
    CHOOSE_KERNEL(format, planes, kernel, mopla_runs_kernel), \
        block = run_block < (format) == FORMAT_AT_RUN_TIME ? 0 : 1 >

bool cuda_fused_runs(mopla_context *ctx, const stored_rows *A, read_precision width, const fused_product *s)
{
    gpu *g = ctx->gpu;
    const mopla_view *values = nullptr;
    int64_t rows = 0, begin = A->cols, end = 0;
    for (const matrix_part *part = A->parts; part < A->parts + A->part_count; part++)
        if (part->layout == LAYOUT_RUNS) {
            values = part_values(part, width); /* all parts have one format */
            rows += part->runs.rows;
            begin = min64(begin, part->runs.hot_begin);
            end = max64(end, part->runs.hot_end);
        }
    if (!values)
        return false;
    void (*kernel)(runs_job, grid_reduction<double>);
    int block;
    DISPATCH_COMMON(values, CHOOSE_RUNS_KERNEL, kernel, block);

    /* If the hot columns do not all fit, the last ones do: a model usually lists its most shared unknowns
     * last. Shared memory is taken from the cache, so it is not used for a small share of them. */
    cudaFuncAttributes attributes = {};
    CUDA_CALL(g, cudaFuncGetAttributes, &attributes, (const void *)kernel);
    const int room = g->shared_bytes - (int)attributes.sharedSizeBytes;
    const int64_t most = min64(room / (int)sizeof(double), g->shapes.hot_columns);
    const int hot = s->Atu && end > begin && end - begin <= 64 * most ? (int)min64(end - begin, most) : 0;
    CUDA_CALL(g, cudaFuncSetAttribute, (const void *)kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
              room);
    launch_with_shared(ctx, kernel, (int)min64(blocks_for(ctx, rows, block), g->multiprocessors), block,
                       hot * sizeof(double),
                       {static_cast<const matrix_part *>(A->schedule),
                        (int)A->part_count,
                        width,
                        *s,
                        {s->Atu, (int)end - hot, hot}},
                       reduce_into<double>(ctx, s->squares));
    return true;
}
