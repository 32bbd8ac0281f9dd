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
} mopla_multigrid_options;

#define MOPLA_MULTIGRID_OPTIONS_INIT                                              \
    {                                                                             \
        sizeof(mopla_multigrid_options), 0, NULL, 0, 0, NULL, NULL, 0, MOPLA_AUTO \
    }
MOPLA_API void mopla_multigrid_options_init(mopla_multigrid_options *options, size_t size);

/** M = one cycle of smoothed aggregation. It is symmetric if A is. CG rebuilds it stronger if it proves weak,
 * and a solve rebuilds it after mopla_sparse_replace_values. MOPLA_NOT_DEFINITE names a row whose diagonal is
 * not positive. */
MOPLA_API mopla_status mopla_multigrid_create(mopla_operator *A, const mopla_multigrid_options *options,
                                              mopla_operator **M);

/** M starts as block-Jacobi. CG turns it into multigrid, keeping its iterate, once that is likely to finish
 * sooner; and back, if it breaks down, or if a trial on a matrix that does not suit the near-null vectors
 * proves slow. It stays as the last solve left it. Fails as mopla_block_jacobi_create does. */
MOPLA_API mopla_status mopla_preconditioner_create(mopla_operator *A, const mopla_multigrid_options *options,
                                                   mopla_operator **M);

/** Bring block-Jacobi, multigrid or the automatic preconditioner up to date with A's values. Multigrid keeps
 * its aggregates. On failure M is unchanged. */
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
