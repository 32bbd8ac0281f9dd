/* Maximum likelihood, on the logarithms of the free parameters. With many sites it climbs the neighbour
 * likelihood first, and Newton steps on the exact one finish from there. BOBYQA takes over
 * where they cannot be trusted, and has small problems to itself. */
#include "solvers/geostat/fit/search.h"

enum { LEAST_NEIGHBOUR_SITES = 1000, MOST_SITES_TO_START_AGAIN = 5000 };

static mopla_status maximise(search s, const neighbour_top *top)
{
    fitting *f = s.f;
    const estimate first = f->best;
    bool at_top = false;
    if (top->is_clear)
        PASS(search_from_neighbour_top(&s, top, &at_top));
    const bool starts_again = !fit_has_many_starts(f) && f->report.log_likelihood > -INFINITY &&
                              f->geo->n < MOST_SITES_TO_START_AGAIN &&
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
    if (s.count > 0 && (f->geo->n >= LEAST_NEIGHBOUR_SITES ||
                        asked.likelihood == MOPLA_LIKELIHOOD_NEIGHBOURS || fit_has_many_starts(f)))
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

/* A nugget tau moves the other estimates by about tau trace C^-1 / sqrt(n) of their standard errors. */
static const double noticed_shift = 0.003;

/* The trace of C^-1 at the best; NaN if it is singular there. */
static mopla_status find_inverse_trace(const fitting *f, double *trace)
{
    const mopla_covariance best = fit_covariance(f, &f->best);
    const mopla_status status = geo_evaluate(f->geo, &best);
    *trace = NAN;
    return status == MOPLA_OK             ? geo_find_inverse_trace(f->geo, trace)
           : status == MOPLA_NOT_DEFINITE ? MOPLA_OK
                                          : status;
}

/* To a smooth field even the least nugget of the search may be far from none. A fit without one is kept if it
 * is better, and so far within FP64 that predictions will be too. */
static mopla_status fit_again_without_nugget(fitting *f, fitting without)
{
    mopla_geo *geo = f->geo;
    const double accuracy = geo->options.accuracy;
    double trace;
    PASS(find_inverse_trace(f, &trace));
    if (!(exp(f->best.log[NUGGET]) * trace > noticed_shift * sqrt((double)geo->n)))
        return MOPLA_OK;
    without.free[NUGGET] = false;
    without.given.nugget = 0;
    without.given.likelihood = f->given.likelihood;
    without.options.max_evaluations -= f->report.evaluations;
    mopla_status status = fit(&without);
    geo->holds_order = false;
    if (status == MOPLA_OK)
        status = find_inverse_trace(&without, &trace);
    without.report.evaluations = f->report.evaluations += without.report.evaluations;
    if (status == MOPLA_OK && ENTRY_ERROR * trace < ALLOWED_ERROR / 10 &&
        without.report.log_likelihood > f->report.log_likelihood + ALLOWED_ERROR) {
        *f = without;
        f->report.on_bound[NUGGET] = -1;
    } else {
        geo->options.accuracy = accuracy;
    }
    return status == MOPLA_NOT_DEFINITE || status == MOPLA_NOT_CONVERGED ? MOPLA_OK : status;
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
    const fitting first = f;
    mopla_status status = fit(&f);
    geo->holds_order = false;
    if (status == MOPLA_OK && f.report.on_bound[NUGGET] < 0 && geo->duplicate[0] < 0 &&
        f.report.evaluations < f.options.max_evaluations)
        status = fit_again_without_nugget(&f, first);
    if (!geo->automatic)
        geo->options.accuracy = geo->first_accuracy;
    if (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED) {
        const mopla_covariance best = fit_covariance(&f, &f.best);
        PASS(sized_write(ctx, "mopla_covariance", &best, covariance));
    }
    PASS(sized_write(ctx, "mopla_fit_report", &f.report, report));
    return status;
}
