/* Sparse matrices of small dense blocks, in host memory. Each step is threaded, and its result does not
 * depend on the threads. */
#ifndef MOPLA_SPARSE_BLOCK_BLOCK_CSR_H
#define MOPLA_SPARSE_BLOCK_BLOCK_CSR_H

#include "core/context.h"

enum {
    MAX_BLOCK = 12,
    ROW_CHUNK = 16 /* entries that may be read from any row's start, whatever its length */
};

/* Rows and columns count blocks. A row's columns are in no order, and there may be gaps between rows. A block
 * is stored by rows. */
typedef struct block_csr {
    int64_t rows, cols, entries;
    int height, width;
    int64_t *start;
    int32_t *length, *column;
    double *value;
} block_csr;

void blocks_release(mopla_context *ctx, block_csr *A);

/* Give A, which has its shape and its lengths, its starts and room for its entries. */
mopla_status blocks_allocate_entries(mopla_context *ctx, block_csr *A);

/* The rest of A, for a caller that will fill in the lengths. */
mopla_status blocks_allocate_rows(mopla_context *ctx, block_csr *A);

/* One row as it is summed (Gustavson 1978). */
typedef struct row_sum {
    int32_t *place; /* of each column in the list, or -1 */
    int32_t *column, count;
    double *value;
} row_sum;

/* The block of `size` values in this column, which starts as zeros. */
MOPLA_INLINE double *row_sum_at(row_sum *s, int size, int32_t column)
{
    const int32_t met = s->place[column], place = met < 0 ? s->count : met;
    if (size > 1 && met >= 0) /* for single values this branch costs more than it saves */
        return s->value + (int64_t)met * size;
    for (int k = 0; k < size; k++)
        s->value[(int64_t)s->count * size + k] = 0;
    s->column[s->count] = column;
    s->place[column] = place;
    s->count += met < 0;
    return s->value + (int64_t)place * size;
}

static inline void row_sum_clear(row_sum *s)
{
    for (int32_t k = 0; k < s->count; k++)
        s->place[s->column[k]] = -1;
    s->count = 0;
}

/* How to make a matrix a row at a time. */
typedef struct row_maker {
    /* Leave the row in `sum`, which starts empty. `inner` is scratch, and is to be left empty. */
    void (*make)(const void *job, int64_t row, row_sum *inner, row_sum *sum);
    const void *job;
    int64_t inner_cols;
    int inner_size;
    int64_t work;         /* roughly how many blocks the rows read in all */
    int64_t most_entries; /* or 0 for no limit */
    bool is_dense;        /* inner's values are indexed by column, and are -0 between rows */
} row_maker;

/* Fill A, which has only its shape. If a sample of the rows exceeds most_entries, A->start stays NULL. */
mopla_status blocks_make(mopla_context *ctx, const row_maker *maker, block_csr *A);

/* T = A'. */
mopla_status blocks_transpose(mopla_context *ctx, const block_csr *A, block_csr *T);

/* C = R A P, where P's rows go on in `more`. C->cols is given, and most_entries is as for blocks_make. */
mopla_status blocks_triple_product(mopla_context *ctx, const block_csr *R, const block_csr *A,
                                   const block_csr *P, const block_csr *more, int64_t most_entries,
                                   block_csr *C);

/* A_ij = left_i A_ij right_j', for square blocks `left` and `right`. Either may be NULL. */
void blocks_scale(const mopla_context *ctx, const double *left, const double *right, block_csr *A);

/* C += A B, for blocks of m x k and k x n. */
MOPLA_INLINE void block_add_product(int m, int k, int n, const double *restrict A, const double *restrict B,
                                    double *restrict C)
{
    for (int i = 0; i < m; i++)
        for (int j = 0; j < n; j++) {
            double sum = C[i * n + j];
#pragma GCC unroll 6
            for (int l = 0; l < k; l++)
                sum += A[i * k + l] * B[l * n + j];
            C[i * n + j] = sum;
        }
}

/* Call kernel(a, b, arguments...), with constants for the block sizes of scalar problems and of elasticity.
 */
#define DISPATCH_BLOCKS(a, b, kernel, ...)              \
    ((a) == 1 && (b) == 1   ? kernel(1, 1, __VA_ARGS__) \
     : (a) == 2 && (b) == 3 ? kernel(2, 3, __VA_ARGS__) \
     : (a) == 3 && (b) == 3 ? kernel(3, 3, __VA_ARGS__) \
     : (a) == 3 && (b) == 6 ? kernel(3, 6, __VA_ARGS__) \
     : (a) == 6 && (b) == 6 ? kernel(6, 6, __VA_ARGS__) \
                            : kernel(a, b, __VA_ARGS__))

#endif
