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

/* A process's rows, as a list of parts. A matrix that is made in one call on one process has one part. */
typedef struct sparse_matrix {
    mopla_operator base;
    row_storage storage;
    mopla_sparse_options options;
    matrix_part *parts;
    int64_t part_count, rows_packed, entries;
    int64_t all_parts; /* part_count, and one more if there is an off-diagonal block */
    /* The final count, if it is known in advance: early parts then need not be packed again. */
    int64_t expected_entries;
    uint32_t *shift;    /* a diagonal that restores the row sums of the narrow values (row_sums.c); or NULL */
    double *internal_y; /* for products through the twin; or NULL */
    value_stats values; /* of the rows packed so far */
    ghost_table ghosts;
    remote_entries remote;             /* collected until the off-diagonal block is made of them */
    struct off_diagonal *off_diagonal; /* or NULL */
} sparse_matrix;

/* The kind whose parts are sliced; or, if it is reordered, that has one tiled part. */
extern const operator_kind sparse_kind;

/* To make a matrix: begin it, add all the process's rows in order, and end it. Until then it can only be
 * destroyed. The beginning and the end are collective, and each process gives its own number of rows. */
mopla_status matrix_begin(mopla_context *ctx, const operator_kind *kind, int64_t rows, int64_t cols,
                          const mopla_sparse_options *options, sparse_matrix **A);
mopla_status matrix_add_rows(sparse_matrix *A, const host_csr *rows, const value_stats *values);
/* reorder.c. Whether to try reordering A, given all this process's rows; and then adding them, in tiles if
 * that pays. Collective. */
bool matrix_may_reorder(const sparse_matrix *A, const csr_view *rows);
mopla_status matrix_add_reordered(sparse_matrix *A, const host_csr *rows, const value_stats *values);
/* All the rows at once, sorted and in GPU memory. */
mopla_status matrix_add_resident(sparse_matrix *A, const csr_view *rows, const value_stats *values);
mopla_status matrix_add_off_diagonal(sparse_matrix *A, const host_csr *rows, const value_stats *values);
mopla_status matrix_end(sparse_matrix *A);
row_storage *matrix_storage(const mopla_operator *A);
void matrix_release(mopla_operator *A);

/* How to split A's rows into local and remote entries. `replacing` is NULL for new rows; for new values of
 * existing rows it receives the remote entries. */
splitting matrix_splitting(sparse_matrix *A, remote_entries *replacing);

/* For rows of another layout: add an empty part; then count its rows, and choose the format of their values.
 */
mopla_status matrix_add_part(sparse_matrix *A, part_layout layout, matrix_part **part);
mopla_status matrix_count_rows(sparse_matrix *A, int64_t rows, int64_t entries, const value_stats *values,
                               matrix_values *value_format);

/* Whether to store one triangle, and to update CG's direction within the product. Both would slow down a
 * matrix that fits in the cache. */
bool matrix_gains_by_joining(const sparse_matrix *A);

void part_release(mopla_context *ctx, matrix_part *part);

/* Join a sliced matrix's parts, which have one format. Both copies exist for a moment, so a matrix that fills
 * most of the memory ends as a few large parts. */
mopla_status matrix_join_parts(sparse_matrix *A);

/* The number of values that a part stores, with its padding. */
static inline int64_t part_value_count(const matrix_part *part)
{
    return part->layout == LAYOUT_RUNS    ? run_blocks(&part->runs) * LANES * run_width(&part->runs)
           : part->layout == LAYOUT_TILED ? part->tiles.value_count
                                          : part->pattern.value_count;
}

/* builder.c: the checks of a builder that has received `given` of A's rows. */
mopla_status matrix_check_open(mopla_context *ctx, const sparse_matrix *A);
mopla_status matrix_check_block(const sparse_matrix *A, int64_t given, int64_t rows, int64_t cols);
mopla_status matrix_import_block(sparse_matrix *A, int64_t given, const mopla_csr *csr, host_csr *block,
                                 value_stats *values);
mopla_status matrix_check_complete(const sparse_matrix *A, int64_t given);

/* NULL if the operator is of another kind. */
sparse_matrix *as_sparse_matrix(mopla_operator *A);

static inline bool matrix_is_tiled(const sparse_matrix *A)
{
    return A->parts->layout == LAYOUT_TILED;
}

/* Update A->info from its values. Collective. */
void matrix_describe_storage(sparse_matrix *A);

/* The bytes of plain CSR, with 32-bit indices and FP64 values. */
static inline int64_t plain_csr_bytes(const mopla_operator_info *info)
{
    return 12 * info->entries + 4 * (info->rows + 1);
}

/* Fill the diagonal blocks, which have `entries` values in all, from an A whose kind has extract_blocks. */
void matrix_extract_blocks(const mopla_operator *A, const dense_blocks *blocks, int64_t entries);
void matrix_extract_diagonal(const mopla_operator *A, double *diagonal);

/* The number of this process's rows that have the pattern of the row before. */
int64_t count_same_pattern(const mopla_operator *A);

/* The inverse diagonal of a block-Jacobi preconditioner whose blocks have one row. */
const mopla_view *jacobi_diagonal(const mopla_operator *M);

/* Compute A->shift, if it would help. A's values must be final, and any old shift gone. Collective. */
mopla_status matrix_keep_row_sums(sparse_matrix *A);

/* Roughly how far A is from its transpose, relative to its size. Rows and columns whose `mask` is 0 are left
 * out; it may be NULL. Collective. */
mopla_status matrix_measure_asymmetry(mopla_operator *A, const double *mask, double *const work[4],
                                      double *asymmetry);

#endif
