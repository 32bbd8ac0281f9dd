/* Two passes over the tiles, each in parallel: the first sorts a tile's rows and sizes its slices, and the
 * second writes them. */
#include "sparse/tiled/pattern.h"

#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/tiled/ordering.h"

enum { MOST_SHARES = 32 }; /* each takes two bytes a row */

typedef struct tile_size {
    int64_t slices, steps, value_units;
} tile_size;

typedef struct tiling_job {
    const host_csr *A;
    tiled *pattern;
    uint8_t *group;    /* of each of the caller's rows */
    int32_t *internal; /* likewise */
    tile_size *start;  /* each tile's size, in start[tile + 1], and then their running sum */
    int64_t shares;
    uint16_t *local; /* for each share and column */
} tiling_job;

/* A node is cut into equal lanes, so that sorting by group keeps it together. */
static void choose_groups(const uint8_t *same_pattern, int64_t rows, uint8_t *group)
{
    for (int64_t first = 0, size; first < rows; first += size) {
        size = node_size(same_pattern, rows, first);
        for (int64_t row = first; row < first + size; row++)
            group[row] = size % 3 == 0 ? 3 : size % 2 == 0 ? 2 : 1;
    }
}

/* Sort up to TILE_COLUMNS keys, none of them negative, by all their bits from `lowest`. */
static void radix_sort(int32_t *keys, int count, int lowest)
{
    int32_t sorted[TILE_COLUMNS], all = 0;
    for (int k = 0; k < count; k++)
        all |= keys[k];
    for (int shift = lowest; shift < 31 && all >> shift; shift += 8) {
        int place[257] = {0};
        for (int k = 0; k < count; k++)
            place[(keys[k] >> shift & 255) + 1]++;
        for (int digit = 1; digit < 256; digit++)
            place[digit] += place[digit - 1];
        for (int k = 0; k < count; k++)
            sorted[place[keys[k] >> shift & 255]++] = keys[k];
        memcpy(keys, sorted, (size_t)count * sizeof *keys);
    }
}

/* By group and then longest first, so that a slice's lanes need little padding. */
static void sort_rows(const tiling_job *job, const row_tile *t)
{
    int32_t *order = job->pattern->order + t->first_row, keys[TILE_COLUMNS], before[TILE_COLUMNS];
    const int rows = tile_rows_of(t);
    for (int i = 0; i < rows; i++) {
        const int64_t shortfall = max64(LONG_ROW - row_length(job->A, order[i]), 0);
        keys[i] = (int32_t)((job->group[order[i]] * (LONG_ROW + 1) + shortfall) << LOCAL_BITS | i);
        before[i] = order[i];
    }
    radix_sort(keys, rows, LOCAL_BITS);
    for (int i = 0; i < rows; i++) {
        order[i] = before[keys[i] % TILE_COLUMNS];
        job->internal[order[i]] = t->first_row + i;
    }
}

/* The slice that starts at this row of the tile, at the place that `size` has reached. It moves `size` on. */
static tile_slice cut_slice(const tiling_job *job, const row_tile *t, int row, tile_size *size)
{
    const int32_t *order = job->pattern->order + t->first_row + row;
    const int64_t length = row_length(job->A, *order);
    const bool folded = length > LONG_ROW;
    const int group = folded ? 1 : job->group[*order];
    int lanes = 1;
    while (lanes < LANES && row + lanes * group < tile_rows_of(t) &&
           job->group[order[lanes * group]] == group)
        lanes++;
    const tile_slice s = {
        (uint32_t)size->value_units, (uint32_t)size->steps, row, folded ? 0 : length, group, lanes, folded};
    size->slices++;
    size->steps += s.width;
    size->value_units += folded ? divide_up(length, LANES) : length * group;
    return s;
}

static void size_task(const void *data, parallel_task *task)
{
    const tiling_job *job = data;
    for (int64_t i = task->begin; i < task->end; i++) {
        const row_tile *t = job->pattern->tiles + i;
        tile_size size = {0};
        sort_rows(job, t);
        for (int row = 0; row < tile_rows_of(t);) {
            const tile_slice s = cut_slice(job, t, row, &size);
            row += s.lanes * s.group;
        }
        job->start[i + 1] = size;
    }
}

/* List the halo in rising order, in which it is quickest to read, and set local[column] for each of the
 * caller's columns that the tile reads. Other tiles' indices are still there, so one counts only if `met` has
 * that column at it. */
static void list_halo(const tiling_job *job, const row_tile *t, uint16_t *local)
{
    const host_csr *A = job->A;
    const int32_t *order = job->pattern->order, *own = order + t->first_row;
    int32_t *halo = job->pattern->halos + t->first_halo, met[TILE_COLUMNS + 1];
    const int rows = tile_rows_of(t);
    int count = rows;
    memset(met, -1, sizeof met);
    for (int i = 0; i < rows; i++)
        local[met[i] = own[i]] = (uint16_t)i;
    for (int i = 0; i < rows; i += job->group[own[i]]) {
        __builtin_prefetch(A->start + own[min64(i + 16, rows - 1)]);
        __builtin_prefetch(A->column + A->start[own[min64(i + 8, rows - 1)]]);
        __builtin_prefetch(A->column + A->start[own[min64(i + 8, rows - 1)] + 1]);
        for (int64_t e = A->start[own[i]], end = A->start[own[i] + 1]; e < end; e++)
            if (met[local[A->column[e]]] != A->column[e]) {
                local[met[count] = A->column[e]] = (uint16_t)count;
                count++;
            }
    }
    for (int k = rows; k < count; k++)
        halo[k - rows] = job->internal[met[k]];
    radix_sort(halo, count - rows, 0);
    for (int k = rows; k < count; k++)
        local[order[halo[k - rows]]] = (uint16_t)k;
}

/* A lane repeats its last column as padding. */
static void write_indices(const tiling_job *job, const row_tile *t, const tile_slice *s,
                          const uint16_t *local)
{
    const host_csr *A = job->A;
    uint8_t *indices = job->pattern->indices + (int64_t)s->index_start * STEP_INDEX_BYTES;
    memset(indices, 0, (size_t)s->width * STEP_INDEX_BYTES);
    for (int lane = 0; lane < s->lanes; lane++) {
        const int32_t row = job->pattern->order[t->first_row + s->row + lane * s->group];
        const int32_t *columns = A->column + A->start[row];
        const int64_t length = row_length(A, row);
        uint8_t *pair = indices + lane * LOCAL_BITS / 8;
        for (int k = 0, bits = 0, width = s->width; k < width; k++, pair += STEP_INDEX_BYTES) {
            if (k < length)
                bits = local[columns[k]] << lane % 2 * 4;
            pair[0] |= (uint8_t)bits;
            pair[1] |= (uint8_t)(bits >> 8);
        }
    }
}

static void write_tile(const tiling_job *job, const row_tile *t, tile_size at, uint16_t *local)
{
    const host_csr *A = job->A;
    const int32_t first = job->pattern->order[t->first_row];
    if (row_length(A, first) > LONG_ROW) {
        for (int64_t k = 0; k < row_length(A, first); k++)
            job->pattern->halos[t->first_halo + k] = job->internal[A->column[A->start[first] + k]];
        job->pattern->slices[t->first_slice] = cut_slice(job, t, 0, &at);
        return;
    }
    list_halo(job, t, local);
    tile_slice *s = job->pattern->slices + t->first_slice;
    for (int row = 0; row < tile_rows_of(t); row += s->lanes * s->group, s++) {
        *s = cut_slice(job, t, row, &at);
        write_indices(job, t, s, local);
    }
}

static void write_task(const void *data, parallel_task *task)
{
    const tiling_job *job = data;
    uint16_t *local =
        memset(job->local + task->begin * job->A->rows, 0, (size_t)job->A->rows * sizeof *local);
    for (int64_t i = task->begin; i < job->pattern->tile_count; i += job->shares)
        write_tile(job, job->pattern->tiles + i, job->start[i], local);
}

static mopla_status sum_sizes(mopla_context *ctx, const tiling_job *job)
{
    tiled *pattern = job->pattern;
    tile_size total = job->start[0] = (tile_size){0};
    for (int64_t i = 1; i <= pattern->tile_count; i++) {
        total.slices += job->start[i].slices;
        total.steps += job->start[i].steps;
        total.value_units += job->start[i].value_units;
        job->start[i] = total;
        pattern->tiles[i].first_slice = (int32_t)total.slices;
    }
    pattern->slice_count = total.slices;
    pattern->step_count = total.steps;
    pattern->value_count = total.value_units * LANES;
    return total.value_units <= UINT32_MAX
               ? MOPLA_OK
               : INVALID(ctx, "the matrix has too many entries for one piece: build it by blocks of rows");
}

mopla_status tiled_lay_out(mopla_context *ctx, const host_csr *A, const uint8_t *same_pattern, tiled *pattern)
{
    mopla_status status;
    tiling_job job = {A, pattern,
                      .shares = min64(min64(ctx->threads, MOST_SHARES), max64(pattern->tile_count, 1))};
    TRY(HOST_NEW(ctx, A->rows, &job.group));
    TRY(HOST_NEW(ctx, A->rows, &job.internal));
    TRY(HOST_NEW(ctx, pattern->tile_count + 1, &job.start));
    choose_groups(same_pattern, A->rows, job.group);
    parallel_for(ctx, pattern->tile_count, 1, size_task, &job);
    TRY(sum_sizes(ctx, &job));
    TRY(HOST_NEW(ctx, pattern->slice_count, &pattern->slices));
    TRY(HOST_NEW(ctx, pattern->halo_count, &pattern->halos));
    TRY(HOST_NEW(ctx, pattern->step_count * STEP_INDEX_BYTES, &pattern->indices));
    TRY(HOST_NEW(ctx, job.shares * A->rows, &job.local));
    parallel_for(ctx, job.shares, 1, write_task, &job);
done:
    host_release(ctx, job.local);
    host_release(ctx, job.group);
    host_release(ctx, job.internal);
    host_release(ctx, job.start);
    return status;
}

#define MOVE_MEMBER(member, count) \
    (device->member = host->member, host->member = NULL, MOVE_TO_DEVICE(ctx, count, &device->member))

mopla_status tiled_move_to_device(mopla_context *ctx, tiled *host, tiled *device)
{
    *device = (tiled){host->rows,       host->tile_count, host->slice_count,
                      host->halo_count, host->step_count, .value_count = host->value_count};
    PASS(MOVE_MEMBER(tiles, host->tile_count + 1));
    PASS(MOVE_MEMBER(slices, host->slice_count));
    PASS(MOVE_MEMBER(halos, host->halo_count));
    PASS(MOVE_MEMBER(indices, host->step_count * STEP_INDEX_BYTES));
    return MOVE_MEMBER(order, host->rows);
}

void tiled_release(mopla_context *ctx, void (*release)(mopla_context *, void *), tiled *pattern)
{
    void *const arrays[] = {pattern->tiles, pattern->slices, pattern->halos, pattern->indices,
                            pattern->order};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++)
        release(ctx, arrays[i]);
}

int64_t tiled_bytes(const tiled *pattern)
{
    return (pattern->tile_count + 1) * (int64_t)sizeof(row_tile) +
           pattern->slice_count * (int64_t)sizeof(tile_slice) + pattern->step_count * STEP_INDEX_BYTES +
           (pattern->halo_count + pattern->rows) * (int64_t)sizeof(int32_t);
}
