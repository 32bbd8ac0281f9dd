/* Summing the rows of the packed matrix. A thread takes one lane of a slice, so that a slice's LANES threads
 * read each step's values as one piece: a 32-byte sector, for 32-bit heads. */
#ifndef MOPLA_CUDA_SPARSE_SLICES_CUH
#define MOPLA_CUDA_SPARSE_SLICES_CUH

#include "cuda/load.cuh"
#include "sparse/sliced/sliced.h"

/* The lane's operands are operands[index[step * stride]]. The loads of a batch of steps are all issued before
 * the first is used. Batches are as long as the registers allow; steps past the last load nothing and add
 * zero. */
template <mopla_format format, int planes, int group, int stride, typename Index>
DEVICE_INLINE void sum_lane(const mopla_view &values, int64_t at, int width, const Index *index,
                            const double *operands, double sums[MAX_GROUP])
{
    constexpr bool wide = format == MOPLA_FP64 || planes != 1;
    constexpr int batch = format == FORMAT_AT_RUN_TIME ? 1
                          : planes == 0                ? (group == 1 ? 4 : 1)
                          : group == 1                 ? (wide ? 5 : 7)
                          : wide                       ? 2
                                                       : 3;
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
DEVICE_INLINE void sum_by_columns(const sliced &pattern, const mopla_view &values, const slice &s, int lane,
                                  const double *x, double sums[MAX_GROUP])
{
    const char *indices = slice_indices(&pattern, &s);
    x += s.base;
    const int64_t at = (int64_t)s.value_start * LANES + lane;
    if (s.columns == COLUMNS_STRIDED)
        sum_lane<format, planes, group, 1>(values, at, s.width, (const int32_t *)indices, x + lane * group,
                                           sums);
    else if (s.columns == COLUMNS_NARROW)
        sum_lane<format, planes, group, LANES>(values, at, s.width, (const uint16_t *)indices + lane, x,
                                               sums);
    else
        sum_lane<format, planes, group, LANES>(values, at, s.width, (const int32_t *)indices + lane, x, sums);
}

/* Read a slice's description in two 16-byte loads. Field by field would wait for memory several times
 * over. */
DEVICE_INLINE slice fetch_slice(const slice *from, int lane, int &first_row)
{
    const uint4 halves[2] = {__ldg((const uint4 *)from), __ldg((const uint4 *)from + 1)};
    slice s;
    uint64_t rows;
    memcpy(&s, halves, sizeof s);
    memcpy(&rows, s.row, sizeof rows);
    first_row = s.panel_row + (int)(rows >> 8 * lane & 0xff);
    return s;
}

/* The lane's rows of A x, by member of the group. With no planes, the view has them. */
template <mopla_format format, int planes>
DEVICE_INLINE void sum_slice(const sliced &pattern, const mopla_view &values, const slice &s, int lane,
                             const double *x, double sums[MAX_GROUP])
{
    sums[0] = sums[1] = sums[2] = 0;
    if (s.group == 1)
        sum_by_columns<format, planes, 1>(pattern, values, s, lane, x, sums);
    else if (s.group == 2)
        sum_by_columns<format, planes, 2>(pattern, values, s, lane, x, sums);
    else
        sum_by_columns<format, planes, 3>(pattern, values, s, lane, x, sums);
    if (s.folded)
        sums[0] = team_sum(sums[0], LANES);
}

#endif
