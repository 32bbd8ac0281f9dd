/* A mopla_csr whose arrays belong to the library. */
#ifndef MOPLA_IO_OWNED_CSR_H
#define MOPLA_IO_OWNED_CSR_H

#include <mopla/io.h>

#include "core/distributed/distribution.h"
#include "sparse/csr/host_csr.h"

/* Check the arguments of a function that returns a CSR, and set *csr to NULL. */
mopla_status owned_csr_check(mopla_context *ctx, const char *name, mopla_csr **csr);

/* This process's share of the rows that are read or generated. Larger shares start at multiples of more block
 * sizes, so that they cut fewer diagonal blocks. */
static inline distribution row_distribution(mopla_context *ctx, int64_t rows)
{
    const int64_t each = rows / context_ranks(ctx);
    return distribution_even(ctx, rows, each >= 100000 ? 3360 : each >= 500 ? 120 : 6);
}

/* Agree on the outcome of making *csr: if any process has failed, all destroy theirs. Collective. */
mopla_status owned_csr_agree(mopla_context *ctx, mopla_status status, mopla_csr **csr);

/* Make a mopla_csr of the rows. On success the arrays have moved, and *rows is empty. */
mopla_status owned_csr_create(mopla_context *ctx, host_csr *rows, mopla_csr **csr);

#endif
