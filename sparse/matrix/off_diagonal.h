/* The entries of a process's rows whose x is another's. They are one more part of the packed matrix, after
 * the others, with a row for each row that has any and a column for each ghost. The other parts work while
 * the ghosts travel. */
#ifndef MOPLA_SPARSE_MATRIX_OFF_DIAGONAL_H
#define MOPLA_SPARSE_MATRIX_OFF_DIAGONAL_H

#include "core/distributed/halo.h"
#include "sparse/matrix/matrix.h"

typedef struct off_diagonal {
    halo halo;
    int64_t rows;
    int32_t *listed, *order; /* on the host: its rows among the process's, and each ghost's column */
    int64_t unsent_begin,
        unsent_end; /* on a CPU: entries of x, in whole vectors, that no other process needs */
    /* In back-end memory. */
    int32_t *places;       /* `listed` again */
    double *ghosts, *sums; /* its x and y */
    double *spare;         /* for a fused product that does not keep its u */
    stored_rows stored;
} off_diagonal;

/* On every process: give A an off-diagonal block from its remote entries, if any process has some. */
mopla_status off_diagonal_create(sparse_matrix *A);
void off_diagonal_release(sparse_matrix *A);
int64_t off_diagonal_bytes(const sparse_matrix *A);

/* Remote entries, which are overwritten, as rows of the off-diagonal block. Release those in any case. */
mopla_status off_diagonal_assemble(const sparse_matrix *A, triplets *remote, host_csr *rows,
                                   value_stats *values);

/* Send for p's ghosts; and once the other parts have left their product, add the off-diagonal block's. */
void off_diagonal_start(const sparse_matrix *A, const double *x);
void off_diagonal_finish(const sparse_matrix *A, read_precision width, const product *p);

/* For the sparse kind. */
mopla_status off_diagonal_prepare_fused(mopla_operator *A);
void off_diagonal_fused_product(mopla_operator *A, read_precision width, const fused_product *s);

#endif
