/* Orthonormalisation and truncated SVD of a few tall vectors Y, on the host, from their Gram matrix G = Y' Y
 * alone. Each matrix's leading dimension is its number of rows. G is overwritten. */
#ifndef MOPLA_DENSE_LOW_RANK_GRAM_H
#define MOPLA_DENSE_LOW_RANK_GRAM_H

#include <stdint.h>

/* G, the result T and LAPACK's workspace, for up to `most` vectors. */
typedef struct gram {
    double *G, *T, *work;
    int *integers;
} gram;

int64_t gram_entries(int most);
gram gram_at(double *memory, int most);

/* Pivoted Cholesky of G, for as long as the pivot is above `floor`. Sets T so that Y T is an orthonormal
 * basis of the chosen vectors, and returns their number. */
int gram_orthonormalise(const gram *g, int count, double floor);

/* Set T so that Y T = U Sigma, of Y's SVD, less the last singular values whose squares sum to at most `tail`.
 * Returns the number kept, or -1 if LAPACK fails. Small values are accurate only if the lengths of Y's
 * columns fall about as they do. */
int gram_truncate(const gram *g, int count, double tail);

#endif
