/* What the host works out from the Gram matrix G = Y' Y of a few tall vectors, wherever those are. Matrices
 * have no gaps. G is overwritten. */
#ifndef MOPLA_DENSE_LOW_RANK_GRAM_H
#define MOPLA_DENSE_LOW_RANK_GRAM_H

#include <stdint.h>

/* For up to `most` vectors. */
typedef struct gram {
    double *G, *T, *work;
    int *integers;
} gram;

int64_t gram_entries(int most);
gram gram_at(double *memory, int most);

/* Take the vectors by their distance from those taken, while its square is above `floor`. Y T is an
 * orthonormal basis of those, whose number is returned. */
int gram_orthonormalise(const gram *g, int count, double floor);

/* Y T is Y's left singular vectors times their values, as far as the squares of the rest add up to more than
 * `tail`. Returns their number, or -1 if LAPACK fails. Small values are accurate only if Y's columns fall in
 * length about as they do. */
int gram_truncate(const gram *g, int count, double tail);

#endif
