/* The correlation as a table, and the covariance of two sets of points from it, shared with the back ends.
 *
 * The table is in s = (distance / range)^2, which spares a square root. Each octave of s is cut into PIECES,
 * which the leading bits of s index, and each piece is one cache line of a polynomial's coefficients. */
#ifndef MOPLA_SOLVERS_GEOSTAT_MODEL_CORRELATION_H
#define MOPLA_SOLVERS_GEOSTAT_MODEL_CORRELATION_H

#include <mopla/geo.h>

#include "core/context.h"

enum { PIECE_BITS = 4, PIECES = 1 << PIECE_BITS, COEFFICIENTS = 8, FIRST_OCTAVE = -60, OCTAVES = 80 };

typedef struct correlation {
    double *table;  /* in back-end memory */
    int64_t pieces; /* past these it is below 1e-22, and is taken as zero */
    double cusp;    /* before the table it is 1 - cusp s^smoothness */
    double smoothness;
    mopla_kernel kernel;
} correlation;

enum { MOST_AXES = 4 };

/* All the points' first coordinates, then `stride` on all their second, and so on; and last their known
 * noise. */
typedef struct points {
    double *x;
    int64_t stride;
    int axes; /* 2 to MOST_AXES */
} points;

MOPLA_INLINE const double *points_noise(const points *p)
{
    return p->x + p->axes * p->stride;
}

typedef struct covariance_block {
    struct correlation correlation;
    points rows, cols;
    double inverse_range, variance;
    double nugget, noise_weight; /* a row's diagonal gets the nugget, and its noise times the weight */
    int64_t nugget_offset;       /* that is where row - col equals this */
} covariance_block;

MOPLA_INLINE double covariance_diagonal(const covariance_block *b, int64_t row)
{
    return b->nugget + b->noise_weight * points_noise(&b->rows)[row];
}

/* The piece of the table that holds s; negative if s lies before the table. */
MOPLA_INLINE int64_t correlation_piece(double s)
{
    return (int64_t)(mopla_codec_bits_of(s) >> (52 - PIECE_BITS)) - (1023 + FIRST_OCTAVE) * PIECES;
}

/* Where s lies in its piece, from -1 to 1: its other bits, as a number from 2 to 4, less 3. */
MOPLA_INLINE double correlation_place(double s)
{
    return mopla_codec_double_of(mopla_codec_bits_of(s) << (12 + PIECE_BITS) >> 12 | (uint64_t)1 << 62) - 3;
}

MOPLA_INLINE bool correlation_holds(const correlation *c, double s)
{
    return (uint64_t)correlation_piece(s) < (uint64_t)c->pieces;
}

MOPLA_INLINE double correlation_at(const correlation *c, double s)
{
    const int64_t piece = correlation_piece(s);
    if (!correlation_holds(c, s))
        return piece >= 0 ? 0 : s > 0 ? 1 - c->cusp * pow(s, c->smoothness) : 1;
    const double *a = c->table + piece * COEFFICIENTS, t = correlation_place(s);
    double rest = a[COEFFICIENTS - 1] * t + a[COEFFICIENTS - 2];
    for (int power = COEFFICIENTS - 4; power > 0; power -= 2)
        rest = rest * (t * t) + (a[power + 1] * t + a[power]);
    return rest * (t * t) + a[1] * t +
           a[0]; /* the constant last, so that there is one rounding of its size */
}

/* The s of two points, from their differences, since expanded squares would cancel. */
MOPLA_INLINE double covariance_distance(const covariance_block *b, int row, int col)
{
    double s = 0;
    for (int axis = 0; axis < b->rows.axes; axis++) {
        const double difference =
            (b->rows.x[axis * b->rows.stride + row] - b->cols.x[axis * b->cols.stride + col]) *
            b->inverse_range;
        s += difference * difference;
    }
    return s;
}

/* The correlation at one s, without a table. */
double correlation_on_host(mopla_kernel kernel, double smoothness, double s);

/* Make c, which starts zeroed, the table for this kernel, unless it is already. Free c->table afterwards. */
mopla_status correlation_update(mopla_context *ctx, mopla_kernel kernel, double smoothness, correlation *c);

/* The same for tables of the correlation's derivatives by the logarithms of the range and, unless its place
 * is NULL, of the smoothness. They count as 0 outside their tables. */
mopla_status correlation_update_slopes(mopla_context *ctx, mopla_kernel kernel, double smoothness,
                                       correlation *by_range, correlation *by_smoothness);

#endif
