/* The top of the neighbour likelihood, and the Newton steps from it with which most fits end. */
#include "solvers/geostat/fit/search.h"

/* A field that gains less log-likelihood than this over pure noise may have several peaks of much the same
 * height. */
static const double clear_gain = 100;

static double pure_noise_likelihood(const fitting *f)
{
    const mopla_geo *geo = f->geo;
    const evaluation v = {f->at_best.freedom, f->given.reml ? geo->design_log_determinant : 0,
                          (double)geo->n * geo->scatter * geo->scatter};
    return log_likelihood_of(v, v.squares / v.freedom);
}

mopla_status search_find_neighbour_top(const search *s, neighbour_top *top)
{
    fitting *f = &top->fit;
    search near = *s;
    *top = (neighbour_top){.fit = *s->f};
    near.f = f;
    f->given.likelihood = MOPLA_LIKELIHOOD_NEIGHBOURS;
    f->options.max_evaluations = INT64_MAX;
    const mopla_status status = search_find_start(&near);
    if (status != MOPLA_OK)
        return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
    PASS(search_by_scoring(&near, &top->fisher));
    search_find_bounds(&near, f);
    fit_guess_basis(f, &top->fisher);
    top->is_clear = f->report.log_likelihood > pure_noise_likelihood(f) + clear_gain;
    return top->is_clear ? fit_measure_basis(f) : MOPLA_OK;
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
