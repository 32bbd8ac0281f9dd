/** Algebraic multigrid, and the automatic choice of a preconditioner, for a square sparse matrix. */
#ifndef MOPLA_MULTIGRID_H
#define MOPLA_MULTIGRID_H

#include <mopla/operator.h>

/** The most unknowns to a node, and the most near-null vectors. */
#define MOPLA_MAX_NODE_SIZE 12

/** What the caller knows of the problem. None of it is needed, but elasticity converges several times faster
 * with its coordinates. The arrays are in host memory, are not kept, and on several ranks cover this one's
 * rows. */
typedef struct mopla_multigrid_options {
    size_t size;
    int64_t
        block_size; /**< consecutive unknowns to a node; 0 finds it from the coordinates, or the pattern */
    /** `points` rows of 2 or 3 coordinates: one for each node, or one for each unknown. Rigid-body motions
     * are made of them if a node has `dimensions` unknowns, or 3 displacements and 3 rotations. */
    const double *coordinates;
    int64_t points, dimensions;
    /** With a point for each unknown: its component, from 0; or NULL. The unknowns may then be in any order.
     */
    const int32_t *components;
    /** Vectors that A maps to nearly zero, one after another, in place of those from the coordinates. */
    const double *near_null;
    int64_t near_null_count;
    /** A floating mopla_format for the levels. MOPLA_AUTO takes fp16 where the cycle is as good with it, and
     * otherwise fp32. */
    int64_t storage;
    /** For a saddle point [K B'; B -C]: 0 for each unknown of K, and 1 for each of the others. NULL finds the
     * others, as those whose diagonal is zero or has the other sign. Points that are given by node are then
     * K's. */
    const int32_t *fields;
    /** Approximates the inverse of C + B K^-1 B', on those other unknowns in their order; as the Jacobi
     * preconditioner of a pressure mass matrix does. It is kept alive. NULL takes the diagonal of C + B
     * diag(K)^-1 B'. */
    mopla_operator *schur;
} mopla_multigrid_options;

#define MOPLA_MULTIGRID_OPTIONS_INIT                                                          \
    {                                                                                         \
        sizeof(mopla_multigrid_options), 0, NULL, 0, 0, NULL, NULL, 0, MOPLA_AUTO, NULL, NULL \
    }
MOPLA_API void mopla_multigrid_options_init(mopla_multigrid_options *options, size_t size);

/** M = one cycle of smoothed aggregation. For a saddle point it is that cycle on K, and the inverse Schur
 * complement on the rest. A solve rebuilds it stronger if it proves weak, and after
 * mopla_sparse_replace_values. MOPLA_NOT_DEFINITE names a row of K whose diagonal has the wrong sign. */
MOPLA_API mopla_status mopla_multigrid_create(mopla_operator *A, const mopla_multigrid_options *options,
                                              mopla_operator **M);

/** M starts as the cheapest preconditioner that A's diagonal allows. A solve watches its own rate, and turns
 * M into multigrid, incomplete factors or, with MOPLA_METHOD_AUTO, the exact factors, once that is likely to
 * finish sooner. It keeps its iterate. M stays as the last solve left it. docs/choosing.md has the rules. */
MOPLA_API mopla_status mopla_preconditioner_create(mopla_operator *A, const mopla_multigrid_options *options,
                                                   mopla_operator **M);

/** Bring block-Jacobi, multigrid, incomplete factors or the automatic preconditioner up to date with A's
 * values. On failure M is unchanged. */
MOPLA_API mopla_status mopla_preconditioner_refresh(mopla_operator *M);

/** One level of multigrid, over all ranks. */
typedef struct mopla_level_info {
    size_t size;
    int64_t rows, entries;
    /** Its matrix, its transfers to and from the next level, and its vectors. The finest level of a scalar
     * problem reads A itself, which is not counted. */
    int64_t bytes;
    int64_t format; /**< a mopla_format */
} mopla_level_info;

#define MOPLA_LEVEL_INFO_INIT                         \
    {                                                 \
        sizeof(mopla_level_info), 0, 0, 0, MOPLA_AUTO \
    }

/** Level 0 is the finest, and mopla_operator_describe counts them. */
MOPLA_API mopla_status mopla_multigrid_describe_level(const mopla_operator *M, int64_t level,
                                                      mopla_level_info *info);

#endif
