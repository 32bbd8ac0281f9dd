/* Maximum likelihood, on the logarithms of the free parameters. With many sites it climbs the neighbour
 * likelihood first, and Newton steps on the exact one finish from there. BOBYQA (Powell 2009) takes over
 * where they cannot be trusted, and has small problems to itself. */
#include <inttypes.h>

#include "solvers/geostat/fit/search.h"

enum { LEAST_NEIGHBOUR_SITES = 1000, MOST_SITES_TO_START_AGAIN = 5000 };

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

static mopla_status search_without_slopes(search *s)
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
static mopla_status search_from_both_starts(search *s, estimate first)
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

static mopla_status maximise(search s, const neighbour_top *top)
{
    fitting *f = s.f;
    const estimate first = f->best;
    bool at_top = false;
    if (top->is_clear)
        PASS(search_from_neighbour_top(&s, top, &at_top));
    const bool starts_again = f->report.log_likelihood > -INFINITY && f->geo->n < MOST_SITES_TO_START_AGAIN &&
                              f->report.evaluations < f->options.max_evaluations;
    if (!at_top)
        PASS(starts_again ? search_from_both_starts(&s, first) : search_without_slopes(&s));
    search_find_bounds(&s, f);
    if (s.best_error > ALLOWED_ERROR) {
        const mopla_covariance best = fit_covariance(f, &f->best);
        return beyond_fp64(f->geo->ctx, &best, "the log-likelihood of the best fit to within 0.01");
    }
    /* Noise, or a coarse tolerance, stops BOBYQA short on a narrow ridge, along which a Newton step can still
     * see. */
    const bool may_be_short = !at_top && s.count > 0 && (f->noise > ALLOWED_ERROR / 10 || s.along_directions);
    if (!at_top && (may_be_short || f->options.standard_errors))
        PASS(fit_measure_basis(f));
    if (may_be_short && f->basis.count > 0)
        PASS(search_by_newton_steps(&s, &at_top));
    fit_put_longest_first(f);
    if (f->options.standard_errors && f->basis.count > 0)
        fit_report_errors(f, &f->basis);
    return MOPLA_OK;
}

/* The report is for the order that later calls will have. */
static mopla_status maximise_on_neighbours(search s, const neighbour_top *top)
{
    fitting *f = s.f;
    double log_likelihood;
    f->given.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    f->geo->holds_order = true;
    PASS(maximise(s, top));
    f->geo->holds_order = false;
    PASS(search_try(&s, f->best, INFINITY, &log_likelihood));
    f->report.evaluations += top->fit.report.evaluations - 1;
    return search_double_neighbours(&s);
}

static mopla_status fit(fitting *f)
{
    const mopla_covariance asked = f->given;
    search s = {.f = f, .worst = INFINITY};
    neighbour_top top = {0};
    PASS(search_set_up(&s));
    const fitting first = *f;
    if (s.count > 0 &&
        (f->geo->n >= LEAST_NEIGHBOUR_SITES || asked.likelihood == MOPLA_LIKELIHOOD_NEIGHBOURS ||
         f->free[ANGLE] || f->free[TIME_RANGE]))
        PASS(search_find_neighbour_top(&s, &top));
    if (asked.likelihood != MOPLA_LIKELIHOOD_NEIGHBOURS) {
        f->given.likelihood = MOPLA_LIKELIHOOD_EXACT;
        f->geo->holds_order = false;
        const mopla_status status = maximise(s, &top);
        f->given.likelihood = asked.likelihood;
        if (!turns_to_neighbours(f->geo->ctx, f->geo->n, &asked, status))
            return status;
        *f = first;
    }
    return maximise_on_neighbours(s, &top);
}

void mopla_fit_options_init(mopla_fit_options *options, size_t size)
{
    const mopla_fit_options defaults = MOPLA_FIT_OPTIONS_INIT;
    sized_init(&defaults, options, size);
}

mopla_status mopla_geo_fit(mopla_geo *geo, mopla_covariance *covariance, const mopla_fit_options *options,
                           mopla_fit_report *report)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = geo->ctx;
    fitting f = {.geo = geo,
                 .options = MOPLA_FIT_OPTIONS_INIT,
                 .report = {sizeof f.report, .log_likelihood = -INFINITY,
                            .standard_errors = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN},
                            .doubling_change = NAN, .doubling_shift = NAN}};
    PASS(geo_read_covariance(geo, covariance, true, &f.given));
    PASS(covariance_check_same(ctx, &f.given));
    PASS(context_agree(ctx, sized_read(ctx, "mopla_fit_options", options, &f.options)));
    PASS(context_agree(ctx, sized_write(ctx, "mopla_fit_report", &f.report, report)));
    PASS(CHECK_SAME(ctx, "options for a fit", (double)f.options.max_evaluations, f.options.standard_errors));
    for (int p = 0; p < PARAMETERS; p++)
        f.free[p] = isnan(parameter_of(&f.given, p)) && parameter_applies(&f.given, geo->ordered_by.space, p);
    if (f.free[NUGGET] && *geo->repeats)
        return INVALID(
            ctx, "repeated rows would take the nugget to 0: site %s. Leave them out, or give the nugget",
            geo->repeats);
    f.profiled = f.free[VARIANCE] && (f.free[NUGGET] || f.given.nugget == 0) && geo->most_noise == 0;

    geo->options.accuracy = geo->first_accuracy;
    const mopla_status status = fit(&f);
    geo->holds_order = false;
    if (!geo->automatic)
        geo->options.accuracy = geo->first_accuracy;
    if (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED) {
        const mopla_covariance best = fit_covariance(&f, &f.best);
        PASS(sized_write(ctx, "mopla_covariance", &best, covariance));
    }
    PASS(sized_write(ctx, "mopla_fit_report", &f.report, report));
    return status;
}
