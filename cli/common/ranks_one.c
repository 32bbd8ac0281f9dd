/* `mopla` is one process. */
#include "cli/common/ranks.h"

const bool ranks_use_mpi = false;

void ranks_begin(void)
{
}

int ranks_end(int exit_status)
{
    return exit_status;
}

int ranks_count(void)
{
    return 1;
}

bool ranks_is_first(void)
{
    return true;
}

int ranks_agree(int exit_status)
{
    return exit_status;
}

void ranks_share(void *memory, size_t bytes)
{
    (void)memory, (void)bytes;
}

int64_t ranks_sum(int64_t count)
{
    return count;
}

int64_t ranks_sum_before(int64_t count)
{
    (void)count;
    return 0;
}

void ranks_gather(double *whole, int64_t first, int64_t count)
{
    (void)whole, (void)first, (void)count;
}

mopla_status ranks_create_context(const mopla_context_options *options, const rank_grid *grid,
                                  mopla_context **ctx)
{
    (void)grid;
    return mopla_context_create(options, ctx);
}

traffic ranks_traffic(mopla_context *ctx)
{
    (void)ctx;
    return (traffic){1, 1, 0, 0};
}
