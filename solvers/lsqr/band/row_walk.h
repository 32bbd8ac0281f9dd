/* The walks over A's rows that make the band. A back end includes this after defining WALK_INLINE for its
 * functions, and WALK_ADD(sum, term), which is atomic if its threads share their sums. */
#ifndef MOPLA_SOLVERS_LSQR_BAND_ROW_WALK_H
#define MOPLA_SOLVERS_LSQR_BAND_ROW_WALK_H

#include "solvers/lsqr/band/kernels.h"
#include "sparse/matrix/part_row.h"

/* The run that is being read. */
typedef struct open_run {
    int64_t next_column;
    int length;
    double *values;
} open_run;

WALK_INLINE void run_extend(walk_stage stage, const row_walk *w, open_run *run, int64_t column, double value,
                            double *sums)
{
    if (value == 0)
        return;
    const int before = column == run->next_column && run->length < w->width ? run->length : 0;
    if (stage == WALK_SURVEY) {
        WALK_ADD(sums[before], before + 1.0);
        if (before > 0)
            WALK_ADD(sums[before - 1], -1.0 * before);
    } else {
        for (int k = 0; k < before; k++)
            WALK_ADD(sums[column * w->width + before - k], value * run->values[k]);
        run->values[before] = value;
    }
    run->length = before + 1;
    run->next_column = column + 1;
}

/* run_extend for a quad that begins a run. */
WALK_INLINE void run_begin_quad(const row_walk *w, open_run *run, int64_t column, const double quad[QUAD],
                                double *sums)
{
    for (int i = 0; i < QUAD; i++) {
        for (int k = 0; k < i; k++)
            WALK_ADD(sums[(column + i) * w->width + i - k], quad[i] * quad[k]);
        run->values[i] = quad[i];
    }
    run->length = QUAD;
    run->next_column = column + QUAD;
}

/* For a row with more than long_length places. True if it was copied. */
WALK_INLINE bool walk_long_row(part_layout layout, const matrix_part *part, const mopla_view *values,
                               const row_walk *w, const part_row *r, double scale)
{
    int slot = 0;
    while (slot < w->long_count && w->long_rows[slot] != r->row)
        slot++;
    const bool copies = slot < w->long_count;
    int64_t entries = 0;
    for (int64_t k = 0; k < r->stretches && (copies || w->stage == WALK_SURVEY); k++) {
        const row_stretch s = part_row_stretch(layout, part, r, k);
        const double value = scale * mopla_load(values->format, values->planes, values, s.first_value);
        entries += value != 0;
        if (copies)
            w->copied[slot * w->cols + s.column] += value;
    }
    if (w->stage == WALK_SURVEY)
        w->lengths[r->row] = (double)entries;
    return copies;
}

/* Do one of row_pass_items. The first four arguments should be constants. */
WALK_INLINE void walk_item(mopla_format format, int planes, walk_stage stage, part_layout layout,
                           const matrix_part *part, const mopla_view *values, const row_walk *w, int64_t item,
                           double room[WIDEST_BAND], double *sums)
{
    for (int member = 0; member < part_item_rows(layout, part, item); member++) {
        part_row r;
        part_row_at(layout, part, item, member, &r);
        const double scale = w->roots ? w->scale * w->roots[r.row] : w->scale;
        if (layout != LAYOUT_RUNS && r.stretches > w->long_length &&
            walk_long_row(layout, part, values, w, &r, scale))
            continue;
        if (stage == WALK_SURVEY ? r.row % w->stride != 0 : w->width == 1)
            continue;
        open_run run = {0, 0, room};
        for (int64_t k = 0; k < r.stretches; k++) {
            const row_stretch s = part_row_stretch(layout, part, &r, k);
            double quad[QUAD];
            if (stage == WALK_GATHER && s.length == QUAD && w->width >= QUAD && s.column != run.next_column) {
                for (int i = 0; i < QUAD; i++)
                    quad[i] = scale * mopla_load(format, planes, values, s.first_value + i);
                run_begin_quad(w, &run, s.column, quad, sums);
                continue;
            }
            for (int i = 0; i < s.length; i++)
                run_extend(stage, w, &run, s.column + i,
                           scale * mopla_load(format, planes, values, s.first_value + i), sums);
        }
    }
}

#endif
