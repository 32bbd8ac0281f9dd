/* Filling a tile with covariances, on its task's one thread. An entry's bits do not depend on its place in
 * the tile. */
#include "cpu/kernels.h"

enum { CHUNK = 256 }; /* rows at a time, on the stack */

/* Where some entries of a column lie in the table. One that is outside it is sent to the first piece. */
typedef struct table_places {
    int64_t offsets[CHUNK];
    double places[CHUNK];
} table_places;

/* Returns whether any is outside. */
MOPLA_INLINE bool find_places(const covariance_block *block, int first, int count, int col,
                              table_places *found)
{
    int64_t any_outside = 0;
#pragma omp simd reduction(| : any_outside)
    for (int i = 0; i < count; i++) {
        const double s = covariance_distance(block, first + i, col);
        const int64_t piece = correlation_piece(s);
        const int64_t inside =
            (int64_t)((uint64_t)(piece | (block->correlation.pieces - 1 - piece)) >> 63) - 1;
        found->offsets[i] = (piece & inside) * COEFFICIENTS;
        found->places[i] = correlation_place(s);
        any_outside |= ~inside;
    }
    return any_outside;
}

/* The polynomials of LANES entries, each from a cache line of the table. */
MOPLA_INLINE vec evaluate_lanes(const double *table, const int64_t *at, vec t)
{
    vec terms[COEFFICIENTS];
#pragma GCC unroll 4
    for (int power = 0; power < COEFFICIENTS; power += 2)
        vec_gather_pairs(table + power, at, terms + power);
    vec value = terms[COEFFICIENTS - 1];
#pragma GCC unroll 8
    for (int power = COEFFICIENTS - 2; power >= 0; power--)
        value = vec_fma(value, t, terms[power]);
    return value;
}

MOPLA_INLINE void fill_chunk(const covariance_block *block, int first, int count, int col, double *entries)
{
    table_places found;
    double last[LANES];
    const bool any_outside = find_places(block, first, count, col, &found);
    for (int i = count; i % LANES; i++) {
        found.offsets[i] = 0;
        found.places[i] = 0;
    }
    for (int i = 0; i < count; i += LANES)
        vec_store(
            i + LANES <= count ? entries + i : last,
            vec_mul(vec_splat(block->variance),
                    evaluate_lanes(block->correlation.table, found.offsets + i, vec_load(found.places + i))));
    for (int i = count / LANES * LANES; i < count; i++)
        entries[i] = last[i % LANES];
    for (int i = 0; any_outside && i < count; i++)
        if (found.offsets[i] == 0)
            entries[i] = block->variance *
                         correlation_at(&block->correlation, covariance_distance(block, first + i, col));
}

void ISA_NAME(cpu_covariance)(mopla_context *ctx, const covariance_block *given, const tile *T)
{
    (void)ctx;
    const covariance_block block = *given;
    for (int col = 0, rows = T->rows; col < T->cols; col++) {
        double *entries = tile_column(T, col).data;
        for (int first = 0; first < rows; first += CHUNK)
            fill_chunk(&block, first, (int)min64(CHUNK, rows - first), col, entries + first);
        if (col + block.nugget_offset >= 0 && col + block.nugget_offset < rows)
            entries[col + block.nugget_offset] += block.nugget;
    }
}
