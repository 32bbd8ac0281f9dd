/* Newton steps on the exact likelihood, from central differences along directions that are known to be nearly
 * conjugate. A step takes two evaluations for each parameter but the scale, and one more. */
#include "solvers/geostat/fit/search.h"

enum { MOST_NEWTON_STEPS = 4 };

/* The exact curvature may be this many times the basis's, or this many times less. */
static const double most_disagreement = 2;

/* In any logarithm: the longest step that is trusted, and one over which the curvature hardly changes. */
static const double longest_step = 0.5, short_step = 0.1;

static const double little_gain = 1;

/* Measure the slope and the curvature at f->best along direction p of the basis, which gets that curvature.
 * The slope is NaN if the curvature is too far from the basis's own to be trusted. */
static mopla_status measure_direction(fitting *f, int p, double disagreement, double *slope)
{
    conjugate_basis *b = &f->basis;
    double *direction = b->direction[p].log, rises[2];
    estimate ends[2] = {f->best, f->best};
    basis_stretch(b, p, b->curvature[p], fit_step_curvature(f));
    for (int side = 0; side < 2; side++) {
        evaluation v;
        for (int k = 0; k < PARAMETERS; k++)
            ends[side].log[k] += (side ? 1 : -1) * direction[k];
        const mopla_status status = fit_evaluate(f, &ends[side], &v);
        PASS(status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status);
        rises[side] = status == MOPLA_OK ? fit_profile(f, &ends[side], &v) - f->report.log_likelihood : NAN;
    }
    const double curvature = -rises[0] - rises[1];
    *slope = NAN;
    if (curvature < disagreement * b->curvature[p] && curvature * disagreement > b->curvature[p]) {
        *slope = (rises[1] - rises[0]) / 2;
        b->curvature[p] = curvature;
        direction[VARIANCE] = (ends[1].log[VARIANCE] - ends[0].log[VARIANCE]) / 2;
    }
    return MOPLA_OK;
}

/* Set the top that the directions foretell, the multiple of each that leads there, and the gain. That is NaN
 * if one of them is not trusted. */
static mopla_status foretell_top(fitting *f, double disagreement, estimate *top, double moves[PARAMETERS],
                                 double *gain)
{
    const conjugate_basis *b = &f->basis;
    *top = f->best;
    *gain = 0;
    for (int p = b->first_is_scale; p < b->count && !isnan(*gain); p++) {
        double slope;
        PASS(measure_direction(f, p, disagreement, &slope));
        moves[p] = slope / b->curvature[p];
        for (int k = 0; k < PARAMETERS; k++)
            top->log[k] += moves[p] * b->direction[p].log[k];
        *gain += slope * moves[p] / 2;
    }
    return MOPLA_OK;
}

/* Standard errors need the curvatures at the top, so those along which the last step was long are measured
 * again. */
static mopla_status measure_again(fitting *f, const double moves[PARAMETERS])
{
    for (int p = f->basis.first_is_scale; p < f->basis.count; p++) {
        double length = 0, slope;
        for (int k = f->profiled; k < PARAMETERS; k++)
            length = fmax(length, fabs(moves[p] * f->basis.direction[p].log[k]));
        if (length > short_step)
            PASS(measure_direction(f, p, INFINITY, &slope));
    }
    return MOPLA_OK;
}

/* The most that a logarithm changes from the best to `top`; infinite if that is out of bounds. */
static double step_length(const fitting *f, const estimate *top)
{
    double length = 0;
    for (int k = f->profiled; k < PARAMETERS; k++) {
        if (!f->free[k])
            continue;
        if (top->log[k] < f->lowest.log[k] || top->log[k] > f->highest.log[k])
            return INFINITY;
        length = fmax(length, fabs(top->log[k] - f->best.log[k]));
    }
    return length;
}

/* A whole step ends the search if it gains little, and gains what was foretold. What the basis has wrong then
 * leaves far less.
 *
 * A long step that gains little runs along a flat ridge, as that of a range beyond the sites' span. It is
 * shortened, and the curvature there may go as the square of the parameter. */
mopla_status search_by_newton_steps(search *s, bool *at_top)
{
    fitting *f = s->f;
    double disagreement = most_disagreement;
    for (int step = 0; step < MOST_NEWTON_STEPS && !*at_top; step++) {
        const double before = f->report.log_likelihood, noise = ALLOWED_ERROR + 2 * f->noise;
        double moves[PARAMETERS] = {0}, gain, found;
        estimate top;
        if (f->noise > TOLERABLE_NOISE ||
            f->report.evaluations + 2 * (f->basis.count - f->basis.first_is_scale) >=
                f->options.max_evaluations)
            break;
        PASS(foretell_top(f, disagreement, &top, moves, &gain));
        const double length = step_length(f, &top), share = fmin(1, longest_step / length);
        if (isnan(gain) || isinf(length) || (share < 1 && gain >= little_gain))
            break;
        for (int k = 0; k < PARAMETERS; k++)
            top.log[k] -= (1 - share) * (top.log[k] - f->best.log[k]);
        disagreement = most_disagreement * (gain < little_gain ? exp(2 * share * length) : 1);
        const mopla_status status = search_try(s, top, f->noise, &found);
        if (status != MOPLA_OK)
            return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
        *at_top = share == 1 && gain < little_gain && fabs(found - before - gain) <= noise + gain / 20;
        if (*at_top && f->options.standard_errors)
            return measure_again(f, moves);
        if (found < before)
            break;
    }
    return MOPLA_OK;
}
