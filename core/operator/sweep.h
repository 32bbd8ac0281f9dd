/* The fused product: A x and A' u from one reading of A. */
#ifndef MOPLA_CORE_OPERATOR_SWEEP_H
#define MOPLA_CORE_OPERATOR_SWEEP_H

#include <mopla/codec.h>
#include <mopla/context.h>

struct matrix_part; /* sparse/matrix/part.h */

typedef enum read_width { WIDTH_NARROW, WIDTH_EXACT } read_width;

/* u = alpha A x + keep from, then image += A' u and *squares = u . u.
 * Any pointer may be NULL: x drops its term, `from` stands for ones, and a result is not kept. With keep = 0,
 * `from` is not read. u may be `from`. */
typedef struct sweep {
    double alpha;
    const double *x;
    double keep;
    const double *from;
    double *u, *image, *squares;
    bool squared; /* the image takes each term's square: u = 1 gives the columns' squared norms */
} sweep;

/* u[row], given that row of A x. */
MOPLA_INLINE double sweep_row(const sweep *s, double sum, int64_t row)
{
    return s->alpha * sum + (s->keep == 0 ? 0 : s->from ? s->keep * s->from[row] : s->keep);
}

/* What an entry adds to the image. */
MOPLA_INLINE double sweep_term(const sweep *s, double entry, double u)
{
    return s->squared ? (entry * u) * (entry * u) : entry * u;
}

/* A matrix that is stored by rows, in one or more parts. */
typedef struct stored_rows {
    const struct matrix_part *parts;
    int64_t part_count, cols;
    bool may_repeat; /* a row may have a column twice */
    void *plan;      /* the back end's own */
    int64_t plan_bytes;
} stored_rows;

typedef struct sweep_kernels {
    /* Set A's plan, which depends on its pattern alone, and may stay NULL. Forget it on failure too. */
    mopla_status (*plan)(mopla_context *ctx, stored_rows *A);
    void (*forget)(mopla_context *ctx, stored_rows *A);
    void (*run)(mopla_context *ctx, const stored_rows *A, read_width width, const sweep *s);
} sweep_kernels;

#endif
