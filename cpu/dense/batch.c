/* Batches of tile tasks on OpenMP threads, and the memory that each thread's products use. */
#include <omp.h>

#include "core/memory.h"
#include "cpu/dense/host.h"
#include "dense/lapack.h"

/* The panels of two threads make a huge page, whose lines are spread evenly over the cache. */
mopla_status cpu_begin_tiles(mopla_context *ctx, tile_traits *traits)
{
    *traits = (tile_traits){.workers = ctx->threads,
                            .tile_size = 480,
                            .tile_unit = 48,
                            .lu_block = 512,
                            .least_strip = 120,
                            .least_piece = 48,
                            .cached_entries = 32768,
                            .narrowest = MOPLA_CLASS_FP32,
                            .reads_packed = true};
    return ctx->panels ? MOPLA_OK : HOST_NEW(ctx, max64(2, ctx->threads) * PANEL_BYTES, &ctx->panels);
}

void *cpu_thread_panels(mopla_context *ctx)
{
    return ctx->panels + (int64_t)omp_get_thread_num() * PANEL_BYTES;
}

/* Each task has one core, so LAPACK must start no threads of its own. */
mopla_status cpu_batch(mopla_context *ctx, int64_t count, batch_task task, void *job)
{
    const int blas_threads = blas_stop_threads();
    mopla_status status = MOPLA_OK;
#pragma omp parallel num_threads(count > 1 ? ctx->threads : 1)
    {
        omp_set_num_threads(1); /* for this region only */
#pragma omp single
        for (int64_t index = 0; index < count; index++) {
#pragma omp task
            {
                const mopla_status result = task(job, index, omp_get_thread_num());
                if (result != MOPLA_OK) {
#pragma omp atomic write
                    status = result;
                }
            }
        }
    }
    blas_restore_threads(blas_threads);
    return status;
}
