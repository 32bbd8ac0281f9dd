#include "core/communicator.h"

static void keep_values(mopla_context *ctx, double *values, int count)
{
    (void)ctx, (void)values, (void)count;
}

static mopla_status keep_status(mopla_context *ctx, mopla_status status)
{
    (void)ctx;
    return status;
}

const communicator single_process = {.sum = keep_values, .agree = keep_status};
