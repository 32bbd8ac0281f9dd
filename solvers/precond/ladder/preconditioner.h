/* Multigrid, incomplete factors and the direct solve as one kind of operator. Each is a rung of a ladder. A
 * named preconditioner keeps to its own rungs, and the automatic one may take any. */
#ifndef MOPLA_SOLVERS_PRECOND_LADDER_PRECONDITIONER_H
#define MOPLA_SOLVERS_PRECOND_LADDER_PRECONDITIONER_H

#include "solvers/precond/amg/hierarchy.h"
#include "solvers/precond/amg/schur.h"
#include "solvers/precond/direct/direct.h"
#include "solvers/precond/ilu/ilu.h"

typedef enum rung {
    RUNG_JACOBI,
    RUNG_MULTIGRID,
    RUNG_STRONG_MULTIGRID,
    RUNG_ILU,
    RUNG_ILUT,
    RUNG_DIRECT,
    RUNGS
} rung;

/* What a rung holds. The other rungs' parts are zeros. */
typedef struct rung_parts {
    rung rung;
    mopla_operator *jacobi; /* for the given A */
    hierarchy hierarchy;
    double *schur_inverse;
    incomplete_factors ilu;
    direct_factors *direct;
} rung_parts;

/* What solves have shown of A's present values. */
typedef struct experience {
    bool is_assessed, is_promising; /* whether the near-null vectors suit the matrix */
    double held_share;              /* of the rows that do not annul them */
    bool is_singular;               /* by the direct solve */
    double spent;                   /* the work on the rungs that have been left */
    bool is_tried[RUNGS];           /* it has been taken, or could not be built */
    bool has_failed[RUNGS];         /* it could not be built when it was chosen */
    double speed[RUNGS];      /* the fall of the residual's logarithm for a unit of work, when it was left */
    direct_factors *analysis; /* for the direct solve, until that is taken */
    direct_estimate estimate;
    const char *advice;
    rung next; /* that the last judgement chose */
} experience;

/* It works in a reordered matrix's internal numbering, as the twin of the operator that the caller has. */
typedef struct preconditioner {
    mopla_operator base;
    mopla_operator *given_A, *A; /* A is the given one's twin, if it has one */
    mopla_operator *outer;       /* whose twin this is; or NULL */
    bool is_automatic, may_be_asymmetric;
    matrix_form form; /* found when a rung needs it */
    hierarchy_design design;
    second_field second;
    ilu_design ilu_design;
    rung_parts parts;
    int64_t built_revision; /* of A */
    experience experience;
} preconditioner;

static inline bool is_multigrid(rung r)
{
    return r == RUNG_MULTIGRID || r == RUNG_STRONG_MULTIGRID;
}

/* Whether a rung has failed for the matrix's sake, so that another may do. */
static inline bool is_unsuited(mopla_status status)
{
    return status == MOPLA_NOT_DEFINITE || status == MOPLA_OVERFLOW || status == MOPLA_SINGULAR;
}

/* operator.c. The factors of a solver's own A, for MOPLA_METHOD_DIRECT. Collective. */
mopla_status direct_create(mopla_operator *A, mopla_operator **M);

/* rungs.c. Those that return a status are collective. */

/* Bring M->form up to date. */
mopla_status preconditioner_find_form(preconditioner *M);

/* Build a rung for A's present values. On failure M is unchanged. */
mopla_status rung_take(preconditioner *M, rung r);
mopla_status rung_apply(const preconditioner *M, const double *b, double *x);
preconditioner_traits rung_traits(const mopla_operator *base);
void preconditioner_release(mopla_operator *base);
void experience_forget(preconditioner *M);

/* Block-Jacobi in the numbering of M->A, while that is M's rung. */
static inline mopla_operator *jacobi_of(const preconditioner *M)
{
    return M->A == M->given_A ? M->parts.jacobi : M->parts.jacobi->twin;
}

/* assess.c. Find whether multigrid is promising, unless that is known. Collective. */
mopla_status preconditioner_assess(preconditioner *M);

/* judge.c. Take the automatic preconditioner's first rung; and the operator_kind's `judge` and `change`.
 * Collective. */
mopla_status ladder_start(preconditioner *M);
mopla_status ladder_judge(mopla_operator *base, const convergence_record *record, const char **reason);
mopla_status ladder_change(mopla_operator *base);

#endif
