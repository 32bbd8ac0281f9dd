/* CSR in the one form that the rest of the library reads. */
#ifndef MOPLA_SPARSE_CSR_HOST_CSR_H
#define MOPLA_SPARSE_CSR_HOST_CSR_H

#include <mopla/csr.h>

#include "accessor/value_stats.h"
#include "sparse/csr/csr_view.h"

#define MAX_DIMENSION INT32_MAX

/* In host memory: base 0, both triangles, columns sorted and unique. */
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

/* The row's first entry whose column is not below this one; or its end. */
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

/* Refuse one triangle, unless the process is alone. */
mopla_status csr_check_whole_rows(mopla_context *ctx, const mopla_csr *csr);

/* If the array is on a GPU, point to a copy on the host instead, which the caller is to free. */
mopla_status fetch_to_host(mopla_context *ctx, int64_t count, int bits, const void **array, void **copy);

/* A checked copy of its row starts, from 0. The caller frees that whether or not this succeeds. */
mopla_status csr_import_starts(mopla_context *ctx, const mopla_csr *csr, int64_t first_row, int64_t **start);

/* A caller's CSR on the host, with its indices checked. Messages number its rows from first_row. Release it
 * whether or not that succeeds. */
typedef struct checked_csr {
    mopla_csr csr;
    int64_t *start;
    void *columns, *values; /* copies of arrays that were on a GPU */
    bool tidy;              /* sorted, and without duplicates */
} checked_csr;

mopla_status csr_check(mopla_context *ctx, const mopla_csr *given, int64_t first_row, checked_csr *checked);
void csr_release_checked(mopla_context *ctx, checked_csr *checked);

/* Check a caller's CSR, wherever it is, take the statistics of its values and bring it to this form, copying
 * only what has to change. Messages number its rows from first_row. Release A whether or not this succeeds.
 */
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

/* Sort each row of an A that owns its arrays, and sum duplicates in the order given. */
mopla_status csr_sort_and_sum(mopla_context *ctx, host_csr *A);

/* Take the statistics of the values, and refuse one that is not finite. */
mopla_status rows_check_values(mopla_context *ctx, const host_csr *A, int64_t first_row, value_stats *values);

/* The same for sums of finite values, in rows whose numbers would mean nothing to the caller. */
mopla_status rows_check_sums(mopla_context *ctx, const host_csr *A, value_stats *values);

bool rows_are_symmetric(const mopla_context *ctx, const host_csr *A);

#endif
