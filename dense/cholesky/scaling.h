/* Equilibration for the Cholesky: powers of two S that bring the diagonal of H = S A S near 1. No other
 * scaling lowers the condition number by more than about the order (van der Sluis 1969). */
#ifndef MOPLA_DENSE_CHOLESKY_SCALING_H
#define MOPLA_DENSE_CHOLESKY_SCALING_H

#include "dense/tile/tiling.h"

typedef struct diagonal_scaling {
    /* In back-end memory: S, and then its inverse. NULL if the diagonal is even already, and H is A. */
    double *scales;
    /* On the host, unless `scales` is NULL: W, which is S^-1 over its largest entry, so that W H W is a
     * multiple of A. */
    double *weights;
    double diagonal_norm;   /* of W H W */
    double unit;            /* an even power of two near H's largest entry */
    double spread;          /* H's largest diagonal entry over its least: 1 to 4 */
    double log_determinant; /* log det A - log det H */
} diagonal_scaling;

/* Find S from A's diagonal. Refuses an entry near it that is not finite. Collective. */
mopla_status diagonal_scaling_find(const tiling *t, mopla_operator *A, diagonal_scaling *s);
void diagonal_scaling_release(mopla_context *ctx, diagonal_scaling *s);

#endif
