/* CSR in the one form that the rest of the library reads. */
#ifndef MOPLA_SPARSE_CSR_HOST_CSR_H
#define MOPLA_SPARSE_CSR_HOST_CSR_H

#include <mopla/csr.h>

#include "accessor/value_stats.h"
#include "sparse/csr/csr_view.h"

#define MAX_DIMENSION INT32_MAX

/* A CSR matrix in host memory, with base 0, both triangles, and sorted, unique columns. */
typedef struct host_csr {
    int64_t rows, cols;
    int64_t *start;
    int32_t *column;
    double *value;
    bool borrowed_columns, borrowed_values; /* the caller's own arrays: not to be written or freed */
} host_csr;

static inline int64_t rows_entries(const host_csr *A)
{
    return A->start[A->rows];
}

static inline int64_t row_length(const host_csr *A, int64_t row)
{
    return A->start[row + 1] - A->start[row];
}

/* The index of the row's first entry at or after this column, or else of the row's end. */
int64_t row_find(const host_csr *A, int64_t row, int64_t column);
double row_entry(const host_csr *A, int64_t row, int64_t column); /* 0 if there is none */

static inline csr_view rows_view(const host_csr *A, int64_t first_row)
{
    const csr_view view = {first_row, A->rows, A->cols, rows_entries(A), A->start, A->column, A->value,
                           64,        32,      0};
    return view;
}

static inline mopla_csr rows_as_csr(const host_csr *A)
{
    const mopla_csr csr = {sizeof csr, A->rows, A->cols, A->start, A->column,
                           A->value,   64,      32,      0,        MOPLA_TRIANGLES_BOTH};
    return csr;
}

mopla_status check_dimensions(mopla_context *ctx, int64_t rows, int64_t cols);

/* Read a caller's struct, and check all that it says apart from the arrays' contents. On several processes
 * it may be some rows of a larger matrix. */
mopla_status csr_read_description(mopla_context *ctx, const mopla_csr *given, mopla_csr *csr);

/* Refuse a matrix that is given as one triangle, if there are several processes. */
mopla_status csr_check_whole_rows(mopla_context *ctx, const mopla_csr *csr);

/* If *array is on a GPU, point it to a host copy. The caller frees *copy. */
mopla_status fetch_to_host(mopla_context *ctx, int64_t count, int bits, const void **array, void **copy);

/* Check the row starts and copy them, counted from 0. The caller frees the copy. */
mopla_status csr_import_starts(mopla_context *ctx, const mopla_csr *csr, int64_t first_row, int64_t **start);

/* A caller's CSR on the host, with its indices checked. csr_check's messages number the rows from first_row.
 */
typedef struct checked_csr {
    mopla_csr csr;
    int64_t *start;
    void *columns, *values; /* copies of arrays that were on a GPU */
    bool canonical;         /* sorted, and without duplicates */
} checked_csr;

mopla_status csr_check(mopla_context *ctx, const mopla_csr *given, int64_t first_row, checked_csr *checked);
void csr_release_checked(mopla_context *ctx, checked_csr *checked);

/* Check a caller's CSR in any memory, take the statistics of its values, and convert it to a host_csr. Only
 * the arrays that must change are copied. Messages number the rows from first_row. */
mopla_status rows_import(mopla_context *ctx, const mopla_csr *csr, int64_t first_row, host_csr *A,
                         value_stats *values);
void rows_release(mopla_context *ctx, host_csr *A);

/* Entries in any order, from which rows_assemble makes rows in time linear in their number. */
typedef struct triplets {
    int64_t count;
    int32_t *row, *column;
    double *value;
} triplets;

mopla_status triplets_resize(mopla_context *ctx, int64_t capacity, bool with_values, triplets *entries);
void triplets_release(mopla_context *ctx, triplets *entries);

/* If mirror is not 0, each entry off the diagonal also appears transposed, times mirror. */
mopla_status rows_assemble(mopla_context *ctx, int64_t rows, int64_t cols, const triplets *entries,
                           double mirror, host_csr *A);

/* rows_assemble for the rows from `first` on, of entries that are numbered as in the whole matrix. An entry
 * or a mirror image in any other row is left out. */
mopla_status rows_assemble_from(mopla_context *ctx, int64_t first, int64_t rows, int64_t cols,
                                const triplets *entries, double mirror, host_csr *A);

/* Sort each row of an A that owns its arrays, and sum duplicates in the order given. */
mopla_status csr_sort_and_sum(mopla_context *ctx, host_csr *A);

/* Take the statistics of the values, and refuse one that is not finite. */
mopla_status rows_check_values(mopla_context *ctx, const host_csr *A, int64_t first_row, value_stats *values);

/* rows_check_values for sums of finite duplicates. The message names no row, as A's numbering is not the
 * caller's. */
mopla_status rows_check_sums(mopla_context *ctx, const host_csr *A, value_stats *values);

bool rows_are_symmetric(const mopla_context *ctx, const host_csr *A);

/* For a result that is made in two passes: given each row's length in start[row + 1], turn the lengths into
 * starts, and allocate the entries. */
mopla_status csr_allocate_entries(mopla_context *ctx, host_csr *A);

/* The first row of one of `shares` ranges with nearly equal entries. */
int64_t csr_share_start(const host_csr *A, int64_t share, int64_t shares);

#endif
