/* CSR arrays in any index form, and the work on one of their rows, shared with the back ends. */
#ifndef MOPLA_SPARSE_CSR_CSR_VIEW_H
#define MOPLA_SPARSE_CSR_CSR_VIEW_H

#include "core/context.h"
#include "sparse/blocks.h"

/* Row i of the arrays is the matrix's row first_row + i. */
typedef struct csr_view {
    int64_t first_row, rows, cols, entries;
    const void *row_start, *column;
    const double *value;
    int row_start_bits, column_bits, base;
} csr_view;

MOPLA_INLINE int64_t index_at(const void *indices, int bits, int64_t i)
{
    return bits == 32 ? ((const int32_t *)indices)[i] : ((const int64_t *)indices)[i];
}

/* A row's start, counted from 0. The base is subtracted modulo 2^64, since an unchecked index may be
 * anything. */
MOPLA_INLINE int64_t csr_start(const csr_view *A, int64_t row)
{
    return (int64_t)((uint64_t)index_at(A->row_start, A->row_start_bits, row - A->first_row) - A->base);
}

MOPLA_INLINE int64_t csr_length(const csr_view *A, int64_t row)
{
    return csr_start(A, row + 1) - csr_start(A, row);
}

MOPLA_INLINE int64_t csr_column(const csr_view *A, int64_t entry)
{
    return (int64_t)((uint64_t)index_at(A->column, A->column_bits, entry) - A->base);
}

enum { ROW_SAME_PATTERN = 1, ROW_UNSORTED = 2, ROW_INVALID = 4 };

/* Classify a row. This reads nothing outside the arrays, whatever they hold. A row with a duplicate counts as
 * unsorted. */
MOPLA_INLINE uint8_t csr_row_traits(const csr_view *A, int64_t row)
{
    const int64_t begin = csr_start(A, row), end = csr_start(A, row + 1);
    if (begin < 0 || end < begin || end > A->entries || (row == 0 && begin > 0))
        return ROW_INVALID;
    const int64_t length = end - begin;
    bool same_pattern = row > 0 && length > 0 && length <= begin && csr_start(A, row - 1) == begin - length;
    bool sorted = true;
    for (int64_t e = begin, previous = -1; e < end; e++) {
        const int64_t column = csr_column(A, e);
        if (column < 0 || column >= A->cols)
            return ROW_INVALID;
        sorted &= column > previous;
        same_pattern = same_pattern && column == csr_column(A, e - length);
        previous = column;
    }
    return (same_pattern ? ROW_SAME_PATTERN : 0) | (sorted ? 0 : ROW_UNSORTED);
}

MOPLA_INLINE double csr_row_sum(const csr_view *A, int64_t row, const double *x)
{
    double sum = 0;
    for (int64_t e = csr_start(A, row), end = csr_start(A, row + 1); e < end; e++)
        sum += A->value[e] * x[csr_column(A, e)];
    return sum;
}

MOPLA_INLINE void csr_multiply_row(const csr_view *A, int64_t row, const product *p)
{
    p->y[row] = product_result(p, csr_row_sum(A, row, p->x), row);
}

MOPLA_INLINE void csr_extract_row(const csr_view *A, int64_t row, const dense_blocks *blocks)
{
    const block_row target = block_row_at(blocks, row);
    for (int64_t e = csr_start(A, row), end = csr_start(A, row + 1); e < end; e++) {
        const int64_t column = csr_column(A, e);
        if (column >= target.first && column < target.end)
            target.entries[column - target.first] += A->value[e];
    }
}

#endif
