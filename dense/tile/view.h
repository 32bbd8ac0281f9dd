/* A dense operator whose entries are another's, changed as they are read. It borrows all that it is given,
 * and needs no release. */
#ifndef MOPLA_DENSE_TILE_VIEW_H
#define MOPLA_DENSE_TILE_VIEW_H

#include "dense/tile/tiling.h"

typedef struct dense_view {
    mopla_operator base;
    mopla_operator *A;
    const double *scales; /* in back-end memory */
} dense_view;

/* S A S, for a symmetric A and a diagonal S. */
dense_view view_scaled(mopla_operator *A, const double *scales);

/* |A|. */
dense_view view_sizes(mopla_operator *A);

#endif
