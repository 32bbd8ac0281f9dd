/* Multigrid as an operator. The automatic preconditioner is the same one, with block-Jacobi in place of its
 * hierarchy until that is wanted. */
#ifndef MOPLA_SOLVERS_PRECOND_AMG_MULTIGRID_H
#define MOPLA_SOLVERS_PRECOND_AMG_MULTIGRID_H

#include "solvers/precond/amg/hierarchy.h"

/* It works in a reordered matrix's internal numbering, as the twin of the operator that the caller has. */
typedef struct multigrid {
    mopla_operator base;
    mopla_operator *given_A, *A; /* A is the given one's twin, if it has one */
    mopla_operator *outer;       /* whose twin this is; or NULL */
    mopla_operator *jacobi;      /* for the given A; NULL unless the choice is automatic */
    hierarchy_design design;
    hierarchy hierarchy;    /* it has no levels while block-Jacobi is in use */
    int64_t built_revision; /* of A */
    /* What the automatic choice has learnt. */
    bool is_assessed, is_promising; /* whether the near-null vectors suit the matrix */
    double held_share;              /* of the rows that do not annul them */
    double jacobi_rate;             /* when it turned from block-Jacobi */
    bool has_failed;                /* it has given multigrid up */
} multigrid;

/* Build the hierarchy for A's present values. On failure M is unchanged. Collective. */
mopla_status multigrid_build(multigrid *M, bool is_strong);

/* Go back to block-Jacobi, until A has new values. Collective. */
mopla_status multigrid_give_up(multigrid *M);

/* Update the info, and raise the revision. Collective. */
void multigrid_describe(multigrid *M);
void multigrid_release(mopla_operator *base);

/* adapt.c: the operator_kind's `adapt`. */
mopla_status multigrid_adapt(mopla_operator *base, const convergence_record *record, const char **reason);

#endif
