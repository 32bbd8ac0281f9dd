/* The state of GMRES, and the steps of one cycle. */
#ifndef MOPLA_SOLVERS_KRYLOV_GMRES_RECURRENCE_H
#define MOPLA_SOLVERS_KRYLOV_GMRES_RECURRENCE_H

#include "solvers/krylov/solver.h"

typedef struct gmres {
    solve *s;
    mopla_context *ctx;
    krylov_basis *basis;
    int64_t n;
    double *v, *w, *z;
    /* The cycle, in the solve's units. Givens rotations turn H into the triangle R, and beta e_1 into g. */
    int steps;
    double *R; /* packed by columns */
    double *h, *cosine, *sine, *g, *y, *column_norm;
    double beta, residual; /* ||r|| at the start of the cycle, and now */
    double noise;          /* an estimate of the error in `residual` from rounding A and V */
} gmres;

/* What became of an iteration's new column of H. */
typedef enum gmres_outcome { GMRES_EXTENDED, GMRES_DEPENDENT, GMRES_NOT_FINITE } gmres_outcome;

/* Start a cycle with v_1 = r / beta, for the true residual r that a check has left in w. */
mopla_status gmres_begin_cycle(gmres *c);

/* One Arnoldi step, and then the least-squares solution y with its residual. Collective. */
mopla_status gmres_iterate(gmres *c, gmres_outcome *outcome);

/* End a cycle: add M V y, or Z y, to the solve's correction. Collective. */
mopla_status gmres_add_correction(gmres *c);

#endif
