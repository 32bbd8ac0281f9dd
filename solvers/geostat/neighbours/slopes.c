/* With (u, v, t) a difference of mapped points over the range, s = u^2 + v^2 + t^2. The derivative by the
 * range's logarithm is -2 s dC/ds, so any other is that times -ds / (2 s). */
#include "solvers/geostat/neighbours/slopes.h"

#include "core/memory.h"

_Static_assert((int)PARAMETERS <= (int)MOST_SLOPES, "a pass has room for every parameter's slope");

mopla_status slopes_describe(likelihood_slopes *s, const covariance_matrix *A, const mopla_covariance *c,
                             pass_slope described[MOST_SLOPES], int *count)
{
    PASS(correlation_update_slopes(A->base.ctx, c->kernel, c->smoothness, &s->by_range,
                                   s->wanted[SMOOTHNESS] ? &s->by_smoothness : NULL));
    const int time = A->metric.space.axes;
    const pass_slope all[PARAMETERS] = {[VARIANCE] = {.noise_weight = A->whole.noise_weight},
                                        [RANGE] = {.table = s->by_range},
                                        [SMOOTHNESS] = {.table = s->by_smoothness},
                                        [NUGGET] = {.nugget = A->whole.nugget},
                                        [RATIO] = {s->by_range, .share = -1, .a = 1, .b = 1},
                                        [ANGLE] = {c->ratio == 1 ? (correlation){0} : s->by_range,
                                                   .share = c->ratio - 1 / c->ratio, .a = 0, .b = 1},
                                        [TIME_RANGE] = {s->by_range, .share = 1, .a = time, .b = time}};
    *count = 0;
    for (int p = 0; p < PARAMETERS; p++)
        if (s->wanted[p])
            described[(*count)++] = all[p];
    return MOPLA_OK;
}

void slopes_take(likelihood_slopes *s, const double *totals)
{
    for (int p = 0; p < PARAMETERS; p++) {
        if (!s->wanted[p])
            continue;
        s->determinant[p] = *totals++;
        s->squares[p] = *totals++;
        for (int other = 0; other <= p; other++)
            if (s->wanted[other])
                s->information[p][other] = s->information[other][p] = *totals++;
    }
}

void slopes_release(mopla_context *ctx, likelihood_slopes *s)
{
    device_release(ctx, s->by_range.table);
    device_release(ctx, s->by_smoothness.table);
}
