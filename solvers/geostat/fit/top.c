/* The top of the neighbour likelihood, and the Newton steps from it with which most fits end. */
#include "solvers/geostat/fit/search.h"

/* A field that gains less log-likelihood than this over pure noise may have several peaks of much the same
 * height. */
static const double clear_gain = 100;

enum { MOST_SITES_FOR_ALL_STARTS = 2000, ANGLES = 12, TIME_RANGES = 4 };
static const double starting_ratio = 4;

/* Climb from the best of `from`, and keep the top if it is the highest so far. */
static mopla_status climb_from(const search *s, fitting from, neighbour_top *top)
{
    search near = *s;
    information_matrix fisher = {0};
    near.f = &from;
    from.report.evaluations = top->fit.report.evaluations;
    from.report.log_likelihood = -INFINITY;
    PASS(search_by_scoring(&near, &fisher));
    top->fit.report.evaluations = from.report.evaluations;
    if (from.report.log_likelihood > top->fit.report.log_likelihood + ALLOWED_ERROR) {
        top->fit = from;
        top->fisher = fisher;
    }
    return MOPLA_OK;
}

/* With the range held, a ratio below 1 is a model of its own. */
static mopla_status climb_from_each_angle(const search *s, const fitting *start, neighbour_top *top)
{
    const int angles = start->free[ANGLE] ? ANGLES : 1,
              sides = start->free[RATIO] && !(start->free[RANGE] && start->free[ANGLE]) ? 2 : 1;
    for (int k = 0; k < angles * sides; k++) {
        fitting from = *start;
        from.best.log[ANGLE] = k % angles * M_PI / angles;
        from.best.log[RATIO] = (k < angles ? 1 : -1) * log(starting_ratio);
        from.best.log[RANGE] += start->free[RATIO] ? from.best.log[RATIO] / 2 : 0;
        PASS(climb_from(s, from, top));
    }
    return MOPLA_OK;
}

/* From ten times the first guess, which is the times' span, downwards. */
static mopla_status climb_from_each_time_range(const search *s, const fitting *start, neighbour_top *top)
{
    for (int k = 0; k < TIME_RANGES; k++) {
        fitting from = *start;
        from.best.log[TIME_RANGE] = s->f->best.log[TIME_RANGE] + log(10) - k * log(6);
        from.best.log[RANGE] = fmin(from.best.log[RANGE], s->f->best.log[RANGE]);
        PASS(climb_from(s, from, top));
    }
    return MOPLA_OK;
}

static bool is_strong(const search *s, const neighbour_top *top)
{
    return top->fit.report.log_likelihood > s->white_likelihood + clear_gain;
}

/* An angle or a time range gives the likelihood more peaks, and plateaus on which it has no slope. So scoring
 * starts from many places, unless the sites are many and the first top is well determined. Each smoothness
 * takes new tables, so only the best of those starts goes on to fit it. */
static mopla_status climb_from_other_starts(const search *s, fitting start, neighbour_top *top)
{
    const bool is_doubtful = start.geo->n < MOST_SITES_FOR_ALL_STARTS || !is_strong(s, top);
    neighbour_top other = *top;
    fitting held = start;
    other.fit.report.log_likelihood = -INFINITY;
    held.free[SMOOTHNESS] = false;
    if (start.free[SMOOTHNESS])
        held.given.smoothness =
            exp(held.best.log[SMOOTHNESS] = fmax(log(0.5), fmin(top->fit.best.log[SMOOTHNESS], log(2.5))));
    if ((start.free[ANGLE] || start.free[RATIO]) && (is_doubtful || !start.free[RANGE]))
        PASS(climb_from_each_angle(s, &held, &other));
    if (start.free[TIME_RANGE] && (is_doubtful || !(top->fisher.of[TIME_RANGE][TIME_RANGE] > 10)))
        PASS(climb_from_each_time_range(s, &held, &other));
    top->fit.report.evaluations = other.fit.report.evaluations;
    start.best = other.fit.best;
    return other.fit.report.log_likelihood > -INFINITY ? climb_from(s, start, top) : MOPLA_OK;
}

mopla_status search_find_neighbour_top(const search *s, neighbour_top *top)
{
    fitting start = *s->f, *f = &top->fit;
    search near = *s;
    near.f = &start;
    start.given.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    start.options.max_evaluations = INT64_MAX;
    const mopla_status status = search_find_start(&near);
    if (status != MOPLA_OK)
        return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
    *top = (neighbour_top){.fit = start};
    f->report.log_likelihood = -INFINITY;
    PASS(climb_from(s, start, top));
    PASS(climb_from_other_starts(s, start, top));
    top->is_clear = fit_has_many_starts(f) ? f->report.log_likelihood > -INFINITY : is_strong(s, top);
    if (!top->is_clear)
        return MOPLA_OK;
    const mopla_covariance best = fit_covariance(f, &f->best);
    bool kept = true;
    near.f = f;
    if (fit_has_many_starts(f)) {
        PASS(geo_order_for(f->geo, &best));
        PASS(search_offer(&near, f->best, INFINITY, &kept));
    }
    search_find_bounds(&near, f);
    fit_guess_basis(f, &top->fisher);
    return kept ? fit_measure_basis(f) : MOPLA_OK;
}

/* If a tenth of a standard error of nugget gains nothing, no nugget can gain much. */
static mopla_status confirm_no_nugget(search *s, double nugget_information, bool *at_top)
{
    const double before = s->f->report.log_likelihood;
    estimate e = s->f->best;
    double found;
    e.log[NUGGET] += log1p(0.1 / sqrt(nugget_information));
    PASS(search_try(s, e, -ALLOWED_ERROR / 5, &found));
    *at_top = s->f->report.log_likelihood == before;
    return MOPLA_OK;
}

/* BOBYQA then moves in standard errors. That needs a basis for all the parameters. */
static void follow_basis(search *s)
{
    const conjugate_basis *b = &s->f->basis;
    unsigned count = 0;
    s->origin = s->f->best;
    for (int p = b->first_is_scale; p < b->count; p++, count++)
        for (int k = 0; k < PARAMETERS; k++)
            s->direction[count].log[k] = b->direction[p].log[k] / sqrt(b->curvature[p]);
    s->along_directions = count == s->count;
}

mopla_status search_from_neighbour_top(search *s, const neighbour_top *top, bool *at_top)
{
    fitting *f = s->f;
    const int *on_bound = top->fit.report.on_bound;
    bool is_inside = true;
    mopla_status status;
    double found;
    for (int p = 0; p < PARAMETERS; p++)
        is_inside &= on_bound[p] == 0 || (p == NUGGET && on_bound[p] < 0);
    TRY(search_try(s, top->fit.best, INFINITY, &found));
    f->basis = top->fit.basis;
    if (f->basis.count > 0 && is_inside)
        TRY(search_by_newton_steps(s, at_top));
    *at_top &= !on_bound[NUGGET] || f->report.evaluations < f->options.max_evaluations;
    if (*at_top && on_bound[NUGGET])
        TRY(confirm_no_nugget(s, top->fisher.of[NUGGET][NUGGET], at_top));
done:
    *at_top &= status == MOPLA_OK && s->best_error <= ALLOWED_ERROR;
    follow_basis(s);
    return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}
