/* From a matrix and a partition to its packed inverse blocks. */
#ifndef MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_BATCHES_H
#define MOPLA_SOLVERS_PRECOND_BLOCK_JACOBI_BATCHES_H

#include "solvers/precond/block_jacobi/empty_rows.h"
#include "solvers/precond/block_jacobi/packed_blocks.h"
#include "solvers/precond/block_jacobi/partition.h"

typedef struct inverse_blocks {
    packed_blocks packed;
    int64_t bytes;
    mopla_format_set formats;
} inverse_blocks;

/* Extract, invert and pack the diagonal blocks of A that the partition names. */
mopla_status inverse_blocks_create(const mopla_operator *A, const csr_view *empty, const partition *blocks,
                                   const mopla_block_jacobi_options *options, inverse_blocks *inverse);
void inverse_blocks_release(mopla_context *ctx, inverse_blocks *inverse);

mopla_status refuse_singular(const mopla_operator *A, int64_t first, int64_t end);

#endif
