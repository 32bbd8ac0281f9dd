/* The packed matrix as an operator. */
#ifndef MOPLA_SPARSE_MATRIX_MATRIX_H
#define MOPLA_SPARSE_MATRIX_MATRIX_H

#include "core/operator/operator.h"
#include "sparse/blocks.h"
#include "sparse/csr/host_csr.h"
#include "sparse/csr/split.h"
#include "sparse/matrix/part.h"
#include "sparse/values.h"

enum { PART_ENTRIES = 1 << 22 }; /* 50 MB of CSR */

/* A process's rows. Made in one call on one process, they are one part. */
typedef struct sparse_matrix {
    mopla_operator base;
    mopla_sparse_options options;
    matrix_part *parts;
    int64_t part_count, rows_packed, entries;
    int64_t all_parts;        /* with the off-diagonal block's */
    int64_t expected_entries; /* where that is known in advance, early parts need not be packed again */
    uint32_t *shift;          /* see row_sums.c; or NULL */
    value_stats values;       /* of the rows packed so far */
    ghost_table ghosts;
    remote_entries remote;             /* until the off-diagonal block is made of them */
    struct off_diagonal *off_diagonal; /* or NULL */
} sparse_matrix;

/* The kind whose parts are all sliced. */
extern const operator_kind sparse_kind;

/* A matrix is begun, given all its rows in order, and ended. Until then it can only be destroyed. All
 * processes begin and end it, each with its own number of rows. */
mopla_status matrix_begin(mopla_context *ctx, const operator_kind *kind, int64_t rows, int64_t cols,
                          const mopla_sparse_options *options, sparse_matrix **A);
mopla_status matrix_add_rows(sparse_matrix *A, const host_csr *rows, const value_stats *values);
mopla_status matrix_add_off_diagonal(sparse_matrix *A, const host_csr *rows, const value_stats *values);
mopla_status matrix_end(sparse_matrix *A);
void matrix_release(mopla_operator *A);

/* For new rows, or for the values of its own with these remote entries. */
splitting matrix_splitting(sparse_matrix *A, remote_entries *replacing);

/* For rows of another layout: add an empty part; then count its rows, and learn how to store their values. */
mopla_status matrix_add_part(sparse_matrix *A, part_layout layout, matrix_part **part);
mopla_status matrix_count_rows(sparse_matrix *A, int64_t rows, int64_t entries, const value_stats *values,
                               matrix_values *value_format);

/* Whether to store one triangle, and to update CG's direction within the product. Both would slow down a
 * matrix that fits in the cache. */
bool matrix_gains_by_joining(const sparse_matrix *A);

/* The number of values that a part stores, with its padding. */
static inline int64_t part_value_count(const matrix_part *part)
{
    return part->layout == LAYOUT_RUNS ? run_blocks(&part->runs) * LANES * run_width(&part->runs)
                                       : part->pattern.value_count;
}

/* builder.c: the checks of a builder that has been given `given` of A's rows. Release an imported block
 * whether or not that succeeds. */
mopla_status matrix_check_open(mopla_context *ctx, const sparse_matrix *A);
mopla_status matrix_check_block(const sparse_matrix *A, int64_t given, int64_t rows, int64_t cols);
mopla_status matrix_import_block(sparse_matrix *A, int64_t given, const mopla_csr *csr, host_csr *block,
                                 value_stats *values);
mopla_status matrix_check_complete(const sparse_matrix *A, int64_t given);

/* NULL if the operator is of another kind. */
sparse_matrix *as_sparse_matrix(mopla_operator *A);

/* On every process: bring A's info up to date with its values. */
void matrix_describe_storage(sparse_matrix *A);

/* With 32-bit indices and FP64 values. */
static inline int64_t plain_csr_bytes(const mopla_operator_info *info)
{
    return 12 * info->entries + 4 * (info->rows + 1);
}

/* Fill the blocks' `entries` values from A, which is of any kind that can extract blocks. */
void matrix_extract_blocks(const mopla_operator *A, const dense_blocks *blocks, int64_t entries);
void matrix_extract_diagonal(const mopla_operator *A, double *diagonal);

/* Of this process's rows, those that have the pattern of the row before. */
int64_t count_same_pattern(const mopla_operator *A);

/* jacobi.c: of a preconditioner whose blocks have one row. */
const mopla_view *jacobi_diagonal(const mopla_operator *M);

/* On every process: give A, whose values are final, the shift that it should have; any old one must be gone.
 */
mopla_status matrix_keep_row_sums(sparse_matrix *A);

mopla_status matrix_check_symmetry(mopla_operator *A, double *const work[4]);

#endif
