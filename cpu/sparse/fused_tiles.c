/* The fused product over a reordered matrix. A tile sums its terms of A' u by local index, and then adds each
 * sum to its column once. */
#include "cpu/sparse/fused.h"
#include "cpu/sparse/tiles.h"

static int64_t work(const matrix_part *part)
{
    return tiled_work(&part->tiles);
}

static int64_t unit_at(const matrix_part *part, int64_t done)
{
    return tile_after(&part->tiles, done);
}

static int64_t column_of(const tiled *pattern, const row_tile *t, int64_t local)
{
    const int rows = tile_rows_of(t);
    return tiled_place(pattern,
                       local < rows ? t->first_row + local : pattern->halos[t->first_halo + local - rows]);
}

static void reach(const unit_range *units, column_span windows[WINDOWS])
{
    const tiled *pattern = &units->part->tiles;
    for (const row_tile *t = pattern->tiles + units->begin; t < pattern->tiles + units->end; t++)
        for (int64_t local = 0; local < tile_rows_of(t) + tile_halo_count(t); local++)
            span_include(&windows[0], column_of(pattern, t, local), column_of(pattern, t, local) + 1);
}

static double fused_long_row(const tiled *pattern, const mopla_view *values, const row_tile *t,
                             const fused_product *s, double *Atu)
{
    const tile_slice *only = pattern->slices + t->first_slice;
    const tiled_row r = tiled_row_at(pattern, t, only, 0, 0);
    double squares = 0;
    const double u = fused_row(s, s->x ? ISA_NAME(cpu_tiled_row_sum)(pattern, values, t, only, 0, s->x) : 0,
                               r.row, &squares);
    for (int64_t k = 0; k < r.length && s->Atu; k++) {
        const double value = tiled_row_value(values->format, values->planes, values, &r, k);
        Atu[tiled_row_column(pattern, &r, k)] += value != 0 ? fused_term(s, value, u) : 0;
    }
    return squares;
}

/* One row of each lane. A zero counts as absent, so that padding carries no NaN. */
MOPLA_INLINE double fused_member(mopla_format format, int planes, const tiled *pattern,
                                 const mopla_view *values, const row_tile *t, const tile_slice *here,
                                 int member, const fused_product *s, const double *x, double *sums)
{
    const uint8_t *indices = tile_slice_indices(pattern, here);
    const int64_t first = ((int64_t)here->value_start + member) * LANES, stride = here->group * LANES,
                  width = here->width;
    int64_t at[LANES];
    double u[LANES], squares = 0, entries[LANES];
    vec sum = vec_splat(0);
    for (int64_t step = 0; step < width && s->x; step++) {
        local_offsets(indices + step * STEP_INDEX_BYTES, at);
        sum = vec_fma(vec_read(format, planes, values, first + step * stride), vec_gather(x, at), sum);
    }
    vec_store(u, sum);
    for (int lane = 0; lane < LANES; lane++) {
        const int i = lane * here->group + member;
        if (lane < here->lanes && isnan(u[lane]))
            u[lane] = ISA_NAME(cpu_tiled_row_sum)(pattern, values, t, here, i, s->x);
        u[lane] = lane < here->lanes
                      ? fused_row(s, u[lane], tiled_place(pattern, t->first_row + here->row + i), &squares)
                      : 0;
    }
    for (int64_t step = 0; step < width && s->Atu; step++) {
        const vec value = vec_read(format, planes, values, first + step * stride);
        local_offsets(indices + step * STEP_INDEX_BYTES, at);
        if (isfinite(squares)) {
            vec_scatter_add(sums, at, vec_fused_term(s->squared, value, vec_load(u)));
            continue;
        }
        vec_store(entries, value);
        for (int lane = 0; lane < LANES; lane++)
            sums[local_index(indices, step, lane)] +=
                entries[lane] != 0 ? fused_term(s, entries[lane], u[lane]) : 0;
    }
    return squares;
}

static double fused_tile(const tiled *pattern, const mopla_view *values, const row_tile *t,
                         const fused_product *s, double *Atu)
{
    const int64_t count = tile_rows_of(t) + tile_halo_count(t);
    double x[TILE_COLUMNS], sums[TILE_COLUMNS], squares = 0;
    for (int64_t local = 0; local < count; local++) {
        x[local] = s->x ? s->x[column_of(pattern, t, local)] : 0;
        sums[local] = 0;
    }
    for (const tile_slice *here = pattern->slices + t->first_slice; here < pattern->slices + t[1].first_slice;
         here++)
        for (int member = 0; member < here->group; member++)
            DISPATCH_COMMON(values, squares += fused_member, pattern, values, t, here, member, s, x, sums);
    for (int64_t local = 0; local < count && s->Atu; local++)
        Atu[column_of(pattern, t, local)] += sums[local];
    return squares;
}

static double run(const unit_range *units, const mopla_view *values, const fused_product *s,
                  double *const Atu_windows[WINDOWS])
{
    const tiled *pattern = &units->part->tiles;
    double squares = 0;
    for (const row_tile *t = pattern->tiles + units->begin; t < pattern->tiles + units->end; t++)
        squares += (pattern->slices[t->first_slice].folded ? fused_long_row : fused_tile)(pattern, values, t,
                                                                                          s, Atu_windows[0]);
    return squares;
}

const layout_kernels ISA_NAME(tiled_layout) = {work, unit_at, reach, run};
