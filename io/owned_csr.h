/* A mopla_csr whose arrays belong to the library. */
#ifndef MOPLA_IO_OWNED_CSR_H
#define MOPLA_IO_OWNED_CSR_H

#include <mopla/io.h>

#include "sparse/rows.h"

/* The checks that begin every function which returns one; also sets *csr to NULL. */
mopla_status owned_csr_check(mopla_context *ctx, const char *name, mopla_csr **csr);

/* On success the arrays have moved, and *rows is empty. */
mopla_status owned_csr_create(mopla_context *ctx, csr_rows *rows, mopla_csr **csr);

#endif
