/* Maximum likelihood by BOBYQA (Powell 2009), on the logarithms of the free parameters. With many sites it
 * starts from a fit to a subsample, and moves along that fit's conjugate directions, in which the
 * likelihood's curvature is about the same every way. */
#include "solvers/geostat/fit/fit.h"

#include <inttypes.h>

#include <nlopt.h>

static const double tolerable_noise = 0.1; /* in the log-likelihood */

typedef struct search {
    fitting *f;
    nlopt_opt optimiser;
    unsigned count;
    int parameter[PARAMETERS]; /* of each of the optimiser's variables */
    bool along_directions;     /* the variables are steps from `origin` along `direction` */
    estimate origin, direction[PARAMETERS];
    estimate lowest, highest;
    double worst;      /* the least log-likelihood so far */
    double best_error; /* under the automatic accuracy, that of the best log-likelihood */
    bool met_singular, best_has_low_rank;
    mopla_status status;
} search;

/* The log-likelihood with the present factor, at e's variance or else at the best one, which e then gets. */
static double profile(const fitting *f, estimate *e)
{
    const evaluation v = evaluation_of(f->geo);
    if (f->profiled)
        e->log[VARIANCE] = log(v.squares / (double)f->geo->n);
    return fit_log_likelihood(f, e, &v);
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

/* Evaluate, and keep it if it is within `slack` of the best. */
static mopla_status try_estimate(search *s, estimate e, double slack, double *log_likelihood)
{
    fitting *f = s->f;
    mopla_geo *geo = f->geo;
    evaluation v;
    PASS(fit_evaluate(f, &e, &v));
    double found = profile(f, &e), error = 0;
    if (geo->automatic)
        PASS(confirm(f, &e, slack, &found, &error));
    *log_likelihood = found;
    s->worst = fmin(s->worst, found);
    if (found > f->report.log_likelihood - slack) {
        f->best = e;
        f->at_best = evaluation_of(geo);
        f->report.log_likelihood = found;
        f->noise = geo->factor->report.log_determinant_error;
        s->best_error = error;
        s->best_has_low_rank = geo->factor->report.low_rank_tiles > 0;
        if (geo->automatic)
            geo->options.accuracy = geo->factor->report.accuracy;
    }
    return MOPLA_OK;
}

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
        e.log[p] = s->along_directions ? fmax(s->lowest.log[p], fmin(moved, s->highest.log[p])) : x[k];
    }
    const mopla_status status = s->status == MOPLA_OK ? try_estimate(s, e, 0, &log_likelihood) : s->status;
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
        lowest[k] = s->along_directions ? -INFINITY : s->lowest.log[s->parameter[k]];
        highest[k] = s->along_directions ? INFINITY : s->highest.log[s->parameter[k]];
    }
    nlopt_result result = left > 0 ? NLOPT_OUT_OF_MEMORY : NLOPT_MAXEVAL_REACHED;
    if (left > 0 && (s->optimiser = nlopt_create(NLOPT_LN_BOBYQA, s->count))) {
        nlopt_set_max_objective(s->optimiser, objective, s);
        nlopt_set_lower_bounds(s->optimiser, lowest);
        nlopt_set_upper_bounds(s->optimiser, highest);
        nlopt_set_initial_step1(s->optimiser, first_step);
        nlopt_set_xtol_abs1(s->optimiser,
                            fmin(s->along_directions ? fmax(0.1, sqrt(f->noise))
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

/* Start and bounds follow the data's units. */
static mopla_status set_up(search *s)
{
    fitting *f = s->f;
    const mopla_geo *geo = f->geo;
    const double extent = extent_of(geo->n, geo->places), variance = geo->scatter * geo->scatter;
    if ((f->free[VARIANCE] || f->free[NUGGET]) && variance < 1e-140)
        return INVALID(geo->ctx, "the data are degenerate: the mean explains all of the values, which leaves "
                                 "no variance to estimate");
    if ((f->free[RANGE] || f->free[SMOOTHNESS]) && extent < 1e-140)
        return INVALID(
            geo->ctx,
            "the data are degenerate: all the sites are in one place, so fix the range and the smoothness");
    const double shortest = fmin(1e-5 * extent, exp(log_spacing(geo->n, geo->places)) / 100);
    const double start[] = {variance, extent / 10, 0.75, 0.1},
                 least[] = {1e-8 * variance, shortest, 0.05, 1e-8},
                 most[] = {1e8 * variance, 1e3 * extent, 10, 1e4};
    for (int p = 0; p < PARAMETERS; p++) {
        f->best.log[p] = log(start[p]);
        s->lowest.log[p] = log(least[p]);
        s->highest.log[p] = log(most[p]);
        if (f->free[p] && !(p == VARIANCE && f->profiled))
            s->parameter[s->count++] = p;
    }
    return MOPLA_OK;
}

/* A field of short range looks like noise from a long one, where the search would then stay. So ranges are
 * tried down to the sites' spacing, and further while the covariance is singular. */
static mopla_status find_start(search *s)
{
    fitting *f = s->f;
    const double shortest = f->free[RANGE] ? log_spacing(f->geo->n, f->geo->places) - 1 : 0;
    for (estimate e = f->best;;) {
        double log_likelihood;
        const mopla_status status = try_estimate(s, e, 0, &log_likelihood);
        const bool found = f->report.log_likelihood > -INFINITY;
        PASS(status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status);
        e.log[RANGE] -= log(4);
        if (!f->free[RANGE] || e.log[RANGE] < s->lowest.log[RANGE] ||
            (found && (e.log[RANGE] < shortest || f->report.evaluations >= f->options.max_evaluations)))
            return found ? MOPLA_OK : status;
    }
}

/* On its way to zero a nugget's logarithm meets a plateau, so the bound itself is tried. */
static mopla_status find_bounds(search *s)
{
    fitting *f = s->f;
    if (f->free[NUGGET] && f->best.log[NUGGET] < log(1e-3) && f->best.log[NUGGET] > s->lowest.log[NUGGET]) {
        estimate e = f->best;
        double log_likelihood;
        e.log[NUGGET] = s->lowest.log[NUGGET];
        const mopla_status status = try_estimate(s, e, 1e-4, &log_likelihood);
        PASS(status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status);
    }
    for (unsigned k = 0; k < s->count; k++) {
        const int p = s->parameter[k];
        bool in_basis = false;
        for (int d = 0; d < f->basis.count; d++)
            in_basis |= f->basis.direction[d].log[p] != 0;
        f->report.on_bound[p] =
            (f->best.log[p] > s->highest.log[p] - 0.01) - (f->best.log[p] < s->lowest.log[p] + 0.01);
        if (in_basis != !f->report.on_bound[p]) /* the subsample's is for other parameters */
            f->basis = (conjugate_basis){0};
    }
    return MOPLA_OK;
}

static mopla_status maximise(fitting *f);

/* The subsample's directions are scaled for the whole, of which some gain on it by the ratio of the sites and
 * others not at all. A parameter that it left on a bound gets an axis, from a little inside. */
static void follow_subsample(search *s, const fitting *part)
{
    fitting *f = s->f;
    const conjugate_basis *b = &part->basis;
    const double gain = sqrt((double)f->geo->n / (double)part->geo->n);
    unsigned count = 0;
    s->origin = part->best;
    f->basis = *b;
    for (int p = 0; p < b->count; p++) {
        f->basis.curvature[p] *= gain;
        if (p == 0 && b->first_is_scale)
            continue;
        for (int k = 0; k < PARAMETERS; k++)
            s->direction[count].log[k] = b->direction[p].log[k] / sqrt(f->basis.curvature[p]);
        count++;
    }
    for (int k = 0; k < PARAMETERS; k++) {
        if (part->report.on_bound[k] != 0 && count < s->count)
            s->direction[count++].log[k] = k == NUGGET ? 1 : 0.1;
        if (k == NUGGET && part->report.on_bound[k] < 0)
            s->origin.log[k] = log(1e-5);
        s->origin.log[k] = fmax(s->lowest.log[k], fmin(s->origin.log[k], s->highest.log[k]));
    }
    s->along_directions = b->count > 0 && count == s->count;
}

/* Leaves the best as it was unless a subsample shows a clear peak: a weak field can look like noise in it. */
static mopla_status start_from_subsample(search *s)
{
    fitting *f = s->f;
    fitting part = {.options = f->options, .given = f->given, .profiled = f->profiled, .report = f->report};
    memcpy(part.free, f->free, sizeof part.free);
    part.options.standard_errors = true;
    PASS(geo_subsample(f->geo, &part.geo));
    if (!part.geo)
        return MOPLA_OK;
    mopla_status status = maximise(&part);
    double log_likelihood;
    if (status == MOPLA_OK && !part.report.on_bound[RANGE] && part.report.on_bound[NUGGET] <= 0)
        follow_subsample(s, &part);
    if (s->along_directions && f->geo->automatic)
        f->geo->options.accuracy = part.geo->options.accuracy;
    mopla_geo_destroy(part.geo);
    if (s->along_directions)
        status = try_estimate(s, s->origin, 0, &log_likelihood);
    if (status != MOPLA_OK || !s->along_directions) {
        s->along_directions = false;
        f->basis = (conjugate_basis){0};
    }
    return status == MOPLA_NOT_DEFINITE || status == MOPLA_INVALID_INPUT || status == MOPLA_NOT_CONVERGED
               ? MOPLA_OK
               : status;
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
    geo_drop_factor(f->geo);
    const mopla_status status = try_estimate(s, f->best, INFINITY, &log_likelihood);
    return status == MOPLA_OK ? reach_top(s) : status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}

/* The best may have been kept for a large gain, and its error may have hidden better ones. */
static mopla_status climb_until_right(search *s)
{
    fitting *f = s->f;
    while (s->best_error > ALLOWED_ERROR) {
        double log_likelihood;
        PASS(try_estimate(s, f->best, INFINITY, &log_likelihood));
        if (s->best_error > ALLOWED_ERROR)
            break;
        s->along_directions = false;
        PASS(reach_top(s));
    }
    return MOPLA_OK;
}

static mopla_status maximise(fitting *f)
{
    search s = {.f = f, .worst = INFINITY};
    PASS(set_up(&s));
    if (s.count > 0)
        PASS(start_from_subsample(&s));
    if (f->report.log_likelihood == -INFINITY)
        PASS(find_start(&s));
    PASS(reach_top(&s));
    if (f->geo->automatic) {
        PASS(climb_until_right(&s));
    } else if (s.count > 0 && s.best_has_low_rank && f->noise > tolerable_noise) {
        s.along_directions = false;
        PASS(climb_more_accurately(&s));
    }
    PASS(find_bounds(&s));
    if (s.best_error > ALLOWED_ERROR) {
        const mopla_covariance best = fit_covariance(f, &f->best);
        return beyond_fp64(f->geo->ctx, &best, "the log-likelihood of the best fit to within 0.01");
    }
    return f->options.standard_errors ? fit_standard_errors(f) : MOPLA_OK;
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
                            .standard_errors = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN}}};
    PASS(context_agree(ctx, covariance_read(ctx, covariance, true, &f.given)));
    PASS(context_agree(ctx, sized_read(ctx, "mopla_fit_options", options, &f.options)));
    PASS(context_agree(ctx, sized_write(ctx, "mopla_fit_report", &f.report, report)));
    PASS(CHECK_SAME(ctx, "options for a fit", (double)f.options.max_evaluations, f.options.standard_errors));
    f.free[VARIANCE] = isnan(f.given.variance);
    f.free[RANGE] = isnan(f.given.range);
    f.free[SMOOTHNESS] = isnan(f.given.smoothness) && f.given.kernel == MOPLA_KERNEL_MATERN;
    f.free[NUGGET] = isnan(f.given.nugget);
    if (f.free[NUGGET] && *geo->repeats)
        return INVALID(
            ctx, "repeated rows would take the nugget to 0: site %s. Leave them out, or give the nugget",
            geo->repeats);
    f.profiled = f.free[VARIANCE] && (f.free[NUGGET] || f.given.nugget == 0);

    geo->options.accuracy = geo->first_accuracy;
    const mopla_status status = maximise(&f);
    if (!geo->automatic)
        geo->options.accuracy = geo->first_accuracy;
    if (status == MOPLA_OK || status == MOPLA_NOT_CONVERGED) {
        const mopla_covariance best = fit_covariance(&f, &f.best);
        PASS(sized_write(ctx, "mopla_covariance", &best, covariance));
    }
    PASS(sized_write(ctx, "mopla_fit_report", &f.report, report));
    return status;
}
