/* A pass over a matrix's exact entries, a row at a time, in any layout. Shared with the back ends. It serves
 * the checks of a solve, and is several times slower than a product. */
#ifndef MOPLA_SPARSE_MATRIX_ROW_PASS_H
#define MOPLA_SPARSE_MATRIX_ROW_PASS_H

#include "sparse/matrix/part.h"

/* Without x, a pass measures the rows; with x, it computes a residual. Any of the results may be NULL. */
typedef struct row_pass {
    const int32_t *places; /* where the part's rows are in the results, if not at their own numbers */
    const double *x;
    double *terms; /* += |A| |x|, or |A| times ones */

    double *largest; /* is raised to the largest magnitude in the row */
    double *share;   /* |diagonal| / largest; without a diagonal, |least entry| / largest */
    bool by_least;   /* the share is always the least entry's */
    double *inverse; /* 1 / diagonal; without a diagonal, 1 / largest */

    /* residual -= A x, as if in twice FP64's precision (Ogita, Rump and Oishi 2005). If `rest` is given, it
     * gets the rounding error of that result, indexed by the part's own rows. */
    double *residual, *rest;
} row_pass;

typedef struct row_totals {
    double terms, largest, least, diagonal;
    double high, low; /* the residual is their sum */
} row_totals;

MOPLA_INLINE int64_t row_pass_place(const row_pass *p, int64_t row)
{
    return p->places ? p->places[row] : row;
}

MOPLA_INLINE row_totals row_pass_begin(const row_pass *p, int64_t row)
{
    const row_totals t = {0, 0, INFINITY, 0, p->residual ? p->residual[row_pass_place(p, row)] : 0, 0};
    return t;
}

/* Add one entry to a row's totals. A zero may be padding, and counts as absent. */
MOPLA_INLINE void row_pass_take(const row_pass *p, row_totals *t, int64_t row, int64_t column, double value)
{
    if (value == 0)
        return;
    if (!p->x) {
        const double size = fabs(value);
        t->terms += size;
        t->largest = size > t->largest ? size : t->largest;
        t->least = size < t->least ? size : t->least;
        t->diagonal += column == row ? value : 0;
        return;
    }
    const double x = p->x[column], term = value * x, high = t->high - term, taken = t->high - high;
    t->low += ((t->high - (high + taken)) + (taken - term)) - fma(value, x, -term);
    t->high = high;
    t->terms += fabs(term);
}

MOPLA_INLINE void row_pass_end(const row_pass *p, const row_totals *t, int64_t row)
{
    const int64_t i = row_pass_place(p, row);
    if (p->terms)
        p->terms[i] += t->terms;
    if (p->residual)
        p->residual[i] = p->rest ? t->high : t->high + t->low;
    if (p->rest)
        p->rest[row] = t->low;
    if (!p->largest)
        return;
    const double largest = p->largest[i] = t->largest > p->largest[i] ? t->largest : p->largest[i];
    if (p->share)
        p->share[i] =
            t->terms == 0 ? 1 : (t->diagonal != 0 && !p->by_least ? fabs(t->diagonal) : t->least) / largest;
    if (p->inverse)
        p->inverse[i] = largest == 0 ? 1 : 1 / (t->diagonal != 0 ? t->diagonal : largest);
}

/* The number of work items in a part: the lanes of its slices, or else its rows. */
MOPLA_INLINE int64_t row_pass_items(const matrix_part *part)
{
    return part->layout == LAYOUT_SLICED  ? part->pattern.slice_count * LANES
           : part->layout == LAYOUT_TILED ? part->tiles.slice_count * LANES
           : part->layout == LAYOUT_RUNS  ? part->runs.rows
                                          : part->csr.rows;
}

MOPLA_INLINE void row_pass_lane(mopla_format format, int planes, const sliced *pattern,
                                const mopla_view *values, const row_pass *p, int64_t item)
{
    const slice *s = pattern->slices + item / LANES;
    const int lane = (int)(item % LANES);
    for (int member = 0; lane < s->lanes && member < s->group; member++) {
        const slice_row r = slice_row_at(pattern, s, lane, member);
        row_totals t = row_pass_begin(p, r.row);
        for (int64_t k = 0; k < r.length; k++)
            row_pass_take(p, &t, r.row, slice_row_column(&r, k),
                          mopla_load(format, planes, values, slice_row_value(&r, k)));
        row_pass_end(p, &t, r.row);
    }
}

MOPLA_INLINE void row_pass_tiled(mopla_format format, int planes, const tiled *pattern,
                                 const mopla_view *values, const row_pass *p, int64_t item)
{
    const tile_slice *s = pattern->slices + item / LANES;
    const row_tile *within = tile_with_slice(pattern, item / LANES);
    const int lane = (int)(item % LANES);
    for (int member = 0; lane < (int)s->lanes && member < (int)s->group; member++) {
        const tiled_row r = tiled_row_at(pattern, within, s, lane, member);
        row_totals t = row_pass_begin(p, r.row);
        for (int64_t k = 0; k < r.length; k++)
            row_pass_take(p, &t, r.row, tiled_row_column(pattern, &r, k),
                          tiled_row_value(format, planes, values, &r, k));
        row_pass_end(p, &t, r.row);
    }
}

MOPLA_INLINE void row_pass_runs(mopla_format format, int planes, const run_pattern *runs,
                                const mopla_view *values, const row_pass *p, int64_t item)
{
    const int64_t row = runs->first_row + item, block = item / LANES;
    const int lane = (int)(item % LANES);
    row_totals t = row_pass_begin(p, row);
    for (int k = 0; k < runs->quads + runs->singles; k++) {
        const run_piece *piece = runs->pieces + k;
        const int64_t column =
            piece->base + run_index(piece, runs->indices + block * runs->block_index_bytes, lane);
        const int64_t at = block * LANES * run_width(runs) + run_value_place(runs, k, lane);
        for (int i = 0; i < (k < runs->quads ? QUAD : 1); i++)
            row_pass_take(p, &t, row, column + i, mopla_load(format, planes, values, at + i));
    }
    row_pass_end(p, &t, row);
}

MOPLA_INLINE void row_pass_csr(const csr_view *A, const row_pass *p, int64_t row)
{
    row_totals t = row_pass_begin(p, row);
    for (int64_t e = csr_start(A, row), end = csr_start(A, row + 1); e < end; e++)
        row_pass_take(p, &t, row, csr_column(A, e), A->value[e]);
    row_pass_end(p, &t, row);
}

/* Do one work item. `format` and `planes` are those of the part's exact values. */
MOPLA_INLINE void row_pass_item(mopla_format format, int planes, const matrix_part *part, const row_pass *p,
                                int64_t item)
{
    if (part->layout == LAYOUT_SLICED)
        row_pass_lane(format, planes, &part->pattern, &part->values.exact, p, item);
    else if (part->layout == LAYOUT_TILED)
        row_pass_tiled(format, planes, &part->tiles, &part->values.exact, p, item);
    else if (part->layout == LAYOUT_RUNS)
        row_pass_runs(format, planes, &part->runs, &part->values.exact, p, item);
    else
        row_pass_csr(&part->csr, p, item);
}

#endif
