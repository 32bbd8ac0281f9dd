/* y = alpha A x + beta y for the packed matrix. A thread takes one lane of a slice, so that a slice's LANES
 * threads read each step's values as one piece: a 32-byte sector, for 32-bit heads. */
#include "cuda/load.cuh"
#include "cuda/reduce.cuh"
#include "sparse/sliced.h"

struct multiply_job {
    sliced pattern;
    mopla_view values;
    const uint32_t *shift;
    product p;
};

/* The lane's operands are operands[index[step * stride]]. The loads of a batch of steps are all issued before
 * the first is used. Batches are as long as the registers allow; steps past the last load nothing and add
 * zero. */
template <mopla_format format, int planes, int group, int stride, typename Index>
DEVICE_INLINE void sum_lane(const mopla_view &values, int64_t at, int width, const Index *index,
                            const double *operands, double sums[MAX_GROUP])
{
    constexpr bool wide = format == MOPLA_FP64 || planes == 2;
    constexpr int batch = format == MOPLA_AUTO ? 1 : group == 1 ? (wide ? 5 : 7) : wide ? 2 : 3;
#pragma unroll 1
    for (int left = width; left > 0; left -= batch, at += batch * group * LANES, index += batch * stride) {
        double x[batch], value[batch][group];
#pragma unroll
        for (int step = 0; step < batch; step++) {
#pragma unroll
            for (int member = 0; member < group; member++)
                value[step][member] = step < left ? load(format, planes ? planes : values.planes, values,
                                                         at + (step * group + member) * LANES)
                                                  : 0;
            x[step] = step < left ? operands[index[step * stride]] : 0;
        }
#pragma unroll
        for (int step = 0; step < batch; step++)
#pragma unroll
            for (int member = 0; member < group; member++)
                sums[member] = fma(value[step][member], x[step], sums[member]);
    }
}

template <mopla_format format, int planes, int group>
DEVICE_INLINE void sum_by_columns(const multiply_job &job, const slice &s, int lane, double sums[MAX_GROUP])
{
    const char *indices = slice_indices(&job.pattern, &s);
    const double *x = job.p.x + s.base;
    const int64_t at = (int64_t)s.value_start * LANES + lane;
    if (s.columns == COLUMNS_STRIDED)
        sum_lane<format, planes, group, 1>(job.values, at, s.width, (const int32_t *)indices,
                                           x + lane * group, sums);
    else if (s.columns == COLUMNS_NARROW)
        sum_lane<format, planes, group, LANES>(job.values, at, s.width, (const uint16_t *)indices + lane, x,
                                               sums);
    else
        sum_lane<format, planes, group, LANES>(job.values, at, s.width, (const int32_t *)indices + lane, x,
                                               sums);
}

/* Two 16-byte loads, where field by field would wait for memory several times over. */
DEVICE_INLINE slice fetch_slice(const slice *from, int lane, int &first_row)
{
    const uint4 halves[2] = {((const uint4 *)from)[0], ((const uint4 *)from)[1]};
    slice s;
    uint64_t rows;
    memcpy(&s, halves, sizeof s);
    memcpy(&rows, s.row, sizeof rows);
    first_row = s.panel_row + (int)(rows >> 8 * lane & 0xff);
    return s;
}

/* Write a lane's rows, and return their share of x . y. */
template <mopla_format format, int planes>
DEVICE_INLINE double multiply_lane(const multiply_job &job, const slice *in_memory, int lane)
{
    const product &p = job.p;
    int row;
    const slice s = fetch_slice(in_memory, lane, row);
    const uint32_t first_shift = job.shift ? job.shift[row] : 0; /* arrives while the lane is summed */
    double sums[MAX_GROUP] = {0, 0, 0}, dot = 0;
    if (s.group == 1)
        sum_by_columns<format, planes, 1>(job, s, lane, sums);
    else if (s.group == 2)
        sum_by_columns<format, planes, 2>(job, s, lane, sums);
    else
        sum_by_columns<format, planes, 3>(job, s, lane, sums);
    if (s.folded)
        for (int other = LANES / 2; other > 0; other /= 2)
            sums[0] += __shfl_xor_sync(team_mask(LANES), sums[0], other);
#pragma unroll 1
    for (int member = 0; member < s.group && lane < s.lanes; member++, row++) {
        double sum = member == 0 ? sums[0] : member == 1 ? sums[1] : sums[2];
        const double x = job.shift || p.dot ? p.x[row] : 0;
        if (job.shift)
            sum = fma(mopla_decode(MOPLA_SEG32, member == 0 ? first_shift : job.shift[row]), x, sum);
        if (isnan(sum)) {
            const slice_row r = slice_row_at(&job.pattern, in_memory, lane, member);
            sum = slice_row_sum_without_zeros(format_for(format, &job.values),
                                              planes ? planes : job.values.planes, &r, &job.values, p.x);
        }
        p.y[row] = sum = product_result(&p, sum, row);
        dot = fma(x, sum, dot);
    }
    return dot;
}

template <mopla_format format, int planes>
static __global__ void __launch_bounds__(BLOCK, 4) multiply_kernel(multiply_job job, double *partials)
{
    double dot = 0;
    FOR_GRID (i, job.pattern.slice_count, LANES)
        dot += multiply_lane<format, planes>(job, job.pattern.slices + i, (int)threadIdx.x % LANES);
    if (job.p.dot)
        leave_partial(dot, partials);
}

void cuda_multiply(mopla_context *ctx, const sliced *rows, const mopla_view *values, const uint32_t *shift,
                   const product *p)
{
    void (*kernel)(multiply_job, double *);
    DISPATCH_COMMON(values, CHOOSE_KERNEL, kernel, multiply_kernel);
    const int blocks = blocks_for(ctx, rows->slice_count * LANES);
    launch(ctx, kernel, blocks, BLOCK, {*rows, *values, shift, *p}, partials_of<double>(ctx));
    if (p->dot)
        merge_partials(ctx, blocks, p->dot, rows->first_row > 0);
}
