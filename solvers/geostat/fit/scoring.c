/* Fisher scoring on the neighbour likelihood (Guinness 2021). Each step goes to the top of the quadratic that
 * the gradient and the information give, within a box. The nugget steps in proportion and not in its
 * logarithm, on which the likelihood is flat near zero. */
#include "solvers/geostat/fit/fit.h"

enum { MOST_STEPS = 100, MOST_HALVINGS = 8 };
static const double least_gain = 1e-4, longest_step = 1;

typedef struct quadratic {
    double gradient[PARAMETERS], information[PARAMETERS][PARAMETERS];
    double lowest[PARAMETERS], highest[PARAMETERS]; /* the box of the step */
} quadratic;

/* A nugget that is given falls, beside the variance, as the variance rises. */
static void hold_nugget(quadratic *q)
{
    q->gradient[VARIANCE] -= q->gradient[NUGGET];
    for (int k = 0; k < PARAMETERS; k++)
        q->information[VARIANCE][k] -= q->information[NUGGET][k];
    for (int k = 0; k < PARAMETERS; k++)
        q->information[k][VARIANCE] -= q->information[k][NUGGET];
}

/* At the best, which the last evaluation was of. */
static quadratic quadratic_of(const fitting *f)
{
    const neighbour_sums *s = &f->sums;
    const double n = (double)f->geo->n, variance = fit_covariance(f, &f->best).variance;
    quadratic q = {.gradient = {(s->squares / variance - n) / 2}, .information = {{n / 2}}};
    for (int by = 0; by < SLOPES; by++) {
        q.gradient[RANGE + by] = -(s->determinant_slopes[by] + s->squares_slopes[by] / variance) / 2;
        q.information[VARIANCE][RANGE + by] = q.information[RANGE + by][VARIANCE] =
            s->determinant_slopes[by] / 2;
        memcpy(&q.information[RANGE + by][RANGE], s->information[by], sizeof s->information[by]);
    }
    if (!f->free[NUGGET])
        hold_nugget(&q);
    for (int k = 0; k < PARAMETERS; k++) {
        const double down = f->lowest.log[k] - f->best.log[k], up = f->highest.log[k] - f->best.log[k];
        if (!f->free[k])
            continue;
        const bool is_scale = k == VARIANCE && f->profiled;
        q.lowest[k] = is_scale ? -1e3 : k == NUGGET ? expm1(down) : fmax(down, -longest_step);
        q.highest[k] = is_scale      ? 1e3
                       : k == NUGGET ? fmin(expm1(up), 3 + 0.01 / exp(f->best.log[k]))
                                     : fmin(up, longest_step);
    }
    return q;
}

static double gain_of(const quadratic *q, const double step[PARAMETERS])
{
    double gain = 0;
    for (int k = 0; k < PARAMETERS; k++)
        gain += step[k] * (q->gradient[k] - host_dot(PARAMETERS, q->information[k], step) / 2);
    return gain;
}

/* The top on one face of the box. Digit k of `face`, in base 3, holds step k at its lowest or its highest, or
 * leaves it free. */
static void top_on_face(const quadratic *q, int face, double step[PARAMETERS])
{
    double rows[PARAMETERS][PARAMETERS + 1] = {{0}};
    for (int k = 0; k < PARAMETERS; k++, face /= 3) {
        if (face % 3 == 2)
            memcpy(rows[k], q->information[k], sizeof q->information[k]);
        else
            rows[k][k] = 1;
        rows[k][PARAMETERS] = face % 3 == 2 ? q->gradient[k] : face % 3 ? q->highest[k] : q->lowest[k];
    }
    for (int k = 0; k < PARAMETERS; k++)
        for (int other = 0; other < PARAMETERS; other++) {
            const double factor = other == k ? 0 : rows[other][k] / rows[k][k];
            for (int col = k; col <= PARAMETERS; col++)
                rows[other][col] -= factor * rows[k][col];
        }
    for (int k = 0; k < PARAMETERS; k++)
        step[k] = rows[k][PARAMETERS] / rows[k][k];
}

/* There are few enough faces to try them all. Returns the gain. */
static double choose_step(const quadratic *q, double best[PARAMETERS])
{
    double most = 0;
    memset(best, 0, PARAMETERS * sizeof *best);
    for (int face = 0; face < (int)pow(3, PARAMETERS); face++) {
        double step[PARAMETERS];
        bool is_inside = true;
        top_on_face(q, face, step);
        for (int k = 0; k < PARAMETERS; k++)
            is_inside &= step[k] >= q->lowest[k] && step[k] <= q->highest[k];
        if (is_inside && gain_of(q, step) > most) {
            most = gain_of(q, step);
            memcpy(best, step, sizeof step);
        }
    }
    return most;
}

/* Evaluate, and keep it if it is the best. A singular covariance is not. */
static mopla_status try_neighbours(fitting *f, estimate e, bool *kept)
{
    evaluation v;
    const mopla_status status = fit_evaluate(f, &e, &v);
    *kept = false;
    if (status != MOPLA_OK)
        return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
    const double found = fit_profile(f, &e, &v);
    if ((*kept = found >= f->report.log_likelihood)) {
        f->best = e;
        f->at_best = v;
        f->report.log_likelihood = found;
    }
    return MOPLA_OK;
}

static mopla_status take_step(fitting *f, const double step[PARAMETERS], bool *kept)
{
    *kept = false;
    for (int halvings = 0; halvings <= MOST_HALVINGS && !*kept; halvings++) {
        estimate e = f->best;
        for (int k = 0; k < PARAMETERS; k++)
            e.log[k] += k == NUGGET ? log1p(ldexp(step[k], -halvings)) : ldexp(step[k], -halvings);
        e.log[NUGGET] = fmax(e.log[NUGGET], f->lowest.log[NUGGET]);
        PASS(try_neighbours(f, e, kept));
    }
    return MOPLA_OK;
}

/* A field of short range looks like noise from a long one, so ranges are first tried down to the sites'
 * spacing. */
mopla_status fit_by_scoring(fitting *f, double *nugget_information)
{
    const double shortest = f->free[RANGE] ? log_spacing(f->geo->n, f->geo->places) - 1 : INFINITY;
    estimate e = f->best;
    bool kept;
    do {
        PASS(try_neighbours(f, e, &kept));
        e.log[RANGE] -= log(4);
    } while (e.log[RANGE] >= shortest);
    f->slopes = f->free[SMOOTHNESS] ? ALL_SLOPES : SLOPES_BUT_SMOOTHNESS;
    f->report.log_likelihood = -INFINITY;
    PASS(try_neighbours(f, f->best, &kept));
    for (int count = 0; kept && count < MOST_STEPS; count++) {
        const quadratic q = quadratic_of(f);
        double step[PARAMETERS];
        *nugget_information = q.information[NUGGET][NUGGET];
        if (!(choose_step(&q, step) > least_gain))
            break;
        PASS(take_step(f, step, &kept));
    }
    f->slopes = NO_SLOPES;
    return MOPLA_OK;
}
