/* Filling a tile with covariances, on its task's one thread. An entry's bits do not depend on its place in
 * the tile.
 *
 * Each stage has a loop of its own, and the polynomial follows Estrin's scheme, since one long chain of
 * dependent operations would leave the processor waiting. */
#include "cpu/kernels.h"

enum { CHUNK = 240 }; /* rows at a time, on the stack */

/* Some rows' points, and one column's entries in those rows. The last point is repeated to fill a vector. */
typedef struct chunk {
    _Alignas(64) double x[3][CHUNK];
    double s[CHUNK], places[CHUNK];
    int64_t offsets[CHUNK]; /* into the table */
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

/* Returns whether any s is outside the table. */
MOPLA_INLINE bool find_places(int64_t pieces, chunk *c)
{
    int64_t signs = 0;
#pragma omp simd reduction(| : signs)
    for (int i = 0; i < c->padded; i++) {
        const int64_t offset = correlation_piece(c->s[i]) * COEFFICIENTS;
        c->offsets[i] = offset;
        c->places[i] = correlation_place(c->s[i]);
        signs |= offset | ((pieces - 1) * COEFFICIENTS - offset);
    }
    return signs < 0;
}

MOPLA_INLINE vec evaluate_pair(const double *coefficients, const int64_t *at, vec t)
{
    vec pair[2];
    vec_gather_pairs(coefficients, at, pair);
    return vec_add(vec_mul(pair[1], t), pair[0]);
}

/* With correlation_at's bits, so nothing is fused. */
MOPLA_INLINE vec evaluate_lanes(const double *table, const int64_t *at, vec t)
{
    const vec square = vec_mul(t, t);
    vec rest = evaluate_pair(table + COEFFICIENTS - 2, at, t), first[2];
#pragma GCC unroll 4
    for (int power = COEFFICIENTS - 4; power > 0; power -= 2)
        rest = vec_add(vec_mul(rest, square), evaluate_pair(table + power, at, t));
    vec_gather_pairs(table, at, first);
    return vec_add(vec_add(vec_mul(rest, square), vec_mul(first[1], t)), first[0]);
}

static bool is_in_table(const correlation *table, double s)
{
    return (uint64_t)correlation_piece(s) < (uint64_t)table->pieces;
}

static void fill_column(const covariance_block *block, int col, chunk *c, double *entries)
{
    const correlation table = block->correlation;
    const double *x = block->cols.x + col, point[] = {x[0], x[block->cols.stride], x[2 * block->cols.stride]};
    const int count = c->count, padded = c->padded;
    if (c->is_flat && point[2] == 0)
        find_distances(2, point, block->inverse_range, c);
    else
        find_distances(3, point, block->inverse_range, c);
    const bool any_outside = find_places(table.pieces, c);
    for (int i = 0; any_outside && i < padded; i++)
        c->offsets[i] = is_in_table(&table, c->s[i]) ? c->offsets[i] : 0;
    double *values = count == padded ? entries : c->places;
    const double variance = block->variance;
    for (int i = 0; i < padded; i += LANES)
        vec_store(values + i, vec_mul(vec_splat(variance),
                                      evaluate_lanes(table.table, c->offsets + i, vec_load(c->places + i))));
    if (values != entries)
        memcpy(entries, values, (size_t)count * sizeof *entries);
    for (int i = 0; any_outside && i < count; i++)
        if (!is_in_table(&table, c->s[i]))
            entries[i] = variance * correlation_at(&table, c->s[i]);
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
