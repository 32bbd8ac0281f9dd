/* The off-diagonal block: the entries of a process's rows whose x belongs to another process. It is the
 * matrix's last part, with a row for each row that has such entries and a column for each ghost. The other
 * parts are multiplied while the halo is exchanged. */
#ifndef MOPLA_SPARSE_MATRIX_OFF_DIAGONAL_H
#define MOPLA_SPARSE_MATRIX_OFF_DIAGONAL_H

#include "core/distributed/halo.h"
#include "sparse/matrix/matrix.h"

typedef struct off_diagonal {
    halo halo;
    int64_t rows;
    /* On the host: the local index of each of the block's rows, and each ghost's column. */
    int32_t *listed, *order;
    /* On a CPU: a range of x, bounded by multiples of LANES or n, that no other process needs. */
    int64_t unsent_begin, unsent_end;
    /* In back-end memory. */
    int32_t *places;       /* a copy of `listed` */
    double *ghosts, *sums; /* the block's x and y */
    double *spare;         /* for a fused product that does not keep its u */
    stored_rows stored;
} off_diagonal;

/* Make A's off-diagonal block from its remote entries, if any process has some. Collective. */
mopla_status off_diagonal_create(sparse_matrix *A);
void off_diagonal_release(sparse_matrix *A);
int64_t off_diagonal_bytes(const sparse_matrix *A);

/* Assemble remote entries into rows of the off-diagonal block. The entries are overwritten. */
mopla_status off_diagonal_assemble(const sparse_matrix *A, triplets *remote, host_csr *rows,
                                   value_stats *values);

/* Start the halo exchange of x; and, after the other parts' product, finish it and add the block's product.
 */
void off_diagonal_start(const sparse_matrix *A, const double *x);
void off_diagonal_finish(const sparse_matrix *A, read_precision width, const product *p);

/* sparse_kind's prepare_fused and fused_product. */
mopla_status off_diagonal_prepare_fused(mopla_operator *A);
void off_diagonal_fused_product(mopla_operator *A, read_precision width, const fused_product *s);

#endif
