/* Mirrors: reading a_ij below the diagonal from the stored a_ji. Eight adjacent rows' entries on diagonal -d
 * are those of eight earlier rows on diagonal d, which lie side by side in at most two slices. The product
 * has just read them, so they come from the cache. Each row still adds its own terms in the same order, so
 * results keep their bits. */
#include "sparse/sliced/mirror.h"

#include "core/memory.h"
#include "core/parallel.h"

enum { SLICE_GRAIN = 256, SAMPLED_ROWS = 32 };

typedef struct mirror_job {
    const sliced *pattern;
    int32_t *owner;  /* each row's slice if that is strided, or else -1 */
    uint8_t *steps;  /* how many of each slice's are mirrors */
    int64_t *starts; /* of each task's lists, in index units */
    char *indices;   /* for the lists; NULL while they are only measured */
    slice *slices;   /* that get them */
} mirror_job;

static bool looks_symmetric(const row_block *block)
{
    const host_csr *A = block->rows;
    for (int64_t row = 0; row < A->rows; row += A->rows / SAMPLED_ROWS + 1)
        for (int64_t e = A->start[row]; e < A->start[row + 1]; e++) {
            const int64_t other = A->column[e] - block->first_row;
            if (other >= 0 && other < A->rows && row_entry(A, other, block->first_row + row) != A->value[e])
                return false;
        }
    return true;
}

static void find_owners(const void *data, parallel_task *task)
{
    const mirror_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++) {
        const slice *s = &job->pattern->slices[i];
        for (int lane = 0; lane < s->lanes; lane++)
            for (int member = 0; member < s->group; member++)
                job->owner[s->panel_row + s->row[lane] + member - job->pattern->first_row] =
                    s->columns == COLUMNS_STRIDED ? (int32_t)i : -1;
    }
}

static const int32_t *diagonals_of(const sliced *pattern, const slice *s)
{
    return (const int32_t *)slice_indices(pattern, s);
}

/* NULL unless it is strided, with this group. */
static const slice *slice_of_row(const mirror_job *job, int64_t row, int group)
{
    const int32_t i = row >= job->pattern->first_row ? job->owner[row - job->pattern->first_row] : -1;
    return i >= 0 && job->pattern->slices[i].group == group ? &job->pattern->slices[i] : NULL;
}

/* The first of the steps that have `diagonal` and the group's next ones, or -1. */
static int64_t find_step(const sliced *pattern, const slice *s, int64_t diagonal, int64_t guess)
{
    const int32_t *list = diagonals_of(pattern, s);
    int64_t step = max64(0, min64(guess, s->width - 1));
    while (step > 0 && list[step] > diagonal)
        step--;
    while (step < s->width && list[step] < diagonal)
        step++;
    const int64_t last = step + s->group - 1;
    return last < s->width && list[step] == diagonal && list[last] == diagonal + s->group - 1 ? step : -1;
}

/* False if the step's values are not all in other steps. The offsets mean nothing until the slices have their
 * final starts. */
static bool find_mirror(const mirror_job *job, const slice *s, int64_t step, step_mirror *m)
{
    const int group = s->group;
    const int64_t diagonal = diagonals_of(job->pattern, s)[step], row = s->base + diagonal;
    const slice *low = slice_of_row(job, row, group);
    if (!low || (int64_t)(s->value_start - low->value_start) * LANES > INT32_MAX / 2)
        return false;
    const int lane = (int)(row - low->base) / group, member = (int)(row - low->base) % group;
    const slice *sources[] = {low, lane > 0 ? slice_of_row(job, low->base + LANES * group, group) : low};
    int64_t offsets[2];
    for (int k = 0; k < 2; k++) {
        const slice *from = sources[k];
        const int64_t found =
            from ? find_step(job->pattern, from, member - diagonal, s->width - group - step + member) : -1;
        if (found < 0)
            return false;
        offsets[k] =
            ((int64_t)from->value_start - s->value_start + (found - from->mirrored) * group + member) * LANES;
    }
    *m = (step_mirror){(int32_t)(offsets[0] + lane), (int32_t)(offsets[1] + (lane > 0 ? lane - LANES : 0))};
    return true;
}

/* All of a slice's steps below the diagonal are mirrors, or none. Sums the value units that they save. */
static void count_steps(const void *data, parallel_task *task)
{
    const mirror_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++) {
        const slice *s = &job->pattern->slices[i];
        int steps = 0;
        step_mirror unused;
        bool found = s->columns == COLUMNS_STRIDED;
        for (; found && steps < s->width && diagonals_of(job->pattern, s)[steps] < 0; steps++)
            found = steps < UINT8_MAX && find_mirror(job, s, steps, &unused);
        job->steps[i] = found ? (uint8_t)steps : 0;
        task->sums[0] += job->steps[i] * s->group;
    }
}

/* `steps` is NULL for no mirrors. */
static void place_values(sliced *pattern, const uint8_t *steps)
{
    int64_t units = 0;
    for (slice *s = pattern->slices; s < pattern->slices + pattern->slice_count; s++) {
        s->mirrored = steps ? *steps++ : 0;
        s->value_start = (uint32_t)units;
        units += (int64_t)(s->width - s->mirrored) * s->group;
    }
    pattern->value_count = units * LANES;
    pattern->has_mirrors = steps != NULL;
}

/* A slice with mirrors gets a new list, of its diagonals and then its mirrors, unless the last will do. */
static void write_lists(const void *data, parallel_task *task)
{
    const mirror_job *job = data;
    int64_t end = job->indices ? job->starts[task->index] : 0, start = end;
    step_mirror mirrors[2][UINT8_MAX];
    const slice *last = NULL;
    for (int64_t i = task->begin, turn = 0; i < task->end; i++) {
        const slice *s = &job->pattern->slices[i];
        if (s->mirrored == 0)
            continue;
        const int32_t *diagonals = diagonals_of(job->pattern, s);
        const size_t diagonal_bytes = (size_t)s->width * sizeof *diagonals,
                     mirror_bytes = s->mirrored * sizeof(step_mirror);
        for (int step = 0; step < s->mirrored; step++)
            find_mirror(job, s, step, &mirrors[turn][step]);
        if (!last || last->width != s->width ||
            memcmp(diagonals_of(job->pattern, last), diagonals, diagonal_bytes) != 0 ||
            memcmp(mirrors[0], mirrors[1], mirror_bytes) != 0) {
            start = end;
            end += divide_up((int64_t)(diagonal_bytes + mirror_bytes), INDEX_UNIT);
            if (job->indices) {
                memset(job->indices + (end - 1) * INDEX_UNIT, 0, INDEX_UNIT);
                memcpy(job->indices + start * INDEX_UNIT, diagonals, diagonal_bytes);
                memcpy(job->indices + start * INDEX_UNIT + diagonal_bytes, mirrors[turn], mirror_bytes);
            }
        }
        if (job->indices)
            job->slices[i].index_start = (uint32_t)start;
        last = s;
        turn = !turn;
    }
    if (!job->indices)
        job->starts[task->index + 1] = end;
}

static mopla_status copy_slices(mopla_context *ctx, const sliced *pattern, slice **copy)
{
    PASS(HOST_NEW(ctx, pattern->slice_count, copy));
    ctx->host->memory->copy(ctx, pattern->slices, *copy, (size_t)pattern->slice_count * sizeof(slice));
    return MOPLA_OK;
}

static mopla_status add_lists(mopla_context *ctx, mirror_job *job, sliced *pattern)
{
    int64_t starts[MAX_TASKS + 1] = {pattern->index_bytes / INDEX_UNIT};
    job->starts = starts;
    const int tasks = parallel_for(ctx, pattern->slice_count, SLICE_GRAIN, write_lists, job);
    for (int t = 0; t < tasks; t++)
        starts[t + 1] += starts[t];
    if (starts[tasks] > UINT32_MAX)
        return INVALID(ctx, "the matrix has too many entries for one piece: build it by blocks of rows");
    PASS(HOST_RESIZE(ctx, pattern->index_bytes, starts[tasks] * INDEX_UNIT, &pattern->indices));
    PASS(copy_slices(ctx, pattern, &job->slices));
    pattern->index_bytes = starts[tasks] * INDEX_UNIT;
    job->indices = pattern->indices;
    parallel_for(ctx, pattern->slice_count, SLICE_GRAIN, write_lists, job);
    host_release(ctx, pattern->slices);
    pattern->slices = job->slices;
    return MOPLA_OK;
}

mopla_status mirror_pattern(mopla_context *ctx, const row_block *block, sliced *pattern)
{
    if (!looks_symmetric(block))
        return MOPLA_OK;
    mopla_status status;
    mirror_job job = {.pattern = pattern};
    double saved;
    TRY(HOST_NEW(ctx, pattern->rows, &job.owner));
    TRY(HOST_NEW(ctx, pattern->slice_count, &job.steps));
    parallel_for(ctx, pattern->slice_count, SLICE_GRAIN, find_owners, &job);
    parallel_sum(ctx, pattern->slice_count, SLICE_GRAIN, count_steps, &job, &saved, 1);
    if (saved * LANES > (double)pattern->value_count / 8) {
        place_values(pattern, job.steps);
        status = add_lists(ctx, &job, pattern);
    }
done:
    host_release(ctx, job.owner);
    host_release(ctx, job.steps);
    return status;
}

typedef struct check_job {
    const sliced *pattern;
    csr_view rows;
    mopla_view values;
} check_job;

/* Whether each mirror shows what the row would have stored. */
MOPLA_INLINE bool row_is_mirrored(mopla_format format, int planes, const check_job *job, const slice_row *r)
{
    int64_t e = csr_start(&job->rows, r->row);
    const int64_t end = csr_start(&job->rows, r->row + 1);
    bool same = true;
    for (int64_t k = 0; k < r->mirrored; k++) {
        const bool has = e < end && csr_column(&job->rows, e) == slice_row_column(r, k);
        const double wanted = has ? job->rows.value[e++] : 0,
                     shown = mopla_load(format, planes, &job->values, slice_row_value(r, k));
        same &= shown == wanted ||
                (planes == 1 &&
                 shown == job->values.scale *
                              mopla_decode(format, mopla_encode(format, wanted / job->values.scale)));
    }
    return same;
}

MOPLA_INLINE int64_t first_asymmetric(mopla_format format, int planes, const check_job job, int64_t begin,
                                      int64_t end)
{
    for (const slice *s = job.pattern->slices + begin; s < job.pattern->slices + end; s++)
        for (int lane = 0; lane < LANES && s->mirrored > 0; lane++)
            for (int member = 0; member < s->group; member++) {
                const slice_row r = slice_row_at(job.pattern, s, lane, member);
                if (!row_is_mirrored(format_for(format, &job.values), planes, &job, &r))
                    return s - job.pattern->slices;
            }
    return -1;
}

static int64_t find_asymmetric(const void *data, int64_t begin, int64_t end)
{
    const check_job *job = data;
    int64_t found;
    DISPATCH_COMMON(&job->values, found = first_asymmetric, *job, begin, end);
    return found;
}

mopla_status mirror_pack(mopla_context *ctx, const matrix_values *value_format, sliced *pattern,
                         const csr_view *rows, matrix_values *values)
{
    PASS(values_pack(ctx, value_format, pattern, rows, ON_HOST, values));
    if (!pattern->has_mirrors || parallel_find(ctx, pattern->slice_count, SLICE_GRAIN, find_asymmetric,
                                               &(check_job){pattern, *rows, values->exact}) < 0)
        return MOPLA_OK;
    slice *slices;
    values_release(ctx, values);
    PASS(copy_slices(ctx, pattern, &slices));
    pattern->slices = slices;
    place_values(pattern, NULL);
    return values_pack(ctx, value_format, pattern, rows, ON_HOST, values);
}
