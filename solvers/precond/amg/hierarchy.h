/* Multigrid's levels in back-end memory, and the cycle on them. Collective, except for the release. */
#ifndef MOPLA_SOLVERS_PRECOND_AMG_HIERARCHY_H
#define MOPLA_SOLVERS_PRECOND_AMG_HIERARCHY_H

#include "core/distributed/halo.h"
#include "solvers/precond/amg/draft.h"
#include "solvers/precond/amg/kernels.h"
#include "sparse/block/pack.h"

enum { MAX_LEVELS = 16 };

typedef struct level {
    int64_t own, length; /* of its vectors: without the ghosts, and with them */
    packed_blocks A;     /* or its inverse; absent where the cycle reads the caller's matrix */
    packed_blocks P, R;  /* from the next level, and to it */
    bool is_inverted;
    bool is_indefinite; /* then it is the last, and its inverse is taken as a multiple of the identity */
    double radius;      /* a bound on A's spectrum */
    double skewness;    /* the share of its skew part in the squares of its entries off the diagonal */
    halo halo;          /* if there are several processes */
    double *b, *x, *t;
    mopla_level_info info;
} level;

typedef struct hierarchy {
    mopla_operator *A;
    bool reads_matrix; /* the finest level has no copy of A, and only the vector t */
    bool is_strong;    /* it smooths more, with wider margins, and in fp32 at least */
    bool is_symmetric;
    int sign; /* of A. The cycle approximates the inverse of sign A */
    int count;
    level levels[MAX_LEVELS];
    scaling_pass scaling; /* has the finest nodes' size, W and rows */
    /* On a GPU: the part of the cycle from level `first_listed` down, as one list, and where it leaves its
     * result. */
    listed_product *list;
    int listed, first_listed;
    const double *list_result;
} hierarchy;

/* What a hierarchy is built from besides A's values. Aggregates are no part of it: they are quick to find,
 * and those of other values can take fifty times the iterations. */
typedef struct hierarchy_design {
    node_layout nodes;
    mopla_format storage;
} hierarchy_design;

/* setup.c. h comes with its A and is_strong, and is otherwise zeros. */
mopla_status hierarchy_build(const hierarchy_design *design, const matrix_form *form, hierarchy *h);
void hierarchy_release(hierarchy *h);

/* spectrum.c. Set a level's radius, skewness and is_indefinite, once it has its matrix and vectors. */
mopla_status level_find_radius(hierarchy *h, int l);

/* formats.c */

/* The format that the caller or the plan names for level l; or MOPLA_AUTO. */
mopla_format level_named_format(mopla_context *ctx, const hierarchy_design *design, int l);

/* Estimate the inverse of each scaled level's least eigenvalue, as far as the cycle sees it. */
mopla_status hierarchy_measure(const hierarchy *h, double kappa[MAX_LEVELS]);

/* Round each level to its final format, and describe it. */
mopla_status hierarchy_narrow(const hierarchy_design *design, const double kappa[MAX_LEVELS], hierarchy *h);

/* cycle.c */

/* x = M b, in the numbering of h->A. */
void hierarchy_cycle(const hierarchy *h, const double *b, double *x);

/* The cycle from level l down, on that level's b. Returns the one of its vectors that holds the result.
 * results[k], unless `results` is NULL, gets the same for each level k that the cycle visits. */
const double *level_cycle(const hierarchy *h, int l, const double **results);

/* y = A x for level l's scaled A. x has room for the ghosts. */
void level_multiply(const hierarchy *h, int l, double *x, double *y);

/* y = P x, from level l + 1 to level l. */
void level_prolong(const hierarchy *h, int l, const double *x, double *y);

/* Make the list of the small levels' products, where the back end gains by one. */
mopla_status hierarchy_list_small_levels(hierarchy *h);

#endif
