/* A reordered matrix is an operator in the caller's numbering, which each kernel translates as it goes. Its
 * twin reads the same arrays, but takes vectors in the internal numbering, and so spares a solver that work.
 */
#ifndef MOPLA_SPARSE_MATRIX_TWIN_H
#define MOPLA_SPARSE_MATRIX_TWIN_H

#include "sparse/matrix/matrix.h"

/* Make the twin of a reordered matrix that has all its parts. */
mopla_status twin_create(sparse_matrix *A);

/* Bring any twin up to date with A's values and description. */
void twin_follow(sparse_matrix *A);
void twin_release(sparse_matrix *A);

/* On a CPU, take a vector for twin_multiply if the caller's order is so poor that it pays, and there is
 * memory. */
void twin_expect_products(mopla_operator *A);

/* A product with beta = 0, by permuting x, multiplying by the twin, and permuting back. Each permutation
 * works in the cache, whereas a product that translates as it goes has the matrix pushing x and y out. */
mopla_status twin_multiply(const sparse_matrix *A, read_precision width, const product *p);

#endif
