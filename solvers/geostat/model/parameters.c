#include "solvers/geostat/model/parameters.h"

#include <inttypes.h>
#include <stddef.h>

enum { USUAL_NEIGHBOURS = 30 };

static const struct parameter {
    const char *name;
    size_t offset;
    double least, most;
} parameters[PARAMETERS] = {{"variance", offsetof(mopla_covariance, variance), 1e-150, 1e150},
                            {"range", offsetof(mopla_covariance, range), 1e-150, 1e150},
                            {"smoothness", offsetof(mopla_covariance, smoothness), 1e-6, 1000},
                            {"nugget", offsetof(mopla_covariance, nugget), 0, 1e150},
                            {"ratio", offsetof(mopla_covariance, ratio), 1e-6, 1e6},
                            {"angle", offsetof(mopla_covariance, angle), -360, 360},
                            {"time range", offsetof(mopla_covariance, time_range), 1e-150, 1e150}};

double parameter_of(const mopla_covariance *c, int p)
{
    return *(const double *)((const char *)c + parameters[p].offset);
}

void parameter_set(mopla_covariance *c, int p, double value)
{
    *(double *)((char *)c + parameters[p].offset) = value;
}

bool parameter_applies(const mopla_covariance *c, site_space space, int p)
{
    return p == SMOOTHNESS   ? c->kernel == MOPLA_KERNEL_MATERN
           : p == ANGLE      ? c->ratio != 1
           : p == TIME_RANGE ? space.has_time
                             : true;
}

static mopla_status check_parameter(mopla_context *ctx, const struct parameter *p, double value,
                                    bool estimating)
{
    if (isnan(value))
        return estimating ? MOPLA_OK : INVALID(ctx, "the %s is not set: give it, or fit it first", p->name);
    if (value < p->least || value > p->most)
        return INVALID(ctx, "the %s is %g, but must be from %g to %g", p->name, value, p->least, p->most);
    return MOPLA_OK;
}

static mopla_status check_choices(mopla_context *ctx, const mopla_covariance *c, site_space space)
{
    if ((unsigned)c->kernel > MOPLA_KERNEL_SQUARED_EXPONENTIAL)
        return INVALID(ctx, "%d is not a kernel", (int)c->kernel);
    if ((unsigned)c->likelihood > MOPLA_LIKELIHOOD_NEIGHBOURS)
        return INVALID(ctx, "%d is not a kind of likelihood", (int)c->likelihood);
    if (c->neighbours < 1 || c->neighbours > MOPLA_MAX_NEIGHBOURS)
        return INVALID(ctx, "a site cannot have %" PRId64 " neighbours: give 1 to %d", c->neighbours,
                       MOPLA_MAX_NEIGHBOURS);
    if (c->ratio != 1 && space.axes != 2)
        return INVALID(ctx, "anisotropy needs two coordinates on a plane. A third can be given as the time, "
                            "which has a range of its own");
    return MOPLA_OK;
}

mopla_status covariance_read(mopla_context *ctx, const mopla_covariance *given, site_space space,
                             bool estimating, mopla_covariance *c)
{
    if (!given)
        return INVALID(ctx, "the covariance is NULL");
    *c = (mopla_covariance)MOPLA_COVARIANCE_INIT;
    PASS(sized_read(ctx, "mopla_covariance", given, c));
    c->ratio = c->ratio == 0 ? 1 : c->ratio;
    c->neighbours = c->neighbours == 0 ? USUAL_NEIGHBOURS : c->neighbours;
    PASS(check_choices(ctx, c, space));
    for (int p = 0; p < PARAMETERS; p++)
        if (parameter_applies(c, space, p))
            PASS(check_parameter(ctx, &parameters[p], parameter_of(c, p), estimating));
        else if (p != SMOOTHNESS)
            parameter_set(c, p, 0);
    if (space.has_time && fabs(log10(c->range / c->time_range)) > 200)
        return INVALID(ctx, "the range and the time range are more than 1e200 times apart");
    return MOPLA_OK;
}

mopla_status covariance_check_same(mopla_context *ctx, const mopla_covariance *c)
{
    return CHECK_SAME(ctx, "covariance", c->variance, c->range, c->nugget,
                      c->kernel == MOPLA_KERNEL_MATERN ? c->smoothness : 0, c->ratio, c->angle, c->time_range,
                      c->likelihood, (double)c->neighbours, c->reml);
}

void mopla_covariance_init(mopla_covariance *covariance, size_t size)
{
    const mopla_covariance defaults = MOPLA_COVARIANCE_INIT;
    sized_init(&defaults, covariance, size);
}
