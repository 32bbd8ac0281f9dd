/* What the CPU's kernels for a reordered matrix share. */
#ifndef MOPLA_CPU_SPARSE_TILES_H
#define MOPLA_CPU_SPARSE_TILES_H

#include "cpu/sparse/slices.h"
#include "sparse/tiled/tiled.h"

static inline int64_t tiled_work(const tiled *pattern)
{
    return pattern->value_count / LANES + SLICE_WORK * pattern->slice_count;
}

/* The first tile that starts at or after this much work. */
static inline int64_t tile_after(const tiled *pattern, int64_t work)
{
    int64_t low = 0, high = pattern->tile_count;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2, first = pattern->tiles[middle].first_slice;
        if (pattern->slices[first].value_start + SLICE_WORK * first < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* The tiles are run as this many tasks, of nearly equal work. */
static inline int64_t tiled_tasks(const tiled *pattern)
{
    return min64(pattern->tile_count, MAX_TASKS);
}

static inline const row_tile *first_tile_of(const tiled *pattern, int64_t task)
{
    return pattern->tiles + tile_after(pattern, tiled_work(pattern) * task / tiled_tasks(pattern));
}

/* A step's local indices, from two loads. */
MOPLA_INLINE void local_offsets(const uint8_t *indices, int64_t at[LANES])
{
    uint64_t low, high;
    memcpy(&low, indices, sizeof low);
    memcpy(&high, indices + STEP_INDEX_BYTES - sizeof high, sizeof high);
#pragma GCC unroll 4
    for (int lane = 0; lane < LANES / 2; lane++) {
        at[lane] = (int64_t)(low >> lane * LOCAL_BITS) & (TILE_COLUMNS - 1);
        at[LANES / 2 + lane] = (int64_t)(high >> (16 + lane * LOCAL_BITS)) & (TILE_COLUMNS - 1);
    }
}

/* Row i of a slice times x, entry by entry. It is for a long row, and for a sum that came out as NaN, which
 * may be only padding times an entry of x that is not finite. */
double ISA_NAME(cpu_tiled_row_sum)(const tiled *pattern, const mopla_view *values, const row_tile *t,
                                   const tile_slice *s, int i, const double *x);

/* The diagonal entries of a slice's rows, by member and lane. Padding repeats a column, so the first step
 * with it counts. */
MOPLA_INLINE void find_tile_diagonal(mopla_format format, int planes, const tiled *pattern,
                                     const mopla_view *values, const tile_slice s,
                                     double diagonal[MAX_GROUP][LANES])
{
    const uint8_t *indices = tile_slice_indices(pattern, &s);
    int16_t steps[MAX_GROUP + 1][LANES];
    memset(steps, -1, sizeof steps);
    for (int step = s.width; step-- > 0;) {
        int64_t at[LANES];
        local_offsets(indices + (int64_t)step * STEP_INDEX_BYTES, at);
#pragma GCC unroll 8
        for (int lane = 0; lane < LANES; lane++) {
            const uint64_t member = (uint64_t)(at[lane] - s.row - (int64_t)lane * s.group);
            steps[member < MAX_GROUP ? member : MAX_GROUP][lane] = (int16_t)step;
        }
    }
    for (int member = 0; member < s.group; member++)
        for (int lane = 0; lane < LANES; lane++)
            diagonal[member][lane] =
                steps[member][lane] < 0
                    ? 0
                    : mopla_load(format_for(format, values), planes, values,
                                 ((int64_t)s.value_start + (int64_t)steps[member][lane] * s.group + member) *
                                         LANES +
                                     lane);
}

#endif
