/* Summing a slice with a whole warp, for 32-bit values and long rows. A thread takes four lanes of one step
 * in a 16-byte load, so the warp reads 16 steps at once. Shuffles then add up the steps. */
#ifndef MOPLA_CUDA_SPARSE_WIDE_SLICES_CUH
#define MOPLA_CUDA_SPARSE_WIDE_SLICES_CUH

#include "cuda/load.cuh"
#include "sparse/sliced/sliced.h"

enum { STEPS_AT_ONCE = WARP / 2, SLICE_WORDS = sizeof(slice) / 4, WARP_SLICES = WARP / SLICE_WORDS };

/* The lane and the member of its group whose sum this thread ends with. */
DEVICE_INLINE int wide_lane()
{
    return (int)(threadIdx.x % 2 * 4 + (threadIdx.x & 2) + threadIdx.x / 4 % 2);
}

DEVICE_INLINE int wide_member()
{
    return (int)threadIdx.x % WARP / LANES;
}

/* Slice k of the WARP_SLICES whose descriptions the warp holds, a word in each thread. Its `row` is left out.
 */
DEVICE_INLINE slice share_slice(uint32_t word, int k, int &first_row)
{
    constexpr int head = offsetof(slice, row) / 4;
    uint32_t words[SLICE_WORDS] = {};
#pragma unroll
    for (int w = 0; w < head; w++)
        words[w] = __shfl_sync(~0u, word, k * SLICE_WORDS + w);
    slice s;
    memcpy(&s, words, sizeof s);
    const uint32_t rows = __shfl_sync(~0u, word, k * SLICE_WORDS + head + wide_lane() / 4);
    first_row = s.panel_row + (int)(rows >> wide_lane() % 4 * 8 & 0xff);
    return s;
}

/* The columns of this thread's four lanes at one step, less the slice's base. */
DEVICE_INLINE int4 four_columns(const slice &s, const char *indices, int step)
{
    const int side = (int)threadIdx.x % 2, group = s.group;
    if (s.columns == COLUMNS_STRIDED) {
        const int first = __ldg((const int32_t *)indices + step) + 4 * side * group;
        return {first, first + group, first + 2 * group, first + 3 * group};
    }
    if (s.columns == COLUMNS_WIDE)
        return __ldcs((const int4 *)indices + 2 * (int64_t)step + side);
    const uint2 pairs = __ldcs((const uint2 *)indices + 2 * (int64_t)step + side);
    return {(int)(pairs.x & 0xffff), (int)(pairs.x >> 16), (int)(pairs.y & 0xffff), (int)(pairs.y >> 16)};
}

/* Add four lanes' sums over the warp's steps. The first two shuffles each halve the sums that a thread holds.
 */
DEVICE_INLINE double sum_over_steps(const double (&sums)[4])
{
    const bool later_pair = threadIdx.x & 2, odd = threadIdx.x & 4;
    const double first =
        (later_pair ? sums[2] : sums[0]) + __shfl_xor_sync(~0u, later_pair ? sums[0] : sums[2], 2);
    const double second =
        (later_pair ? sums[3] : sums[1]) + __shfl_xor_sync(~0u, later_pair ? sums[1] : sums[3], 2);
    double sum = (odd ? second : first) + __shfl_xor_sync(~0u, odd ? first : second, 4);
    sum += __shfl_xor_sync(~0u, sum, 8);
    return sum + __shfl_xor_sync(~0u, sum, 16);
}

template <mopla_format format>
DEVICE_INLINE double wide_term(uint32_t code, double scale, double x, double sum)
{
    const double value = mopla_decode(format, code);
    return fma(mopla_codec_is_scaled(format) ? value * scale : value, x, sum);
}

/* Sum `members` rows of each lane, from `first_member`, and return the sum that this thread ends with, or
 * else 0. The values are read once, so they are marked for early eviction, which keeps x in the cache. */
template <mopla_format format, int members>
DEVICE_INLINE double sum_members(const sliced &pattern, const mopla_view &values, const slice &s,
                                 int first_member, const double *x)
{
    constexpr int batch = members == 1 ? 2 : 1;
    const uint4 *codes =
        (const uint4 *)values.data + 2 * ((int64_t)s.value_start + first_member) + threadIdx.x % 2;
    const char *indices = slice_indices(&pattern, &s);
    double sums[members][4] = {};
    x += s.base;
#pragma unroll 1
    for (int first = (int)threadIdx.x % WARP / 2; first < s.width; first += batch * STEPS_AT_ONCE) {
        uint4 code[batch][members] = {};
        int4 columns[batch] = {};
#pragma unroll
        for (int k = 0, step = first; k < batch; k++, step += STEPS_AT_ONCE)
            if (step < s.width) {
#pragma unroll
                for (int member = 0; member < members; member++)
                    code[k][member] = __ldcs(codes + 2 * ((int64_t)step * s.group + member));
                columns[k] = four_columns(s, indices, step);
            }
#pragma unroll
        for (int k = 0; k < batch; k++) {
            const bool exists = first + k * STEPS_AT_ONCE < s.width;
            const double x0 = exists ? x[columns[k].x] : 0, x1 = exists ? x[columns[k].y] : 0,
                         x2 = exists ? x[columns[k].z] : 0, x3 = exists ? x[columns[k].w] : 0;
#pragma unroll
            for (int member = 0; member < members; member++) {
                double *sum = sums[member];
                sum[0] = wide_term<format>(code[k][member].x, values.scale, x0, sum[0]);
                sum[1] = wide_term<format>(code[k][member].y, values.scale, x1, sum[1]);
                sum[2] = wide_term<format>(code[k][member].z, values.scale, x2, sum[2]);
                sum[3] = wide_term<format>(code[k][member].w, values.scale, x3, sum[3]);
            }
        }
    }
    double mine = 0;
#pragma unroll
    for (int member = 0; member < members; member++) {
        const double sum = sum_over_steps(sums[member]);
        mine = first_member + member == wide_member() ? sum : mine;
    }
    return mine;
}

/* This thread's row of A x. Every thread of the warp calls this. With `triples`, a lane's three rows share
 * their loads of x, which takes more registers. */
template <mopla_format format, bool triples>
DEVICE_INLINE double sum_wide_slice(const sliced &pattern, const mopla_view &values, const slice &s,
                                    const double *x)
{
    if (triples && s.group == MAX_GROUP)
        return sum_members<format, MAX_GROUP>(pattern, values, s, 0, x);
    double sum = 0;
#pragma unroll 1
    for (int member = 0; member < s.group; member++)
        sum += sum_members<format, 1>(pattern, values, s, member, x);
    return s.folded ? team_sum(sum, LANES) : sum;
}

#endif
