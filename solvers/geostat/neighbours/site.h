/* The neighbour likelihood's work on a site, for both back ends (Guinness 2021). With L L' the covariance B
 * of the neighbours and then the site, w = L'^-1 e whitens the site. Every derivative follows from c = L^-1
 * dB w.
 *
 * SITE_LANES sites go side by side: a CPU's SIMD lanes, or 1 for a GPU's thread. Entry k of each array of the
 * workspace starts at k times `stride`. The includer defines SITE_LANES, the loop FOR_SITES over them, and
 * look_up for a table at `count` entries. */
#ifndef MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_SITE_H
#define MOPLA_SOLVERS_GEOSTAT_NEIGHBOURS_SITE_H

#include "solvers/geostat/neighbours/pass.h"

typedef struct site_block {
    double *work;
    int64_t stride, row; /* the first lane's row. Lanes past the last row repeat it. */
    int count;
} site_block;

/* Three triangles without their diagonals, by rows; and then vectors. */
enum { BLOCK_DISTANCES, BLOCK_FACTOR, BLOCK_SLOPE, BLOCK_TRIANGLES };
enum { BLOCK_INVERSES, BLOCK_WEIGHTS, BLOCK_RESIDUAL, BLOCK_C };

MOPLA_INLINE double *block_triangle(site_block b, int which, int row)
{
    return b.work + (which * neighbour_pairs(b.count) + row * (row - 1) / 2) * b.stride;
}

MOPLA_INLINE double *block_vector(site_block b, int which)
{
    return b.work + (BLOCK_TRIANGLES * neighbour_pairs(b.count) + which * (b.count + 1)) * b.stride;
}

/* Member k of a lane's block: a neighbour, or last the site. */
MOPLA_INLINE int64_t block_member(const neighbour_pass *p, site_block b, int lane, int k)
{
    const int64_t row = min64(b.row + lane, p->rows - 1);
    return k == b.count ? p->first + row : p->neighbours[row * b.count + k];
}

/* A lacking member has the value `lacking` times its place. */
MOPLA_INLINE void block_gather(const neighbour_pass *p, site_block b, const double *values, double lacking,
                               double *to)
{
    for (int k = 0; k <= b.count; k++)
        FOR_SITES (lane) {
            const int64_t member = block_member(p, b, lane, k);
            to[k * b.stride + lane] = member >= 0 ? values[member] : lacking * (k + 1);
        }
}

/* sums += the products of `count` entries. */
MOPLA_INLINE void block_dot(site_block b, int count, const double *x, const double *y,
                            double sums[SITE_LANES])
{
    for (int k = 0; k < count; k++, x += b.stride, y += b.stride)
        FOR_SITES (lane)
            sums[lane] += x[lane] * y[lane];
}

/* y += alpha x, over `count` entries. */
MOPLA_INLINE void block_add(site_block b, int count, const double alpha[SITE_LANES], const double *x,
                            double *y)
{
    for (int k = 0; k < count; k++, x += b.stride, y += b.stride)
        FOR_SITES (lane)
            y[lane] += alpha[lane] * x[lane];
}

/* v = L^-1 v, for the first `order` members. */
MOPLA_INLINE void block_solve(site_block b, int order, double *v)
{
    const double *inverses = block_vector(b, BLOCK_INVERSES);
    for (int i = 0; i < order; i++) {
        double sums[SITE_LANES] = {0};
        block_dot(b, i, block_triangle(b, BLOCK_FACTOR, i), v, sums);
        FOR_SITES (lane)
            v[i * b.stride + lane] = (v[i * b.stride + lane] - sums[lane]) * inverses[i * b.stride + lane];
    }
}

/* Lacking members lie so far off that they are correlated with nothing. The points borrow c's memory. */
MOPLA_INLINE void block_find_distances(const neighbour_pass *p, site_block b)
{
    const double inverse_range = p->inverse_range;
    const int64_t next_axis = (b.count + 1) * b.stride;
    const double *x = block_vector(b, BLOCK_C);
    for (int axis = 0; axis < 3; axis++)
        block_gather(p, b, p->sites.x + axis * p->sites.stride, 1e300, block_vector(b, BLOCK_C + axis));
    double *s = block_triangle(b, BLOCK_DISTANCES, 0);
    for (int i = 1; i <= b.count; i++)
        for (int j = 0; j < i; j++, s += b.stride)
            FOR_SITES (lane) {
                const double *from = x + i * b.stride + lane, *to = x + j * b.stride + lane;
                const double dx = (from[0] - to[0]) * inverse_range,
                             dy = (from[next_axis] - to[next_axis]) * inverse_range,
                             dz = (from[2 * next_axis] - to[2 * next_axis]) * inverse_range;
                s[lane] = dx * dx + dy * dy + dz * dz;
            }
}

/* L, and then w. A pivot that is not positive leaves NaN or infinity. */
MOPLA_INLINE void block_factor(site_block b, double nugget)
{
    double *inverses = block_vector(b, BLOCK_INVERSES), *w = block_vector(b, BLOCK_WEIGHTS);
    for (int i = 0; i <= b.count; i++) {
        double *row = block_triangle(b, BLOCK_FACTOR, i), squares[SITE_LANES] = {0};
        block_solve(b, i, row);
        block_dot(b, i, row, row, squares);
        FOR_SITES (lane) {
            inverses[i * b.stride + lane] = 1 / sqrt(1 + nugget - squares[lane]);
            w[i * b.stride + lane] = i == b.count;
        }
    }
    for (int i = b.count; i >= 0; i--) {
        double negated[SITE_LANES];
        FOR_SITES (lane) {
            w[i * b.stride + lane] *= inverses[i * b.stride + lane];
            negated[lane] = -w[i * b.stride + lane];
        }
        block_add(b, i, negated, block_triangle(b, BLOCK_FACTOR, i), w);
    }
}

MOPLA_INLINE void block_store(const neighbour_pass *p, site_block b, const double values[SITE_LANES],
                              double *column)
{
    FOR_SITES (lane)
        if (b.row + lane < p->rows)
            column[b.row + lane] = values[lane];
}

/* c = L^-1 dB w, for one parameter. */
MOPLA_INLINE void block_find_c(const neighbour_pass *p, site_block b, int by)
{
    const double *w = block_vector(b, BLOCK_WEIGHTS), diagonal = by == BY_NUGGET ? p->nugget : 0;
    const correlation slope = by == BY_RANGE ? p->slopes[BY_RANGE] : p->slopes[BY_SMOOTHNESS];
    const bool has_table = by != BY_NUGGET && slope.table;
    double *c = block_vector(b, BLOCK_C + by);
    if (has_table)
        look_up(&slope, true, neighbour_pairs(b.count), b.stride, block_triangle(b, BLOCK_DISTANCES, 0),
                block_triangle(b, BLOCK_SLOPE, 0));
    for (int i = 0; i <= b.count; i++) {
        double weight[SITE_LANES], sums[SITE_LANES];
        FOR_SITES (lane) {
            weight[lane] = w[i * b.stride + lane];
            sums[lane] = diagonal * weight[lane];
        }
        block_dot(b, has_table ? i : 0, block_triangle(b, BLOCK_SLOPE, i), w, sums);
        block_add(b, has_table ? i : 0, weight, block_triangle(b, BLOCK_SLOPE, i), c);
        FOR_SITES (lane)
            c[i * b.stride + lane] = sums[lane];
    }
    block_solve(b, b.count + 1, c);
}

MOPLA_INLINE void block_differentiate(const neighbour_pass *p, site_block b)
{
    const int64_t last = b.count * b.stride;
    double *r = block_vector(b, BLOCK_RESIDUAL);
    block_gather(p, b, p->residual, 0, r);
    block_solve(b, b.count + 1, r);
    for (int by = 0; by < SLOPES; by++) {
        const double *c = block_vector(b, BLOCK_C + by);
        double sums[SITE_LANES] = {0};
        block_find_c(p, b, by);
        block_dot(b, b.count + 1, c, r, sums);
        FOR_SITES (lane)
            sums[lane] = r[last + lane] * (c[last + lane] * r[last + lane] - 2 * sums[lane]);
        block_store(p, b, c + last, p->results + (SITE_DETERMINANT_SLOPES + by) * p->rows);
        block_store(p, b, sums, p->results + (SITE_SQUARES_SLOPES + by) * p->rows);
        for (int other = 0; other <= by; other++) {
            const double *d = block_vector(b, BLOCK_C + other);
            FOR_SITES (lane)
                sums[lane] = c[last + lane] * d[last + lane] / 2;
            block_dot(b, b.count, c, d, sums);
            block_store(p, b, sums, p->results + (SITE_INFORMATION + by * (by + 1) / 2 + other) * p->rows);
        }
    }
}

MOPLA_INLINE void block_pass(const neighbour_pass *p, site_block b)
{
    block_find_distances(p, b);
    look_up(&p->correlation, false, neighbour_pairs(b.count), b.stride, block_triangle(b, BLOCK_DISTANCES, 0),
            block_triangle(b, BLOCK_FACTOR, 0));
    block_factor(b, p->nugget);
    const double *w = block_vector(b, BLOCK_WEIGHTS);
    double *values = block_vector(b, BLOCK_RESIDUAL), variances[SITE_LANES];
    FOR_SITES (lane)
        variances[lane] = 1 / (w[b.count * b.stride + lane] * w[b.count * b.stride + lane]);
    block_store(p, b, variances, p->results + SITE_VARIANCE * p->rows);
    for (int64_t column = 0; column < p->column_count; column++) {
        double sums[SITE_LANES] = {0};
        block_gather(p, b, p->columns + column * p->sites.stride, 0, values);
        block_dot(b, b.count + 1, w, values, sums);
        block_store(p, b, sums, p->whitened + column * p->sites.stride + p->first);
    }
    if (p->residual)
        block_differentiate(p, b);
}

#endif
