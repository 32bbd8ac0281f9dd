/* The neighbour likelihood's pass, with a site for each thread. Their workspaces interleave, so that a warp
 * reads adjacent words. */
#include "cuda/launch.cuh"

enum { SITE_LANES = 1 };
#define FOR_SITES(lane) for (int lane = 0; lane < SITE_LANES; lane++)

MOPLA_INLINE void look_up(const correlation *table, bool is_slope, int count, int64_t stride, const double *s,
                          double *values)
{
    for (int64_t k = 0; k < count; k++)
        values[k * stride] =
            is_slope && !correlation_holds(table, s[k * stride]) ? 0 : correlation_at(table, s[k * stride]);
}

#include "solvers/geostat/neighbours/site.h"

static __global__ void mopla_sites_kernel(neighbour_pass pass, int64_t first, int64_t count, double *work)
{
    FOR_GRID (k, count, 1)
        block_pass(&pass, site_block{work + k, count, first + k, pass.count});
}

void cuda_pass_sites(mopla_context *ctx, const neighbour_pass *pass, int64_t first, int64_t end, double *work)
{
    launch(ctx, mopla_sites_kernel, blocks_for(ctx, end - first, BLOCK), BLOCK, *pass, first, end - first,
           work);
}
