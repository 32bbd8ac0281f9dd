/* The state of BiCGSTAB, and the steps of its recurrence. */
#ifndef MOPLA_SOLVERS_KRYLOV_BICGSTAB_RECURRENCE_H
#define MOPLA_SOLVERS_KRYLOV_BICGSTAB_RECURRENCE_H

#include "solvers/krylov/solver.h"

typedef struct bicgstab {
    solve *s;
    mopla_context *ctx;
    int64_t n;

    /* The recurrence, in the solve's units. */
    double *r, *t, *z, *p, *v, *shadow;
    double rho, beta, omega;      /* beta is 0 after a restart */
    double residual, shadow_norm; /* ||r|| and ||shadow|| */
    bool broken;                  /* a divisor has vanished */

    /* The policy of convergence.c. */
    double started; /* the true residual's norm at the last restart */
    double target;  /* the ||r|| that calls for a check */
    int breakdowns; /* since the last iteration that was completed */
    stagnation progress;
} bicgstab;

/* Start the recurrence from r: choose the shadow residual, and set rho. Collective. */
mopla_status bicgstab_begin(bicgstab *c);

/* One iteration, which ends halfway if ||r|| meets the target there. Sets *stop if the solve must end.
 * Collective. */
mopla_status bicgstab_iterate(bicgstab *c, mopla_stop *stop);

#endif
