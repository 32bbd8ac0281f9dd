/* The speeds of a GPU and of the CPU beside it, at the products that an update is made of. */
#include <omp.h>

#include "core/memory.h"
#include "dense/lu/lu.h"

typedef struct trial {
    const tile_kernels *kernels;
    mopla_context *ctx;
    tile_product product; /* the first task's; the others have C's that follow it */
} trial;

static mopla_status multiply_zeros(void *data, int64_t index, int worker)
{
    (void)worker;
    const trial *job = data;
    tile_product p = job->product;
    p.C.data = (char *)p.C.data + (size_t)index * tile_extent(&p.C);
    job->kernels->gemm(job->ctx, &p);
    return MOPLA_OK;
}

/* Entries of C a second, after a first round that starts the libraries. */
static mopla_status measure_rate(const lu_factors *F, lu_place place, double *rate)
{
    const tiling *t = lu_tiling(F);
    mopla_context *ctx = t->ctx;
    const backend *table = place == ON_CPU ? ctx->host : ctx->backend;
    tile_traits traits;
    PASS(table->tiles->begin(ctx, &traits));
    const int side = (int)min64(t->n, 2 * traits.tile_size), inner = (int)t->size;
    tile A = {NULL, side, side, inner, lu_operands(F, place), 1},
         C = {NULL, side, side, side, lu_arithmetic(F), 1};
    const size_t results = (size_t)traits.workers * tile_extent(&C), bytes = results + tile_extent(&A);
    if (!(C.data = table->memory->allocate(ctx, bytes)))
        return MOPLA_OUT_OF_MEMORY;
    A.data = (char *)C.data + results;
    const tile B = {A.data, inner, inner, side, A.format, 1};
    trial job = {table->tiles,
                 ctx,
                 {A, B, C, .alpha = -1, .beta = 1, .tf32 = F->report.updates == MOPLA_UPDATES_TF32}};
    mopla_status status;
    table->memory->zero(ctx, C.data, bytes);
    for (int round = 0; round < 2; round++) {
        const double start = omp_get_wtime();
        TRY(table->tiles->batch(ctx, traits.workers, multiply_zeros, &job));
        TRY(table->memory->wait(ctx));
        *rate = (double)traits.workers * side * side / fmax(omp_get_wtime() - start, omp_get_wtick());
    }
done:
    table->memory->release(ctx, C.data);
    return status;
}

mopla_status lu_measure_share(const lu_factors *F, double *share)
{
    double rates[PLACES] = {1, 0};
    for (lu_place place = ON_BACKEND; place < PLACES && lu_tiling(F)->n > 0; place++)
        PASS(measure_rate(F, place, &rates[place]));
    *share = rates[ON_CPU] / (rates[ON_BACKEND] + rates[ON_CPU]);
    return MOPLA_OK;
}
