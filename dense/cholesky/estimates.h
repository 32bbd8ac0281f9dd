/* Estimates of A's norms and of the factor's size before the factorisation, and of A - L L' after it. */
#ifndef MOPLA_DENSE_CHOLESKY_ESTIMATES_H
#define MOPLA_DENSE_CHOLESKY_ESTIMATES_H

#include "dense/cholesky/scaling.h"
#include "dense/triangle/triangle.h"

/* The norms of the equilibrated matrix H = S A S, and its products with random vectors. */
typedef struct estimates {
    double unit;        /* as in diagonal_scaling */
    double *tile_norms; /* on the host, by triangle_index, over unit */
    double norm;        /* ||H||_F / unit */
    /* A norm such that an error in H of up to accuracy * safe_norm is within the accuracy, both for A and for
     * A scaled to a unit diagonal. */
    double safe_norm;
    double
        *probes; /* on the device: random vectors Z, then H Z, then workspace, then the scaling's weights */
    int probe_count;        /* with weights, a second half are weighted so as to measure the error in A */
    tile_sketches sketches; /* with no entries unless cross approximation is worth trying */
} estimates;

/* Measure A's first tile: its entries are up to about *unit, and its norm is *unit * *norm. Not
 * collective. */
mopla_status estimate_first_tile(const tiling *t, mopla_operator *A, double *unit, double *norm);
/* Refuse a factor if this process's share of it, `bytes`, is not likely to fit. Not collective. */
mopla_status estimate_room(const tiling *t, double bytes, double accuracy);

/* Whether a whole triangle of order n would fit in memory in FP64. Collective. */
bool estimate_is_small(mopla_context *ctx, int64_t n);

/* Refuse, from a sample of its tiles, a matrix whose factor of dense tiles is not likely to fit.
 * Collective. */
mopla_status estimate_fit(const tiling *t, mopla_operator *A, double accuracy);

/* Copy A's diagonal to the host. No entry near it is much above *unit. Collective. */
mopla_status estimate_diagonal(const tiling *t, mopla_operator *A, double *diagonal, double *unit);

/* Fill `a` from one reading of H, which is A under the scaling s. Refuses an entry that is not finite.
 * Collective. */
mopla_status estimate_matrix(const tiling *t, mopla_operator *A, mopla_operator *H, const diagonal_scaling *s,
                             bool low_rank, estimates *a);
void estimates_release(mopla_context *ctx, estimates *a);

/* Set the report's two errors, which are A's, from a factor of H. *scaled_error is H's own backward error.
 * Collective. */
mopla_status estimate_factor(const triangle *L, const estimates *a, mopla_cholesky_info *report,
                             double *scaled_error);

#endif
