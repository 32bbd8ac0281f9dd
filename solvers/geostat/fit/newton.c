/* Newton steps on the exact likelihood, from central differences along directions that are known to be nearly
 * conjugate. A step takes two evaluations for each parameter but the scale, and one more. */
#include "solvers/geostat/fit/search.h"

enum { MOST_NEWTON_STEPS = 4 };

/* The exact curvature may be this many times the basis's, or this many times less. */
static const double most_disagreement = 2;

/* The longest step that is trusted, in any logarithm. */
static const double longest_step = 0.5;

/* Measure the slope and the curvature at f->best along each direction of the basis, which gets those
 * curvatures. Set the top that they foretell, and its gain; the gain is NaN if they are too far from the
 * basis's own to be trusted. */
static mopla_status foretell_top(fitting *f, estimate *top, double *gain)
{
    conjugate_basis *b = &f->basis;
    *top = f->best;
    *gain = 0;
    for (int p = b->first_is_scale; p < b->count; p++) {
        double *direction = b->direction[p].log, rises[2];
        estimate ends[2] = {f->best, f->best};
        basis_stretch(b, p, b->curvature[p], fit_step_curvature(f));
        for (int side = 0; side < 2; side++) {
            evaluation v;
            for (int k = 0; k < PARAMETERS; k++)
                ends[side].log[k] += (side ? 1 : -1) * direction[k];
            const mopla_status status = fit_evaluate(f, &ends[side], &v);
            PASS(status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status);
            rises[side] =
                status == MOPLA_OK ? fit_profile(f, &ends[side], &v) - f->report.log_likelihood : NAN;
        }
        const double slope = (rises[1] - rises[0]) / 2, curvature = -rises[0] - rises[1];
        if (!(curvature < most_disagreement * b->curvature[p] &&
              curvature * most_disagreement > b->curvature[p])) {
            *gain = NAN;
            return MOPLA_OK;
        }
        b->curvature[p] = curvature;
        direction[VARIANCE] = (ends[1].log[VARIANCE] - ends[0].log[VARIANCE]) / 2;
        for (int k = 0; k < PARAMETERS; k++)
            top->log[k] += slope / curvature * direction[k];
        *gain += slope * slope / curvature / 2;
    }
    for (int k = f->profiled; k < PARAMETERS; k++)
        if (f->free[k] && (fabs(top->log[k] - f->best.log[k]) > longest_step ||
                           top->log[k] < f->lowest.log[k] || top->log[k] > f->highest.log[k]))
            *gain = NAN;
    return MOPLA_OK;
}

/* A step ends the search if it gains little, and gains what was foretold. What the basis has wrong then
 * leaves far less. */
mopla_status search_by_newton_steps(search *s, bool *at_top)
{
    fitting *f = s->f;
    for (int step = 0; step < MOST_NEWTON_STEPS && !*at_top; step++) {
        const double before = f->report.log_likelihood, noise = ALLOWED_ERROR + 2 * f->noise;
        double gain, found;
        estimate top;
        if (f->noise > TOLERABLE_NOISE ||
            f->report.evaluations + 2 * (f->basis.count - f->basis.first_is_scale) >=
                f->options.max_evaluations)
            break;
        PASS(foretell_top(f, &top, &gain));
        if (isnan(gain))
            break;
        const mopla_status status = search_try(s, top, f->noise, &found);
        if (status != MOPLA_OK)
            return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
        *at_top = gain < 1 && fabs(found - before - gain) <= noise + gain / 20;
        if (found < before)
            break;
    }
    return MOPLA_OK;
}
