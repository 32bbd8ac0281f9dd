/* What is learnt of A before it is factored, and of A - L L' afterwards. */
#ifndef MOPLA_DENSE_CHOLESKY_ESTIMATES_H
#define MOPLA_DENSE_CHOLESKY_ESTIMATES_H

#include "dense/cholesky/diagonal.h"
#include "dense/cholesky/triangle.h"

/* Of the equilibrated matrix H. */
typedef struct estimates {
    double unit;        /* the scaling's */
    double *tile_norms; /* on the host, by triangle_index, over unit */
    double norm;        /* ||H||_F / unit */
    /* An error in H of the accuracy times this is within the accuracy, both for A and for A with a unit
     * diagonal. */
    double safe_norm;
    double *probes;  /* on the device: random signs Z, then H Z, then workspace, then the scaling's weights */
    int probe_count; /* with weights, a second half are weighted so as to measure the error in A */
} estimates;

/* Each process calls these two alone. A's first tile has entries up to about *unit, and a norm of that times
 * *norm. */
mopla_status estimate_first_tile(const tiling *t, mopla_operator *A, double *unit, double *norm);
mopla_status estimate_room(const tiling *t, double bytes, double accuracy); /* for its share of a factor */

/* All processes call the rest. Whether the triangle would fit in FP64. */
bool estimate_is_small(const tiling *t);

/* Refuse, from a sample of its tiles, a matrix whose factor of dense tiles is not likely to fit. */
mopla_status estimate_fit(const tiling *t, mopla_operator *A, double accuracy);

/* Copy A's diagonal to the host. No entry of the tiles that hold it is much above *unit. */
mopla_status estimate_diagonal(const tiling *t, mopla_operator *A, double *diagonal, double *unit);

/* Read all of H, which is A under that scaling, and refuse an entry that is not finite. Release `a` whether
 * or not this succeeds. */
mopla_status estimate_matrix(const tiling *t, mopla_operator *A, mopla_operator *H, const diagonal_scaling *s,
                             estimates *a);
void estimates_release(mopla_context *ctx, estimates *a);

/* Set the report's two errors, which are A's, from a factor of H. *scaled_error is H's own backward error. */
mopla_status estimate_factor(const triangle *L, const estimates *a, mopla_cholesky_info *report,
                             double *scaled_error);

#endif
