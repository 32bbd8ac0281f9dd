/* The tile kernels that are BLAS, LAPACK and OpenMP tasks, and so are compiled once. */
#ifndef MOPLA_CPU_DENSE_BLAS_H
#define MOPLA_CPU_DENSE_BLAS_H

#include "core/context.h"
#include "dense/tile/kernels.h"

mopla_status cpu_begin_tiles(mopla_context *ctx, tile_traits *traits);
mopla_status cpu_batch(mopla_context *ctx, int64_t count, batch_task task, void *job);
void cpu_gemm(mopla_context *ctx, const tile_product *p);
void cpu_syrk(mopla_context *ctx, const tile *A, const tile *D);
mopla_status cpu_potrf(mopla_context *ctx, const tile *D, int *failed_pivot);
mopla_status cpu_getrf(mopla_context *ctx, const tile *P, int64_t *pivots);
mopla_status cpu_reserve_getrf(mopla_context *ctx, const tile *P);
void cpu_trsm(mopla_context *ctx, triangle_use use, const tile *L, const tile *B);

#endif
