/* What the product and the sweep share of walking the packed matrix. */
#ifndef MOPLA_CPU_SLICES_H
#define MOPLA_CPU_SLICES_H

#include "cpu/kernels.h"
#include "sparse/sliced.h"

enum { SLICE_WORK = 4 }; /* what finishing a slice costs, in steps */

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

#endif
