/* Filling a tile with covariances, on its task's one thread. */
#include "cpu/kernels.h"

/* Turn LANES values of s into covariances, with correlation_at's bits. False if one is outside the table. */
MOPLA_INLINE bool look_up_lanes(const covariance_block *block, double *entries)
{
    int64_t at[LANES];
    double places[LANES];
    uint64_t outside = 0;
    for (int lane = 0; lane < LANES; lane++) {
        const int64_t piece = correlation_piece(entries[lane]);
        outside |= (uint64_t)(piece | (block->correlation.pieces - 1 - piece));
        at[lane] = piece * COEFFICIENTS;
        places[lane] = correlation_place(entries[lane]);
    }
    if (outside >> 63)
        return false;
    vec value = vec_gather(block->correlation.table + COEFFICIENTS - 1, at);
#pragma GCC unroll 8
    for (int power = COEFFICIENTS - 2; power >= 0; power--)
        value = vec_add(vec_mul(value, vec_load(places)), vec_gather(block->correlation.table + power, at));
    vec_store(entries, vec_mul(vec_splat(block->variance), value));
    return true;
}

void ISA_NAME(cpu_covariance)(mopla_context *ctx, const covariance_block *given, const tile *T)
{
    (void)ctx;
    const covariance_block block = *given;
    for (int col = 0, rows = T->rows; col < T->cols; col++) {
        double *restrict entries = tile_column(T, col).data;
        for (int row = 0; row < rows; row++)
            entries[row] = covariance_distance(&block, row, col);
        for (int first = 0; first < rows; first += LANES)
            if (first + LANES > rows || !look_up_lanes(&block, entries + first))
                for (int row = first; row < first + LANES && row < rows; row++)
                    entries[row] = block.variance * correlation_at(&block.correlation, entries[row]);
        if (col + block.nugget_offset >= 0 && col + block.nugget_offset < rows)
            entries[col + block.nugget_offset] += block.nugget;
    }
}
