/* The terms L_ij R_j' that are taken from a tile before it is compressed. */
#ifndef MOPLA_DENSE_CHOLESKY_TERMS_H
#define MOPLA_DENSE_CHOLESKY_TERMS_H

#include "dense/low_rank/compress.h"
#include "dense/triangle/triangle.h"

/* A row of tiles R_j in FP64: one of L's own, or of its border. */
typedef struct term_row {
    const triangle *L;
    int64_t count;
    const stored_tile *described; /* each one's norm and rank, and whether it is dropped */
    const low_rank_tile *low_rank;
    const tile *dense;
    bool dense_is_transposed;
} term_row;

/* Within a task: take the terms of L's row i from m, for a tile that may err by `allowed` times the unit. */
void terms_subtract(const term_row *row, int64_t i, double allowed, compression *m, int worker);

#endif
