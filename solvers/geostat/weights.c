/* The weights solve C a + X beta = y and X' a = 0, with a = L'^-1 e. A rounded factor's solution is refined
 * against C itself. Two steps make the last one small enough to bound what is left, even for means whose
 * variances are not wanted and so not known. */
#include "core/memory.h"
#include "solvers/geostat/geo.h"

enum { REFINEMENTS = 2 };

static double *column_of(const mopla_geo *geo, const kriging_weights *w, int64_t column)
{
    return w->residuals + column * geo->n;
}

static void regress_columns(const mopla_geo *geo, const kriging_weights *w, int64_t first, int64_t count)
{
    for (int64_t column = first; column < first + count; column++)
        regression_solve(&geo->whitened, column_of(geo, w, column), w->coefficients + column * geo->terms);
}

/* a, for each given column. */
static mopla_status solve_for_weights(const mopla_geo *geo, const kriging_weights *w, double *a)
{
    memcpy(a, w->residuals, (size_t)(geo->n * w->count) * sizeof *a);
    PASS(columns_solve(geo->factor, true, w->count, a));
    for (int64_t column = 0; column < w->count; column++)
        w->sizes[column] = sqrt(host_dot(geo->n, a + column * geo->n, a + column * geo->n));
    return MOPLA_OK;
}

/* The `riders` columns that follow the corrections are multiplied by C too, which is made only once. */
static mopla_status refine(const mopla_geo *geo, const double *values, const kriging_weights *w,
                           int64_t riders)
{
    const int64_t n = geo->n;
    double *step = column_of(geo, w, w->corrections);
    PASS(solve_for_weights(geo, w, step));
    PASS(columns_apply(&geo->A->base, w->count + riders, step));
    for (int64_t column = 0; column < w->count; column++)
        for (int64_t i = 0; i < n; i++) {
            double left = values[column * n + i];
            for (int term = 0; term < geo->terms; term++)
                left -= geo->design[term * n + i] * w->coefficients[column * geo->terms + term];
            step[column * n + i] = left - step[column * n + i];
        }
    PASS(columns_solve(geo->factor, false, w->count, step));
    regress_columns(geo, w, w->corrections, w->count);
    for (int64_t k = 0; k < n * w->count; k++)
        w->residuals[k] += step[k];
    for (int64_t k = 0; k < geo->terms * w->count; k++)
        w->coefficients[k] += w->coefficients[w->corrections * geo->terms + k];
    return MOPLA_OK;
}

static mopla_status refine_and_probe_errors(const mopla_geo *geo, const double *values,
                                            const kriging_weights *w)
{
    double *Cz = column_of(geo, w, w->probes), *Ez = column_of(geo, w, w->error_probes);
    probes_draw(geo->n, Cz);
    for (int step = 0; step < REFINEMENTS; step++)
        PASS(refine(geo, values, w, step == 0 ? PROBES : 0));
    probes_draw(geo->n, Ez);
    PASS(columns_multiply(geo->factor, true, PROBES, Ez));
    PASS(columns_multiply(geo->factor, false, PROBES, Ez));
    for (int64_t k = 0; k < PROBES * geo->n; k++)
        Ez[k] = Cz[k] - Ez[k];
    return MOPLA_OK;
}

static mopla_status add_checks(const mopla_geo *geo, const double *values, kriging_weights *w)
{
    double *z = column_of(geo, w, w->probes);
    PASS(w->corrections ? refine_and_probe_errors(geo, values, w)
                        : solve_for_weights(geo, w, column_of(geo, w, w->count)));
    probes_draw(geo->n, z);
    PASS(columns_solve(geo->factor, false, w->width - w->probes, z));
    w->inverse_trace = probes_mean_square(geo->n, z);
    regress_columns(geo, w, w->probes, w->width - w->probes);
    return MOPLA_OK;
}

mopla_status weights_create(const mopla_geo *geo, int64_t count, const double *values, kriging_weights *w)
{
    mopla_context *ctx = geo->ctx;
    *w = (kriging_weights){.count = count, .width = count};
    if (geo->automatic && is_rounded(geo->factor))
        *w = (kriging_weights){count, 2 * (count + PROBES), count, 2 * count,
                               .error_probes = 2 * count + PROBES};
    else if (geo->automatic)
        *w = (kriging_weights){count, count + PROBES, .probes = count};
    const int64_t room = geo->automatic ? max64(w->width, 2 * count) : count;
    PASS(context_agree(ctx, HOST_NEW(ctx, (geo->n + geo->terms) * room + count, &w->residuals)));
    w->coefficients = w->residuals + geo->n * room;
    w->sizes = w->coefficients + geo->terms * room;
    memcpy(w->residuals, values, (size_t)(geo->n * count) * sizeof *values);
    PASS(columns_solve(geo->factor, false, count, w->residuals));
    regress_columns(geo, w, 0, count);
    return geo->automatic ? add_checks(geo, values, w) : MOPLA_OK;
}

void weights_release(mopla_context *ctx, kriging_weights *w)
{
    host_release(ctx, w->residuals);
    *w = (kriging_weights){0};
}
