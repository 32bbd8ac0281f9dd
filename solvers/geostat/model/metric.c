#include "solvers/geostat/model/metric.h"

#include "core/memory.h"

metric metric_identity(site_space space, site_point origin)
{
    return (metric){space, origin, .ratio = 1, .time_scale = 1};
}

metric metric_for(metric m, const mopla_covariance *c)
{
    m.ratio = c->ratio;
    m.angle = c->angle * M_PI / 180;
    m.time_scale = m.space.has_time ? c->range / c->time_range : 1;
    return m;
}

static double nearest_half_octave(double x)
{
    return exp2(round(2 * log2(x)) / 2);
}

/* The longer an ellipse is, the more its angle matters. */
metric metric_rounded(metric m)
{
    m.ratio = nearest_half_octave(m.ratio);
    m.time_scale = nearest_half_octave(m.time_scale);
    const double step = M_PI / round(6 * fmax(m.ratio, 1 / m.ratio));
    m.angle = m.ratio == 1 ? 0 : step * round(m.angle / step);
    return m;
}

void metric_map(const metric *m, int64_t count, const site_point *from, site_point *to)
{
    const double cosine = cos(m->angle), sine = sin(m->angle), *origin = m->origin.at;
    const int time = m->space.axes;
    for (int64_t i = 0; i < count; i++) {
        const double x = from[i].at[0] - origin[0], y = from[i].at[1] - origin[1];
        to[i] = from[i];
        if (m->ratio != 1 || m->angle != 0) {
            to[i].at[0] = cosine * x + sine * y;
            to[i].at[1] = (cosine * y - sine * x) * m->ratio;
        }
        if (m->space.has_time)
            to[i].at[time] = (to[i].at[time] - origin[time]) * m->time_scale;
    }
}

void metric_order(const metric *m, int64_t count, int64_t tile_size, site_point *places, site_point *mapped,
                  site_point *by_index)
{
    for (int64_t i = 0; i < count; i++)
        by_index[places[i].index] = places[i];
    metric_map(m, count, places, mapped);
    kd_order(count, tile_size, mapped);
    for (int64_t i = 0; i < count; i++)
        places[i] = by_index[mapped[i].index];
}

mopla_status points_create(mopla_context *ctx, const metric *m, int64_t count, const site_point *places,
                           points *p)
{
    enum { AT_A_TIME = 64 };
    *p = (points){NULL, count, (int)max64(2, m->space.axes + m->space.has_time)};
    PASS(HOST_NEW(ctx, (p->axes + 1) * count, &p->x));
    for (int64_t first = 0; first < count; first += AT_A_TIME) {
        site_point mapped[AT_A_TIME];
        const int64_t taken = min64(AT_A_TIME, count - first);
        metric_map(m, taken, places + first, mapped);
        for (int axis = 0; axis <= p->axes; axis++)
            for (int64_t i = 0; i < taken; i++)
                p->x[axis * count + first + i] = axis < p->axes ? mapped[i].at[axis] : mapped[i].noise;
    }
    return MOVE_TO_DEVICE(ctx, (p->axes + 1) * count, &p->x);
}
