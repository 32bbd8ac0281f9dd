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
enum {
    BLOCK_INVERSES,
    BLOCK_WEIGHTS,
    BLOCK_VALUES,
    BLOCK_NOISE,
    BLOCK_POINTS,
    BLOCK_C = BLOCK_POINTS + MOST_AXES
};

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

/* Two members' difference on an axis, over the range. */
MOPLA_INLINE double block_difference(site_block b, const double *x, double inverse_range, int i, int j,
                                     int lane)
{
    return (x[i * b.stride + lane] - x[j * b.stride + lane]) * inverse_range;
}

/* Lacking members lie so far off that they are correlated with nothing. */
MOPLA_INLINE void block_find_distances(const neighbour_pass *p, site_block b)
{
    const points *sites = &p->block.rows;
    const double inverse_range = p->block.inverse_range;
    for (int axis = 0; axis < sites->axes; axis++) {
        double *x = block_vector(b, BLOCK_POINTS + axis), *s = block_triangle(b, BLOCK_DISTANCES, 0);
        block_gather(p, b, sites->x + axis * sites->stride, 1e305, x);
        for (int i = 1; i <= b.count; i++)
            for (int j = 0; j < i; j++, s += b.stride)
                FOR_SITES (lane) {
                    const double d = block_difference(b, x, inverse_range, i, j, lane);
                    s[lane] = (axis > 0 ? s[lane] : 0) + d * d;
                }
    }
}

/* L, and then w. A pivot that is not positive leaves NaN or infinity. */
MOPLA_INLINE void block_factor(site_block b, double nugget, double noise_weight)
{
    double *inverses = block_vector(b, BLOCK_INVERSES), *w = block_vector(b, BLOCK_WEIGHTS);
    const double *noise = block_vector(b, BLOCK_NOISE);
    for (int i = 0; i <= b.count; i++) {
        double *row = block_triangle(b, BLOCK_FACTOR, i), squares[SITE_LANES] = {0};
        block_solve(b, i, row);
        block_dot(b, i, row, row, squares);
        FOR_SITES (lane) {
            inverses[i * b.stride + lane] =
                1 / sqrt(1 + nugget + noise_weight * noise[i * b.stride + lane] - squares[lane]);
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

/* dB, but for its diagonal. The table is 0 where s is 0 or infinite. */
MOPLA_INLINE void block_find_slope(site_block b, const pass_slope *slope, double inverse_range)
{
    const double *s = block_triangle(b, BLOCK_DISTANCES, 0), *x = block_vector(b, BLOCK_POINTS + slope->a),
                 *y = block_vector(b, BLOCK_POINTS + slope->b), share = slope->share;
    double *dB = block_triangle(b, BLOCK_SLOPE, 0);
    look_up(&slope->table, true, neighbour_pairs(b.count), b.stride, s, dB);
    for (int i = 1; i <= b.count && share != 0; i++)
        for (int j = 0; j < i; j++, s += b.stride, dB += b.stride)
            FOR_SITES (lane) {
                const double part = share * block_difference(b, x, inverse_range, i, j, lane) *
                                    block_difference(b, y, inverse_range, i, j, lane) / s[lane];
                dB[lane] = dB[lane] == 0 ? 0 : dB[lane] * part;
            }
}

/* c = L^-1 dB w, for one parameter. */
MOPLA_INLINE void block_find_c(const neighbour_pass *p, site_block b, int by)
{
    const pass_slope *slope = &p->slopes[by];
    const double *w = block_vector(b, BLOCK_WEIGHTS), *noise = block_vector(b, BLOCK_NOISE);
    const bool has_table = slope->table.table;
    double *c = block_vector(b, BLOCK_C + by);
    if (has_table)
        block_find_slope(b, slope, p->block.inverse_range);
    for (int i = 0; i <= b.count; i++) {
        double weight[SITE_LANES], sums[SITE_LANES];
        FOR_SITES (lane) {
            weight[lane] = w[i * b.stride + lane];
            sums[lane] = (slope->nugget + slope->noise_weight * noise[i * b.stride + lane]) * weight[lane];
        }
        block_dot(b, has_table ? i : 0, block_triangle(b, BLOCK_SLOPE, i), w, sums);
        block_add(b, has_table ? i : 0, weight, block_triangle(b, BLOCK_SLOPE, i), c);
        FOR_SITES (lane)
            c[i * b.stride + lane] = sums[lane];
    }
    block_solve(b, b.count + 1, c);
}

MOPLA_INLINE double *block_results(const neighbour_pass *p, int by, int result)
{
    return p->results + (first_site_result(by) + result) * p->rows;
}

MOPLA_INLINE void block_differentiate_determinant(const neighbour_pass *p, site_block b, int by)
{
    const int64_t last = b.count * b.stride;
    const double *c = block_vector(b, BLOCK_C + by);
    block_find_c(p, b, by);
    block_store(p, b, c + last, block_results(p, by, SITE_DETERMINANT_SLOPE));
    for (int other = 0; other <= by; other++) {
        const double *d = block_vector(b, BLOCK_C + other);
        double sums[SITE_LANES];
        FOR_SITES (lane)
            sums[lane] = c[last + lane] * d[last + lane] / 2;
        block_dot(b, b.count, c, d, sums);
        block_store(p, b, sums, block_results(p, by, SITE_INFORMATION + other));
    }
}

MOPLA_INLINE void block_differentiate_squares(const neighbour_pass *p, site_block b, int residual)
{
    const int64_t last = b.count * b.stride;
    double *r = block_vector(b, BLOCK_VALUES);
    block_gather(p, b, p->columns + (p->column_count + residual) * p->block.rows.stride, 0, r);
    block_solve(b, b.count + 1, r);
    for (int by = 0; by < p->slope_count; by++) {
        const double *c = block_vector(b, BLOCK_C + by);
        double sums[SITE_LANES] = {0},
               *results = block_results(p, by, residual == 0 ? SITE_SQUARES_SLOPE : SITE_DETERMINANT_SLOPE);
        block_dot(b, b.count + 1, c, r, sums);
        FOR_SITES (lane)
            sums[lane] = r[last + lane] * (c[last + lane] * r[last + lane] - 2 * sums[lane]) +
                         (residual == 0 ? 0 : results[min64(b.row + lane, p->rows - 1)]);
        block_store(p, b, sums, results);
    }
}

MOPLA_INLINE void block_whiten(const neighbour_pass *p, site_block b)
{
    const double *w = block_vector(b, BLOCK_WEIGHTS);
    double *values = block_vector(b, BLOCK_VALUES), *to = p->whitened;
    for (int64_t column = 0; column < p->column_count; column++, to += p->whitened_stride) {
        double sums[SITE_LANES] = {0};
        block_gather(p, b, p->columns + column * p->block.rows.stride, 0, values);
        block_dot(b, b.count + 1, w, values, sums);
        block_store(p, b, sums, to);
    }
    FOR_SITES (lane)
        values[lane] = 1 / (w[b.count * b.stride + lane] * w[b.count * b.stride + lane]);
    block_store(p, b, values, to);
    for (int k = 0; p->with_weights && k <= 2 * b.count; k++) {
        FOR_SITES (lane)
            values[lane] =
                k <= b.count ? w[k * b.stride + lane] : (double)block_member(p, b, lane, k - b.count - 1);
        block_store(p, b, values, to += p->whitened_stride);
    }
}

MOPLA_INLINE void block_pass(const neighbour_pass *p, site_block b)
{
    block_find_distances(p, b);
    look_up(&p->block.correlation, false, neighbour_pairs(b.count), b.stride,
            block_triangle(b, BLOCK_DISTANCES, 0), block_triangle(b, BLOCK_FACTOR, 0));
    block_gather(p, b, points_noise(&p->block.rows), 0, block_vector(b, BLOCK_NOISE));
    block_factor(b, p->block.nugget, p->block.noise_weight);
    block_whiten(p, b);
    for (int by = 0; by < p->slope_count; by++)
        block_differentiate_determinant(p, b, by);
    for (int residual = 0; residual < p->residual_count; residual++)
        block_differentiate_squares(p, b, residual);
}

#endif
