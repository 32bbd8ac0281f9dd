/* The layout of the packed matrix, shared with the back ends.
 *
 * Rows are cut into panels, and each panel into slices of up to LANES lanes. A lane is `group` consecutive
 * rows with one pattern, which share their column indices. A slice is `width` steps; a step has one column
 * for each lane, and group * LANES values, by row of the group and then by lane. Columns never fall along a
 * lane. Steps that a lane does not need hold zeros and a column within the matrix.
 *
 * On a CPU the first steps of a strided slice may be mirrors, which have no values of their own. */
#ifndef MOPLA_SPARSE_SLICED_SLICED_H
#define MOPLA_SPARSE_SLICED_SLICED_H

#include "accessor/view.h"

enum {
    MAX_GROUP = 3,
    PANEL_ROWS = 192, /* holds whole slices of any group, and a row's index in a panel fits a byte */
    INDEX_UNIT = 16   /* bytes */
};

typedef enum column_kind {
    COLUMNS_STRIDED, /* one int32_t a step: column = base + index + lane * group. Slices can share a list. */
    COLUMNS_NARROW,  /* a uint16_t a lane: column = base + index */
    COLUMNS_WIDE     /* an int32_t a lane: the column */
} column_kind;

typedef struct slice {
    uint32_t value_start; /* in units of LANES values */
    uint32_t index_start; /* in units of INDEX_UNIT */
    int32_t width;
    int32_t base;
    int32_t panel_row;
    uint8_t columns; /* a column_kind */
    uint8_t group;
    uint8_t lanes : 4;  /* in use */
    uint8_t folded : 4; /* one long row, split across all the lanes so that it pads no other; lanes is 1 */
    uint8_t mirrored;   /* how many of the first steps are mirrors */
    uint8_t row[LANES]; /* each lane's first row, counted from panel_row; an unused lane repeats lane 0 */
} slice;

/* Where a step finds its values, from the slice's first: lane l at low + l while that is within the same
 * LANES values as lane 0, and then at high + l. Each further row of the group is group * LANES values on. A
 * slice's mirrors follow its indices. */
typedef struct step_mirror {
    int32_t low, high;
} step_mirror;

/* The pattern of a block of consecutive rows. */
typedef struct sliced {
    int64_t first_row, rows;
    int64_t slice_count, index_bytes, value_count; /* with the padding */
    slice *slices;
    char *indices;
    int64_t bandwidth; /* the furthest that an entry lies from the diagonal */
    bool has_mirrors;
} sliced;

/* A bound on the distance of a slice's rows and columns from its panel_row. The exception is an empty row's
 * padding, which may be column 0. */
static inline int64_t sliced_reach(const sliced *pattern)
{
    return pattern->bandwidth + PANEL_ROWS;
}

MOPLA_INLINE const char *slice_indices(const sliced *pattern, const slice *s)
{
    return pattern->indices + (int64_t)s->index_start * INDEX_UNIT;
}

MOPLA_INLINE const step_mirror *slice_mirrors(const slice *s, const char *indices)
{
    return (const step_mirror *)((const int32_t *)indices + s->width);
}

MOPLA_INLINE int mirror_turn(step_mirror m)
{
    return (int)((uint32_t)m.low % LANES);
}

/* The column of one lane at one step, in a folded slice too. */
MOPLA_INLINE int64_t slice_column(const slice *s, const char *indices, int64_t step, int lane)
{
    return (int64_t)s->base +
           (s->columns == COLUMNS_STRIDED  ? ((const int32_t *)indices)[step] + lane * s->group
            : s->columns == COLUMNS_NARROW ? ((const uint16_t *)indices)[step * LANES + lane]
                                           : ((const int32_t *)indices)[step * LANES + lane]);
}

/* One row of a slice, entry by entry, for the code that does not work on whole steps. */
typedef struct slice_row {
    int64_t row, length;
    int64_t first_value, value_stride;
    const char *indices;
    int64_t base, index_stride;
    column_kind columns;
    int lane, mirrored;
    const step_mirror *mirrors;
    int64_t mirror_origin;
} slice_row;

MOPLA_INLINE slice_row slice_row_at(const sliced *pattern, const slice *s, int lane, int member)
{
    slice_row r;
    r.row = (int64_t)s->panel_row + s->row[lane] + member;
    r.length = s->folded ? (int64_t)s->width * LANES : s->width;
    r.first_value = ((int64_t)s->value_start + member) * LANES + lane;
    r.value_stride = s->folded ? 1 : s->group * LANES;
    r.columns = (column_kind)s->columns;
    r.lane = lane;
#ifdef __CUDACC__
    r.mirrored = 0;
#else
    r.mirrored = s->mirrored;
#endif
    r.mirrors = slice_mirrors(s, slice_indices(pattern, s));
    r.mirror_origin = ((int64_t)s->value_start + member * s->group) * LANES + lane;
    const bool strided = r.columns == COLUMNS_STRIDED;
    r.indices = slice_indices(pattern, s) + (strided ? 0 : r.columns == COLUMNS_NARROW ? 2 * lane : 4 * lane);
    r.base = s->base + (strided ? lane * s->group : 0);
    r.index_stride = strided || s->folded ? 1 : LANES;
    return r;
}

MOPLA_INLINE int64_t slice_row_column(const slice_row *r, int64_t k)
{
    if (r->columns == COLUMNS_NARROW)
        return r->base + ((const uint16_t *)r->indices)[k * r->index_stride];
    return r->base + ((const int32_t *)r->indices)[k * r->index_stride];
}

MOPLA_INLINE int64_t slice_row_value(const slice_row *r, int64_t k)
{
    if (k >= r->mirrored)
        return r->first_value + (k - r->mirrored) * r->value_stride;
    const step_mirror m = r->mirrors[k];
    return r->mirror_origin + (mirror_turn(m) + r->lane < LANES ? m.low : m.high);
}

/* A row's product with x, skipping its zeros. It is for a sum that came out as NaN, which may be only padding
 * times an entry of x that is not finite. */
MOPLA_INLINE double slice_row_sum_without_zeros(mopla_format format, int planes, const slice_row *r,
                                                const mopla_view *values, const double *x)
{
    double sum = 0;
    for (int64_t k = 0; k < r->length; k++) {
        const double value = mopla_load(format, planes, values, slice_row_value(r, k));
        sum += value != 0 ? value * x[slice_row_column(r, k)] : 0;
    }
    return sum;
}

/* The first entry whose column is not below `column`; the row's length if there is none. */
MOPLA_INLINE int64_t slice_row_find(const slice_row *r, int64_t column)
{
    int64_t low = 0, high = r->length;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (slice_row_column(r, middle) < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

#endif
