/* The start of a fit to many sites, on the neighbour likelihood. */
#include "solvers/geostat/fit/search.h"

enum { NEIGHBOURS = 30 };

/* A field that gains less log-likelihood than this over pure noise may have several peaks of much the same
 * height. */
static const double clear_gain = 100;

/* Fit a copy of the fitting to the neighbour likelihood, with its basis. */
static mopla_status fit_neighbours(const search *s, fitting *near, double *nugget_information)
{
    const mopla_geo *geo = near->geo;
    const neighbour_data data = geo_neighbour_data(geo);
    mopla_status status;
    neighbour_model model;
    near->neighbours = &model;
    TRY(neighbours_create(geo->ctx, &data, NEIGHBOURS, &model));
    TRY(fit_by_scoring(near, nugget_information));
    search_find_bounds(s, near);
    if (near->report.log_likelihood > -INFINITY)
        TRY(fit_measure_basis(near));
done:
    neighbours_release(&model);
    near->neighbours = NULL;
    return status;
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

mopla_status search_from_neighbours(search *s, bool *at_top)
{
    fitting *f = s->f, near = *f;
    const int *on_bound = near.report.on_bound;
    double nugget_information = NAN, found;
    PASS(fit_neighbours(s, &near, &nugget_information));
    const double n = (double)f->geo->n, variance = f->geo->scatter * f->geo->scatter;
    if (!(near.report.log_likelihood > log_likelihood_of(f->geo->n, 0, n * variance, variance) + clear_gain))
        return MOPLA_OK;
    mopla_status status;
    TRY(search_try(s, near.best, INFINITY, &found));
    f->basis = near.basis;
    if (f->basis.count > 0 && !on_bound[VARIANCE] && !on_bound[RANGE] && !on_bound[SMOOTHNESS] &&
        on_bound[NUGGET] <= 0)
        TRY(search_by_newton_steps(s, at_top));
    *at_top &= !on_bound[NUGGET] || f->report.evaluations < f->options.max_evaluations;
    if (*at_top && on_bound[NUGGET])
        TRY(confirm_no_nugget(s, nugget_information, at_top));
done:
    *at_top &= status == MOPLA_OK && s->best_error <= ALLOWED_ERROR;
    follow_basis(s);
    return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}
