#include "sparse/reader/reader.h"

#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/matrix/off_diagonal.h"

enum { PART_ARRAYS = 6 };

static int list_arrays(matrix_part *part, member_array arrays[PART_ARRAYS])
{
    csr_view *csr = &part->csr;
    tiled *t = &part->tiles;
    if (part->layout == LAYOUT_CSR) {
        arrays[0] = (member_array){&csr->row_start, (csr->rows + 1) * csr->row_start_bits / 8};
        arrays[1] = (member_array){&csr->column, csr->entries * csr->column_bits / 8};
        arrays[2] = (member_array){&csr->value, csr->entries * (int64_t)sizeof *csr->value};
        return 3;
    }
    arrays[0] = (member_array){&part->values.exact.data, view_bytes(&part->values.exact)};
    if (part->layout == LAYOUT_SLICED) {
        arrays[1] = (member_array){&part->pattern.slices, part->pattern.slice_count * (int64_t)sizeof(slice)};
        arrays[2] = (member_array){&part->pattern.indices, part->pattern.index_bytes};
        return 3;
    }
    arrays[1] = (member_array){&t->tiles, (t->tile_count + 1) * (int64_t)sizeof *t->tiles};
    arrays[2] = (member_array){&t->slices, t->slice_count * (int64_t)sizeof *t->slices};
    arrays[3] = (member_array){&t->halos, t->halo_count * (int64_t)sizeof *t->halos};
    arrays[4] = (member_array){&t->indices, t->step_count * STEP_INDEX_BYTES};
    arrays[5] = (member_array){&t->order, t->rows * (int64_t)sizeof *t->order};
    return PART_ARRAYS;
}

/* Point each of a part's arrays to a host copy; after a failure, to NULL. */
static mopla_status download_part(mopla_context *ctx, matrix_part *part)
{
    member_array arrays[PART_ARRAYS];
    mopla_status status = MOPLA_OK;
    for (int k = list_arrays(part, arrays); k-- > 0;) {
        char *device = member_data(arrays[k]), *host = NULL;
        if (device && status == MOPLA_OK && (status = HOST_NEW(ctx, arrays[k].bytes, &host)) == MOPLA_OK)
            status = ctx->backend->memory->download(ctx, device, host, (size_t)arrays[k].bytes);
        memcpy(arrays[k].pointer, (void *)&host, sizeof host);
    }
    return status;
}

static mopla_status add_part(row_reader *r, const matrix_part *part)
{
    mopla_context *ctx = r->A->ctx;
    r->parts[r->part_count++] = *part;
    return ctx->backend->separate_memory ? download_part(ctx, &r->parts[r->part_count - 1]) : MOPLA_OK;
}

/* Returns the longest row's length. `rows` lists where the part's rows go, or is NULL. */
static int64_t locate_sliced(const sliced *pattern, int64_t part, const int32_t *rows, row_place *places)
{
    int64_t longest = 0;
    for (int32_t k = 0; k < pattern->slice_count; k++) {
        const slice s = pattern->slices[k];
        longest = max64(longest, (int64_t)s.width * (s.folded ? LANES : 1));
        for (int lane = 0; lane < s.lanes; lane++)
            for (int member = 0; member < s.group; member++) {
                const int32_t row = s.panel_row + s.row[lane] + member;
                places[rows ? rows[row] : row] =
                    (row_place){k, (uint32_t)part, (uint32_t)member, (uint32_t)lane};
            }
    }
    return longest;
}

static int64_t locate_tiled(const tiled *pattern, row_place *places)
{
    int64_t longest = LONG_ROW;
    for (const row_tile *t = pattern->tiles; t < pattern->tiles + pattern->tile_count; t++) {
        longest = max64(longest, tile_halo_count(t));
        for (int32_t k = t->first_slice; k < t[1].first_slice; k++) {
            const tile_slice s = pattern->slices[k];
            int64_t row = t->first_row + s.row;
            for (uint32_t lane = 0; lane < s.lanes; lane++)
                for (uint32_t member = 0; member < s.group; member++)
                    places[tiled_place(pattern, row++)] =
                        (row_place){k, (uint32_t)(t - pattern->tiles), member, lane};
        }
    }
    return longest;
}

static int64_t locate_rows(const row_reader *r, int64_t k)
{
    const matrix_part *part = &r->parts[k];
    if (part->layout != LAYOUT_CSR)
        return part->layout == LAYOUT_TILED ? locate_tiled(&part->tiles, r->places)
                                            : locate_sliced(&part->pattern, k, NULL, r->places);
    int64_t longest = 0;
    for (int64_t row = 0; row < r->rows; row++)
        longest = max64(longest, csr_length(&part->csr, row));
    return longest;
}

static mopla_status add_off_diagonal(row_reader *r, const sparse_matrix *A)
{
    mopla_context *ctx = r->A->ctx;
    const off_diagonal *b = A->off_diagonal;
    mopla_status status;
    int32_t *rows = NULL;
    r->ghosts = A->ghosts.count;
    TRY(add_part(r, b->stored.parts));
    TRY(HOST_NEW(ctx, r->rows, &r->remote_places));
    memset(r->remote_places, -1, (size_t)r->rows * sizeof *r->remote_places);
    TRY(HOST_NEW(ctx, b->rows, &rows));
    TRY(ctx->backend->memory->download(ctx, b->places, rows, (size_t)b->rows * sizeof *rows));
    r->longest +=
        locate_sliced(&r->parts[r->part_count - 1].pattern, r->part_count - 1, rows, r->remote_places);
done:
    host_release(ctx, rows);
    return status;
}

mopla_status reader_open(mopla_operator *A, row_reader *r)
{
    mopla_context *ctx = A->ctx;
    const stored_rows *stored = &operator_storage(A)->rows;
    const sparse_matrix *packed = as_sparse_matrix(A);
    *r = (row_reader){A, .rows = A->info.rows};
    PASS(HOST_NEW(ctx, stored->part_count + 1, &r->parts));
    PASS(HOST_NEW(ctx, packed ? r->rows : 0, &r->places));
    for (int64_t k = 0; k < stored->part_count; k++) {
        PASS(add_part(r, &stored->parts[k]));
        r->longest = max64(r->longest, locate_rows(r, k));
    }
    return packed && packed->off_diagonal ? add_off_diagonal(r, packed) : MOPLA_OK;
}

void reader_close(row_reader *r)
{
    if (!r->A)
        return;
    mopla_context *ctx = r->A->ctx;
    for (int64_t p = 0; p < r->part_count && ctx->backend->separate_memory; p++) {
        member_array arrays[PART_ARRAYS];
        for (int k = list_arrays(&r->parts[p], arrays); k-- > 0;)
            host_release(ctx, member_data(arrays[k]));
    }
    host_release(ctx, r->parts);
    host_release(ctx, r->places);
    host_release(ctx, r->remote_places);
    *r = (row_reader){0};
}

typedef struct entry_list {
    int32_t *columns, count;
    double *values;
} entry_list;

MOPLA_INLINE void list_entry(entry_list *list, int64_t column, double value)
{
    list->columns[list->count] = (int32_t)column;
    list->values[list->count] = value;
    list->count += value != 0;
}

MOPLA_INLINE void read_sliced(mopla_format format, int planes, const matrix_part *part, row_place at,
                              int64_t first_column, entry_list *list)
{
    const mopla_view values = part->values.exact;
    const slice_row r = slice_row_at(&part->pattern, part->pattern.slices + at.slice, at.lane, at.member);
    for (int64_t k = 0; k < r.length; k++)
        list_entry(list, first_column + slice_row_column(&r, k),
                   mopla_load(format_for(format, &values), planes, &values, slice_row_value(&r, k)));
}

MOPLA_INLINE void read_tiled(mopla_format format, int planes, const matrix_part *part, row_place at,
                             entry_list *list)
{
    const mopla_view values = part->values.exact;
    const tiled pattern = part->tiles;
    const tiled_row r =
        tiled_row_at(&pattern, pattern.tiles + at.tile, pattern.slices + at.slice, at.lane, at.member);
    for (int64_t k = 0; k < r.length; k++)
        list_entry(list, tiled_row_column(&pattern, &r, k),
                   tiled_row_value(format_for(format, &values), planes, &values, &r, k));
}

int32_t reader_row(const row_reader *r, int64_t row, int32_t *columns, double *values)
{
    entry_list list = {columns, 0, values};
    const matrix_part *part = r->parts;
    if (part->layout == LAYOUT_CSR)
        for (int64_t e = csr_start(&part->csr, row), end = csr_start(&part->csr, row + 1); e < end; e++)
            list_entry(&list, csr_column(&part->csr, e), part->csr.value[e]);
    else if (part->layout == LAYOUT_TILED)
        DISPATCH_COMMON(&part->values.exact, read_tiled, part, r->places[row], &list);
    else
        DISPATCH_COMMON(&part->values.exact, read_sliced, part + r->places[row].tile, r->places[row], 0,
                        &list);
    if (r->remote_places && r->remote_places[row].slice >= 0) {
        part += r->remote_places[row].tile;
        read_sliced(FORMAT_AT_RUN_TIME, part->values.exact.planes, part, r->remote_places[row], r->rows,
                    &list);
    }
    return list.count;
}

typedef struct visiting {
    const row_reader *reader;
    row_visitor visit;
    void *job;
    int64_t shares, room; /* each share of the rows has its own lists */
    int32_t *columns;
    double *values;
} visiting;

static void visit_task(const void *data, parallel_task *task)
{
    const visiting v = *(const visiting *)data;
    int32_t *columns = v.columns + task->begin * v.room;
    double *values = v.values + task->begin * v.room;
    for (int64_t row = v.reader->rows * task->begin / v.shares; row < v.reader->rows * task->end / v.shares;
         row++)
        v.visit(v.job, row, reader_row(v.reader, row, columns, values), columns, values);
}

mopla_status reader_visit(const row_reader *r, row_visitor visit, void *job)
{
    mopla_context *ctx = r->A->ctx;
    mopla_status status;
    visiting v = {
        r,    visit, job, min64(min64(ctx->threads, MAX_TASKS), 1 + r->rows / 4096), r->longest + 16,
        NULL, NULL};
    TRY(HOST_NEW(ctx, v.shares * v.room, &v.columns));
    TRY(HOST_NEW(ctx, v.shares * v.room, &v.values));
    parallel_for(ctx, v.shares, 1, visit_task, &v);
done:
    host_release(ctx, v.columns);
    host_release(ctx, v.values);
    return status;
}

mopla_status reader_fill_ghosts(const row_reader *r, double *values)
{
    mopla_context *ctx = r->A->ctx;
    if (!r->remote_places)
        return MOPLA_OK;
    const off_diagonal *b = as_sparse_matrix(r->A)->off_diagonal;
    mopla_status status;
    double *own = NULL;
    TRY(context_agree(ctx, DEVICE_NEW(ctx, r->rows, &own)));
    TRY(context_agree_on_gpu(ctx,
                             ctx->backend->memory->upload(ctx, values, own, (size_t)r->rows * sizeof *own)));
    halo_start(ctx, &b->halo, MOPLA_FP64, own, b->ghosts);
    halo_finish(ctx, &b->halo);
    TRY(context_fetch(ctx, b->ghosts, values + r->rows, (size_t)r->ghosts * sizeof *values));
done:
    device_release(ctx, own);
    return status;
}
