/* From the caller's CSR, in any of its forms, to host_csr. */
#include <inttypes.h>

#include "core/memory.h"
#include "core/parallel.h"
#include "sparse/csr/host_csr.h"

enum { ROW_GRAIN = 1024 };

mopla_status check_dimensions(mopla_context *ctx, int64_t rows, int64_t cols)
{
    if (rows < 0 || cols < 0 || rows > MAX_DIMENSION || cols > MAX_DIMENSION)
        return INVALID(ctx, "a matrix cannot be %" PRId64 " x %" PRId64 ": each dimension must be 0 to %d",
                       rows, cols, MAX_DIMENSION);
    return MOPLA_OK;
}

static mopla_status check_whole(mopla_context *ctx, const mopla_csr *csr)
{
    if (csr->triangles == MOPLA_TRIANGLES_ONE && csr->rows != csr->cols)
        return INVALID(ctx, "a %" PRId64 " x %" PRId64 " matrix cannot be given as one triangle", csr->rows,
                       csr->cols);
    return check_dimensions(ctx, csr->rows, csr->cols);
}

mopla_status csr_read_description(mopla_context *ctx, const mopla_csr *given, mopla_csr *csr)
{
    if (!given)
        return INVALID(ctx, "the CSR is NULL");
    *csr = (mopla_csr){.size = sizeof *csr};
    PASS(sized_read(ctx, "mopla_csr", given, csr));
    PASS(context_is_alone(ctx) ? check_whole(ctx, csr)
                               : check_dimensions(ctx, csr->rows, min64(csr->cols, MAX_DIMENSION)));
    if ((csr->row_start_bits != 32 && csr->row_start_bits != 64) ||
        (csr->column_bits != 32 && csr->column_bits != 64))
        return INVALID(ctx, "CSR indices have 32 or 64 bits, not %d and %d", csr->row_start_bits,
                       csr->column_bits);
    if (csr->base != 0 && csr->base != 1)
        return INVALID(ctx, "CSR indices count from 0 or 1, not from %d", csr->base);
    if (csr->triangles != MOPLA_TRIANGLES_BOTH && csr->triangles != MOPLA_TRIANGLES_ONE)
        return INVALID(ctx, "%d is not a mopla_triangles", (int)csr->triangles);
    if (!csr->row_start)
        return INVALID(ctx, "the CSR's row_start is NULL");
    return MOPLA_OK;
}

mopla_status csr_check_whole_rows(mopla_context *ctx, const mopla_csr *csr)
{
    return csr->triangles == MOPLA_TRIANGLES_BOTH || context_is_alone(ctx)
               ? MOPLA_OK
               : INVALID(ctx, "on several ranks each gives whole rows, not one triangle");
}

mopla_status fetch_to_host(mopla_context *ctx, int64_t count, int bits, const void **array, void **copy)
{
    if (!*array || ctx->backend->memory->locate(ctx, *array) == ON_HOST)
        return MOPLA_OK;
    if (!(*copy = host_allocate(ctx, count, (size_t)bits / 8)))
        return MOPLA_OUT_OF_MEMORY;
    PASS(ctx->backend->memory->download(ctx, *array, *copy, (size_t)count * (size_t)bits / 8));
    *array = *copy;
    return MOPLA_OK;
}

enum { START_GRAIN = 16384 };

typedef struct start_job {
    const mopla_csr *csr;
    const void *given;
    int64_t *start;
} start_job;

/* Stops at a row that ends before it starts. */
static int64_t copy_starts(const void *data, int64_t begin, int64_t end)
{
    const start_job *job = data;
    const int bits = job->csr->row_start_bits, base = job->csr->base;
    for (int64_t row = begin; row < end; row++) {
        const int64_t next = index_at(job->given, bits, row + 1);
        if (next < max64(index_at(job->given, bits, row), base))
            return row;
        job->start[row + 1] = next - base;
    }
    return -1;
}

mopla_status csr_import_starts(mopla_context *ctx, const mopla_csr *csr, int64_t first_row, int64_t **start)
{
    mopla_status status;
    const void *given = csr->row_start;
    void *copy = NULL;
    TRY(fetch_to_host(ctx, csr->rows + 1, csr->row_start_bits, &given, &copy));
    const int64_t first = index_at(given, csr->row_start_bits, 0);
    if (first != csr->base)
        TRY(INVALID(ctx, "row_start begins with %" PRId64 ", but the CSR's base is %d", first, csr->base));
    TRY(HOST_NEW(ctx, csr->rows + 1, start));
    (*start)[0] = 0;
    const int64_t row =
        parallel_find(ctx, csr->rows, START_GRAIN, copy_starts, &(start_job){csr, given, *start});
    if (row >= 0)
        TRY(INVALID(ctx,
                    "row %" PRId64 " ends before it starts: row_start falls from %" PRId64 " to %" PRId64,
                    first_row + row + 1, index_at(given, csr->row_start_bits, row),
                    index_at(given, csr->row_start_bits, row + 1)));
done:
    host_release(ctx, copy);
    return status;
}

typedef struct column_job {
    const mopla_csr *csr;
    const host_csr *A;
    bool demand_order;
} column_job;

static bool column_is_valid(const mopla_csr *csr, int64_t column)
{
    return column >= csr->base && column - csr->base < csr->cols;
}

static int64_t find_bad_row(const void *data, int64_t begin, int64_t end)
{
    const column_job *job = data;
    const mopla_csr csr = *job->csr;
    const bool demand_order = job->demand_order;
    for (int64_t row = begin; row < end; row++) {
        int64_t previous = -1;
        for (int64_t e = job->A->start[row], last = job->A->start[row + 1]; e < last; e++) {
            const int64_t column = index_at(csr.column, csr.column_bits, e);
            if (!column_is_valid(&csr, column) || (demand_order && column <= previous))
                return row;
            previous = column;
        }
    }
    return -1;
}

static mopla_status check_indices(mopla_context *ctx, const mopla_csr *csr, int64_t first_row,
                                  const host_csr *A, bool *canonical)
{
    *canonical = parallel_find(ctx, A->rows, ROW_GRAIN, find_bad_row, &(column_job){csr, A, true}) < 0;
    const int64_t row =
        *canonical ? -1 : parallel_find(ctx, A->rows, ROW_GRAIN, find_bad_row, &(column_job){csr, A, false});
    if (row < 0)
        return MOPLA_OK;
    int64_t e = A->start[row];
    while (column_is_valid(csr, index_at(csr->column, csr->column_bits, e)))
        e++;
    return INVALID(ctx, "row %" PRId64 " has the column index %" PRId64 ", outside %d to %" PRId64,
                   first_row + row + 1, index_at(csr->column, csr->column_bits, e), csr->base,
                   csr->cols + csr->base - 1);
}

static void convert_columns(const void *data, parallel_task *task)
{
    const column_job *job = data;
    for (int64_t e = task->begin; e < task->end; e++)
        job->A->column[e] = (int32_t)(index_at(job->csr->column, job->csr->column_bits, e) - job->csr->base);
}

static mopla_status import_entries(mopla_context *ctx, const mopla_csr *csr, bool will_change, host_csr *A)
{
    const int64_t entries = rows_entries(A);
    A->borrowed_columns = !will_change && csr->column_bits == 32 && csr->base == 0;
    A->borrowed_values = !will_change;
    if (A->borrowed_columns) {
        A->column = (int32_t *)csr->column;
    } else {
        PASS(HOST_NEW(ctx, entries, &A->column));
        parallel_for(ctx, entries, 16384, convert_columns, &(column_job){csr, A, false});
    }
    if (A->borrowed_values) {
        A->value = (double *)csr->value;
    } else {
        PASS(HOST_NEW(ctx, entries, &A->value));
        memcpy(A->value, csr->value, (size_t)entries * sizeof *A->value);
    }
    return MOPLA_OK;
}

/* Replace one triangle by the whole matrix. */
static mopla_status mirror_triangle(mopla_context *ctx, host_csr *A)
{
    mopla_status status;
    host_csr triangle = *A;
    *A = (host_csr){0};
    triplets entries = {rows_entries(&triangle), NULL, triangle.column, triangle.value};
    int64_t above = -1, below = -1;
    TRY(HOST_NEW(ctx, entries.count, &entries.row));
    for (int64_t row = 0; row < triangle.rows; row++)
        for (int64_t e = triangle.start[row]; e < triangle.start[row + 1]; e++) {
            entries.row[e] = (int32_t)row;
            above = above < 0 && triangle.column[e] > row ? row : above;
            below = below < 0 && triangle.column[e] < row ? row : below;
        }
    if (above >= 0 && below >= 0)
        TRY(INVALID(ctx,
                    "the matrix is given as one triangle, but row %" PRId64
                    " has an entry above the diagonal and row %" PRId64 " one below",
                    above + 1, below + 1));
    TRY(rows_assemble(ctx, triangle.rows, triangle.cols, &entries, 1, A));
done:
    host_release(ctx, entries.row);
    rows_release(ctx, &triangle);
    return status;
}

/* Rows that have borrowed a fetched copy become its owner. */
static void keep_fetched(bool *borrowed, void **copy)
{
    if (*borrowed && *copy) {
        *borrowed = false;
        *copy = NULL;
    }
}

mopla_status csr_check(mopla_context *ctx, const mopla_csr *given, int64_t first_row, checked_csr *checked)
{
    mopla_csr *csr = &checked->csr;
    *checked = (checked_csr){0};
    PASS(csr_read_description(ctx, given, csr));
    PASS(csr_import_starts(ctx, csr, first_row, &checked->start));
    const host_csr outline = {csr->rows, csr->cols, .start = checked->start};
    if (rows_entries(&outline) > 0 && (!csr->column || !csr->value))
        return INVALID(ctx, "the CSR has entries, but its column or value is NULL");
    const void *value = csr->value;
    PASS(fetch_to_host(ctx, rows_entries(&outline), csr->column_bits, &csr->column, &checked->columns));
    PASS(fetch_to_host(ctx, rows_entries(&outline), 64, &value, &checked->values));
    csr->value = value;
    return check_indices(ctx, csr, first_row, &outline, &checked->canonical);
}

void csr_release_checked(mopla_context *ctx, checked_csr *checked)
{
    host_release(ctx, checked->start);
    host_release(ctx, checked->columns);
    host_release(ctx, checked->values);
}

mopla_status rows_import(mopla_context *ctx, const mopla_csr *given, int64_t first_row, host_csr *A,
                         value_stats *values)
{
    mopla_status status;
    checked_csr c;
    *A = (host_csr){0};
    TRY(csr_check(ctx, given, first_row, &c));
    TRY(check_whole(ctx, &c.csr));
    *A = (host_csr){c.csr.rows, c.csr.cols, .start = c.start};
    c.start = NULL;
    const bool triangle = c.csr.triangles == MOPLA_TRIANGLES_ONE;
    TRY(import_entries(ctx, &c.csr, !c.canonical && !triangle, A));
    keep_fetched(&A->borrowed_columns, &c.columns);
    keep_fetched(&A->borrowed_values, &c.values);
    if (triangle)
        TRY(mirror_triangle(ctx, A));
    else if (!c.canonical)
        TRY(csr_sort_and_sum(ctx, A));
    TRY(rows_check_values(ctx, A, first_row, values));
done:
    csr_release_checked(ctx, &c);
    return status;
}
