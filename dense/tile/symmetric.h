/* Products with a symmetric operator that can fill tiles. Its vectors are whole on every process. */
#ifndef MOPLA_DENSE_TILE_SYMMETRIC_H
#define MOPLA_DENSE_TILE_SYMMETRIC_H

#include "dense/tile/tiling.h"

/* The place of tile (i, j) of a lower triangle, by rows. */
static inline int64_t triangle_index(int64_t i, int64_t j)
{
    return i * (i + 1) / 2 + j;
}

/* Within a task: T = tile (i, j) of A, both triangles of it. */
mopla_status symmetric_fill(const tiling *t, mopla_operator *A, int64_t i, int64_t j, const tile *T);

/* Set the message for a status that a batch of fills has returned. */
mopla_status explain_fills(mopla_operator *A, mopla_status status);

/* Y = A X, from one reading of the lower triangle. Unless it is NULL, norms[triangle_index(i, j)] becomes the
 * Frobenius norm of that tile over `unit`, on the host. A unit near the largest entry keeps the squares in
 * range. */
mopla_status symmetric_multiply(const tiling *t, mopla_operator *A, const tile *X, const tile *Y, double unit,
                                double *norms);

/* Y = A X: the apply_columns of a symmetric dense operator's kind. */
mopla_status symmetric_apply_columns(mopla_operator *A, const tile *X, const tile *Y);

/* The sum of n values on the host. */
static inline double sum_of(int64_t n, const double *values)
{
    double sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += values[i];
    return sum;
}

#endif
