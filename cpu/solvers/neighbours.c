/* The neighbour likelihood's pass, with a site in each SIMD lane, on its task's one thread. */
#include "cpu/solvers/correlation.h"

enum { SITE_LANES = LANES };
#define FOR_SITES(lane) _Pragma("omp simd") for (int lane = 0; lane < SITE_LANES; lane++)

static void look_up(const correlation *table, bool is_slope, int count, int64_t stride, const double *s,
                    double *values)
{
    for (int64_t first = 0; first < count * stride; first += CHUNK)
        look_up_chunk(*table, is_slope, 1, (int)min64(CHUNK, count * stride - first), s + first,
                      values + first);
}

#include "solvers/geostat/neighbours/site.h"

void ISA_NAME(cpu_pass_sites)(mopla_context *ctx, const neighbour_pass *pass, int64_t first, int64_t end,
                              double *work)
{
    (void)ctx;
    for (int64_t row = first; row < end; row += SITE_LANES)
        block_pass(pass, (site_block){work, SITE_LANES, row, pass->count});
}
