/* The back end's kernels for the banded preconditioner. */
#ifndef MOPLA_SOLVERS_LSQR_BAND_KERNELS_H
#define MOPLA_SOLVERS_LSQR_BAND_KERNELS_H

#include "core/context.h"
#include "core/operator/fused_product.h"

enum { WIDEST_BAND = 32, MOST_LONG_ROWS = 16 };

#define BAND_FORMAT MOPLA_FP32

/* The Cholesky factor L of a band that was scaled to a unit diagonal. Row j has 1 / L(j, j) at j width, and
 * L(j, j - k) at j width + k. */
typedef struct band_factor {
    int width;
    mopla_view values;
    double *scale; /* of each unknown */
    int64_t block_count;
    int32_t *starts; /* of blocks that do not depend on each other, and then the order */
} band_factor;

/* y = scale (L L')^-1 scale x, in one block. x may be y. */
MOPLA_INLINE void band_solve_block(const band_factor *f, int64_t block, const double *x, double *y)
{
    const int64_t begin = f->starts[block], end = f->starts[block + 1], width = f->width;
    for (int64_t j = begin; j < end; j++) {
        double sum = f->scale[j] * x[j];
        for (int64_t k = min64(width - 1, j - begin); k > 0; k--)
            sum -= mopla_load(BAND_FORMAT, 1, &f->values, j * width + k) * y[j - k];
        y[j] = sum * mopla_load(BAND_FORMAT, 1, &f->values, j * width);
    }
    for (int64_t j = end - 1; j >= begin; j--) {
        double sum = y[j];
        for (int64_t k = min64(width - 1, end - 1 - j); k > 0; k--)
            sum -= mopla_load(BAND_FORMAT, 1, &f->values, (j + k) * width + k) * y[j + k];
        y[j] = sum * mopla_load(BAND_FORMAT, 1, &f->values, j * width);
    }
    for (int64_t j = begin; j < end; j++)
        y[j] *= f->scale[j];
}

/* A run is a row's entries in adjacent columns. */
typedef enum walk_stage {
    /* Count the entries of each row that may be long. In every `stride`-th row, add to sums[k] the entries
     * that are in runs of k + 1. */
    WALK_SURVEY,
    /* Add the product of a run's entries in columns j and j - k to sums[j width + k], for k > 0. Copy the
     * long rows instead. */
    WALK_GATHER
} walk_stage;

typedef struct row_walk {
    walk_stage stage;
    int width;           /* runs are cut to this length */
    double scale;        /* of the entries */
    const double *roots; /* of the rows' weights, or NULL */
    int64_t long_length; /* a long row has more entries */
    int64_t stride;
    double *lengths;
    int long_count;
    int64_t long_rows[MOST_LONG_ROWS], cols;
    double *copied; /* the long rows, `cols` apart */
} row_walk;

/* The arrays that a walk adds to, of which a CPU's threads each take one. A GPU uses the first. */
typedef struct walk_sums {
    double *first;
    int64_t length;
    int copies;
} walk_sums;

typedef struct band_kernels {
    /* Walk all the parts but tiled ones. */
    void (*walk_rows)(mopla_context *ctx, const stored_rows *A, const row_walk *walk, const walk_sums *sums);
    void (*solve)(mopla_context *ctx, const band_factor *factor, const double *x, double *y);
} band_kernels;

#endif
