/* Where a search starts, and its bounds. */
#include "solvers/geostat/fit/search.h"

enum { ANGLES = 6, WHITE_STEPS = 12 };
static const double first_ratio = 1.3, largest_ratio = 1e3;

static mopla_status refuse_degenerate(const fitting *f, double variance, double extent, double duration)
{
    mopla_context *ctx = f->geo->ctx;
    if ((f->free[VARIANCE] || f->free[NUGGET]) && variance < 1e-140)
        return INVALID(ctx, "the data are degenerate: the mean explains all of the values, which leaves "
                            "no variance to estimate");
    if ((f->free[RANGE] || f->free[RATIO] || f->free[ANGLE] || (f->free[SMOOTHNESS] && duration < 1e-140)) &&
        extent < 1e-140)
        return INVALID(
            ctx,
            "the data are degenerate: all the sites are in one place, so fix the range and the smoothness");
    if (f->free[TIME_RANGE] && duration < 1e-140)
        return INVALID(ctx, "the data are degenerate: all the sites have one time, so leave the times out");
    return MOPLA_OK;
}

/* Fit the data as uncorrelated, by weighted least squares in turn with a step of their variance. Returns the
 * harmonic mean of the measurements' variances, which a row of huge known noise hardly moves. */
static double fit_white_noise(search *s)
{
    mopla_geo *geo = s->f->geo;
    const int64_t n = geo->n;
    double *residuals = geo->whitened.Q + n * geo->terms, variance = geo->scatter * geo->scatter,
           typical = variance;
    geo_discard_evaluation(geo);
    for (int step = 0; step < (geo->most_noise > 0 ? WHITE_STEPS : 1) && variance > 0; step++) {
        double weights = 0, squares = 0, log_determinant = 0;
        for (int64_t i = 0; i < n; i++) {
            const double own = variance + geo->places[i].noise;
            for (int k = 0; k <= geo->terms; k++)
                geo->whitened.Q[i + k * n] = geo->design[i + k * n] / sqrt(own);
            weights += 1 / own;
            log_determinant += log(own);
        }
        if (regression_factor(&geo->whitened) >= 0)
            break;
        geo->log_determinant = log_determinant;
        geo->squares = regression_solve(&geo->whitened, residuals, geo->coefficients);
        s->white_likelihood = log_likelihood_of(evaluation_of(geo, &s->f->given), 1);
        for (int64_t i = 0; i < n; i++)
            squares += residuals[i] * residuals[i] / (variance + geo->places[i].noise);
        typical = (double)n / weights;
        variance *= squares / weights;
    }
    return typical;
}

mopla_status search_set_up(search *s)
{
    fitting *f = s->f;
    mopla_geo *geo = f->geo;
    const int axes = geo->ordered_by.space.axes;
    const double extent = extent_of(geo->n, geo->places, 0, axes),
                 duration = extent_of(geo->n, geo->places, axes, MOST_AXES), variance = fit_white_noise(s);
    PASS(refuse_degenerate(f, variance, extent, duration));
    const double start[PARAMETERS] = {variance, extent / 10, 0.75, 0.1, 1, 1, duration / 10};
    for (int p = 0; p < PARAMETERS; p++) {
        f->best.log[p] = f->free[p] ? log(start[p]) : 0;
        if (f->free[p] && !(p == VARIANCE && f->profiled))
            s->parameter[s->count++] = p;
    }
    const mopla_covariance first = fit_covariance(f, &f->best);
    PASS(geo_order_for(geo, &first));
    const double shortest = fmin(1e-5 * extent, exp(log_spacing(geo->n, geo->mapped)) / 100);
    const double least[PARAMETERS] = {1e-8 * variance,   shortest, 0.05,           1e-8,
                                      1 / largest_ratio, 1,        1e-6 * duration},
                 most[PARAMETERS] = {1e8 * variance, 1e3 * extent, 10, 1e4, largest_ratio, 1, 1e3 * duration};
    for (int p = 0; p < PARAMETERS; p++) {
        f->lowest.log[p] = p == ANGLE ? -100 * M_PI : log(least[p]);
        f->highest.log[p] = p == ANGLE ? 100 * M_PI : log(most[p]);
    }
    return MOPLA_OK;
}

static bool may_go_on(const fitting *f)
{
    return f->report.evaluations < f->options.max_evaluations;
}

/* A field of short range looks like noise from a long one, where the search would then stay. So ranges are
 * tried down to the sites' spacing, and further while the covariance is singular. */
static mopla_status try_ranges(search *s)
{
    fitting *f = s->f;
    const mopla_covariance first = fit_covariance(f, &f->best);
    if (!f->geo->holds_order)
        PASS(geo_order_for(f->geo, &first));
    const double shortest = f->free[RANGE] ? log_spacing(f->geo->n, f->geo->mapped) - 1 : 0;
    for (estimate e = f->best;;) {
        double log_likelihood;
        const mopla_status status = search_try(s, e, 0, &log_likelihood);
        const bool found = f->report.log_likelihood > -INFINITY;
        PASS(status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status);
        e.log[RANGE] -= log(4);
        e.log[TIME_RANGE] = fmax(e.log[TIME_RANGE] - log(4), f->lowest.log[TIME_RANGE]);
        if (!f->free[RANGE] || e.log[RANGE] < f->lowest.log[RANGE] ||
            (found && (e.log[RANGE] < shortest || !may_go_on(f))))
            return found ? MOPLA_OK : status;
    }
}

/* Space and time may differ in their scales by any factor. So one range moves alone, for as long as that
 * gains. */
static mopla_status try_alone(search *s, int p)
{
    fitting *f = s->f;
    for (int side = -1, gains = 0; side <= 1 && gains == 0 && f->free[p]; side += 2)
        for (bool kept = true; kept && may_go_on(f); gains += kept) {
            estimate e = f->best;
            e.log[p] += side * log(4);
            if (e.log[p] < f->lowest.log[p] || e.log[p] > f->highest.log[p])
                break;
            PASS(search_offer(s, e, 0, &kept));
        }
    return MOPLA_OK;
}

/* At a ratio of 1 the angle has no slope, so the best of these is taken even if it loses. */
static mopla_status try_angles(search *s)
{
    fitting *f = s->f;
    estimate e = f->best;
    bool has_one = false, kept;
    e.log[RATIO] = log(first_ratio);
    for (int k = 0; k < ANGLES && may_go_on(f); k++, has_one |= kept) {
        e.log[ANGLE] = k * M_PI / ANGLES;
        PASS(search_offer(s, e, has_one ? 0 : INFINITY, &kept));
    }
    return MOPLA_OK;
}

mopla_status search_find_start(search *s)
{
    PASS(try_ranges(s));
    if (s->f->geo->ordered_by.space.has_time) {
        PASS(try_alone(s, TIME_RANGE));
        PASS(try_alone(s, RANGE));
    }
    return s->f->free[ANGLE] ? try_angles(s) : MOPLA_OK;
}
