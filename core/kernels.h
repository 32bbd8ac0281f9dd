/* The back end's kernels for vectors of doubles, and the descriptions of a product and of CG's updates. */
#ifndef MOPLA_CORE_KERNELS_H
#define MOPLA_CORE_KERNELS_H

#include <mopla/codec.h>
#include <mopla/context.h>

/* The product y = alpha A x + beta y. With beta = 0, y is not read, and `dot` may be given to get *dot = x .
 * y. Only the CPU's packed product takes `first`. */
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

enum { COLUMNS_AT_ONCE = 8 };

/* The products y[j] = alpha A x[j] + beta y[j] for several columns, from one reading of A. */
typedef struct column_products {
    int count;
    double alpha, beta;
    const double *x[COLUMNS_AT_ONCE];
    double *y[COLUMNS_AT_ONCE];
} column_products;

MOPLA_INLINE product column_product(const column_products *p, int j)
{
    const product one = {p->alpha, p->x[j], p->beta, p->y[j], NULL, NULL};
    return one;
}

/* Add one more term of A x to y[i], and return the change in x . y. */
MOPLA_INLINE double product_add(const product *p, double term, int64_t i)
{
    p->y[i] += p->alpha * term;
    return p->dot ? p->x[i] * (p->alpha * term) : 0;
}

/* A step length that a kernel works out from two reductions, so that the host need not wait for them. */
typedef struct device_ratio {
    const double *numerator, *denominator;
    bool is_negative[2]; /* the sign that each should have */
} device_ratio;

/* The ratio, or zero unless both sums are finite and have their signs. An iteration that was queued past a
 * breakdown or an exact answer thus makes no NaN. */
MOPLA_INLINE double ratio_value(device_ratio q)
{
    if (!q.numerator || !((q.is_negative[0] ? *q.numerator < 0 : *q.numerator > 0) &&
                          (q.is_negative[1] ? *q.denominator < 0 : *q.denominator > 0)))
        return 0;
    const double value = *q.numerator / *q.denominator;
    return isfinite(value) ? value : 0;
}

/* CG's update x += alpha p, p = z + beta p, which comes before the product z = A p. */
typedef struct direction_update {
    device_ratio alpha, beta;
    double *z, *p, *x;
} direction_update;

/* The range [begin, end) of CG's update x += alpha p, p = z + beta p. The product updates each entry just
 * before it reads it. Each bound is n or a multiple of LANES. */
typedef struct direction_span {
    direction_update d;
    int64_t begin, end;
} direction_span;

/* CG's update of the residual, in one pass: r -= alpha z, z = M r, sums[0] = r . z and sums[1] = r . r. On
 * entry z = A p, which is not read if alpha = 0. */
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
    /* to[k] = from[places[k]], for values stored in this format. */
    void (*gather)(mopla_context *ctx, int64_t n, const int32_t *places, mopla_format format,
                   const void *from, void *to);
    /* y[places[k]] += alpha terms[k], for distinct places. The change in x . y is added to *dot. */
    void (*scatter)(mopla_context *ctx, int64_t n, const int32_t *places, const double *terms,
                    const product *p);
    /* x += alpha p, then p = z + beta p. A factor of 0 drops its term. */
    void (*cg_update_direction)(mopla_context *ctx, int64_t n, device_ratio alpha, device_ratio beta,
                                const double *z, double *p, double *x);
    /* The residual_update with a diagonal M, or with M = I if `diagonal` is NULL. */
    void (*diagonal_cg_update_residual)(mopla_context *ctx, int64_t n, const mopla_view *diagonal,
                                        const residual_update *d);
    /* z = diagonal r. z may be r. */
    void (*diagonal_apply)(mopla_context *ctx, int64_t n, const mopla_view *diagonal, const double *r,
                           double *z);
} vector_kernels;

/* A view of plain doubles, for a kernel that takes a packed operand. */
MOPLA_INLINE mopla_view view_of_doubles(const double *x)
{
    const mopla_view view = {sizeof view, MOPLA_FP64, 1, 0, 1, (void *)x};
    return view;
}

#endif
