/** Block-Jacobi, point Jacobi and the Jacobi smoother, for a square sparse matrix, packed or wrapped. */
#ifndef MOPLA_JACOBI_H
#define MOPLA_JACOBI_H

#include <mopla/operator.h>

#define MOPLA_MAX_JACOBI_BLOCK 32

typedef struct mopla_block_jacobi_options {
    size_t size;
    /** 1 to 32: natural blocks (consecutive rows with one pattern) are merged up to this size. 0 chooses by
     *  cost: natural blocks are not merged, and are split where they would cost more than they can save. */
    int max_block;
    /** MOPLA_AUTO gives each block the first of fp16, fp32 and fp64 that meets `accuracy`. A named format
     *  goes to every block that stays regular in it (and definite, if it was); the others get fp64. Where all
     *  blocks have one row, MOPLA_AUTO takes seg32, which needs no scaling. */
    mopla_format storage;
    /** The bound on a scaled block's condition number times its format's roundoff, above 0 and below 1. */
    double accuracy;
    /** The caller's own blocks in place of max_block: blocks + 1 rising row numbers from 0 to n, in host
     *  memory, copied. On several ranks they count this one's rows. */
    const int64_t *block_start;
    int64_t blocks;
} mopla_block_jacobi_options;

#define MOPLA_BLOCK_JACOBI_OPTIONS_INIT                                 \
    {                                                                   \
        sizeof(mopla_block_jacobi_options), 0, MOPLA_AUTO, 0.1, NULL, 0 \
    }
MOPLA_API void mopla_block_jacobi_options_init(mopla_block_jacobi_options *options, size_t size);

/** M = the inverse of A's block diagonal. MOPLA_SINGULAR names the rows of the first singular block. */
MOPLA_API mopla_status mopla_block_jacobi_create(mopla_operator *A, const mopla_block_jacobi_options *options,
                                                 mopla_operator **M);

/** M = the inverse of A's diagonal: block-Jacobi with max_block = 1. */
MOPLA_API mopla_status mopla_jacobi_create(mopla_operator *A, mopla_operator **M);

/** Invert the same blocks again, after the matrix's values were replaced. On failure M is unchanged. */
MOPLA_API mopla_status mopla_block_jacobi_refresh(mopla_operator *M);

/** y = M b makes this many sweeps of y += omega D^-1 (b - A y) from y = 0, where D is A's diagonal. To smooth
 *  an x that you have, add M (b - A x) to it. M reads A as mopla_apply_narrow does, follows changes of its
 *  values, and is symmetric if A is. */
MOPLA_API mopla_status mopla_smoother_create(mopla_operator *A, int sweeps, double omega, mopla_operator **M);

#endif
