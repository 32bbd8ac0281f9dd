/* Searching without slopes, by BOBYQA (Powell 2009). */
#include <inttypes.h>

#include "solvers/geostat/fit/search.h"

/* A singular covariance counts as a little worse than any other, which keeps the optimiser's model finite. */
static double objective(unsigned count, const double *x, double *gradient, void *data)
{
    (void)gradient;
    search *s = data;
    estimate e = s->f->best;
    double log_likelihood = s->worst - 1;
    for (unsigned k = 0; k < count; k++) {
        const int p = s->parameter[k];
        double moved = s->origin.log[p];
        for (unsigned d = 0; d < count; d++)
            moved += x[d] * s->direction[d].log[p];
        e.log[p] = s->along_directions ? fmax(s->f->lowest.log[p], fmin(moved, s->f->highest.log[p])) : x[k];
    }
    const mopla_status status = s->status == MOPLA_OK ? search_try(s, e, 0, &log_likelihood) : s->status;
    s->met_singular |= status == MOPLA_NOT_DEFINITE;
    if (status != MOPLA_OK && status != MOPLA_NOT_DEFINITE) {
        s->status = status;
        nlopt_force_stop(s->optimiser);
    }
    return log_likelihood;
}

/* The likelihood curves by about n in a logarithm, so steps below sqrt(noise / n) would follow only the
 * noise. Turned steps are about in standard errors. */
static mopla_status climb(search *s, double first_step)
{
    fitting *f = s->f;
    mopla_context *ctx = f->geo->ctx;
    const int64_t left = f->options.max_evaluations - f->report.evaluations;
    double x[PARAMETERS], lowest[PARAMETERS], highest[PARAMETERS], top;
    for (unsigned k = 0; k < s->count; k++) {
        x[k] = s->along_directions ? 0 : f->best.log[s->parameter[k]];
        lowest[k] = s->along_directions ? -INFINITY : s->f->lowest.log[s->parameter[k]];
        highest[k] = s->along_directions ? INFINITY : s->f->highest.log[s->parameter[k]];
    }
    nlopt_result result = left > 0 ? NLOPT_OUT_OF_MEMORY : NLOPT_MAXEVAL_REACHED;
    if (left > 0 && (s->optimiser = nlopt_create(NLOPT_LN_BOBYQA, s->count))) {
        nlopt_set_max_objective(s->optimiser, objective, s);
        nlopt_set_lower_bounds(s->optimiser, lowest);
        nlopt_set_upper_bounds(s->optimiser, highest);
        nlopt_set_initial_step1(s->optimiser, first_step);
        nlopt_set_xtol_abs1(s->optimiser,
                            fmin(s->along_directions ? fmax(0.01, sqrt(f->noise))
                                                     : fmax(1e-4, sqrt(f->noise / (double)f->geo->n)),
                                 first_step / 4));
        nlopt_set_maxeval(s->optimiser, (int)min64(left, INT32_MAX));
        result = nlopt_optimize(s->optimiser, x, &top);
        nlopt_destroy(s->optimiser);
    }
    PASS(s->status);
    if (result == NLOPT_OUT_OF_MEMORY)
        return FAILURE(ctx, MOPLA_OUT_OF_MEMORY, "out of memory in the optimiser");
    if (result == NLOPT_MAXEVAL_REACHED || (result < 0 && result != NLOPT_ROUNDOFF_LIMITED))
        return FAILURE(ctx, MOPLA_NOT_CONVERGED, "the fit had not converged after %" PRId64 " evaluations",
                       f->report.evaluations);
    return MOPLA_OK;
}

/* On its way to zero a nugget's logarithm meets a plateau, so the bound itself is tried. */
static mopla_status try_no_nugget(search *s)
{
    const fitting *f = s->f;
    if (!f->free[NUGGET] || f->best.log[NUGGET] >= log(1e-3) || f->best.log[NUGGET] <= f->lowest.log[NUGGET])
        return MOPLA_OK;
    estimate e = f->best;
    bool kept;
    e.log[NUGGET] = f->lowest.log[NUGGET];
    return search_offer(s, e, 1e-4, &kept);
}

/* A singular point spoils the optimiser's model, so then it starts again for as long as that gains. */
static mopla_status reach_top(search *s)
{
    for (double step = s->along_directions ? 4 : 0.7, before = -INFINITY; s->count > 0;
         step = 0.1) { // NOLINT(cert-flp30-c)
        s->met_singular = false;
        PASS(climb(s, step));
        if (!s->met_singular || s->f->report.log_likelihood < before + 0.01)
            break;
        before = s->f->report.log_likelihood;
        s->along_directions = false;
    }
    return MOPLA_OK;
}

/* Low-rank tiles use up the error that they are allowed, where dense ones stay about a hundred times below
 * it. */
static mopla_status climb_more_accurately(search *s)
{
    fitting *f = s->f;
    double log_likelihood;
    f->geo->options.accuracy /= 100;
    geo_discard_evaluation(f->geo);
    const mopla_status status = search_try(s, f->best, INFINITY, &log_likelihood);
    return status == MOPLA_OK ? reach_top(s) : status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}

/* The best may have been kept for a large gain, and its error may have hidden better ones. */
static mopla_status climb_until_right(search *s)
{
    fitting *f = s->f;
    while (s->best_error > ALLOWED_ERROR) {
        double log_likelihood;
        PASS(search_try(s, f->best, INFINITY, &log_likelihood));
        if (s->best_error > ALLOWED_ERROR)
            break;
        s->along_directions = false;
        PASS(reach_top(s));
    }
    return MOPLA_OK;
}

mopla_status search_without_slopes(search *s)
{
    const fitting *f = s->f;
    if (f->report.log_likelihood == -INFINITY)
        PASS(search_find_start(s));
    PASS(reach_top(s));
    if (f->geo->automatic) {
        PASS(climb_until_right(s));
    } else if (s->count > 0 && s->best_has_low_rank && f->noise > TOLERABLE_NOISE) {
        s->along_directions = false;
        PASS(climb_more_accurately(s));
    }
    return try_no_nugget(s);
}

/* A neighbour likelihood that misled the Newton steps may also have chosen the wrong peak. So where
 * evaluations are cheap, the search starts again from `first`, and comes back only if that ends lower. */
mopla_status search_from_both_starts(search *s, estimate first)
{
    fitting *f = s->f;
    const fitting near = *f;
    s->along_directions = false;
    f->geo->options.accuracy = f->geo->first_accuracy;
    f->basis = (conjugate_basis){0};
    f->best = first;
    f->report.log_likelihood = -INFINITY;
    const mopla_status status = search_without_slopes(s);
    if (near.report.log_likelihood <= f->report.log_likelihood + ALLOWED_ERROR)
        return status;
    f->best = near.best;
    f->at_best = near.at_best;
    f->report.log_likelihood = near.report.log_likelihood;
    s->best_error = f->geo->automatic && f->given.likelihood == MOPLA_LIKELIHOOD_EXACT
                        ? INFINITY
                        : 0; /* so that it is judged again */
    return status == MOPLA_OK || status == MOPLA_NOT_DEFINITE ? search_without_slopes(s) : status;
}
