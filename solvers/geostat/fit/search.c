/* Trying an estimate and keeping the best. */
#include "solvers/geostat/fit/search.h"

/* The log-likelihood with the present factor, at e's variance or else at the best one, which e then gets. */
static double profile(const fitting *f, estimate *e)
{
    const evaluation v = evaluation_of(f->geo, &f->given);
    return fit_profile(f, e, &v);
}

/* Only a point that would become the best has to be right, and only to a tenth of what it gains: a poor one
 * on the way may need far more accuracy than the peak does. */
static mopla_status confirm(fitting *f, estimate *e, double slack, double *log_likelihood, double *error)
{
    while (*log_likelihood > f->report.log_likelihood - slack) {
        double excess;
        const double gain = slack > 0 ? 0 : *log_likelihood - f->report.log_likelihood;
        PASS(geo_judge_likelihood(f->geo, fit_covariance(f, e).variance, fmax(ALLOWED_ERROR, gain / 10),
                                  error, &excess));
        if (excess == 0)
            break;
        PASS(geo_tighten(f->geo, excess));
        *log_likelihood = profile(f, e);
    }
    return MOPLA_OK;
}

mopla_status search_try(search *s, estimate e, double slack, double *log_likelihood)
{
    fitting *f = s->f;
    mopla_geo *geo = f->geo;
    evaluation v;
    PASS(fit_evaluate(f, &e, &v));
    double found = profile(f, &e), error = 0;
    if (geo_checks_accuracy(geo))
        PASS(confirm(f, &e, slack, &found, &error));
    *log_likelihood = found;
    s->worst = fmin(s->worst, found);
    if (found > f->report.log_likelihood - slack) {
        f->best = e;
        f->at_best = evaluation_of(geo, &f->given);
        f->report.log_likelihood = found;
        f->noise = geo->factor ? geo->factor->report.log_determinant_error : 0;
        s->best_error = error;
        s->best_has_low_rank = geo->factor && geo->factor->report.low_rank_tiles > 0;
        if (geo_checks_accuracy(geo))
            geo->options.accuracy = geo->factor->report.accuracy;
    }
    return MOPLA_OK;
}

mopla_status search_offer(search *s, estimate e, double slack, bool *kept)
{
    const double before = s->f->report.log_likelihood;
    double found = -INFINITY;
    const mopla_status status = search_try(s, e, slack, &found);
    *kept = found > before - slack;
    return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}

void search_find_bounds(const search *s, fitting *f)
{
    for (unsigned k = 0; k < s->count; k++) {
        const int p = s->parameter[k];
        bool in_basis = false;
        for (int d = 0; d < f->basis.count; d++)
            in_basis |= f->basis.direction[d].log[p] != 0;
        f->report.on_bound[p] =
            (f->best.log[p] > f->highest.log[p] - 0.01) - (f->best.log[p] < f->lowest.log[p] + 0.01);
        if (in_basis != !f->report.on_bound[p])
            f->basis = (conjugate_basis){0};
    }
}
