/* LSQR's work on one column, shared with the back ends. It iterates on B = [A; damp I] N^-1 for a diagonal N
 * of `norms`, but keeps x and its directions unscaled, since that is how A takes them. A preconditioner M
 * takes the place of N^-2 in the recurrence, but not in the norms. */
#ifndef MOPLA_SOLVERS_LSQR_COLUMNS_H
#define MOPLA_SOLVERS_LSQR_COLUMNS_H

#include "accessor/view.h"

enum { COLUMN_SUMS = 4 };

typedef enum column_stage {
    STAGE_NORMS,
    STAGE_UPDATE,
    STAGE_DIRECT,
    STAGE_DUAL,
    STAGE_PAIR,
    STAGE_REMAINDER,
    STAGE_MEASURE,
    STAGE_JUDGE,
    STAGE_GATHER,
    STAGE_INTERLEAVE,
    STAGE_SEPARATE,
    STAGE_ERRORS
} column_stage;

typedef struct column_vectors {
    double *norms;
    double *x, *w;
    double *p;      /* the next v, times its length, over the norms */
    double *damped; /* the rows of u that belong to the damping */
    double *sizes;  /* the norms of [A; damp I]'s columns, whether or not it is scaled by them */
    double *Atu;    /* scratch for A' u */
    double *q;      /* p = M q; used only with a preconditioner */
} column_vectors;

/* Each stage uses the fields that its function names. */
typedef struct column_pass {
    column_stage stage;
    column_vectors v;
    bool preconditioned;
    double damp, scale, per_length, step, turn, keep, tau, typical_norm;
    const double *u_squares[2]; /* of A's rows and the damping's */
    const double *from;         /* or NULL, in STAGE_MEASURE */
    double *to;
} column_pass;

/* Set a column's size from the squared norms of the columns of scale A, in Atu. An empty column gets the
 * typical norm. Sums: the squares with the damping, and the columns that are not empty. */
MOPLA_INLINE void column_norm(const column_pass *c, int64_t j, double *sums)
{
    const double squares = c->v.Atu[j] + (c->scale * c->damp) * (c->scale * c->damp);
    c->v.sizes[j] = squares > 0 ? sqrt(squares) / c->scale : c->typical_norm;
    sums[0] += squares;
    sums[1] += squares > 0;
}

/* Before a fused product: x += step w, w = v + turn w. Sums: the squares of the damping's u, of scale N x,
 * and of N w. Moves 72 bytes, and 16 more with damping. */
MOPLA_INLINE void column_update(const column_pass *c, int64_t j, double *sums)
{
    const double norm = c->v.norms[j], v = c->v.p[j] * c->per_length, old_w = c->v.w[j];
    const double x = c->v.x[j] + c->step * old_w, w = v + c->turn * old_w;
    c->v.x[j] = x;
    c->v.w[j] = w;
    c->v.Atu[j] = 0;
    if (c->damp != 0) {
        const double u = c->v.damped[j] = c->damp * v + c->keep * c->v.damped[j];
        sums[0] += u * u;
    }
    sums[1] += (norm * x * c->scale) * (norm * x * c->scale);
    sums[2] += (norm * w) * (norm * w);
}

/* After a fused product: alpha v = B' u / beta - beta v, where beta = ||u||. Sum: alpha^2. Moves 32 bytes. */
MOPLA_INLINE void column_direct(const column_pass *c, int64_t j, double beta, double *sums)
{
    const double norm = c->v.norms[j], pull = c->damp != 0 ? c->damp * c->v.damped[j] : 0;
    const double v =
        beta > 0 ? (c->v.Atu[j] + pull) / (norm * beta) - beta * (norm * c->v.p[j] * c->per_length) : 0;
    c->v.p[j] = v / norm;
    sums[0] += v * v;
}

/* column_direct with a preconditioner, which then gives p. */
MOPLA_INLINE void column_dual(const column_pass *c, int64_t j, double beta)
{
    const double pull = c->damp != 0 ? c->damp * c->v.damped[j] : 0;
    c->v.q[j] = beta > 0 ? (c->v.Atu[j] + pull) / beta - beta * (c->v.q[j] * c->per_length) : 0;
}

/* Sums: p . q, which is alpha^2, and the squares of q over the norms. */
MOPLA_INLINE void column_pair(const column_pass *c, int64_t j, double *sums)
{
    const double scaled = c->v.q[j] / c->v.norms[j];
    sums[0] += c->v.p[j] * c->v.q[j];
    sums[1] += scaled * scaled;
}

/* Of the iterate z = x + step w. Sums: the squares of scale N z, and of that times N over the typical norm.
 */
MOPLA_INLINE void column_remainder(const column_pass *c, int64_t j, double *sums)
{
    const double norm = c->v.norms[j], z = norm * (c->v.x[j] + c->step * c->v.w[j]) * c->scale;
    sums[0] += z * z;
    sums[1] += (z * norm / c->typical_norm) * (z * norm / c->typical_norm);
}

/* Turn Atu for a true residual of scale x into the normal residual g, in p's form. `from` is
 * added to it. Sums: the squares of g, of scale N x, of g less the recurrence's tau v, and of N g over the
 * typical norm. */
MOPLA_INLINE void column_measure(const column_pass *c, int64_t j, double *sums)
{
    const double norm = c->v.norms[j], x = c->v.x[j] * c->scale;
    const double g = (c->v.Atu[j] - c->damp * (c->damp * x)) / norm + (c->from ? c->from[j] : 0);
    const double next = c->preconditioned ? c->v.q[j] / norm : norm * c->v.p[j];
    const double gap = g - c->tau * (next * c->per_length), unscaled = g * (norm / c->typical_norm);
    c->v.Atu[j] = g / norm;
    sums[0] += g * g;
    sums[1] += (norm * x) * (norm * x);
    sums[2] += gap * gap;
    sums[3] += unscaled * unscaled;
}

/* After column_measure: its norms with each column scaled by its own size. Sums: the squares of g, and of
 * scale N x. */
MOPLA_INLINE void column_judge(const column_pass *c, int64_t j, double *sums)
{
    const double norm = c->v.norms[j], size = c->v.sizes[j];
    const double g = c->v.Atu[j] * norm * (norm / size), x = size * c->v.x[j] * c->scale;
    sums[0] += g * g;
    sums[1] += x * x;
}

/* to += scale (N from)^2. Sum: the same terms. */
MOPLA_INLINE void column_gather(const column_pass *c, int64_t j, double *sums)
{
    const double scaled = c->v.norms[j] * c->from[j];
    c->to[j] += c->scale * scaled * scaled;
    sums[0] += c->scale * scaled * scaled;
}

/* An unknown's mean square in the null space, from which it counts as undetermined. It is above what is left
 * of a determined one when a solve ends at a condition estimate of 1e8. */
#define UNDETERMINED_SQUARE 1e-9

/* Turn the variance of a scaled unknown, in `to`, into scale times its deviation. `from` has the mean squares
 * in the null space. */
MOPLA_INLINE void column_error(const column_pass *c, int64_t j)
{
    c->to[j] = c->from[j] >= UNDETERMINED_SQUARE || isinf(c->to[j])
                   ? INFINITY
                   : c->scale * sqrt(c->to[j]) / c->v.norms[j];
}

/* beta = ||u||, from earlier reductions in back-end memory, so that the host need not wait for them. */
MOPLA_INLINE double column_beta(const column_pass *c)
{
    return c->stage == STAGE_DIRECT || c->stage == STAGE_DUAL ? sqrt(*c->u_squares[0] + *c->u_squares[1]) : 0;
}

MOPLA_INLINE void column_step(column_stage stage, const column_pass *c, int64_t j, double beta,
                              double sums[COLUMN_SUMS])
{
    switch (stage) {
    case STAGE_NORMS:
        column_norm(c, j, sums);
        break;
    case STAGE_UPDATE:
        column_update(c, j, sums);
        break;
    case STAGE_DIRECT:
        column_direct(c, j, beta, sums);
        break;
    case STAGE_DUAL:
        column_dual(c, j, beta);
        break;
    case STAGE_PAIR:
        column_pair(c, j, sums);
        break;
    case STAGE_REMAINDER:
        column_remainder(c, j, sums);
        break;
    case STAGE_MEASURE:
        column_measure(c, j, sums);
        break;
    case STAGE_JUDGE:
        column_judge(c, j, sums);
        break;
    case STAGE_GATHER:
        column_gather(c, j, sums);
        break;
    case STAGE_INTERLEAVE:
        c->to[j * LANES] = c->from[j] / c->v.norms[j];
        break;
    case STAGE_SEPARATE:
        c->to[j] = c->from[j * LANES] / c->v.norms[j];
        break;
    case STAGE_ERRORS:
        column_error(c, j);
    }
}

#endif
