#include "sparse/values.h"

#include <inttypes.h>

#include "accessor/array.h"
#include "core/memory.h"
#include "core/parallel.h"

static matrix_values plan_segments(const survey *s, mopla_format reading)
{
    matrix_values plan = {.exact = view_segmented(reading == MOPLA_SEG32 ? 2 : 4, 0)};
    plan.narrow = plan.exact;
    if (survey_heads_fit(s, plan.exact.format))
        view_narrow_to(&plan.narrow, reading);
    return plan;
}

mopla_status values_plan(mopla_context *ctx, const mopla_sparse_options *options, const survey *s,
                         int64_t entries, matrix_values *plan)
{
    const bool automatic = options->storage == MOPLA_AUTO;
    const mopla_format format = automatic ? survey_exact_format(s) : options->storage;
    const bool alone = options->discard_exact || survey_is_exact(s, format);
    if (automatic && format == MOPLA_FP64 && entries * (int64_t)sizeof(double) >= options->cache_bytes) {
        *plan = plan_segments(s, MOPLA_SEG32);
    } else if (!alone && !mopla_codec_is_scaled(format)) {
        *plan = plan_segments(s, format);
    } else {
        *plan = (matrix_values){.copied = !alone, .rounded = alone && !survey_is_exact(s, format)};
        PASS(plan_packing(ctx, s, 0, format, 0, &plan->narrow));
        plan->exact = alone ? plan->narrow : view_packed(MOPLA_FP64, 0, 1);
    }
    return MOPLA_OK;
}

static matrix_values sized_for(const matrix_values *plan, int64_t count)
{
    matrix_values values = *plan;
    values.exact.plane_stride = values.narrow.plane_stride = view_packed(MOPLA_FP64, count, 1).plane_stride;
    return values;
}

void values_release(mopla_context *ctx, matrix_values *values)
{
    device_release(ctx, values->exact.data);
    device_release(ctx, values->copied ? values->narrow.data : NULL);
    *values = (matrix_values){0};
}

/* The first of the row's entries that the pattern lacks, or -1. */
MOPLA_INLINE int64_t pack_row(mopla_format format, int planes, const mopla_view *view, const slice_row *r,
                              const row_run *run)
{
    const csr_rows *A = run->rows;
    const int64_t row = r->row - run->first_row, end = A->start[row + 1];
    const int32_t *column = A->column;
    const double *value = A->value;
    int64_t e = A->start[row];
    for (int64_t k = 0; k < r->length && e < end; k++)
        if (slice_row_column(r, k) == column[e])
            mopla_store(format, planes, view, slice_row_value(r, k), value[e++]);
    return e < end ? e : -1;
}

typedef struct pack_job {
    const sliced *pattern;
    const row_run *run;
    mopla_view view;
} pack_job;

MOPLA_INLINE void pack_slices(mopla_format format, int planes, const pack_job *job, int64_t begin,
                              int64_t end, int64_t *stray)
{
    const mopla_view view = job->view;
    format = format_for(format, &view);
    const int64_t step_bytes = LANES * mopla_codec_bytes(format);
    for (int64_t i = begin; i < end && *stray < 0; i++) {
        const slice s = job->pattern->slices[i];
        for (int plane = 0; plane < planes; plane++)
            memset((char *)view.data + (plane * view.plane_stride / LANES + s.value_start) * step_bytes, 0,
                   (size_t)(step_bytes * s.width * s.group));
        for (int lane = 0; lane < s.lanes; lane++)
            for (int member = 0; member < s.group; member++) {
                const slice_row r = slice_row_at(job->pattern, &s, lane, member);
                *stray = max64(*stray, pack_row(format, planes, &view, &r, job->run));
            }
    }
}

static int64_t pack_task(const void *data, int64_t begin, int64_t end)
{
    const pack_job *job = data;
    int64_t stray = -1;
    DISPATCH_COMMON(&job->view, pack_slices, job, begin, end, &stray);
    return stray;
}

static mopla_status refuse_stray(mopla_context *ctx, const row_run *run, int64_t entry)
{
    int64_t row = 0;
    while (run->rows->start[row + 1] <= entry)
        row++;
    return INVALID(ctx, "row %" PRId64 ", column %d is not in the matrix's pattern", run->first_row + row + 1,
                   run->rows->column[entry] + 1);
}

static mopla_status pack_view(mopla_context *ctx, const sliced *pattern, const row_run *run, mopla_view *view)
{
    char *data;
    PASS(HOST_NEW(ctx, view_bytes(view), &data));
    pack_job job = {pattern, run, *view};
    job.view.data = data;
    const int64_t stray = parallel_find(ctx, pattern->slice_count, 64, pack_task, &job);
    if (stray >= 0) {
        host_release(ctx, data);
        return refuse_stray(ctx, run, stray);
    }
    PASS(MOVE_TO_DEVICE(ctx, view_bytes(view), &data));
    view->data = data;
    return MOPLA_OK;
}

mopla_status values_pack(mopla_context *ctx, const matrix_values *plan, const sliced *pattern,
                         const row_run *run, matrix_values *values)
{
    *values = sized_for(plan, pattern->value_count);
    PASS(pack_view(ctx, pattern, run, &values->exact));
    if (values->copied)
        return pack_view(ctx, pattern, run, &values->narrow);
    values->narrow.data = values->exact.data;
    return MOPLA_OK;
}

static bool same_encoding(const mopla_view *a, const mopla_view *b)
{
    return a->format == b->format && a->planes == b->planes && a->scale == b->scale;
}

static mopla_status repack_view(mopla_context *ctx, int64_t count, const double *wide, mopla_view *view)
{
    view->data = device_allocate(ctx, view_bytes(view), 1);
    if (!view->data)
        return MOPLA_OUT_OF_MEMORY;
    ctx->backend->vector->pack(ctx, count, wide, view);
    return MOPLA_OK;
}

mopla_status values_convert(mopla_context *ctx, const matrix_values *plan, int64_t count,
                            matrix_values *values)
{
    values->rounded = plan->rounded;
    if (same_encoding(&plan->exact, &values->exact) && same_encoding(&plan->narrow, &values->narrow))
        return MOPLA_OK;
    mopla_status status;
    matrix_values other = sized_for(plan, count);
    double *wide = NULL;
    TRY(DEVICE_NEW(ctx, count, &wide));
    ctx->backend->vector->unpack(ctx, count, &values->exact, wide);
    TRY(repack_view(ctx, count, wide, &other.exact));
    if (other.copied)
        TRY(repack_view(ctx, count, wide, &other.narrow));
    else
        other.narrow.data = other.exact.data;
    const matrix_values converted = other;
    other = *values;
    *values = converted;
done:
    device_release(ctx, wide);
    values_release(ctx, &other);
    return status;
}
