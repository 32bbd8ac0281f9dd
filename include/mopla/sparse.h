/** Sparse matrices: packed by Mopla, or left in the caller's CSR arrays. */
#ifndef MOPLA_SPARSE_H
#define MOPLA_SPARSE_H

#include <mopla/csr.h>
#include <mopla/operator.h>

/** Whether a square matrix renumbers its unknowns inside, so that its product reads x from the nearest cache.
 *  Callers see only their own numbering. MOPLA_REORDER_AUTO does so for an unstructured matrix past
 * cache_bytes, but not in a builder, nor for arrays that are on a GPU. */
typedef enum mopla_reorder { MOPLA_REORDER_AUTO = 0, MOPLA_REORDER_ON, MOPLA_REORDER_OFF } mopla_reorder;

typedef struct mopla_sparse_options {
    size_t size;
    /** What a solver's iterations read; its final check reads the exact values.
     *
     *  MOPLA_AUTO keeps every bit once: in a narrow format if one holds all the values exactly, or else as
     *  two segments, of which a solver reads only the first for as long as that is good enough. A named
     *  format is read throughout. The seg formats then cost no memory; the others are a second copy. */
    mopla_format storage;
    /** Keep only the values rounded to `storage`. Answers are then for the rounded matrix. */
    bool discard_exact;
    /** Values that take less than this in FP64 are read from the cache, and have nothing to gain from being
     *  segmented by MOPLA_AUTO, or from being kept as one triangle. */
    int64_t cache_bytes;
    /** On several ranks: how many entries of x this one owns. The columns that are left come last, and every
     *  rank has those. -1 is the rank's number of rows for a square CSR matrix, and otherwise 0. */
    int64_t own_cols;
    int64_t reorder; /**< a mopla_reorder */
} mopla_sparse_options;

#define MOPLA_SPARSE_OPTIONS_INIT                                                         \
    {                                                                                     \
        sizeof(mopla_sparse_options), MOPLA_AUTO, false, 16777216, -1, MOPLA_REORDER_AUTO \
    }
MOPLA_API void mopla_sparse_options_init(mopla_sparse_options *options, size_t size);

/** Pack a matrix. csr and its arrays are not kept. */
MOPLA_API mopla_status mopla_sparse_create(mopla_context *ctx, const mopla_csr *csr,
                                           const mopla_sparse_options *options, mopla_operator **A);

/** Give A new values without analysing its pattern again. csr has the pattern that A was made from, or part
 *  of it, in any form. On failure A is unchanged. Solvers follow by themselves; multigrid too, but
 * block-Jacobi keeps its old values until mopla_block_jacobi_refresh. Whole, sorted rows without duplicates,
 * with all three arrays on the context's GPU, are packed there; any other form goes through the host. */
MOPLA_API mopla_status mopla_sparse_replace_values(mopla_operator *A, const mopla_csr *csr);

/** Use csr's arrays as a matrix, with no copy and no compression. They hold both triangles, are in the
 *  context's memory, and are borrowed for A's life. The caller may change the values between calls, but not
 *  the pattern; the values are checked only here, and their symmetry only when a solver is created. */
MOPLA_API mopla_status mopla_sparse_wrap(mopla_context *ctx, const mopla_csr *csr, mopla_operator **A);

/** Builds a matrix from consecutive blocks of rows, so that all of it never exists as CSR. */
typedef struct mopla_sparse_builder mopla_sparse_builder;

/** On several ranks, rows are this one's and cols those of the whole. */
MOPLA_API mopla_status mopla_sparse_builder_create(mopla_context *ctx, int64_t rows, int64_t cols,
                                                   const mopla_sparse_options *options,
                                                   mopla_sparse_builder **builder);

/** Add the next block->rows whole rows. A block that is refused as invalid leaves the builder as it was. */
MOPLA_API mopla_status mopla_sparse_builder_append(mopla_sparse_builder *builder, const mopla_csr *block);

/** Hand over the matrix, once all its rows are there. The builder is then good only for destroying. */
MOPLA_API mopla_status mopla_sparse_builder_finish(mopla_sparse_builder *builder, mopla_operator **A);
MOPLA_API void mopla_sparse_builder_destroy(mopla_sparse_builder *builder);

#endif
