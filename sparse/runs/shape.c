#include "sparse/runs/shape.h"

#include <inttypes.h>

#include "core/memory.h"
#include "core/parallel.h"

enum { ROW_GRAIN = 1024 };

/* The caller's sections may be of an older size than ours; the first tells. */
static mopla_status read_section(mopla_context *ctx, const mopla_section *sections, int64_t k, int64_t cols,
                                 mopla_section *s)
{
    *s = mopla_section_listed(0);
    PASS(sized_read(ctx, "mopla_section", (const char *)sections + (size_t)k * sections->size, s));
    if (min64(s->indices, min64(s->runs, s->length)) < 1)
        return INVALID(ctx, "section %" PRId64 " needs at least one index, one run and a length of 1", k + 1);
    if (s->runs > 1 && s->stride < s->length)
        return INVALID(
            ctx, "the runs of section %" PRId64 " overlap: they are %" PRId64 " long and %" PRId64 " apart",
            k + 1, s->length, s->stride);
    const double reach = (double)(s->runs - 1) * (double)s->stride + (double)s->length;
    if (reach > (double)cols)
        return INVALID(
            ctx, "section %" PRId64 " spans %.0f columns, and so runs past the last of the matrix's %" PRId64,
            k + 1, reach, cols);
    return MOPLA_OK;
}

/* `next` holds the places of the next quad and the next single. */
static void add_section(row_shape *shape, const mopla_section *s, int section, int next[2])
{
    for (int k = 0; k < s->indices; k++, shape->index_count++) {
        shape->indices[shape->index_count] = (shape_index){(s->runs - 1) * s->stride + s->length, section};
        for (int64_t run = 0; run < s->runs; run++)
            for (int at = 0, length; at < s->length; at += length, shape->width += length) {
                length = at + QUAD <= s->length ? QUAD : 1;
                const int position = next[0] + next[1] - shape->quads;
                shape->pieces[next[length == 1]++] =
                    (shape_piece){shape->index_count, (int)(run * s->stride + at), shape->width, position};
            }
    }
}

mopla_status shape_create(mopla_context *ctx, distribution cols, int64_t count, const mopla_section *sections,
                          row_shape *shape)
{
    *shape = (row_shape){.cols = cols};
    if (count < 1 || !sections)
        return INVALID(ctx, "a run matrix needs at least one section");
    mopla_section s;
    for (int64_t k = 0, width = 0; k < count; k++) {
        PASS(read_section(ctx, sections, k, min64(cols.total, MAX_DIMENSION), &s));
        if (s.indices > MOPLA_MAX_RUN_ENTRIES ||
            (width += s.indices * s.runs * s.length) > MOPLA_MAX_RUN_ENTRIES)
            return INVALID(ctx, "with section %" PRId64 " a row has more than the limit of %d entries", k + 1,
                           MOPLA_MAX_RUN_ENTRIES);
        shape->quads += (int)(s.indices * s.runs * (s.length / QUAD));
        shape->singles += (int)(s.indices * s.runs * (s.length % QUAD));
    }
    PASS(HOST_NEW(ctx, shape->quads + shape->singles, &shape->indices));
    PASS(HOST_NEW(ctx, shape->quads + shape->singles, &shape->pieces));
    for (int k = 0, next[2] = {0, shape->quads}; k < count; k++) {
        PASS(read_section(ctx, sections, k, min64(cols.total, MAX_DIMENSION), &s));
        add_section(shape, &s, k, next);
    }
    return MOPLA_OK;
}

void shape_release(mopla_context *ctx, row_shape *shape)
{
    host_release(ctx, shape->indices);
    host_release(ctx, shape->pieces);
    *shape = (row_shape){0};
}

typedef struct rows_job {
    const row_shape *shape;
    const given_rows *rows;
    const staged_rows *staged;
    const run_pattern *runs;
    const run_piece *slots;
} rows_job;

/* Whether an index's runs lie among the process's own columns, or among the shared ones. */
static bool is_near(distribution cols, int64_t index, int64_t reach)
{
    return (index >= cols.first && index <= cols.first + cols.own - reach) ||
           (index >= cols.total - cols.shared && index <= cols.total - reach);
}

/* The first bad place in a row, or -1. Its indices count first, and then its values. */
static int find_fault(const row_shape *shape, const given_rows *rows, int64_t row)
{
    const int64_t *indices = rows->indices + row * shape->index_count;
    const double *values = rows->values + row * shape->width;
    for (int k = 0; k < shape->index_count; k++)
        if (!is_near(shape->cols, indices[k], shape->indices[k].reach))
            return k;
    for (int k = 0; k < shape->width; k++)
        if (!isfinite(values[k]))
            return shape->index_count + k;
    return -1;
}

static int64_t find_bad_row(const void *data, int64_t begin, int64_t end)
{
    const rows_job *job = data;
    for (int64_t row = begin; row < end; row++)
        if (find_fault(job->shape, job->rows, row) >= 0)
            return row;
    return -1;
}

mopla_status shape_check_rows(mopla_context *ctx, const row_shape *shape, int64_t first_row,
                              const given_rows *rows)
{
    const int64_t row =
        parallel_find(ctx, rows->count, ROW_GRAIN, find_bad_row, &(rows_job){shape, .rows = rows});
    if (row < 0)
        return MOPLA_OK;
    const int k = find_fault(shape, rows, row);
    if (k >= shape->index_count)
        return INVALID(ctx, "value %d of row %" PRId64 " is NaN or infinite", k - shape->index_count + 1,
                       first_row + row + 1);
    const int64_t index = rows->indices[row * shape->index_count + k],
                  last = shape->cols.total - shape->indices[k].reach;
    if (index >= 0 && index <= last)
        return INVALID(ctx,
                       "in row %" PRId64 ", section %d has the index %" PRId64
                       ", whose runs are neither among this rank's own columns nor among the shared ones",
                       first_row + row + 1, shape->indices[k].section + 1, index);
    return INVALID(ctx, "in row %" PRId64 ", section %d %s: its index is %" PRId64 ", outside 0 to %" PRId64,
                   first_row + row + 1, shape->indices[k].section + 1,
                   index < 0 ? "starts before the first column" : "runs past the last column", index, last);
}

/* `values` is NULL for zeros. */
static void stage_values(const row_shape *shape, const double *values, int64_t row, double *blocks)
{
    const run_pattern layout = {.quads = shape->quads, .singles = shape->singles};
    double *block = blocks + row / LANES * LANES * shape->width;
    for (int k = 0; k < layout.quads + layout.singles; k++) {
        double *to = block + run_value_place(&layout, k, (int)(row % LANES));
        for (int i = 0; i < (k < layout.quads ? QUAD : 1); i++)
            to[i] = values ? values[shape->pieces[k].value + i] : 0;
    }
}

static void stage_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    const row_shape shape = *job->shape;
    int32_t *indices = job->staged->indices + job->staged->count * shape.index_count;
    for (int64_t k = task->begin * shape.index_count; k < task->end * shape.index_count; k++)
        indices[k] = (int32_t)distribution_place(shape.cols, job->rows->indices[k]);
    for (int64_t row = task->begin; row < task->end; row++)
        stage_values(&shape, job->rows->values + row * shape.width, job->staged->count + row,
                     job->staged->values);
}

void shape_stage_rows(mopla_context *ctx, const row_shape *shape, const given_rows *rows, staged_rows *staged)
{
    parallel_for(ctx, rows->count, ROW_GRAIN, stage_task, &(rows_job){shape, .rows = rows, .staged = staged});
    staged->count += rows->count;
}

/* Keep each index as an offset from its least value among these rows, in as few bytes as that takes. The
 * columns of an index are hot if it is the same in all rows, or if it seldom repeats that of the row before.
 */
static void lay_out_slots(const row_shape *shape, const staged_rows *staged, run_piece *slots,
                          run_pattern *runs)
{
    runs->hot_begin = MAX_DIMENSION;
    for (int k = 0; k < shape->index_count; k++) {
        int64_t least = staged->count > 0 ? MAX_DIMENSION : 0, most = 0, changes = 0;
        for (int64_t row = 0, last = -1; row < staged->count; row++) {
            const int64_t index = staged->indices[row * shape->index_count + k];
            least = min64(least, index);
            most = max64(most, index);
            changes += index != last;
            last = index;
        }
        const int bytes = most == least ? 0 : most - least <= UINT16_MAX ? 2 : 4;
        slots[k] = (run_piece){(int32_t)least, runs->block_index_bytes, bytes,
                               (int16_t)shape->indices[k].section, 0};
        runs->block_index_bytes += LANES * bytes;
        if (changes == 1 || LANES * changes > staged->count) {
            runs->hot_begin = (int32_t)min64(runs->hot_begin, least);
            runs->hot_end = (int32_t)max64(runs->hot_end, most + shape->indices[k].reach);
        }
    }
}

static void index_task(const void *data, parallel_task *task)
{
    const rows_job *job = data;
    const int count = job->shape->index_count;
    for (int64_t row = task->begin; row < task->end; row++) {
        const int32_t *given = job->staged->indices + min64(row, job->staged->count - 1) * count;
        char *block = job->runs->indices + row / LANES * job->runs->block_index_bytes;
        for (int k = 0; k < count; k++) {
            const run_piece *slot = &job->slots[k];
            if (slot->index_bytes == 2)
                ((uint16_t *)(block + slot->index_start))[row % LANES] = (uint16_t)(given[k] - slot->base);
            else if (slot->index_bytes == 4)
                ((int32_t *)(block + slot->index_start))[row % LANES] = given[k] - slot->base;
        }
    }
}

mopla_status shape_pack_indices(mopla_context *ctx, const row_shape *shape, int64_t first_row,
                                const staged_rows *staged, run_pattern *runs)
{
    mopla_status status;
    const int piece_count = shape->quads + shape->singles;
    run_piece *slots = NULL;
    run_pattern host = {
        .first_row = first_row, .rows = staged->count, .quads = shape->quads, .singles = shape->singles};
    const int64_t blocks = run_blocks(&host);
    for (int64_t row = staged->count; row < blocks * LANES; row++)
        stage_values(shape, NULL, row, staged->values);
    TRY(HOST_NEW(ctx, shape->index_count, &slots));
    lay_out_slots(shape, staged, slots, &host);
    *runs = host;
    TRY(HOST_NEW(ctx, piece_count, &host.pieces));
    TRY(HOST_NEW(ctx, blocks * host.block_index_bytes, &host.indices));
    for (int k = 0; k < piece_count; k++) {
        host.pieces[k] = slots[shape->pieces[k].index];
        host.pieces[k].base += shape->pieces[k].offset;
    }
    for (int k = 0; k < piece_count; k++)
        host.pieces[shape->pieces[k].position].in_order = (int16_t)k;
    parallel_for(ctx, blocks * LANES, ROW_GRAIN, index_task,
                 &(rows_job){shape, .staged = staged, .runs = &host, .slots = slots});
    runs->pieces = host.pieces;
    host.pieces = NULL;
    TRY(MOVE_TO_DEVICE(ctx, piece_count, &runs->pieces));
    runs->indices = host.indices;
    host.indices = NULL;
    TRY(MOVE_TO_DEVICE(ctx, blocks * host.block_index_bytes, &runs->indices));
done:
    host_release(ctx, slots);
    host_release(ctx, host.pieces);
    host_release(ctx, host.indices);
    return status;
}
