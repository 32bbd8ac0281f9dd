/* What is learnt of A before it is factored, and of A - L L' afterwards. */
#ifndef MOPLA_DENSE_APPRAISAL_H
#define MOPLA_DENSE_APPRAISAL_H

#include "dense/triangle.h"

typedef struct appraisal {
    double unit;        /* an even power of two near A's largest diagonal entry */
    double norm;        /* ||A||_F / unit */
    double *tile_norms; /* on the host, by triangle_index, over unit */
    double *probes;     /* on the device: random signs Z, then A Z, then workspace */
} appraisal;

/* Each process calls these two alone. A's first tile has entries up to about *unit, and a norm of that times
 * *norm. */
mopla_status appraise_first_tile(const tiling *t, mopla_operator *A, double *unit, double *norm);
mopla_status appraise_room(const tiling *t, double bytes, double accuracy); /* for its share of a factor */

/* All processes call the rest. Whether the triangle would fit in FP64. */
bool appraise_is_small(const tiling *t);

/* Refuse, from a sample of its tiles, a matrix whose factor of dense tiles is not likely to fit. */
mopla_status appraise_fit(const tiling *t, mopla_operator *A, double accuracy);

/* Read all of A once, and refuse an entry that is not finite. Release `a` whether or not this succeeds. */
mopla_status appraise_matrix(const tiling *t, mopla_operator *A, appraisal *a);
void appraisal_release(mopla_context *ctx, appraisal *a);

/* Set the report's two errors. */
mopla_status appraise_factor(const triangle *L, const appraisal *a, mopla_cholesky_info *report);

#endif
