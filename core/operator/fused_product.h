/* The fused product: A x and A' u from one reading of A. */
#ifndef MOPLA_CORE_OPERATOR_FUSED_PRODUCT_H
#define MOPLA_CORE_OPERATOR_FUSED_PRODUCT_H

#include <mopla/codec.h>
#include <mopla/context.h>

struct matrix_part; /* sparse/matrix/part.h */

typedef enum read_precision { READ_NARROW, READ_EXACT } read_precision;

/* u = alpha A x + keep from, then Atu += A' u and *squares = u . u. Any pointer may be NULL: a NULL x drops
 * its term, a NULL `from` means ones, and a NULL result is not stored. With keep = 0, `from` is not read. u
 * may be `from`. */
typedef struct fused_product {
    double alpha;
    const double *x;
    double keep;
    const double *from;
    double *u, *Atu, *squares;
    bool squared; /* add the square of each term to Atu, so that u = 1 gives the columns' squared norms */
    const double *roots; /* of a diagonal of weights W, or NULL. Then Atu += A' W u, and *squares = u . W u */
} fused_product;

/* Given a row of A x, store its u and add to the squares. Returns the row of W u. */
MOPLA_INLINE double fused_row(const fused_product *s, double sum, int64_t row, double *squares)
{
    const double u = s->alpha * sum + (s->keep == 0 ? 0 : s->from ? s->keep * s->from[row] : s->keep);
    const double root = s->roots ? s->roots[row] : 1, weighed = root * u;
    if (s->u)
        s->u[row] = u;
    *squares += weighed * weighed;
    return root * weighed;
}

/* What an entry adds to Atu. */
MOPLA_INLINE double fused_term(const fused_product *s, double entry, double u)
{
    return s->squared ? (entry * u) * (entry * u) : entry * u;
}

/* A matrix that is stored by rows, in one or more parts. */
typedef struct stored_rows {
    const struct matrix_part *parts;
    int64_t part_count, cols;
    bool may_repeat; /* a row may have a column twice */
    void *schedule;  /* the back end's private division of the work */
    int64_t schedule_bytes;
} stored_rows;

typedef struct fused_kernels {
    /* Set A->schedule, which depends only on the pattern and may stay NULL. `forget` frees it. */
    mopla_status (*schedule)(mopla_context *ctx, stored_rows *A);
    void (*forget)(mopla_context *ctx, stored_rows *A);
    void (*run)(mopla_context *ctx, const stored_rows *A, read_precision width, const fused_product *s);
} fused_kernels;

#endif
