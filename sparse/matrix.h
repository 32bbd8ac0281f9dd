/* The packed matrix as an operator. */
#ifndef MOPLA_SPARSE_MATRIX_H
#define MOPLA_SPARSE_MATRIX_H

#include "core/operator.h"
#include "sparse/blocks.h"
#include "sparse/values.h"

/* A run of rows in back-end memory. A matrix made in one call has one part; a builder makes several. */
typedef struct matrix_part {
    sliced pattern;
    matrix_values values;
} matrix_part;

typedef struct sparse_matrix {
    mopla_operator base;
    mopla_sparse_options options;
    matrix_part *parts;
    int64_t part_count, rows_packed;
    uint32_t *shift;  /* see row_sums.c; or NULL */
    survey values;    /* of the rows packed so far */
    uint8_t *repeats; /* on the host: whether each row has the pattern of the one before */
} sparse_matrix;

/* A matrix is begun, given all its rows in order, and ended. Until then it can only be destroyed. */
mopla_status matrix_begin(mopla_context *ctx, int64_t rows, int64_t cols, const mopla_sparse_options *options,
                          sparse_matrix **A);
mopla_status matrix_add_rows(sparse_matrix *A, const csr_rows *rows, const survey *values);
mopla_status matrix_end(sparse_matrix *A);

/* NULL if the operator is of another kind. */
sparse_matrix *as_sparse_matrix(mopla_operator *A);

/* Fill the blocks' `entries` values from A. */
void matrix_extract_blocks(const sparse_matrix *A, const dense_blocks *blocks, int64_t entries);
void matrix_extract_diagonal(const sparse_matrix *A, double *diagonal);

/* Give A, whose values are final, the shift that it should have; any old one must be gone. */
mopla_status matrix_keep_row_sums(sparse_matrix *A);

mopla_status matrix_check_symmetry(mopla_operator *A, double *const work[4]);

#endif
