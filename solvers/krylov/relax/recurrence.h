/* The state of Jacobi relaxation as a solver, and its sweeps. */
#ifndef MOPLA_SOLVERS_KRYLOV_RELAX_RECURRENCE_H
#define MOPLA_SOLVERS_KRYLOV_RELAX_RECURRENCE_H

#include "solvers/krylov/solver.h"

/* The squared norms of one sweep's residual r - A e and of its update to e. */
typedef struct sweep_squares {
    double residual, update;
} sweep_squares;

typedef struct relax {
    solve *s;
    mopla_context *ctx;
    relaxation *R;
    int64_t n;

    /* The recurrence, in the solve's units. `next` is the e of the next sweep. */
    double *r, *e, *next;

    /* The policy of convergence.c. */
    int64_t checked;                /* the iteration at which e was zero */
    double first_residual, started; /* the true residual's norm at the first check, and at the last */
    double residual, target;        /* the sweeps' residual norm, and that which calls for a check */
    double plain_norm;              /* the true residual's norm without weights, in the solve's units */
    sweep_squares least;            /* the least norms so far, in the caller's units and not squared */
    bool diverging, hopeless;
    stagnation progress;
} relax;

/* The kernels' description of a sweep from e to next. */
jacobi_step relax_step_of(const relax *c);

/* Start from e = 0 and the true residual that a check has left in r: next = omega D^-1 r. */
void relax_restart(relax *c);

/* Make `count` sweeps, and put the norms of each in `fetched`. Collective. */
mopla_status relax_sweep(relax *c, int64_t count, sweep_squares *fetched);

#endif
