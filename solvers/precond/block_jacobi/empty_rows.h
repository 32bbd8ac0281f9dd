/* A matrix's empty rows. They hold no equation, so block-Jacobi takes them as rows of the identity. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_EMPTY_ROWS_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_EMPTY_ROWS_H

#include "sparse/matrix/matrix.h"

/* The matrix that has only those rows of the identity, in back-end memory. Without any it has no entries. */
mopla_status empty_rows_find(mopla_operator *A, csr_view *empty);
void empty_rows_release(mopla_context *ctx, csr_view *empty);

/* matrix_extract_blocks, with the empty rows filled. */
void extract_filled_blocks(const mopla_operator *A, const csr_view *empty, const dense_blocks *blocks,
                           int64_t entries);

#endif
