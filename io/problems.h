/* The generated problems. */
#ifndef MOPLA_IO_PROBLEMS_H
#define MOPLA_IO_PROBLEMS_H

#include "sparse/rows.h"

/* Each fills A, whose rows and cols are set, with the problem's rows from `first`. */
mopla_status generate_diffusion(mopla_context *ctx, int64_t size, int64_t first, csr_rows *A);
mopla_status generate_elasticity(mopla_context *ctx, int64_t size, int64_t first, csr_rows *A);
mopla_status generate_poisson(mopla_context *ctx, int64_t size, int64_t first, csr_rows *A);
mopla_status generate_unstructured(mopla_context *ctx, int64_t size, int64_t first, csr_rows *A);

#endif
