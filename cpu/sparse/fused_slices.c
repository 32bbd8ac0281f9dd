/* The fused product over the packed matrix. A slice is walked twice, the second time from the cache. */
#include "cpu/sparse/fused.h"
#include "cpu/sparse/slices.h"

typedef struct slices_job {
    sliced pattern;
    mopla_view values;
    fused_product s;
    double *Atu;
} slices_job;

static int64_t work(const matrix_part *part)
{
    return sliced_work(&part->pattern);
}

static int64_t unit_at(const matrix_part *part, int64_t done)
{
    return slice_at(&part->pattern, done);
}

/* Columns never fall along a lane. */
static void reach(const unit_range *units, column_span windows[WINDOWS])
{
    const sliced *pattern = &units->part->pattern;
    for (const slice *s = pattern->slices + units->begin; s < pattern->slices + units->end; s++)
        for (int lane = 0; lane < LANES && s->width > 0; lane++)
            span_include(&windows[0], slice_column(s, slice_indices(pattern, s), 0, lane),
                         slice_column(s, slice_indices(pattern, s), s->width - 1, lane) + 1);
}

MOPLA_INLINE bool has_adjacent_rows(const slice *s)
{
    uint64_t rows;
    memcpy(&rows, s->row, sizeof rows);
    return rows == s->row[0] * 0x0101010101010101u + 0x0706050403020100u;
}

/* Turn the slice's sums into its u, by member and lane, and return their squares. */
__attribute__((noinline)) static double finish_rows(const slices_job *job, const slice *s, double u[][LANES])
{
    const fused_product w = job->s;
    double squares = 0;
    if (s->folded)
        u[0][0] = vec_sum(vec_load(u[0]));
    for (int member = 0, lanes = s->lanes; member < s->group; member++) {
        for (int lane = 0; lane < lanes; lane++) {
            const int64_t row = (int64_t)s->panel_row + s->row[lane] + member;
            double sum = u[member][lane];
            if (isnan(sum)) {
                const slice_row r = slice_row_at(&job->pattern, s, lane, member);
                sum = slice_row_sum_without_zeros(job->values.format, job->values.planes, &r, &job->values,
                                                  w.x);
            }
            u[member][lane] = fused_row(&w, sum, row, &squares);
        }
        for (int lane = lanes; lane < LANES; lane++)
            u[member][lane] = s->folded ? u[0][0] : 0;
    }
    return squares;
}

/* For a u that may not be finite, which a zero must not carry into Atu. */
__attribute__((noinline, cold)) static void scatter_without_zeros(const slices_job *job, const slice *s,
                                                                  double u[][LANES])
{
    for (int i = 0; i < s->lanes * s->group; i++) {
        const slice_row r = slice_row_at(&job->pattern, s, i / s->group, i % s->group);
        for (int64_t k = 0; k < r.length; k++) {
            const double value =
                mopla_load(job->values.format, job->values.planes, &job->values, slice_row_value(&r, k));
            if (value != 0)
                job->Atu[slice_row_column(&r, k)] +=
                    fused_term(&job->s, value, u[i % s->group][i / s->group]);
        }
    }
}

/* Symmetric matrices are seldom swept, so one copy serves all formats. */
__attribute__((noinline)) static vec read_any_mirror(const mopla_view *values, const slice *s,
                                                     const char *indices, int64_t step, int member)
{
    return read_mirror(FORMAT_AT_RUN_TIME, values->planes, s->group, values, (int64_t)s->value_start * LANES,
                       slice_mirrors(s, indices)[step], member);
}

MOPLA_INLINE vec read_step(mopla_format format, int planes, int64_t mirrored, int64_t first, int group,
                           const mopla_view *values, const slice *s, const char *indices, int64_t step,
                           int member)
{
    if (step < mirrored)
        return read_any_mirror(values, s, indices, step, member);
    return vec_read(format, planes, values, first + ((step - mirrored) * group + member) * LANES);
}

MOPLA_INLINE double fused_slice(mopla_format format, int planes, column_kind columns, int group,
                                const slices_job *job, const mopla_view *values, const slice *s)
{
    const char *indices = slice_indices(&job->pattern, s);
    const int64_t first = (int64_t)s->value_start * LANES, width = s->width,
                  mirrored = columns == COLUMNS_STRIDED ? s->mirrored : 0;
    const double *x = bytes_on(job->s.x, s->base * (int64_t)sizeof *x);
    vec sums[MAX_GROUP] = {vec_splat(0), vec_splat(0), vec_splat(0)};
    for (int64_t step = 0, at = first, steps = job->s.x ? width : 0; step < steps; step++) {
        if (columns != COLUMNS_STRIDED)
            __builtin_prefetch(
                bytes_on(indices, step * LANES * (columns == COLUMNS_WIDE ? 4 : 2) + STREAM_AHEAD));
        const vec operand = load_x(columns, group, indices, step, x);
        for (int member = 0; member < group; member++, at += LANES) {
            __builtin_prefetch(bytes_on(code_address(format, values->data, at), STREAM_AHEAD));
            sums[member] =
                vec_fma(read_step(format, planes, mirrored, first, group, values, s, indices, step, member),
                        operand, sums[member]);
        }
    }
    double u[MAX_GROUP][LANES];
    double squares;
    if (group == 1 && has_adjacent_rows(s) && job->s.from && job->s.keep != 0 && !vec_has_nan(sums[0])) {
        vec lane_squares = vec_splat(0);
        vec_store(u[0], vec_fused_rows(&job->s, (int64_t)s->panel_row + s->row[0], sums[0], &lane_squares));
        squares = vec_sum(lane_squares);
    } else {
        for (int member = 0; member < group; member++)
            vec_store(u[member], sums[member]);
        squares = finish_rows(job, s, u);
    }
    if (!job->s.Atu)
        return squares;
    if (!isfinite(squares)) {
        scatter_without_zeros(job, s, u);
        return squares;
    }
    const bool squared = job->s.squared;
    double *Atu = bytes_on(job->Atu, s->base * (int64_t)sizeof *Atu);
    for (int64_t step = 0; step < width; step++) {
        vec terms = vec_fused_term(
            squared, read_step(format, planes, mirrored, first, group, values, s, indices, step, 0),
            vec_load(u[0]));
        for (int member = 1; member < group; member++)
            terms = vec_add(terms, vec_fused_term(squared,
                                                  read_step(format, planes, mirrored, first, group, values, s,
                                                            indices, step, member),
                                                  vec_load(u[member])));
        double *origin = Atu + step_origin(columns, indices, step);
        int64_t offsets[LANES];
        step_offsets(columns, group, indices, step, offsets);
        if (columns == COLUMNS_STRIDED && group == 1)
            vec_store(origin, vec_add(vec_load(origin), terms));
        else if (columns != COLUMNS_STRIDED && offsets[0] == offsets[LANES - 1] && are_alike(offsets))
            origin[offsets[0]] += vec_sum(terms); /* eight updates would each wait for the last */
        else
            vec_scatter_add(origin, offsets, terms);
    }
    return squares;
}

MOPLA_INLINE double fused_by_columns(mopla_format format, int planes, int group, const slices_job *job,
                                     const mopla_view *values, const slice *s)
{
    return s->columns == COLUMNS_STRIDED ? fused_slice(format, planes, COLUMNS_STRIDED, group, job, values, s)
           : s->columns == COLUMNS_NARROW ? fused_slice(format, planes, COLUMNS_NARROW, group, job, values, s)
                                          : fused_slice(format, planes, COLUMNS_WIDE, group, job, values, s);
}

MOPLA_INLINE double fused_slices(mopla_format format, int planes, const slices_job *job,
                                 const unit_range *units)
{
    const mopla_view values = job->values;
    double squares = 0;
    for (const slice *s = job->pattern.slices + units->begin; s < job->pattern.slices + units->end; s++)
        squares += s->group == 1
                       ? fused_by_columns(format, planes, 1, job, &values, s)
                       : fused_by_columns(format, planes, s->group == 2 ? 2 : MAX_GROUP, job, &values, s);
    return squares;
}

static double run(const unit_range *units, const mopla_view *values, const fused_product *s,
                  double *const Atu_windows[WINDOWS])
{
    const slices_job job = {units->part->pattern, *values, *s, Atu_windows[0]};
    double squares;
    DISPATCH_COMMON(values, squares = fused_slices, &job, units);
    return squares;
}

const layout_kernels ISA_NAME(sliced_layout) = {work, unit_at, reach, run};
