/* Assembling, sorting and examining a host_csr. */
#include "sparse/csr/host_csr.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/parallel.h"

void rows_release(mopla_context *ctx, host_csr *A)
{
    host_release(ctx, A->start);
    host_release(ctx, A->borrowed_columns ? NULL : A->column);
    host_release(ctx, A->borrowed_values ? NULL : A->value);
    *A = (host_csr){0};
}

mopla_status triplets_resize(mopla_context *ctx, int64_t capacity, bool with_values, triplets *entries)
{
    PASS(HOST_RESIZE(ctx, entries->count, capacity, &entries->row));
    PASS(HOST_RESIZE(ctx, entries->count, capacity, &entries->column));
    return with_values ? HOST_RESIZE(ctx, entries->count, capacity, &entries->value) : MOPLA_OK;
}

void triplets_release(mopla_context *ctx, triplets *entries)
{
    host_release(ctx, entries->row);
    host_release(ctx, entries->column);
    host_release(ctx, entries->value);
    *entries = (triplets){0};
}

static bool has_row(const host_csr *A, int64_t row)
{
    return (uint64_t)row < (uint64_t)A->rows;
}

/* While rows fill, start[row + 1] is the next free place of `row`; it ends as the start of the next. */
static void place(host_csr *A, int64_t row, int32_t column, double value)
{
    if (!has_row(A, row))
        return;
    const int64_t e = A->start[row + 1]++;
    A->column[e] = column;
    A->value[e] = value;
}

mopla_status rows_assemble(mopla_context *ctx, int64_t rows, int64_t cols, const triplets *entries,
                           double mirror, host_csr *A)
{
    return rows_assemble_from(ctx, 0, rows, cols, entries, mirror, A);
}

mopla_status rows_assemble_from(mopla_context *ctx, int64_t first, int64_t rows, int64_t cols,
                                const triplets *entries, double mirror, host_csr *A)
{
    *A = (host_csr){.rows = rows, .cols = cols};
    PASS(HOST_NEW(ctx, rows + 2, &A->start));
    memset(A->start, 0, (size_t)(rows + 2) * sizeof *A->start);
    int64_t *count = A->start + 2;
    for (int64_t e = 0; e < entries->count; e++) {
        const int64_t row = entries->row[e] - first, image = entries->column[e] - first;
        if (has_row(A, row))
            count[row]++;
        if (mirror != 0 && row != image && has_row(A, image))
            count[image]++;
    }
    for (int64_t row = 1; row < rows; row++)
        count[row] += count[row - 1];
    PASS(HOST_NEW(ctx, A->start[rows + 1], &A->column));
    PASS(HOST_NEW(ctx, A->start[rows + 1], &A->value));
    for (int64_t e = 0; e < entries->count; e++) {
        place(A, entries->row[e] - first, entries->column[e], entries->value[e]);
        if (mirror != 0 && entries->row[e] != entries->column[e])
            place(A, entries->column[e] - first, entries->row[e], mirror * entries->value[e]);
    }
    return csr_sort_and_sum(ctx, A);
}

enum { SHORT_ROW = 128 };

static void sort_short_row(int32_t *column, double *value, int64_t length)
{
    for (int64_t e = 1; e < length; e++) {
        const int32_t moved_column = column[e];
        const double moved_value = value[e];
        int64_t at = e;
        for (; at > 0 && column[at - 1] > moved_column; at--) {
            column[at] = column[at - 1];
            value[at] = value[at - 1];
        }
        column[at] = moved_column;
        value[at] = moved_value;
    }
}

static void sort_short_rows(const void *job, parallel_task *task)
{
    const host_csr *A = job;
    for (int64_t row = task->begin; row < task->end; row++)
        if (row_length(A, row) <= SHORT_ROW)
            sort_short_row(A->column + A->start[row], A->value + A->start[row], row_length(A, row));
}

typedef struct ranked_entry {
    int64_t column, place;
    double value;
} ranked_entry;

static int compare_entries(const void *left, const void *right)
{
    const ranked_entry *a = left, *b = right;
    const int64_t difference = a->column != b->column ? a->column - b->column : a->place - b->place;
    return (difference > 0) - (difference < 0);
}

static mopla_status sort_long_row(mopla_context *ctx, int32_t *column, double *value, int64_t length)
{
    int64_t sorted = 1;
    while (sorted < length && column[sorted - 1] <= column[sorted])
        sorted++;
    if (sorted == length)
        return MOPLA_OK;
    ranked_entry *entries;
    PASS(HOST_NEW(ctx, length, &entries));
    for (int64_t e = 0; e < length; e++)
        entries[e] = (ranked_entry){column[e], e, value[e]};
    qsort(entries, (size_t)length, sizeof *entries, compare_entries);
    for (int64_t e = 0; e < length; e++) {
        column[e] = (int32_t)entries[e].column;
        value[e] = entries[e].value;
    }
    host_release(ctx, entries);
    return MOPLA_OK;
}

mopla_status csr_sort_and_sum(mopla_context *ctx, host_csr *A)
{
    parallel_for(ctx, A->rows, 1024, sort_short_rows, A);
    int64_t kept = 0;
    for (int64_t row = 0; row < A->rows; row++) {
        const int64_t begin = A->start[row], end = A->start[row + 1];
        if (end - begin > SHORT_ROW)
            PASS(sort_long_row(ctx, A->column + begin, A->value + begin, end - begin));
        A->start[row] = kept;
        for (int64_t e = begin; e < end; e++) {
            if (e > begin && A->column[e] == A->column[kept - 1]) {
                A->value[kept - 1] += A->value[e];
            } else {
                A->column[kept] = A->column[e];
                A->value[kept++] = A->value[e];
            }
        }
    }
    A->start[A->rows] = kept;
    return MOPLA_OK;
}

mopla_status rows_check_values(mopla_context *ctx, const host_csr *A, int64_t first_row, value_stats *values)
{
    *values = stats_on_host(ctx, rows_entries(A), A->value);
    if (stats_is_finite(values))
        return MOPLA_OK;
    int64_t row = 0;
    while (A->start[row + 1] <= values->first_nonfinite)
        row++;
    return INVALID(ctx, "the value in row %" PRId64 ", column %d is %s", first_row + row + 1,
                   A->column[values->first_nonfinite] + 1,
                   isnan(A->value[values->first_nonfinite]) ? "NaN" : "infinite, or its duplicates' sum is");
}

mopla_status rows_check_sums(mopla_context *ctx, const host_csr *A, value_stats *values)
{
    *values = stats_on_host(ctx, rows_entries(A), A->value);
    return stats_is_finite(values) ? MOPLA_OK : INVALID(ctx, "the sum of an entry's duplicates is infinite");
}

int64_t row_find(const host_csr *A, int64_t row, int64_t column)
{
    int64_t low = A->start[row], high = A->start[row + 1];
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (A->column[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double row_entry(const host_csr *A, int64_t row, int64_t column)
{
    const int64_t e = row_find(A, row, column);
    return e < A->start[row + 1] && A->column[e] == column ? A->value[e] : 0;
}

static int64_t find_asymmetric_row(const void *job, int64_t begin, int64_t end)
{
    const host_csr *A = job;
    for (int64_t i = begin; i < end; i++)
        for (int64_t e = A->start[i]; e < A->start[i + 1]; e++)
            if (A->value[e] != row_entry(A, A->column[e], i))
                return i;
    return -1;
}

bool rows_are_symmetric(const mopla_context *ctx, const host_csr *A)
{
    return A->rows == A->cols && parallel_find(ctx, A->rows, 1024, find_asymmetric_row, A) < 0;
}

mopla_status csr_allocate_entries(mopla_context *ctx, host_csr *A)
{
    A->start[0] = 0;
    for (int64_t row = 0; row < A->rows; row++)
        A->start[row + 1] += A->start[row];
    PASS(HOST_NEW(ctx, rows_entries(A), &A->column));
    return HOST_NEW(ctx, rows_entries(A), &A->value);
}

int64_t csr_share_start(const host_csr *A, int64_t share, int64_t shares)
{
    const int64_t work = (rows_entries(A) + A->rows) * share / shares;
    int64_t low = 0, high = A->rows;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (A->start[middle] + middle < work)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
