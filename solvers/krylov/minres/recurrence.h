/* The state of MINRES, and the steps of its recurrence. */
#ifndef MOPLA_SOLVERS_KRYLOV_MINRES_RECURRENCE_H
#define MOPLA_SOLVERS_KRYLOV_MINRES_RECURRENCE_H

#include "solvers/krylov/solver.h"

typedef struct minres {
    solve *s;
    mopla_context *ctx;
    int64_t n;

    /* The recurrence, in the solve's units. q is free between iterations. */
    double *v, *old_v, *z, *q, *w, *old_w;
    double sign;               /* of M */
    double gamma, old_gamma;   /* the norms of v and old_v, by M */
    double below;              /* the tridiagonal matrix's last entry below the diagonal */
    double cosine[2], sine[2]; /* of the last two rotations, the newer first */
    double eta;                /* the residual's norm by M, with a sign */

    /* The policy of convergence.c. */
    double checked_eta; /* at the last check */
    stagnation progress;
} minres;

typedef enum minres_outcome {
    MINRES_EXTENDED,
    MINRES_EXHAUSTED, /* the Krylov space has no more to give */
    MINRES_NOT_DEFINITE,
    MINRES_NOT_FINITE
} minres_outcome;

/* Start from the residual in v; and one iteration. Collective. */
mopla_status minres_begin(minres *c, minres_outcome *outcome);
mopla_status minres_iterate(minres *c, minres_outcome *outcome);

#endif
