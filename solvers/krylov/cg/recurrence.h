/* The state of CG, and the steps of its recurrence. */
#ifndef MOPLA_SOLVERS_KRYLOV_CG_RECURRENCE_H
#define MOPLA_SOLVERS_KRYLOV_CG_RECURRENCE_H

#include "solvers/krylov/solver.h"
#include "solvers/lanczos.h"

/* The reductions of one iteration. A ring of them stays in back-end memory until the host needs them. */
typedef struct cg_reductions {
    double curvature, rho, squares, weighted_squares;
} cg_reductions;

enum { RING = 2 * MAX_QUEUED_ITERATIONS, WEIGHING_PERIOD = 4 };
_Static_assert(RING % WEIGHING_PERIOD == 0, "iterations with one place in the ring do the same");
_Static_assert(RING * sizeof(cg_reductions) <= WORK_SCALARS * sizeof(double), "the ring fits the workspace");

typedef struct cg {
    solve *s;
    mopla_context *ctx;
    int64_t n;

    /* The recurrence. */
    double *r, *z, *p;
    cg_reductions *ring, fetched[RING];  /* in back-end memory, and the host's copy */
    int64_t restarted, checked;          /* the iterations after which p was dropped, and r replaced */
    bool has_negative_A, has_negative_M; /* which make the curvature negative, and rho */

    /* The policy of convergence.c. */
    double alpha;                  /* of the last iteration; x += alpha p is done one iteration late */
    double residual, peak, target; /* ||r||: now, its greatest since the last check, and at the next check */
    double weighting;              /* the weighted norm over the plain one, when last measured */
    bool may_turn, has_turned;     /* the signs are still a guess; they have just been changed */
    stagnation progress;
    double first_residual;
    lanczos spectrum;
    double judged_condition; /* the condition estimate when too_narrow was last judged */
    bool too_narrow;         /* the rounding of A is expected to slow convergence */
} cg;

/* Iteration k's place in the ring. */
static inline int cg_slot(int64_t iteration)
{
    return (int)((iteration + RING) % RING);
}

/* Whether iteration k measures r's weighted norm. That takes a pass of its own, so most iterations skip it.
 */
static inline bool cg_is_weighed(const cg *c, int64_t k)
{
    return c->s->weights && (k % WEIGHING_PERIOD == 0 || k - c->restarted < 2 * (int64_t)WEIGHING_PERIOD);
}

/* Queue iteration k on the back end, without waiting for it. Collective. */
mopla_status cg_iterate(cg *c, int64_t k);

/* The same in two halves, for a caller that makes the product z = A p between them. */
void cg_before_product(cg *c, int64_t k);
mopla_status cg_after_product(cg *c, int64_t k);

/* The last pass of iteration k: r -= alpha q, z = M r, rho = r . z. With an empty alpha, r stays as it is.
 * Collective. */
mopla_status cg_step_residual(cg *c, int64_t k, device_ratio alpha);

/* The alpha of iteration k, from the fetched reductions; 0 after a breakdown. */
double cg_alpha(const cg *c, int64_t k);

/* The beta of iteration k, from the fetched reductions; 0 after a restart. */
double cg_beta(const cg *c, int64_t k);

#endif
