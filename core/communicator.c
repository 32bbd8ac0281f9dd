#include "core/communicator.h"

static void keep_values(mopla_context *ctx, double *values, int64_t count)
{
    (void)ctx, (void)values, (void)count;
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

const communicator single_process = {.sum = keep_values,
                                     .maximum = keep_values,
                                     .grid = grid_of_one,
                                     .sum_along_row = keep_values,
                                     .broadcast_down_column = keep_bytes,
                                     .broadcast_along_row = keep_bytes,
                                     .merge_down_column = keep_all,
                                     .agree = keep_status};
