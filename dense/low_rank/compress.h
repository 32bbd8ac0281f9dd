/* Finding a low-rank form of M = W - X Y' from its products with random blocks, without forming it. */
#ifndef MOPLA_DENSE_LOW_RANK_COMPRESS_H
#define MOPLA_DENSE_LOW_RANK_COMPRESS_H

#include "dense/low_rank/gram.h"
#include "dense/low_rank/low_rank_tile.h"

enum { WITNESSES = 6 }; /* samples that must have nothing left */

/* For an allowed error: the squared norm below which a sample has nothing left, and the sum of the squares of
 * the singular values that may be dropped. */
double compression_floor(double allowed);
double compression_tail(double allowed);

/* Workspace for all the workers. Only the part that the ranks call for is ever touched. */
typedef struct compressor {
    const tiling *t;
    double unit; /* near M's largest entries */
    double *random, *memory;
    double *host;
} compressor;

mopla_status compressor_create(const tiling *t, double unit, compressor *c);
void compressor_release(compressor *c);

/* One tile's compression, within a task. Its W is the worker's SCRATCH_SUMS. */
typedef struct compression {
    const compressor *c;
    tile W, X, Y;
    tile Q, B; /* M is about Q B' times the unit */
    double *sample, *spare, *small;
    gram g;
    bool has_W; /* if not, W counts as zero and has not been written */
} compression;

compression compression_begin(const compressor *c, int worker, int rows, int cols);

/* Room for `count` more columns of X and Y, which the caller fills. It may use `small` for count x size. */
low_rank_tile compression_add_terms(compression *m, int count);

/* W -= X Y', which leaves X and Y empty, and W written. */
void compression_form_matrix(compression *m);

/* Find the least rank at which M errs by about half of `allowed` times the unit; or -1 if M is cheaper dense,
 * and then leave it in W. */
mopla_status compression_find_rank(compression *m, double allowed, int *rank);

/* M = U V', for that rank. */
void compression_deliver(const compression *m, const low_rank_tile *to);

#endif
