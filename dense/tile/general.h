/* Products and equilibration for a general dense operator. Its vectors are whole on every process. */
#ifndef MOPLA_DENSE_TILE_GENERAL_H
#define MOPLA_DENSE_TILE_GENERAL_H

#include "dense/tile/tiling.h"

/* Within a task: tile (i, j) of A, where it lies or else in the worker's SCRATCH_OPERAND. */
mopla_status general_read(const tiling *t, mopla_operator *A, int64_t i, int64_t j, int worker, tile *T);

/* Y = A X: the apply_columns of a general dense operator's kind. */
mopla_status general_apply_columns(mopla_operator *A, const tile *X, const tile *Y);

/* Powers of two R and C that bring the largest entry in each row and column of R A C near 1. Columns are
 * scaled first, so that the units of the unknowns cannot sway the pivots. */
typedef struct equilibration {
    double *rows, *columns, *inverse_columns; /* in back-end memory */
    double *row_weights; /* powers of two, each at least 1 over the 1-norm of its row of A */
    long double norm;    /* ||A||, in the infinity norm */
    double scaled_norm;  /* ||R A C|| */
    double condition;    /* of R A C, once it has been estimated with the present factors; or 0 */
} equilibration;

/* Find R and C for A. Refuses a NaN or an infinity. Collective. */
mopla_status equilibrate(const tiling *t, mopla_operator *A, equilibration *e);

/* As equilibrate, for a symmetric A with R and C given: `scales`, or if that is NULL `common_scale`
 * throughout. */
mopla_status equilibrate_symmetric(const tiling *t, mopla_operator *A, const double *scales,
                                   double common_scale, equilibration *e);
void equilibration_release(mopla_context *ctx, equilibration *e);

#endif
