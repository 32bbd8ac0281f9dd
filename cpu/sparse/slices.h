/* Summing the rows of a slice of the packed matrix, for the product, the fused product and relaxation. */
#ifndef MOPLA_CPU_SPARSE_SLICES_H
#define MOPLA_CPU_SPARSE_SLICES_H

#include "cpu/kernels.h"
#include "sparse/sliced/sliced.h"

enum {
    UNROLLED_SLICES = 4, /* slices */
    UNROLLED_WIDTH = 16, /* steps, past which unrolling gains nothing */
    FAR_MIRROR = 1024,   /* rows back, from where values may have left the nearest caches */
    SLICE_WORK = 4,      /* what finishing a slice costs, in steps */
    TASK_WORK = 1024,    /* in steps */
    STREAM_AHEAD = 2048, /* bytes of values and indices */
    BAND_AHEAD = 4096    /* entries of x */
};

/* The paths for 3 x 3 blocks and unrolled slices give the same bits as single steps, and without SIMD would
 * only be more code. */
#ifdef ISA_PORTABLE
enum { JOINS_STEPS = false };
#else
enum { JOINS_STEPS = true };
#endif

static inline int64_t sliced_work(const sliced *pattern)
{
    return pattern->value_count / LANES + SLICE_WORK * pattern->slice_count;
}

/* The first slice that starts at or after this much work, given that it is not before `low`. */
static inline int64_t slice_after(const sliced *pattern, int64_t low, int64_t work)
{
    int64_t high = pattern->slice_count;
    if (low < high)
        high = min64(high,
                     low + divide_up(work - pattern->slices[low].value_start - SLICE_WORK * low, SLICE_WORK));
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (pattern->slices[middle].value_start + SLICE_WORK * middle < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static inline int64_t slice_at(const sliced *pattern, int64_t work)
{
    return slice_after(pattern, 0, work);
}

/* The part of a step's column offset from the slice's base that all lanes share. */
MOPLA_INLINE int64_t step_origin(column_kind columns, const char *indices, int64_t step)
{
    return columns == COLUMNS_STRIDED ? ((const int32_t *)indices)[step] : 0;
}

/* Each lane's own part of a step's column offset, after step_origin. */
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

MOPLA_INLINE void prefetch_stream(bool once, const void *position)
{
    prefetch_line(once, bytes_on(position, STREAM_AHEAD));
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

/* Read a step's values from their mirror images. `first` is the place of the slice's first value. */
MOPLA_INLINE vec read_mirror(mopla_format format, int planes, int group, const mopla_view *values,
                             int64_t first, step_mirror m, int member)
{
    const int64_t at = first + member * group * LANES;
    return vec_read_spliced(format, planes, values, at + m.low, at + m.high, mirror_turn(m));
}

/* The bytes of values for each step. Mirrors have none of their own, but must share the prefetching, or
 * memory would idle while they are read. */
MOPLA_INLINE int64_t bytes_a_step(mopla_format format, int group, const slice *s)
{
    const int64_t bytes = group * LANES * mopla_codec_bytes(format);
    return s->mirrored ? (uint32_t)(bytes * (s->width - s->mirrored)) / (uint32_t)s->width : bytes;
}

/* Prefetch the next `bytes` of a stream. They are at most `most`, a constant, and seldom under half that. */
MOPLA_INLINE const char *prefetch_next(const char *position, int64_t bytes, int64_t most)
{
#pragma GCC unroll 9
    for (int64_t byte = 0; byte < most; byte += 64)
        if (2 * byte <= most || byte < bytes)
            __builtin_prefetch(bytes_on(position, STREAM_AHEAD + byte));
    return bytes_on(position, bytes);
}

/* Whether this step and the next two are on adjacent diagonals, and as mirrors lie side by side. */
MOPLA_INLINE bool starts_block(const slice *s, const char *indices, int64_t step)
{
    const int32_t *diagonals = (const int32_t *)indices;
    const step_mirror *mirrors = slice_mirrors(s, indices);
    return step + 3 <= (step < s->mirrored ? s->mirrored : s->width) &&
           diagonals[step + 2] == diagonals[step] + 2 &&
           (step >= s->mirrored || mirrors[step + 2].low == mirrors[step].low + 2 * LANES);
}

/* Begin a strided slice of three rows a lane by blocks of 3 x 3, for as long as its steps form them. Returns
 * the next step. */
MOPLA_INLINE int64_t sum_blocks(mopla_format format, int planes, const mopla_view *values, const slice *s,
                                const char *indices, const double *x, vec sums[3])
{
    const bool mixed = format == MOPLA_SEG32 && planes == 1;
    const int64_t step_bytes = LANES * mopla_codec_bytes(format),
                  slice_bytes = 3 * (s->width - s->mirrored) * step_bytes;
    int64_t step = 0, at = (int64_t)s->value_start * LANES;
    const int64_t pace = 3 * bytes_a_step(format, 3, s);
    const char *stream = code_address(format, values->data, at);
    vec operands[3];
    for (; step < s->mirrored && starts_block(s, indices, step); step += 3) {
        const step_mirror m = slice_mirrors(s, indices)[step];
        const char *low = code_address(format, values->data, at + m.low),
                   *high = code_address(format, values->data, at + m.high);
        const int64_t diagonal = step_origin(COLUMNS_STRIDED, indices, step);
        stream = prefetch_next(stream, pace, 9 * step_bytes);
        vec_load_triples(mixed, x + diagonal, operands);
        for (int64_t byte = 0; diagonal < -FAR_MIRROR && byte < 9 * step_bytes; byte += 64)
            __builtin_prefetch(bytes_on(high, slice_bytes + byte));
#pragma GCC unroll 9
        for (int k = 0; k < 9; k++) {
            const int64_t place = k / 3 + k % 3 * 3;
            const vec entries = mixed ? vec_widen_spliced(format, true, low + place * step_bytes,
                                                          high + place * step_bytes, mirror_turn(m))
                                      : read_mirror(format, planes, 3, values, at + k / 3 * LANES, m, k % 3);
            sums[k % 3] = vec_fma(entries, operands[k / 3], sums[k % 3]);
        }
    }
    for (; step >= s->mirrored && starts_block(s, indices, step); step += 3) {
        stream = prefetch_next(stream, pace, 9 * step_bytes);
        vec_load_triples(mixed, x + step_origin(COLUMNS_STRIDED, indices, step), operands);
#pragma GCC unroll 9
        for (int k = 0; k < 9; k++, at += LANES) {
            const char *codes = code_address(format, values->data, at);
            sums[k % 3] = vec_fma(mixed ? vec_widen_mixed(codes) : vec_read(format, planes, values, at),
                                  operands[k / 3], sums[k % 3]);
        }
    }
    for (int member = 0; mixed && member < 3; member++)
        sums[member] = vec_unmix(sums[member]);
    return step;
}

/* The slice's rows of A x, by member of the group. */
MOPLA_INLINE void sum_slice(mopla_format format, int planes, column_kind columns, int group,
                            const sliced *pattern, const mopla_view *values, const slice *s, const double *x,
                            vec sums[MAX_GROUP])
{
    const char *indices = slice_indices(pattern, s);
    x += s->base;
    const bool gathers_from_cache = columns == COLUMNS_NARROW && format != MOPLA_FP64;
    const bool once = gathers_from_cache && can_spare_cache(); /* which holds the band of x */
    int64_t at = (int64_t)s->value_start * LANES;
    sums[0] = sums[1] = sums[2] = vec_splat(0);
    int64_t step = 0;
    if (columns == COLUMNS_STRIDED && group == 3 && JOINS_STEPS &&
        (format == MOPLA_SEG32 || format == MOPLA_FP64)) {
        step = sum_blocks(format, planes, values, s, indices, x, sums);
        at += max64(step - s->mirrored, 0) * group * LANES;
    }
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
            prefetch_stream(once, indices + step * LANES * sizeof(uint16_t));
        const vec operand = load_x(columns, group, indices, step, x);
#pragma GCC unroll 3
        for (int member = 0; member < group; member++, at += LANES) {
            prefetch_stream(once, code_address(format, values->data, at));
            sums[member] = vec_fma(vec_read(format, planes, values, at), operand, sums[member]);
        }
    }
}

/* Whether UNROLLED_SLICES slices from this one are strided single rows in order, with one list. */
MOPLA_INLINE bool starts_unrolled(const slice *s)
{
    bool alike = s->columns == COLUMNS_STRIDED && s->group == 1 && s->width <= UNROLLED_WIDTH;
#pragma GCC unroll 4
    for (int k = 1; k < UNROLLED_SLICES; k++)
        alike = alike && s[k].index_start == s->index_start && s[k].base == s->base + k * LANES &&
                s[k].columns == COLUMNS_STRIDED && s[k].group == 1;
    return alike;
}

/* sum_slice for UNROLLED_SLICES slices at once. They share the work on the list, and hide each other's
 * latency. */
MOPLA_INLINE void sum_unrolled(mopla_format format, int planes, const sliced *pattern,
                               const mopla_view *values, const slice *s, const double *x,
                               vec sums[UNROLLED_SLICES])
{
    const char *indices = slice_indices(pattern, s);
    const int64_t width = s->width, mirrored = s->mirrored, length = (width - mirrored) * LANES;
    int64_t at = (int64_t)s->value_start * LANES, step = 0;
    const int64_t pace = UNROLLED_SLICES * bytes_a_step(format, 1, s),
                  most = UNROLLED_SLICES * LANES * mopla_codec_bytes(format);
    const char *stream = code_address(format, values->data, at);
    x += s->base;
#pragma GCC unroll 4
    for (int k = 0; k < UNROLLED_SLICES; k++)
        sums[k] = vec_splat(0);
    for (; step < mirrored; step++) {
        const step_mirror m = slice_mirrors(s, indices)[step];
        const double *operands = x + step_origin(COLUMNS_STRIDED, indices, step);
        stream = prefetch_next(stream, pace, most);
#pragma GCC unroll 4
        for (int k = 0; k < UNROLLED_SLICES; k++) {
            sums[k] = vec_fma(read_mirror(format, planes, 1, values, at + k * length, m, 0),
                              vec_load(operands + k * LANES), sums[k]);
        }
    }
    for (; step < width; step++, at += LANES) {
        const double *operands = x + step_origin(COLUMNS_STRIDED, indices, step);
        stream = prefetch_next(stream, pace, most);
#pragma GCC unroll 4
        for (int k = 0; k < UNROLLED_SLICES; k++) {
            sums[k] = vec_fma(vec_read(format, planes, values, at + k * length),
                              vec_load(operands + k * LANES), sums[k]);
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
