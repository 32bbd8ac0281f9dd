/* The layout of a reordered matrix, shared with the back ends.
 *
 * The unknowns have an internal numbering, in which a tile is a range of rows that are close together in the
 * matrix's graph. A tile reads at most TILE_COLUMNS entries of x: those of its own rows, and then its halo. A
 * product copies them to a small buffer, which 12-bit local indices address.
 *
 * A tile's rows are cut into slices, with lanes, groups and steps as in sparse/sliced/sliced.h. The lanes of
 * a slice are consecutive rows. A row's entries are in the order of the caller's columns.
 *
 * A row of more than LONG_ROW entries is a tile by itself, with one folded slice. Its halo lists its columns.
 */
#ifndef MOPLA_SPARSE_TILED_TILED_H
#define MOPLA_SPARSE_TILED_TILED_H

#include "sparse/sliced/sliced.h"

enum {
    LOCAL_BITS = 12,
    TILE_COLUMNS = 1 << LOCAL_BITS,
    STEP_INDEX_BYTES = LANES * LOCAL_BITS / 8, /* the lanes' local indices, from the lowest bits up */
    LONG_ROW = 1024
};

/* A tile ends where the next begins. */
typedef struct row_tile {
    int64_t first_halo;
    int32_t first_row, first_slice;
} row_tile;

typedef struct tile_slice {
    uint32_t value_start; /* in units of LANES values */
    uint32_t index_start; /* in steps */
    uint32_t row : LOCAL_BITS,
                   width : 11,
                   group : 2,
                   lanes : 4,
                   folded : 1; /* row counts from the tile's first */
} tile_slice;

typedef struct tiled {
    int64_t rows, tile_count, slice_count, halo_count, step_count, value_count;
    row_tile *tiles; /* and one more, for the end */
    tile_slice *slices;
    int32_t *halos; /* internal numbers */
    uint8_t *indices;
    /* The caller's number of each internal row. If this is NULL, the vectors are in the internal numbering.
     */
    int32_t *order;
} tiled;

/* Where an internal row or column is in the vectors. */
MOPLA_INLINE int64_t tiled_place(const tiled *pattern, int64_t internal)
{
    return pattern->order ? pattern->order[internal] : internal;
}

MOPLA_INLINE int tile_rows_of(const row_tile *t)
{
    return t[1].first_row - t->first_row;
}

MOPLA_INLINE int64_t tile_halo_count(const row_tile *t)
{
    return t[1].first_halo - t->first_halo;
}

MOPLA_INLINE const row_tile *tile_with_slice(const tiled *pattern, int64_t slice_number)
{
    const row_tile *t = pattern->tiles;
    for (int64_t left = pattern->tile_count; left > 1; left -= left / 2)
        t += t[left / 2].first_slice <= slice_number ? left / 2 : 0;
    return t;
}

MOPLA_INLINE const uint8_t *tile_slice_indices(const tiled *pattern, const tile_slice *s)
{
    return pattern->indices + (int64_t)s->index_start * STEP_INDEX_BYTES;
}

MOPLA_INLINE int local_index(const uint8_t *indices, int64_t step, int lane)
{
    const uint8_t *pair = indices + step * STEP_INDEX_BYTES + lane * LOCAL_BITS / 8;
    return (pair[0] | pair[1] << 8) >> lane % 2 * 4 & (TILE_COLUMNS - 1);
}

/* One row of a tile, entry by entry, for the code that does not work on whole steps. */
typedef struct tiled_row {
    int64_t internal, row; /* its internal number, and its place in the vectors */
    int64_t length, first_value, value_stride;
    const uint8_t *indices; /* NULL for a long row */
    const int32_t *halo;
    int32_t first_row, rows; /* of the tile */
    int lane;
} tiled_row;

MOPLA_INLINE tiled_row tiled_row_at(const tiled *pattern, const row_tile *t, const tile_slice *s, int lane,
                                    int member)
{
    tiled_row r;
    r.internal = t->first_row + s->row + lane * s->group + member;
    r.row = tiled_place(pattern, r.internal);
    r.length = s->folded ? tile_halo_count(t) : s->width;
    r.first_value = ((int64_t)s->value_start + member) * LANES + lane;
    r.value_stride = s->folded ? 1 : s->group * LANES;
    r.indices = s->folded ? NULL : tile_slice_indices(pattern, s);
    r.halo = pattern->halos + t->first_halo;
    r.first_row = t->first_row;
    r.rows = tile_rows_of(t);
    r.lane = lane;
    return r;
}

/* The place in x of the row's entry k. */
MOPLA_INLINE int64_t tiled_row_column(const tiled *pattern, const tiled_row *r, int64_t k)
{
    const int64_t local = r->indices ? local_index(r->indices, k, r->lane) : r->rows + k;
    return tiled_place(pattern, local < r->rows ? r->first_row + local : r->halo[local - r->rows]);
}

MOPLA_INLINE double tiled_row_value(mopla_format format, int planes, const mopla_view *values,
                                    const tiled_row *r, int64_t k)
{
    return mopla_load(format, planes, values, r->first_value + k * r->value_stride);
}

/* The product with x of entries first, first + stride, ... of a row. It skips zeros, which may be padding. */
MOPLA_INLINE double tiled_row_sum(mopla_format format, int planes, const tiled *pattern,
                                  const mopla_view *values, const tiled_row *r, const double *x, int first,
                                  int stride)
{
    double sum = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 1
#endif
    for (int64_t k = first; k < r->length; k += stride) {
        const double value = tiled_row_value(format, planes, values, r, k);
        sum = value != 0 ? fma(value, x[tiled_row_column(pattern, r, k)], sum) : sum;
    }
    return sum;
}

#endif
