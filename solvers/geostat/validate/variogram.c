/* The empirical semivariogram (Matheron's), beside the covariance's own. */
#include "core/memory.h"
#include "solvers/geostat/geo.h"

enum { MOST_PAIRS = 50000000, LEAST_GAPS = 200, MOST_BINS = 10000 };

typedef struct variogram {
    int64_t bins;
    double reach;
    double *distances, *halves, *pairs; /* sums for each bin */
} variogram;

/* Half of the sites' extent, or less if the correlation has long died away by then. */
static double reach_of(const mopla_covariance *c, int64_t n, const site_point *mapped)
{
    const double ranges = c->kernel == MOPLA_KERNEL_MATERN ? 1 + 2 * sqrt(8 * c->smoothness) : 3;
    return fmin(extent_of(n, mapped, 0, MOST_AXES) / 2, ranges * c->range);
}

/* Sites are paired across gaps in their k-d order. Gaps that grow in proportion give pairs at every distance.
 */
static void add_pairs(const variogram *v, int64_t n, const site_point *mapped, const double *residuals)
{
    const double growth =
        n * (n - 1) / 2 <= MOST_PAIRS ? 0 : log((double)n) / (double)max64(LEAST_GAPS, MOST_PAIRS / n);
    for (int64_t gap = 1; gap < n; gap += 1 + (int64_t)(growth * (double)gap))
        for (int64_t i = 0, j = gap; j < n; i++, j++) {
            double squares = 0;
            for (int axis = 0; axis < MOST_AXES; axis++)
                squares += pow((mapped[i].at[axis] - mapped[j].at[axis]) / v->reach, 2);
            if (!(squares < 1))
                continue;
            const int64_t bin = min64((int64_t)(sqrt(squares) * (double)v->bins), v->bins - 1);
            v->distances[bin] += sqrt(squares) * v->reach;
            v->halves[bin] += (pow(residuals[i] - residuals[j], 2) - mapped[i].noise - mapped[j].noise) / 2;
            v->pairs[bin]++;
        }
}

mopla_status mopla_geo_variogram(mopla_geo *geo, const mopla_covariance *given, int64_t bins,
                                 double *distances, double *empirical, double *fitted)
{
    if (!geo)
        return MOPLA_INVALID_INPUT;
    mopla_context *ctx = geo->ctx;
    mopla_status status;
    mopla_covariance c;
    site_point *mapped = NULL;
    double *residuals = NULL;
    PASS(geo_read_covariance(geo, given, false, &c));
    PASS(context_agree(
        ctx, bins >= 1 && bins <= MOST_BINS && distances && empirical && fitted
                 ? MOPLA_OK
                 : INVALID(ctx, "a variogram needs 1 to %d bins, and three arrays for them", MOST_BINS)));
    PASS(geo_evaluate(geo, &c));
    TRY(context_agree(ctx, HOST_NEW(ctx, geo->n, &mapped)));
    TRY(context_agree(ctx, HOST_NEW(ctx, geo->n, &residuals)));
    metric_map(&geo->A->metric, geo->n, geo->places, mapped);
    geo_find_residuals(geo, residuals);
    const variogram v = {bins, reach_of(&c, geo->n, mapped), distances, empirical, .pairs = fitted};
    for (int64_t bin = 0; bin < bins; bin++)
        distances[bin] = empirical[bin] = v.pairs[bin] = 0;
    add_pairs(&v, geo->n, mapped, residuals);
    for (int64_t bin = 0; bin < bins; bin++) {
        distances[bin] /= v.pairs[bin];
        empirical[bin] /= v.pairs[bin];
        fitted[bin] =
            v.pairs[bin] == 0
                ? NAN
                : c.nugget + c.variance * (1 - correlation_on_host(c.kernel, c.smoothness,
                                                                   pow(distances[bin] / c.range, 2)));
    }
done:
    host_release(ctx, mapped);
    host_release(ctx, residuals);
    return status;
}
