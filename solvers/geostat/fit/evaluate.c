/* One evaluation of the likelihood, for the optimiser and for the standard errors. */
#include "solvers/geostat/fit/fit.h"

mopla_covariance fit_covariance(const fitting *f, const estimate *e)
{
    mopla_covariance c = f->given;
    for (int p = 0; p < PARAMETERS; p++)
        if (f->free[p])
            parameter_set(&c, p,
                          p == ANGLE    ? 180 * (e->log[p] / M_PI - floor(e->log[p] / M_PI))
                          : p == NUGGET ? exp(e->log[p]) * c.variance
                                        : exp(e->log[p]));
    return c;
}

static void exchange_axes(estimate *e)
{
    e->log[RANGE] -= e->log[RATIO];
    e->log[RATIO] = -e->log[RATIO];
}

void fit_put_longest_first(fitting *f)
{
    if (!f->free[RANGE] || !f->free[RATIO] || !f->free[ANGLE] || f->best.log[RATIO] >= 0)
        return;
    exchange_axes(&f->best);
    f->best.log[ANGLE] += M_PI / 2;
    f->report.on_bound[RATIO] *= -1;
    for (int d = 0; d < f->basis.count; d++)
        exchange_axes(&f->basis.direction[d]);
}

mopla_status fit_evaluate(fitting *f, const estimate *e, evaluation *result)
{
    mopla_context *ctx = f->geo->ctx;
    const mopla_covariance best = fit_covariance(f, &f->best);
    const bool cancelled = f->options.monitor && f->report.evaluations > 0 &&
                           f->options.monitor(f->options.monitor_user, f->report.evaluations, &best,
                                              f->report.log_likelihood) != 0;
    PASS(context_agree(ctx, cancelled ? FAILURE(ctx, MOPLA_CANCELLED, "cancelled") : MOPLA_OK));
    const mopla_covariance c = fit_covariance(f, e);
    f->report.evaluations++;
    PASS(f->slopes ? geo_differentiate(f->geo, &c, f->slopes) : geo_evaluate(f->geo, &c));
    *result = evaluation_of(f->geo, &c);
    return MOPLA_OK;
}
