/* Filling the table. With t = nu e^u in K_nu's integral, the Matern correlation is a mixture of Gaussians,
 *
 *     nu^nu e^-nu / Gamma(nu) * integral of exp(-nu (e^u - 1 - u)) exp(-s e^-u / (4 nu)) du,
 *
 * in which nothing overflows. The trapezoid rule gives it to the last bit in a few hundred terms. */
#include "solvers/geostat/model/correlation.h"

#include "core/memory.h"
#include "core/parallel.h"

enum { MAX_GAUSSIANS = 512, LOG_NEGLIGIBLE = -50 };

typedef struct mixture {
    int terms;
    double weight[MAX_GAUSSIANS], rate[MAX_GAUSSIANS]; /* rates rise */
    double *table;
    double to_monomials[COEFFICIENTS][COEFFICIENTS]; /* from the values at the nodes */
    double node[COEFFICIENTS];
} mixture;

/* nu^nu e^-nu / Gamma(nu), by Stirling's series where its parts would overflow. */
static double normaliser(double nu)
{
    if (nu < 100)
        return pow(nu, nu) * exp(-nu) / tgamma(nu);
    return sqrt(nu / (2 * M_PI)) * exp(-(1.0 / 12 - (1.0 / 360 - 1 / (1260 * nu * nu)) / (nu * nu)) / nu);
}

static double log_weight(double nu, double u)
{
    return -nu * (expm1(u) - u);
}

static void mix_matern(double nu, mixture *m)
{
    const double step = fmin(0.2, 0.5 / sqrt(nu)), scale = step * normaliser(nu);
    const double origin = nu < 1 ? -log(nu) : 0; /* near where the weights start to fall fast */
    int k = 0;
    while (log_weight(nu, origin + k * step) > LOG_NEGLIGIBLE)
        k++;
    for (m->terms = 0; m->terms < MAX_GAUSSIANS; m->terms++, k--) {
        const double u = origin + k * step;
        m->weight[m->terms] = scale * exp(log_weight(nu, u));
        m->rate[m->terms] = exp(-u) / (4 * nu);
        if ((u < 0 && log_weight(nu, u) < LOG_NEGLIGIBLE) ||
            ldexp(m->rate[m->terms], FIRST_OCTAVE) > -LOG_NEGLIGIBLE)
            break;
    }
}

static double mixture_at(const mixture *m, double s)
{
    double sum = 0, lost = 0;
    for (int k = 0; k < m->terms && (k == 0 || s * m->rate[k] < -LOG_NEGLIGIBLE); k++) {
        const double exponent = s * m->rate[k];
        const double term = m->weight[k] * (exponent < 0x1p-27 ? 1 - exponent : exp(-exponent)) - lost,
                     next = sum + term;
        lost = (next - sum) - term; /* Kahan's summation */
        sum = next;
    }
    return sum;
}

double correlation_on_host(mopla_kernel kernel, double smoothness, double s)
{
    mixture m = {.terms = 1, .weight = {1}, .rate = {1}};
    if (kernel == MOPLA_KERNEL_MATERN)
        mix_matern(smoothness, &m);
    return s > 0 ? mixture_at(&m, s) : 1;
}

/* Interpolation at Chebyshev nodes, as a matrix. T_k follows from 2 t T_(k-1) - T_(k-2). */
static void prepare_interpolation(mixture *m)
{
    double T[COEFFICIENTS][COEFFICIENTS] = {{1}, {0, 1}};
    for (int k = 2; k < COEFFICIENTS; k++)
        for (int power = 0; power <= k; power++)
            T[k][power] = (power > 0 ? 2 * T[k - 1][power - 1] : 0) - T[k - 2][power];
    memset(m->to_monomials, 0, sizeof m->to_monomials);
    for (int i = 0; i < COEFFICIENTS; i++) {
        const double angle = M_PI * (i + 0.5) / COEFFICIENTS;
        m->node[i] = cos(angle);
        for (int k = 0; k < COEFFICIENTS; k++)
            for (int power = 0; power <= k; power++)
                m->to_monomials[power][i] += (k > 0 ? 2 : 1) * cos(k * angle) / COEFFICIENTS * T[k][power];
    }
}

/* s at place t, from -1 to 1, of a piece. */
static double piece_point(int64_t piece, double t)
{
    return ldexp(1 + ((double)(piece % PIECES) + (t + 1) / 2) / PIECES, (int)(piece / PIECES) + FIRST_OCTAVE);
}

/* Only the departure from one node's value is interpolated, so the matrix's rounding does not show. */
static void fit_pieces(const void *data, parallel_task *task)
{
    const mixture *m = data;
    for (int64_t piece = task->begin; piece < task->end; piece++) {
        double *a = m->table + piece * COEFFICIENTS, level = mixture_at(m, piece_point(piece, m->node[0]));
        memset(a, 0, COEFFICIENTS * sizeof *a);
        for (int i = 1; i < COEFFICIENTS; i++) {
            const double departure = mixture_at(m, piece_point(piece, m->node[i])) - level;
            for (int power = 0; power < COEFFICIENTS; power++)
                a[power] += m->to_monomials[power][i] * departure;
        }
        a[0] += level;
    }
}

static bool is_for(const correlation *c, mopla_kernel kernel, double smoothness)
{
    return c->table && c->kernel == kernel && (kernel != MOPLA_KERNEL_MATERN || c->smoothness == smoothness);
}

/* Leaves the table on the host. It has `pieces` pieces, or if that is 0 as many as matter. */
static mopla_status tabulate(mopla_context *ctx, mopla_kernel kernel, double smoothness, int64_t pieces,
                             correlation *c)
{
    const bool matern = kernel == MOPLA_KERNEL_MATERN;
    const double nu = matern ? smoothness : 1;
    device_release(ctx, c->table);
    /* From 0.95 up, the correlation before the table is 1 to the last bit. */
    *c = (correlation){.pieces = pieces,
                       .kernel = kernel,
                       .smoothness = nu,
                       .cusp = nu < 0.95 ? tgamma(1 - nu) / tgamma(1 + nu) / pow(4, nu) : 0};
    mixture m = {.terms = 1, .weight = {1}, .rate = {1}};
    if (matern)
        mix_matern(nu, &m);
    prepare_interpolation(&m);
    while (pieces == 0 && c->pieces < OCTAVES * PIECES && mixture_at(&m, piece_point(c->pieces, -1)) > 1e-22)
        c->pieces += PIECES;
    PASS(HOST_NEW(ctx, c->pieces * COEFFICIENTS, &c->table));
    m.table = c->table;
    parallel_for(ctx, c->pieces, PIECES, fit_pieces, &m);
    return MOPLA_OK;
}

mopla_status correlation_update(mopla_context *ctx, mopla_kernel kernel, double smoothness, correlation *c)
{
    if (is_for(c, kernel, smoothness))
        return MOPLA_OK;
    PASS(tabulate(ctx, kernel, smoothness, 0, c));
    return MOVE_TO_DEVICE(ctx, c->pieces * COEFFICIENTS, &c->table);
}

/* By a difference, which errs by about 1e-4 of itself. `at` is the correlation's table, on the host. */
static mopla_status differentiate_by_smoothness(mopla_context *ctx, const correlation *at, correlation *slope)
{
    const double step = 1e-4;
    PASS(tabulate(ctx, at->kernel, at->smoothness * exp(step), at->pieces, slope));
    slope->smoothness = at->smoothness;
    for (int64_t k = 0; k < at->pieces * COEFFICIENTS; k++)
        slope->table[k] = (slope->table[k] - at->table[k]) / step;
    return MOVE_TO_DEVICE(ctx, at->pieces * COEFFICIENTS, &slope->table);
}

/* The derivative is -2 s dC/ds, and in piece p of an octave s d/ds is (2 PIECES + 2 p + 1 + t) d/dt. */
static void differentiate_by_range(const correlation *c)
{
    for (int64_t piece = 0; piece < c->pieces; piece++) {
        double *a = c->table + piece * COEFFICIENTS;
        const double centre = (double)(2 * PIECES + 2 * (piece % PIECES) + 1);
        for (int power = 0; power < COEFFICIENTS; power++)
            a[power] = -2 * (power * a[power] +
                             (power + 1 < COEFFICIENTS ? centre * (power + 1) * a[power + 1] : 0));
    }
}

mopla_status correlation_update_slopes(mopla_context *ctx, mopla_kernel kernel, double smoothness,
                                       correlation *by_range, correlation *by_smoothness)
{
    if (is_for(by_range, kernel, smoothness) && (!by_smoothness || is_for(by_smoothness, kernel, smoothness)))
        return MOPLA_OK;
    PASS(tabulate(ctx, kernel, smoothness, 0, by_range));
    const mopla_status status =
        by_smoothness ? differentiate_by_smoothness(ctx, by_range, by_smoothness) : MOPLA_OK;
    differentiate_by_range(by_range);
    PASS(MOVE_TO_DEVICE(ctx, by_range->pieces * COEFFICIENTS, &by_range->table));
    return status;
}
