/* A tile: a block of a dense matrix, stored by columns. */
#ifndef MOPLA_CORE_OPERATOR_TILE_H
#define MOPLA_CORE_OPERATOR_TILE_H

#include <mopla/codec.h>

typedef struct tile {
    void *data;
    int64_t leading;
    int rows, cols;
    mopla_format format;
    double scale; /* a power of two: value = decoded code * scale. 1 unless the format is a scaled one */
} tile;

MOPLA_INLINE tile tile_of_doubles(const double *data, int64_t rows, int64_t cols, int64_t leading)
{
    const tile t = {(void *)data, leading, (int)rows, (int)cols, MOPLA_FP64, 1};
    return t;
}

MOPLA_INLINE tile tile_part(tile t, int64_t first_row, int64_t first_col, int64_t rows, int64_t cols)
{
    t.data = (char *)t.data + (first_row + first_col * t.leading) * mopla_codec_bytes(t.format);
    t.rows = (int)rows;
    t.cols = (int)cols;
    return t;
}

/* The bytes that the tile spans, with the gaps between its columns. */
static inline size_t tile_extent(const tile *t)
{
    return (size_t)t->leading * (size_t)t->cols * (size_t)mopla_codec_bytes(t->format);
}

MOPLA_INLINE mopla_view tile_column(const tile *t, int64_t col)
{
    const mopla_view view = {sizeof view, t->format, 1, 0, t->scale, tile_part(*t, 0, col, t->rows, 1).data};
    return view;
}

#endif
