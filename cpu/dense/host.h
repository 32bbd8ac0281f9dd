/* The tile kernels that have no SIMD of their own, and so are compiled once. */
#ifndef MOPLA_CPU_DENSE_HOST_H
#define MOPLA_CPU_DENSE_HOST_H

#include "core/context.h"
#include "dense/tile/kernels.h"

/* batch.c */
mopla_status cpu_begin_tiles(mopla_context *ctx, tile_traits *traits);
mopla_status cpu_batch(mopla_context *ctx, int64_t count, batch_task task, void *job);

/* Within a task: its thread's PANEL_BYTES, in which a product lays out its factors. */
enum { PANEL_BYTES = 1 << 20 };
void *cpu_thread_panels(mopla_context *ctx);

/* factor.c */
mopla_status cpu_potrf(mopla_context *ctx, const tile *D, int *failed_pivot);
mopla_status cpu_getrf(mopla_context *ctx, const tile *P, int64_t *pivots);
mopla_status cpu_reserve_getrf(mopla_context *ctx, const tile *P);

#endif
