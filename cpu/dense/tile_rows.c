/* The tile kernels that equilibration and pivoting need. Each runs on its task's one thread. */
#include <mopla/lu.h>

#include "core/random.h"
#include "cpu/kernels.h"

enum { BOUND_COLUMNS = 4 };

/* Sizes are compared as integers: that orders a NaN above infinity, and vectorises. */
MOPLA_INLINE int64_t size_bits(double value)
{
    return (int64_t)mopla_codec_bits_of(fabs(value));
}

/* Several columns at a time, so that the bounds are seldom loaded and stored. */
MOPLA_INLINE void bound_rows_of(int count, const tile *T, int first, const double *column_scale,
                                double *restrict maxima, double *restrict sums)
{
    const double *restrict entries = tile_column(T, first).data;
    const int64_t leading = T->leading;
    double factors[BOUND_COLUMNS];
    for (int col = 0; col < count; col++)
        factors[col] = column_scale ? column_scale[first + col] : 1;
#pragma omp simd
    for (int row = 0; row < T->rows; row++) {
        double bound = maxima[row], sum = 0;
#pragma GCC unroll 4
        for (int col = 0; col < count; col++) {
            const double size = fabs(entries[row + col * leading]) * factors[col];
            bound = size > bound ? size : bound;
            sum += ROW_SUM_SCALE * size;
        }
        maxima[row] = bound;
        sums[row] += sum;
    }
}

void ISA_NAME(cpu_bound_rows)(mopla_context *ctx, const tile *T, const double *column_scale, double *maxima,
                              double *sums)
{
    (void)ctx;
    int col = 0;
    for (; col + BOUND_COLUMNS <= T->cols; col += BOUND_COLUMNS)
        bound_rows_of(BOUND_COLUMNS, T, col, column_scale, maxima, sums);
    for (; col < T->cols; col++)
        bound_rows_of(1, T, col, column_scale, maxima, sums);
}

void ISA_NAME(cpu_bound_columns)(mopla_context *ctx, const tile *T, const double *row_scale, double *maxima)
{
    (void)ctx;
    for (int col = 0, rows = T->rows; col < T->cols; col++) {
        const double *entries = tile_column(T, col).data;
        int64_t bits = 0;
        prefetch_later_column(T, col, 0, rows);
        for (int row = 0; row < rows; row++)
            bits = max64(bits, size_bits(row_scale ? entries[row] * row_scale[row] : entries[row]));
        maxima[col] = fmax(maxima[col], mopla_codec_double_of((uint64_t)min64(bits, size_bits(INFINITY))));
    }
}

void ISA_NAME(cpu_scale_tile)(mopla_context *ctx, const tile *from, const double *row_scale,
                              const double *column_scale, const tile *to)
{
    (void)ctx;
    for (int col = 0, rows = to->rows; col < to->cols; col++) {
        const double *entries = tile_column(from, col).data, factor = column_scale ? column_scale[col] : 1;
        double *scaled = tile_column(to, col).data;
        prefetch_later_column(from, col, 0, rows);
#pragma omp simd
        for (int row = 0; row < rows; row++)
            scaled[row] = entries[row] * factor * row_scale[row];
    }
}

void ISA_NAME(cpu_randomise_tile)(mopla_context *ctx, int64_t first, int64_t stride, const tile *T)
{
    (void)ctx;
    for (int col = 0, rows = T->rows; col < T->cols; col++) {
        double *entries = tile_column(T, col).data;
        for (int row = 0; row < rows; row++)
            entries[row] = random_uniform(LINPACK_STREAM, first + col * stride + row) - 0.5;
    }
}

/* Where the moves touch most of a column's cache lines, it is faster to stream all of them. */
MOPLA_INLINE void move_codes(mopla_format format, const tile from, const tile to, const row_move *moves,
                             int count)
{
    const int64_t bytes = mopla_codec_bytes(format), lines = divide_up(from.rows * bytes, 64);
    const bool streams = lines <= 2 * count;
    const int64_t pace = (lines << 13) / max64(count, 1); /* 256ths of a byte for each load or store */
    uint64_t codes[2 * MOPLA_MAX_LU_BLOCK];
    for (int col = 0; col < from.cols; col++) {
        const void *source = tile_column(&from, col).data, *next = bytes_on(source, from.leading * bytes);
        void *target = tile_column(&to, col).data;
        for (int m = 0; m < count; m++) {
            codes[m] = mopla_load_code(format, source, moves[m].from);
            if (streams)
                __builtin_prefetch(bytes_on(next, m * pace >> 8), 1);
        }
        for (int m = 0; m < count; m++) {
            mopla_store_code(format, target, moves[m].to, codes[m]);
            __builtin_prefetch(bytes_on(next, streams ? (count + m) * pace >> 8 : moves[m].from * bytes), 1);
        }
    }
}

void ISA_NAME(cpu_move_rows)(mopla_context *ctx, const tile *from, const tile *to, const row_move *moves,
                             int count)
{
    (void)ctx;
    DISPATCH_WIDTH(from->format, move_codes, *from, *to, moves, count);
}
