/* One evaluation of the likelihood, for the optimiser and for the standard errors. */
#include "solvers/geostat/fit/fit.h"

mopla_covariance fit_covariance(const fitting *f, const estimate *e)
{
    mopla_covariance c = f->given;
    c.variance = f->free[VARIANCE] ? exp(e->log[VARIANCE]) : c.variance;
    c.range = f->free[RANGE] ? exp(e->log[RANGE]) : c.range;
    c.smoothness = f->free[SMOOTHNESS] ? exp(e->log[SMOOTHNESS]) : c.smoothness;
    c.nugget = f->free[NUGGET] ? exp(e->log[NUGGET]) * c.variance : c.nugget;
    return c;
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
    if (f->neighbours) {
        PASS(neighbours_evaluate(f->neighbours, &c, f->slopes, &f->sums));
        *result = (evaluation){f->sums.log_determinant, f->sums.squares};
        return MOPLA_OK;
    }
    PASS(geo_evaluate(f->geo, &c));
    *result = evaluation_of(f->geo);
    return MOPLA_OK;
}
