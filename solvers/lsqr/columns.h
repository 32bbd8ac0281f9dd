/* LSQR's work on one column, shared with the back ends. It iterates on B = [A; damp I] N^-1 for a diagonal N
 * of `norms`, but keeps x and its directions unscaled, since that is how A takes them. */
#ifndef MOPLA_SOLVERS_LSQR_COLUMNS_H
#define MOPLA_SOLVERS_LSQR_COLUMNS_H

#include <mopla/codec.h>

enum { COLUMN_SUMS = 4 };

typedef enum column_stage {
    STAGE_NORMS,
    STAGE_ADVANCE,
    STAGE_DIRECT,
    STAGE_MEASURE,
    STAGE_ERRORS
} column_stage;

typedef struct column_vectors {
    double *norms;
    double *x, *w;
    double *p;        /* the next v, times its length, over the norms */
    double *damped;   /* the rows of u that belong to the damping */
    double *variance; /* the sum of (N w / rho)^2 */
    double *image;    /* scratch for A' u */
} column_vectors;

/* Each stage uses the fields that its function names. */
typedef struct column_pass {
    column_stage stage;
    column_vectors v;
    double damp, scale, per_length, per_rho, step, turn, keep, tau, typical_norm;
    const double *u_squares[2]; /* of A's rows and the damping's */
    int64_t chosen;
    double *errors;
} column_pass;

/* From the squared norms of the columns of scale A, in the image. An empty column gets the typical norm.
 * Sums: the squares with the damping, and the columns that are not empty. */
MOPLA_INLINE void column_norm(const column_pass *c, int64_t j, double *sums)
{
    const double squares = c->v.image[j] + (c->scale * c->damp) * (c->scale * c->damp);
    c->v.norms[j] = squares > 0 ? sqrt(squares) / c->scale : c->typical_norm;
    sums[0] += squares;
    sums[1] += squares > 0;
}

/* Before a sweep: take the last iteration's step, and turn w. Sums: the squares of the damping's u, of scale
 * N x, and of N w. Moves 88 bytes, and 16 more with damping. */
MOPLA_INLINE void column_advance(const column_pass *c, int64_t j, double *sums)
{
    const double norm = c->v.norms[j], v = c->v.p[j] * c->per_length, old_w = c->v.w[j];
    const double x = c->v.x[j] + c->step * old_w, w = v + c->turn * old_w, share = norm * old_w * c->per_rho;
    c->v.variance[j] += share * share;
    c->v.x[j] = x;
    c->v.w[j] = w;
    c->v.image[j] = 0;
    if (c->damp != 0) {
        const double u = c->v.damped[j] = c->damp * v + c->keep * c->v.damped[j];
        sums[0] += u * u;
    }
    sums[1] += (norm * x * c->scale) * (norm * x * c->scale);
    sums[2] += (norm * w) * (norm * w);
}

/* After it: alpha v = B' u / beta - beta v, where beta is the length of u. Sum: alpha^2. Moves 32 bytes. */
MOPLA_INLINE void column_direct(const column_pass *c, int64_t j, double beta, double *sums)
{
    const double norm = c->v.norms[j], pull = c->damp != 0 ? c->damp * c->v.damped[j] : 0;
    const double v =
        beta > 0 ? (c->v.image[j] + pull) / (norm * beta) - beta * (norm * c->v.p[j] * c->per_length) : 0;
    c->v.p[j] = v / norm;
    sums[0] += v * v;
}

/* Turn the image of a true residual of scale x into the normal residual g, in p's form. The chosen column
 * adds 1. Sums: the squares of g, of scale N x, of g less the recurrence's tau v, and of N g over the typical
 * norm. */
MOPLA_INLINE void column_measure(const column_pass *c, int64_t j, double *sums)
{
    const double norm = c->v.norms[j], x = c->v.x[j] * c->scale;
    const double g = (c->v.image[j] - c->damp * (c->damp * x)) / norm + (j == c->chosen);
    const double gap = g - c->tau * (norm * c->v.p[j] * c->per_length),
                 unscaled = g * (norm / c->typical_norm);
    c->v.image[j] = g / norm;
    sums[0] += g * g;
    sums[1] += (norm * x) * (norm * x);
    sums[2] += gap * gap;
    sums[3] += unscaled * unscaled;
}

/* With the last direction, which the variance has not taken yet. */
MOPLA_INLINE void column_error(const column_pass *c, int64_t j)
{
    const double norm = c->v.norms[j], share = norm * c->v.w[j] * c->per_rho;
    c->errors[j] = c->scale * sqrt(c->v.variance[j] + share * share) / norm;
}

/* What a pass works out once from earlier reductions, so that the host need not wait for them. */
MOPLA_INLINE double column_beta(const column_pass *c)
{
    return c->stage == STAGE_DIRECT ? sqrt(*c->u_squares[0] + *c->u_squares[1]) : 0;
}

MOPLA_INLINE void column_step(column_stage stage, const column_pass *c, int64_t j, double beta,
                              double sums[COLUMN_SUMS])
{
    switch (stage) {
    case STAGE_NORMS:
        column_norm(c, j, sums);
        break;
    case STAGE_ADVANCE:
        column_advance(c, j, sums);
        break;
    case STAGE_DIRECT:
        column_direct(c, j, beta, sums);
        break;
    case STAGE_MEASURE:
        column_measure(c, j, sums);
        break;
    case STAGE_ERRORS:
        column_error(c, j);
    }
}

#endif
