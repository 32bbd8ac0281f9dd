/* Fisher scoring on the neighbour likelihood (Guinness 2021). Each step goes to the top of the quadratic that
 * the gradient and the information give, within a box. The nugget steps in proportion and not in its
 * logarithm, on which the likelihood is flat near zero. */
#include "solvers/geostat/fit/search.h"

enum { MOST_STEPS = 100, MOST_HALVINGS = 8, MOST_ORDERS = 4 };
static const double least_gain = 1e-4, longest_step = 1;

typedef struct quadratic {
    double gradient[PARAMETERS], information[PARAMETERS][PARAMETERS];
    double lowest[PARAMETERS], highest[PARAMETERS]; /* the box of the step */
} quadratic;

/* As parameter p rises, `other` falls as much. */
static void set_against(quadratic *q, int p, int other)
{
    q->gradient[p] -= q->gradient[other];
    for (int k = 0; k < PARAMETERS; k++)
        q->information[p][k] -= q->information[other][k];
    for (int k = 0; k < PARAMETERS; k++)
        q->information[k][p] -= q->information[k][other];
}

static void want_slopes(const fitting *f, likelihood_slopes *slopes)
{
    *slopes = (likelihood_slopes){0};
    memcpy(slopes->wanted, f->free, sizeof f->free);
    slopes->wanted[VARIANCE] &= f->geo->most_noise > 0;
    slopes->wanted[NUGGET] |= f->free[VARIANCE] && f->given.nugget > 0;
    slopes->wanted[TIME_RANGE] |= f->free[RANGE] && f->geo->ordered_by.space.has_time;
}

/* The variance scales the whole covariance, and lessens the share of known noise. */
static void add_scale(quadratic *q, const likelihood_slopes *s, const evaluation *v, double variance)
{
    q->gradient[VARIANCE] = (v->squares / variance - v->freedom) / 2 - q->gradient[VARIANCE];
    q->information[VARIANCE][VARIANCE] += v->freedom / 2 - s->determinant[VARIANCE];
    for (int p = VARIANCE + 1; p < PARAMETERS; p++)
        q->information[p][VARIANCE] = q->information[VARIANCE][p] =
            s->determinant[p] / 2 - s->information[p][VARIANCE];
}

/* At the best, which the slopes and the evaluation are of. */
static quadratic quadratic_of(const fitting *f, const likelihood_slopes *s, const evaluation *v)
{
    const double variance = fit_covariance(f, &f->best).variance;
    quadratic q = {0};
    memcpy(q.information, s->information, sizeof q.information);
    for (int p = 0; p < PARAMETERS; p++)
        q.gradient[p] = -(s->determinant[p] + s->squares[p] / variance) / 2;
    add_scale(&q, s, v, variance);
    set_against(&q, RANGE, TIME_RANGE);
    if (!f->free[NUGGET])
        set_against(&q, VARIANCE, NUGGET);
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

/* A step may be held at its lowest or its highest, or left free, unless it has no room. */
static int ways_of(const quadratic *q, int k)
{
    return q->lowest[k] < q->highest[k] ? 3 : 1;
}

static int face_count(const quadratic *q)
{
    int count = 1;
    for (int k = 0; k < PARAMETERS; k++)
        count *= ways_of(q, k);
    return count;
}

/* The top on one face of the box, whose digits are each step's way. */
static void top_on_face(const quadratic *q, int face, double step[PARAMETERS])
{
    double rows[PARAMETERS][PARAMETERS + 1] = {{0}};
    for (int k = 0; k < PARAMETERS; face /= ways_of(q, k++)) {
        const int way = face % ways_of(q, k);
        if (way == 2)
            memcpy(rows[k], q->information[k], sizeof q->information[k]);
        else
            rows[k][k] = 1;
        rows[k][PARAMETERS] = way == 2 ? q->gradient[k] : way == 1 ? q->highest[k] : q->lowest[k];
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
    for (int face = 0; face < face_count(q); face++) {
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

static mopla_status take_step(search *s, const double step[PARAMETERS], bool *kept)
{
    const fitting *f = s->f;
    *kept = false;
    for (int halvings = 0; halvings <= MOST_HALVINGS && !*kept; halvings++) {
        estimate e = f->best;
        for (int k = 0; k < PARAMETERS; k++)
            e.log[k] += k == NUGGET ? log1p(ldexp(step[k], -halvings)) : ldexp(step[k], -halvings);
        e.log[NUGGET] = fmax(e.log[NUGGET], f->lowest.log[NUGGET]);
        PASS(search_offer(s, e, 0, kept));
    }
    return MOPLA_OK;
}

static mopla_status climb(search *s, information_matrix *fisher)
{
    fitting *f = s->f;
    bool kept;
    PASS(search_offer(s, f->best, INFINITY, &kept));
    for (int count = 0; kept && count < MOST_STEPS; count++) {
        const quadratic q = quadratic_of(f, f->slopes, &f->at_best);
        double step[PARAMETERS];
        memcpy(fisher->of, q.information, sizeof fisher->of);
        if (!(choose_step(&q, step) > least_gain))
            break;
        PASS(take_step(s, step, &kept));
    }
    return MOPLA_OK;
}

/* Which sites are nearest depends on the anisotropy and the time range, so each top gets neighbours of its
 * own. */
mopla_status search_by_scoring(search *s, information_matrix *fisher)
{
    fitting *f = s->f;
    mopla_geo *geo = f->geo;
    mopla_status status = MOPLA_OK;
    likelihood_slopes slopes;
    want_slopes(f, f->slopes = &slopes);
    geo->holds_order = true;
    for (int round = 0; round < MOST_ORDERS; round++) {
        const mopla_covariance best = fit_covariance(f, &f->best);
        if (round > 0 && geo_is_ordered_for(geo, &best))
            break;
        TRY(geo_order_for(geo, &best));
        TRY(climb(s, fisher));
        fit_put_longest_first(f);
    }
done:
    slopes_release(geo->ctx, &slopes);
    f->slopes = NULL;
    return status;
}

/* A step that gains g moves no estimate by more than sqrt(2 g) standard errors. */
mopla_status search_double_neighbours(const search *s)
{
    fitting *f = s->f;
    mopla_covariance c = fit_covariance(f, &f->best);
    likelihood_slopes slopes;
    want_slopes(f, &slopes);
    c.neighbours *= 2;
    const mopla_status status = geo_differentiate(f->geo, &c, &slopes);
    if (status == MOPLA_OK) {
        const evaluation v = evaluation_of(f->geo, &c);
        const quadratic q = quadratic_of(f, &slopes, &v);
        double step[PARAMETERS];
        f->report.doubling_change = log_likelihood_of(v, c.variance) - f->report.log_likelihood;
        f->report.doubling_shift = sqrt(2 * choose_step(&q, step));
    }
    slopes_release(f->geo->ctx, &slopes);
    return status == MOPLA_NOT_DEFINITE ? MOPLA_OK : status;
}
