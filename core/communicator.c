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

static void allreduce_alone(mopla_context *ctx, reduction kind, int64_t *values, int count)
{
    (void)ctx;
    for (int k = 0; k < count && kind == REDUCE_EXSCAN; k++)
        values[k] = 0;
}

static bool keep_local_cancel(mopla_context *ctx, bool local, bool is_last)
{
    (void)ctx, (void)is_last;
    return local;
}

static mopla_status keep_status(mopla_context *ctx, mopla_status status)
{
    (void)ctx;
    return status;
}

static process_grid grid_of_one(mopla_context *ctx)
{
    (void)ctx;
    return (process_grid){1, 1, 0, 0, false};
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
                                     .allreduce = allreduce_alone,
                                     .poll_cancel = keep_local_cancel,
                                     .grid = grid_of_one,
                                     .sum_along_row = keep_sum,
                                     .broadcast_down_column = keep_bytes,
                                     .broadcast_along_row = keep_bytes,
                                     .finish_along_row = stay,
                                     .merge_down_column = keep_all,
                                     .agree = keep_status,
                                     .leave = stay};

mopla_status context_check_same(mopla_context *ctx, const char *what, int count, const double *values)
{
    enum { MOST_VALUES = 12 };
    int64_t bounds[2 * MOST_VALUES];
    for (int k = 0; k < count; k++) {
        bounds[k] = (int64_t)mopla_codec_bits_of(values[k] + 0.0); /* -0 becomes 0 */
        bounds[count + k] = ~bounds[k];
    }
    ctx->communicator->allreduce(ctx, REDUCE_MAX, bounds, 2 * count);
    for (int k = 0; k < count; k++)
        if (bounds[k] != ~bounds[count + k])
            return INVALID(ctx, "all ranks must give the same %s", what);
    return MOPLA_OK;
}

mopla_status context_check_same_array(mopla_context *ctx, const char *what, int64_t count,
                                      const double *array)
{
    return context_is_alone(ctx)
               ? MOPLA_OK
               : CHECK_SAME(ctx, what, (double)count,
                            (double)crc32_z(0, (const Bytef *)array, (size_t)count * sizeof *array));
}
