/** Dense square matrices, as operators that give their entries on request and so need no storage. */
#ifndef MOPLA_DENSE_H
#define MOPLA_DENSE_H

#include <mopla/csr.h>
#include <mopla/operator.h>

/** Set block[i + j * ld] to entry (first_row + i, first_col + j), counted from 0, and return 0. The block is
 *  in host memory. A symmetric matrix may leave those above the diagonal unset. It is called from several
 * threads at once, for blocks of any shape down to one row or column, and more than once for an entry, for
 * which it must give the same value each time. */
typedef int (*mopla_fill_function)(void *user, int64_t first_row, int64_t first_col, int rows, int cols,
                                   double *block, int64_t ld);

/** A symmetric matrix of order n from a function. user is borrowed for the operator's life. */
MOPLA_API mopla_status mopla_symmetric_create(mopla_context *ctx, int64_t n, mopla_fill_function fill,
                                              void *user, mopla_operator **A);

/** The same from the lower triangle of an array, by columns that start lda entries apart. The array is
 *  borrowed for the operator's life and never changed. With a CUDA context it is on the host or on the
 *  GPU. */
MOPLA_API mopla_status mopla_symmetric_wrap(mopla_context *ctx, int64_t n, const double *array, int64_t lda,
                                            mopla_operator **A);

/** The same two for a general matrix, of which all entries are read. */
MOPLA_API mopla_status mopla_dense_create(mopla_context *ctx, int64_t n, mopla_fill_function fill, void *user,
                                          mopla_operator **A);
MOPLA_API mopla_status mopla_dense_wrap(mopla_context *ctx, int64_t n, const double *array, int64_t lda,
                                        mopla_operator **A);

/** The same two from a CSR, whose arrays are borrowed for the operator's life. On several ranks each gives
 *  its own rows, as for mopla_sparse_create, and comes to hold only the entries of its tiles. */
MOPLA_API mopla_status mopla_symmetric_wrap_csr(mopla_context *ctx, const mopla_csr *csr, mopla_operator **A);
MOPLA_API mopla_status mopla_dense_wrap_csr(mopla_context *ctx, const mopla_csr *csr, mopla_operator **A);

/** Write all of a symmetric matrix, or of a covariance, into an array in the context's memory. That fails for
 *  a CSR that is spread over ranks. */
MOPLA_API mopla_status mopla_symmetric_copy(mopla_operator *A, double *array, int64_t lda);

#endif
