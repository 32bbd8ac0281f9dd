/* What the product, the sweep and relaxation share of walking the packed matrix. */
#ifndef MOPLA_CPU_SLICES_H
#define MOPLA_CPU_SLICES_H

#include "cpu/kernels.h"
#include "sparse/sliced.h"

enum {
    SLICE_WORK = 4,      /* what finishing a slice costs, in steps */
    TASK_WORK = 1024,    /* in steps */
    STREAM_AHEAD = 2048, /* bytes of values and indices */
    BAND_AHEAD = 4096    /* entries of x */
};

static inline int64_t sliced_work(const sliced *pattern)
{
    return pattern->value_count / LANES + SLICE_WORK * pattern->slice_count;
}

/* The first slice that starts at or after this much work. */
static inline int64_t slice_at(const sliced *pattern, int64_t work)
{
    int64_t low = 0, high = pattern->slice_count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (pattern->slices[middle].value_start + SLICE_WORK * middle < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* What the lanes of a step share of their offset from the slice's base. */
MOPLA_INLINE int64_t step_origin(column_kind columns, const char *indices, int64_t step)
{
    return columns == COLUMNS_STRIDED ? ((const int32_t *)indices)[step] : 0;
}

/* And the rest of it. */
MOPLA_INLINE void step_offsets(column_kind columns, int group, const char *indices, int64_t step,
                               int64_t at[LANES])
{
    uint32_t pairs[LANES / 2]; /* loads are scarcer than shifts */
    for (int lane = 0; lane < LANES; lane++) {
        if (columns == COLUMNS_NARROW && lane % 2 == 0)
            memcpy(&pairs[lane / 2], indices + (step * LANES + lane) * sizeof(uint16_t), sizeof *pairs);
        at[lane] = columns == COLUMNS_STRIDED  ? lane * group
                   : columns == COLUMNS_NARROW ? (uint16_t)(pairs[lane / 2] >> lane % 2 * 16)
                                               : ((const int32_t *)indices)[step * LANES + lane];
    }
}

MOPLA_INLINE vec load_x(column_kind columns, int group, const char *indices, int64_t step, const double *x)
{
    x += step_origin(columns, indices, step);
    if (columns == COLUMNS_STRIDED && group == 1)
        return vec_load(x);
    int64_t at[LANES];
    step_offsets(columns, group, indices, step, at);
    return vec_gather(x, at);
}

/* `once` spares the cache that holds the band of x. */
MOPLA_INLINE void prefetch_stream(bool once, const void *position)
{
    const void *ahead = bytes_on(position, STREAM_AHEAD);
    if (once)
        __builtin_prefetch(ahead, 0, 0);
    else
        __builtin_prefetch(ahead, 0, 3);
}

/* In a banded matrix x is first read at the band's upper edge, in no order that the hardware can follow.
 * Fetch it in order from `cursor`, taking that edge to mirror the lower one. Worth a fifth of the product on
 * unstructured:N. */
MOPLA_INLINE int64_t prefetch_band(const slice *s, const double *x, int64_t cursor)
{
    const int64_t edge = 2 * (int64_t)s->panel_row - s->base;
    if (cursor < edge - BAND_AHEAD)
        cursor = edge;
    for (int line = 0; line < 4 && cursor < edge + BAND_AHEAD; line++, cursor += LANES)
        __builtin_prefetch(bytes_on(x, cursor * (int64_t)sizeof(double)), 0, 2);
    return cursor;
}

/* `first` is the place of the slice's first value. */
MOPLA_INLINE vec read_mirror(mopla_format format, int planes, int group, const mopla_view *values,
                             int64_t first, step_mirror m, int member)
{
    const int64_t at = first + member * group * LANES;
    return vec_read_spliced(format, planes, values, at + m.low, at + m.high, mirror_turn(m));
}

/* The slice's rows of A x, by member of the group. */
MOPLA_INLINE void sum_slice(mopla_format format, int planes, column_kind columns, int group,
                            const sliced *pattern, const mopla_view *values, const slice *s, const double *x,
                            vec sums[MAX_GROUP])
{
    const char *indices = slice_indices(pattern, s);
    x += s->base;
    const bool gathers_from_cache = columns == COLUMNS_NARROW && format != MOPLA_FP64;
    int64_t at = (int64_t)s->value_start * LANES;
    sums[0] = sums[1] = sums[2] = vec_splat(0);
    int64_t step = 0;
    for (const int64_t mirrored = s->mirrored; columns == COLUMNS_STRIDED && step < mirrored; step++) {
        const step_mirror m = slice_mirrors(s, indices)[step];
        const vec operand = load_x(columns, group, indices, step, x);
#pragma GCC unroll 3
        for (int member = 0; member < group; member++)
            sums[member] =
                vec_fma(read_mirror(format, planes, group, values, at, m, member), operand, sums[member]);
    }
    for (const int64_t width = s->width; step < width; step++) {
        if (gathers_from_cache)
            prefetch_stream(true, indices + step * LANES * sizeof(uint16_t));
        const vec operand = load_x(columns, group, indices, step, x);
#pragma GCC unroll 3
        for (int member = 0; member < group; member++, at += LANES) {
            prefetch_stream(gathers_from_cache, code_address(format, values->data, at));
            sums[member] = vec_fma(vec_read(format, planes, values, at), operand, sums[member]);
        }
    }
}

/* Call kernel(columns, group, arguments...) with the slice's own, as constants. */
#define DISPATCH_COLUMNS(s, GROUP, kernel, ...)                                     \
    ((s)->columns == COLUMNS_STRIDED  ? kernel(COLUMNS_STRIDED, GROUP, __VA_ARGS__) \
     : (s)->columns == COLUMNS_NARROW ? kernel(COLUMNS_NARROW, GROUP, __VA_ARGS__)  \
                                      : kernel(COLUMNS_WIDE, GROUP, __VA_ARGS__))
#define DISPATCH_SLICE(s, kernel, ...)                               \
    ((s)->group == 1   ? DISPATCH_COLUMNS(s, 1, kernel, __VA_ARGS__) \
     : (s)->group == 2 ? DISPATCH_COLUMNS(s, 2, kernel, __VA_ARGS__) \
                       : DISPATCH_COLUMNS(s, 3, kernel, __VA_ARGS__))

#endif
