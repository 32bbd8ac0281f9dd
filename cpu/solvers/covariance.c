/* Filling a tile with covariances, on its task's one thread. An entry's bits do not depend on its place in
 * the tile. */
#include "cpu/solvers/correlation.h"

/* Some rows' points, and one column's entries in those rows. The last point is repeated to fill a vector. */
typedef struct chunk {
    _Alignas(64) double x[3][CHUNK];
    double s[CHUNK], values[CHUNK];
    int count, padded;
    bool is_flat; /* every z is 0 */
} chunk;

static void take_points(const covariance_block *block, int first, int count, chunk *c)
{
    c->count = count;
    c->padded = (int)divide_up(count, LANES) * LANES;
    c->is_flat = true;
    for (int i = 0; i < c->padded; i++) {
        for (int axis = 0; axis < 3; axis++)
            c->x[axis][i] = block->rows.x[axis * block->rows.stride + first + min64(i, count - 1)];
        c->is_flat &= c->x[2][i] == 0;
    }
}

MOPLA_INLINE void find_distances(int axes, const double point[3], double inverse_range, chunk *c)
{
    for (int i = 0; i < c->padded; i += LANES) {
        vec s = vec_splat(0);
#pragma GCC unroll 3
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
    const double *x = block->cols.x + col, point[] = {x[0], x[block->cols.stride], x[2 * block->cols.stride]};
    if (c->is_flat && point[2] == 0)
        find_distances(2, point, block->inverse_range, c);
    else
        find_distances(3, point, block->inverse_range, c);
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
        ((double *)tile_column(T, col).data)[col + block->nugget_offset] += block->nugget;
}
