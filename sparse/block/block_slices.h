/* The packed layout of a block matrix, shared with the back ends.
 *
 * Block rows are cut into windows, and sorted by length within each. A slice is LANES of them. Each of its
 * steps has a column for each lane, and then a block's values by columns, with the lanes adjacent. Steps that
 * a lane does not need hold zeros. */
#ifndef MOPLA_SPARSE_BLOCK_BLOCK_SLICES_H
#define MOPLA_SPARSE_BLOCK_BLOCK_SLICES_H

#include "accessor/view.h"
#include "core/context.h"

enum { WINDOW_ROWS = 256 };

typedef struct block_slice {
    uint32_t first_step, steps;
    uint32_t index_start; /* in units of LANES 16-bit indices */
    int32_t base;         /* of the 16-bit indices; or -1 if the indices are 32-bit columns */
    uint8_t row[LANES];   /* within the window */
} block_slice;

typedef struct block_slices {
    int64_t rows, slice_count, step_count, index_count;
    int height, width;
    block_slice *slices;
    uint16_t *indices;
    mopla_view values;
} block_slices;

/* y = alpha A x + beta b + gamma z. b and z may be NULL, and either may be y. */
typedef struct block_product {
    double alpha;
    const double *x;
    double beta;
    const double *b;
    double gamma;
    const double *z;
    double *y;
} block_product;

/* A product with its matrix. */
typedef struct listed_product {
    block_slices A;
    block_product p;
} listed_product;

MOPLA_INLINE int64_t block_slice_row(const block_slices *A, int64_t slice_number, int lane)
{
    return slice_number / (WINDOW_ROWS / LANES) * WINDOW_ROWS + A->slices[slice_number].row[lane];
}

MOPLA_INLINE int64_t block_slice_column(const uint16_t *indices, int32_t base, int64_t step, int lane)
{
    return base < 0 ? ((const int32_t *)indices)[step * LANES + lane] : base + indices[step * LANES + lane];
}

MOPLA_INLINE void block_product_finish(const block_product *p, double sum, int64_t i)
{
    p->y[i] = p->alpha * sum + (p->b ? p->beta * p->b[i] : 0) + (p->z ? p->gamma * p->z[i] : 0);
}

MOPLA_INLINE int64_t block_value_count(const block_slices *A)
{
    return A->step_count * LANES * A->height * A->width;
}

#endif
