#include "tests/solvers/geostat/reference.h"

typedef long double real;

static real covariance_between(const mopla_covariance *c, const mopla_sites *a, int64_t i,
                               const mopla_sites *b, int64_t j)
{
    const real angle = c->angle * acosl(-1) / 180, ratio = c->ratio > 0 ? c->ratio : 1;
    real d[3] = {0};
    for (int axis = 0; axis < a->dimensions; axis++)
        d[axis] =
            ((real)a->coordinates[i * a->dimensions + axis] - b->coordinates[j * a->dimensions + axis]) /
            c->range;
    const real along = d[0] * cosl(angle) + d[1] * sinl(angle),
               across = ratio * (d[1] * cosl(angle) - d[0] * sinl(angle)),
               time = a->times ? ((real)a->times[i] - b->times[j]) / c->time_range : 0,
               x = sqrtl(along * along + across * across + d[2] * d[2] + time * time);
    if (c->kernel == MOPLA_KERNEL_SQUARED_EXPONENTIAL)
        return c->variance * expl(-x * x);
    return c->variance * (1 + (c->smoothness > 1 ? x : 0) + (c->smoothness > 2 ? x * x / 3 : 0)) * expl(-x);
}

static real dot(int64_t n, const real *x, const real *y)
{
    real sum = 0;
    for (int64_t i = 0; i < n; i++)
        sum += x[i] * y[i];
    return sum;
}

/* x = L^-1 x, for the first `count` rows of an L of order n, by rows. */
static void forward(int64_t n, const real *L, int64_t count, real *x)
{
    for (int64_t i = 0; i < count; i++)
        x[i] = (x[i] - dot(i, L + i * n, x)) / L[i * n + i];
}

/* In place. Returns the log-determinant. */
static real factor(int64_t n, real *L)
{
    real log_determinant = 0;
    for (int64_t i = 0; i < n; i++) {
        real *row = L + i * n;
        forward(n, L, i, row);
        row[i] = sqrtl(row[i] - dot(i, row, row));
        log_determinant += 2 * logl(row[i]);
    }
    return log_determinant;
}

static int64_t position_terms(const field_problem *p)
{
    return p->mean == MOPLA_MEAN_ZERO ? 0 : p->mean == MOPLA_MEAN_CONSTANT ? 1 : 1 + p->sites.dimensions;
}

static real term_at(const field_problem *p, const mopla_sites *sites, int64_t i, int64_t k)
{
    if (k >= position_terms(p))
        return sites->covariates[i * sites->covariate_count + k - position_terms(p)];
    return k == 0 ? 1 : sites->coordinates[i * sites->dimensions + k - 1];
}

/* With C = L L', X = L^-1 times the terms and X' X = G G'; y becomes the whitened residual. */
typedef struct solved_field {
    int64_t n, terms;
    real *L, *X, *G, *y, *shares; /* G^-1 X' y */
    real log_determinant;
} solved_field;

static solved_field solve_field(const field_problem *p)
{
    const int64_t n = p->sites.count, terms = position_terms(p) + p->sites.covariate_count;
    real *L = scratch(n * (n + terms + 1) + terms * (terms + 1), sizeof *L), *X = L + n * n,
         *y = X + n * terms, *G = y + n, *shares = G + terms * terms;
    for (int64_t i = 0; i < n; i++) {
        for (int64_t j = 0; j <= i; j++)
            L[i * n + j] = covariance_between(&p->c, &p->sites, i, &p->sites, j);
        L[i * n + i] += (real)p->c.nugget + (p->sites.noise ? p->sites.noise[i] : 0);
        for (int64_t k = 0; k < terms; k++)
            X[k * n + i] = term_at(p, &p->sites, i, k);
        y[i] = p->values[i];
    }
    const real log_determinant = factor(n, L);
    for (int64_t k = 0; k <= terms; k++)
        forward(n, L, n, X + k * n);
    for (int64_t k = 0; k < terms; k++) {
        for (int64_t j = 0; j <= k; j++)
            G[k * terms + j] = dot(n, X + k * n, X + j * n);
        shares[k] = dot(n, X + k * n, y);
    }
    const real of_mean = factor(terms, G);
    forward(terms, G, terms, shares);
    return (solved_field){n, terms, L, X, G, y, shares, log_determinant + (p->c.reml ? of_mean : 0)};
}

field_answer reference_answer(const field_problem *p)
{
    const solved_field s = solve_field(p);
    const int64_t n = s.n, m = p->targets.count;
    const real squares = dot(n, s.y, s.y) - dot(s.terms, s.shares, s.shares);
    const field_answer answer = {(double)(-((real)(n - (p->c.reml ? s.terms : 0)) * logl(2 * acosl(-1)) +
                                            s.log_determinant + squares) /
                                          2),
                                 filled(m, 0), filled(m, 0)};
    real *v = scratch(n + s.terms, sizeof *v), *left = v + n;
    for (int64_t t = 0; t < m; t++) {
        for (int64_t i = 0; i < n; i++)
            v[i] = covariance_between(&p->c, &p->sites, i, &p->targets, t);
        forward(n, s.L, n, v);
        for (int64_t k = 0; k < s.terms; k++)
            left[k] = term_at(p, &p->targets, t, k) - dot(n, s.X + k * n, v);
        forward(s.terms, s.G, s.terms, left);
        answer.means[t] = (double)(dot(n, v, s.y) + dot(s.terms, left, s.shares));
        answer.variances[t] = (double)(p->c.variance - dot(n, v, v) + dot(s.terms, left, left));
    }
    return answer;
}

static double worse(double worst, double error)
{
    return isnan(error) ? INFINITY : fmax(worst, fabs(error));
}

field_errors errors_against(const field_answer *reference, const field_answer *found, int64_t targets)
{
    field_errors e = {.log_likelihood = worse(0, found->log_likelihood - reference->log_likelihood)};
    for (int64_t t = 0; t < targets; t++) {
        e.means = worse(e.means, (found->means[t] - reference->means[t]) / sqrt(reference->variances[t]));
        e.variances = worse(e.variances, found->variances[t] / reference->variances[t] - 1);
    }
    return e;
}

mopla_sites random_sites(int64_t n, int dimensions)
{
    double *coordinates = random_values(n * dimensions);
    for (int64_t k = 0; k < n * dimensions; k++)
        coordinates[k] = (coordinates[k] + 1) / 2;
    return mopla_sites_from(n, dimensions, coordinates);
}

field_problem drawn_field(int64_t n, int64_t targets, mopla_covariance c)
{
    const mopla_cholesky_options exact = factoring_at(0, 0);
    const mopla_sites sites = random_sites(n, 2);
    double *values = filled(n, 0);
    OK(mopla_geo_simulate(ctx, &sites, &c, &exact, 1, 1, values));
    return (field_problem){sites, random_sites(targets, 2), values, MOPLA_MEAN_CONSTANT, c};
}

field_problem field_with(int features, int64_t n, int64_t targets)
{
    const mopla_cholesky_options exact = factoring_at(0, 0);
    double *values = filled(n, 0), *noise = random_values(n);
    field_problem p = {random_sites(n, 2), random_sites(targets, 2), values, MOPLA_MEAN_LINEAR,
                       matern(2, 0.2, 1.5, 0.05)};
    p.c.reml = features & REML;
    if (features & ANISOTROPY) {
        p.c.ratio = 3;
        p.c.angle = 125;
    }
    if (features & TIMES) {
        p.sites.times = random_values(n);
        p.targets.times = random_values(targets);
        p.c.time_range = 1.5;
    }
    for (int64_t i = 0; i < n; i++)
        noise[i] = fmax(noise[i], 0) / 2;
    p.sites.noise = features & KNOWN_NOISE ? noise : NULL;
    OK(mopla_geo_simulate(ctx, &p.sites, &p.c, &exact, 1, 1, values));
    return p;
}

field_answer answer_with(const field_problem *p, const mopla_cholesky_options *options)
{
    field_answer answer = {NAN, filled(p->targets.count, NAN), filled(p->targets.count, NAN)};
    mopla_geo *geo;
    OK(mopla_geo_create(ctx, &p->sites, p->values, p->mean, options, &geo));
    OK(mopla_geo_predict(keep_geo(geo), &p->c, &p->targets, answer.means, answer.variances));
    OK(mopla_geo_create(ctx, &p->sites, p->values, p->mean, options, &geo));
    answer.log_likelihood = likelihood_of(keep_geo(geo), p->c).log_likelihood;
    return answer;
}
