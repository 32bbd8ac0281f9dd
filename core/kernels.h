/* The back end's kernels for vectors of doubles, and the descriptions of a product and of CG's updates. */
#ifndef MOPLA_CORE_KERNELS_H
#define MOPLA_CORE_KERNELS_H

#include <mopla/codec.h>
#include <mopla/context.h>

/* y = alpha A x + beta y. With beta = 0, y is not read. Then dot may be given, for *dot = x . y. Only a CPU's
 * packed product takes `first`. */
typedef struct product {
    double alpha;
    const double *x;
    double beta;
    double *y;
    double *dot;
    const struct direction_span *first;
} product;

/* The new y[i], given entry i of A x. */
MOPLA_INLINE double product_result(const product *p, double sum, int64_t i)
{
    return p->beta == 0 ? p->alpha * sum : p->alpha * sum + p->beta * p->y[i];
}

/* Give y[i] a further term of A x, and return what that adds to the dot. */
MOPLA_INLINE double product_add(const product *p, double term, int64_t i)
{
    p->y[i] += p->alpha * term;
    return p->dot ? p->x[i] * (p->alpha * term) : 0;
}

/* A step length that a kernel works out from two reductions, so that the host need not wait for them. */
typedef struct device_ratio {
    const double *numerator, *denominator;
} device_ratio;

/* Zero unless both are positive and finite: an iteration queued past a breakdown or an exact answer makes no
 * NaN.
 */
MOPLA_INLINE double ratio_value(device_ratio q)
{
    if (!q.numerator || !(*q.numerator > 0 && *q.denominator > 0))
        return 0;
    const double value = *q.numerator / *q.denominator;
    return isfinite(value) ? value : 0;
}

/* The vector kernel `cg_update_direction`, before the product z = A p. */
typedef struct direction_update {
    device_ratio alpha, beta;
    double *z, *p, *x;
} direction_update;

/* Its entries `begin` to `end`, which are multiples of LANES or the length, and which a product can take just
 * ahead of its own reading of them. */
typedef struct direction_span {
    direction_update d;
    int64_t begin, end;
} direction_span;

/* One pass of a preconditioned descent: r -= alpha z, then z = M r, sums[0] = r . z and sums[1] = r . r.
 * z comes in as the product of the matrix and the search direction, and is not read if the step is 0. */
typedef struct residual_update {
    device_ratio alpha;
    double *r, *z;
    double *sums;
} residual_update;

typedef struct vector_kernels {
    /* y = alpha x + beta y. With beta = 0, y is not read. x may be a view of y. */
    void (*axpby)(mopla_context *ctx, int64_t n, double alpha, const mopla_view *x, double beta, double *y);
    void (*dot)(mopla_context *ctx, int64_t n, const mopla_view *x, const double *y, double *result);
    /* *result = the sum of (scale x_i)^2. */
    void (*sum_squares)(mopla_context *ctx, int64_t n, double scale, const double *x, double *result);
    void (*fill)(mopla_context *ctx, int64_t n, double value, double *x);
    /* x = 1 / x. */
    void (*invert)(mopla_context *ctx, int64_t n, double *x);
    /* x_i = random_probe(stream, first + i, weight_i). Without weights they are 1. */
    void (*randomise)(mopla_context *ctx, int64_t n, uint64_t stream, int64_t first, const double *weight,
                      double *x);
    /* to[k] = from[places[k]], for codes of this format. */
    void (*gather)(mopla_context *ctx, int64_t n, const int32_t *places, mopla_format format,
                   const void *from, void *to);
    /* y[places[k]] += alpha terms[k], for distinct places; and *dot takes what that adds to x . y. */
    void (*scatter)(mopla_context *ctx, int64_t n, const int32_t *places, const double *terms,
                    const product *p);
    /* x += alpha p, then p = z + beta p. A factor of 0 drops its term. */
    void (*cg_update_direction)(mopla_context *ctx, int64_t n, device_ratio alpha, device_ratio beta,
                                const double *z, double *p, double *x);
    /* M is diagonal, or the identity if that is NULL. */
    void (*diagonal_cg_update_residual)(mopla_context *ctx, int64_t n, const mopla_view *diagonal,
                                        const residual_update *d);
    /* z = diagonal r. z may be r. */
    void (*diagonal_apply)(mopla_context *ctx, int64_t n, const mopla_view *diagonal, const double *r,
                           double *z);
} vector_kernels;

/* Plain doubles as a kernel's packed operand. */
MOPLA_INLINE mopla_view view_of_doubles(const double *x)
{
    const mopla_view view = {sizeof view, MOPLA_FP64, 1, 0, 1, (void *)x};
    return view;
}

#endif
