#include <zlib.h>

#include "core/context.h"

static void keep_values(mopla_context *ctx, double *values, int64_t count)
{
    (void)ctx, (void)values, (void)count;
}

static void keep_sum(mopla_context *ctx, double *values, int64_t count, int to)
{
    (void)ctx, (void)values, (void)count, (void)to;
}

static mopla_status keep_status(mopla_context *ctx, mopla_status status)
{
    (void)ctx;
    return status;
}

static process_grid grid_of_one(mopla_context *ctx)
{
    (void)ctx;
    return (process_grid){1, 1, 0, 0};
}

static void keep_bytes(mopla_context *ctx, void *memory, int64_t bytes, int from)
{
    (void)ctx, (void)memory, (void)bytes, (void)from;
}

static void keep_all(mopla_context *ctx, void *memory, int64_t bytes)
{
    (void)ctx, (void)memory, (void)bytes;
}

static void stay(mopla_context *ctx)
{
    (void)ctx;
}

const communicator single_process = {.sum = keep_values,
                                     .maximum = keep_values,
                                     .grid = grid_of_one,
                                     .sum_along_row = keep_sum,
                                     .broadcast_down_column = keep_bytes,
                                     .broadcast_along_row = keep_bytes,
                                     .merge_down_column = keep_all,
                                     .agree = keep_status,
                                     .leave = stay};

mopla_status context_check_same(mopla_context *ctx, const char *what, int count, const double *values)
{
    if (context_is_alone(ctx))
        return MOPLA_OK;
    double bounds[CONTEXT_SCALARS];
    const size_t bytes = 2 * (size_t)count * sizeof *bounds;
    for (int k = 0; k < count; k++) {
        bounds[k] = values[k];
        bounds[count + k] = -values[k];
    }
    mopla_status status = ctx->backend->memory->upload(ctx, bounds, ctx->scalars, bytes);
    ctx->communicator->maximum(ctx, ctx->scalars, 2 * count);
    if (status == MOPLA_OK)
        status = ctx->backend->memory->download(ctx, ctx->scalars, bounds, bytes);
    for (int k = 0; k < count && status == MOPLA_OK; k++)
        if (bounds[k] != -bounds[count + k])
            status = INVALID(ctx, "all ranks must give the same %s", what);
    return context_agree(ctx, status);
}

mopla_status context_check_same_array(mopla_context *ctx, const char *what, int64_t count,
                                      const double *array)
{
    return context_is_alone(ctx)
               ? MOPLA_OK
               : CHECK_SAME(ctx, what, (double)count,
                            (double)crc32_z(0, (const Bytef *)array, (size_t)count * sizeof *array));
}

mopla_status context_check_alone(mopla_context *ctx, const char *what)
{
    return context_is_alone(ctx) ? MOPLA_OK
                                 : INVALID(ctx,
                                           "the %s needs a context of one process: only the dense "
                                           "factorisations and the geostatistics run across ranks",
                                           what);
}
