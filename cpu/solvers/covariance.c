/* Filling a tile with covariances, on its task's one thread. An entry's bits do not depend on its place in
 * the tile. */
#include "cpu/solvers/correlation.h"

/* Some rows' points, and one column's entries in those rows. The last point is repeated to fill a vector. */
typedef struct chunk {
    _Alignas(64) double x[MOST_AXES][CHUNK];
    double s[CHUNK], values[CHUNK];
    int count, padded;
} chunk;

static void take_points(const covariance_block *block, int first, int count, chunk *c)
{
    c->count = count;
    c->padded = (int)divide_up(count, LANES) * LANES;
    for (int axis = 0; axis < block->rows.axes; axis++)
        for (int i = 0; i < c->padded; i++)
            c->x[axis][i] = block->rows.x[axis * block->rows.stride + first + min64(i, count - 1)];
}

MOPLA_INLINE void find_distances(int axes, const double *point, double inverse_range, chunk *c)
{
    for (int i = 0; i < c->padded; i += LANES) {
        vec s = vec_splat(0);
#pragma GCC unroll 4
        for (int axis = 0; axis < axes; axis++) {
            const vec difference =
                vec_mul(vec_add(vec_load(c->x[axis] + i), vec_splat(-point[axis])), vec_splat(inverse_range));
            s = axis == 0 ? vec_mul(difference, difference) : vec_add(s, vec_mul(difference, difference));
        }
        vec_store(c->s + i, s);
    }
}

static void fill_column(const covariance_block *block, int col, chunk *c, double *entries)
{
    double point[MOST_AXES] = {0};
    for (int axis = 0; axis < block->cols.axes; axis++)
        point[axis] = block->cols.x[axis * block->cols.stride + col];
    if (block->cols.axes == 2)
        find_distances(2, point, block->inverse_range, c);
    else if (block->cols.axes == 3)
        find_distances(3, point, block->inverse_range, c);
    else
        find_distances(MOST_AXES, point, block->inverse_range, c);
    double *values = c->count == c->padded ? entries : c->values;
    look_up_chunk(block->correlation, false, block->variance, c->padded, c->s, values);
    if (values != entries)
        memcpy(entries, values, (size_t)c->count * sizeof *entries);
}

void ISA_NAME(cpu_covariance)(mopla_context *ctx, const covariance_block *block, const tile *T)
{
    (void)ctx;
    chunk c;
    for (int first = 0; first < T->rows; first += CHUNK) {
        take_points(block, first, (int)min64(CHUNK, T->rows - first), &c);
        for (int col = 0; col < T->cols; col++)
            fill_column(block, col, &c, (double *)tile_column(T, col).data + first);
    }
    for (int64_t col = max64(0, -block->nugget_offset); col < min64(T->cols, T->rows - block->nugget_offset);
         col++)
        ((double *)tile_column(T, col).data)[col + block->nugget_offset] +=
            covariance_diagonal(block, col + block->nugget_offset);
}
