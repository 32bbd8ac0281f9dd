/* One row of a part, read in the order in which it was given. Shared with the back ends. A kernel that passes
 * a constant layout gets the code for that one alone. Tiles are not offered. */
#ifndef MOPLA_SPARSE_MATRIX_PART_ROW_H
#define MOPLA_SPARSE_MATRIX_PART_ROW_H

#include "core/kernels.h"
#include "sparse/matrix/row_pass.h"

typedef struct part_row {
    int64_t row, stretches;
    int64_t first_value;
    slice_row sliced;
    const char *indices; /* of a block of runs */
    int lane;
} part_row;

/* Entries of a row that are adjacent both as columns and as stored values. Zeros may be padding. */
typedef struct row_stretch {
    int64_t column, first_value;
    int length;
} row_stretch;

/* The rows in one of row_pass_items. */
MOPLA_INLINE int part_item_rows(part_layout layout, const matrix_part *part, int64_t item)
{
    if (layout != LAYOUT_SLICED)
        return 1;
    const slice *s = part->pattern.slices + item / LANES;
    return item % LANES < s->lanes ? s->group : 0;
}

MOPLA_INLINE void part_row_at(part_layout layout, const matrix_part *part, int64_t item, int member,
                              part_row *r)
{
    r->lane = (int)(item % LANES);
    if (layout == LAYOUT_SLICED) {
        r->sliced = slice_row_at(&part->pattern, part->pattern.slices + item / LANES, r->lane, member);
        r->row = r->sliced.row;
        r->stretches = r->sliced.length;
    } else if (layout == LAYOUT_RUNS) {
        r->row = part->runs.first_row + item;
        r->stretches = part->runs.quads + part->runs.singles;
        r->first_value = item / LANES * LANES * run_width(&part->runs);
        r->indices = part->runs.indices + item / LANES * part->runs.block_index_bytes;
    } else {
        r->row = item;
        r->first_value = csr_start(&part->csr, item);
        r->stretches = csr_start(&part->csr, item + 1) - r->first_value;
    }
}

MOPLA_INLINE row_stretch part_row_stretch(part_layout layout, const matrix_part *part, const part_row *r,
                                          int64_t k)
{
    row_stretch s = {0, 0, 1};
    if (layout == LAYOUT_SLICED) {
        s.column = slice_row_column(&r->sliced, k);
        s.first_value = slice_row_value(&r->sliced, k);
    } else if (layout == LAYOUT_RUNS) {
        const int piece = part->runs.pieces[k].in_order;
        s.column = part->runs.pieces[piece].base + run_index(part->runs.pieces + piece, r->indices, r->lane);
        s.first_value = r->first_value + run_value_place(&part->runs, piece, r->lane);
        s.length = piece < part->runs.quads ? QUAD : 1;
    } else {
        s.column = csr_column(&part->csr, r->first_value + k);
        s.first_value = r->first_value + k;
    }
    return s;
}

MOPLA_INLINE mopla_view part_exact_values(const matrix_part *part)
{
    return part->layout == LAYOUT_CSR ? view_of_doubles(part->csr.value) : part->values.exact;
}

/* Call kernel(format, planes, layout, arguments...) with constants, for a part that is not tiled. Only the
 * usual formats of exact values have a copy of their own. */
#define DISPATCH_PART(part, kernel, ...)                                             \
    do {                                                                             \
        const mopla_view *exact = &(part)->values.exact;                             \
        if ((part)->layout == LAYOUT_CSR) {                                          \
            kernel(MOPLA_FP64, 1, LAYOUT_CSR, __VA_ARGS__);                          \
        } else if ((part)->layout == LAYOUT_RUNS) {                                  \
            DISPATCH_CASE(exact, MOPLA_FP64, 1, kernel, LAYOUT_RUNS, __VA_ARGS__)    \
            DISPATCH_CASE(exact, MOPLA_SEG32, 2, kernel, LAYOUT_RUNS, __VA_ARGS__)   \
            kernel(FORMAT_AT_RUN_TIME, exact->planes, LAYOUT_RUNS, __VA_ARGS__);     \
        } else if ((part)->layout == LAYOUT_SLICED) {                                \
            DISPATCH_CASE(exact, MOPLA_FP64, 1, kernel, LAYOUT_SLICED, __VA_ARGS__)  \
            DISPATCH_CASE(exact, MOPLA_SEG32, 2, kernel, LAYOUT_SLICED, __VA_ARGS__) \
            kernel(FORMAT_AT_RUN_TIME, exact->planes, LAYOUT_SLICED, __VA_ARGS__);   \
        }                                                                            \
    } while (0)

#endif
