/* A part of the data on which to start a fit. It is made of short runs of neighbours, evenly spread, so that
 * it has both the least distances, which tell the nugget and the smoothness, and the greatest, which tell the
 * range. */
#include "core/memory.h"
#include "solvers/geostat/geo.h"

enum { RUN = 32, LEAST_SITES = 5000, LEAST_SUBSAMPLE = 1000, THINNING = 8 };

mopla_status geo_subsample(const mopla_geo *geo, mopla_geo **part)
{
    mopla_context *ctx = geo->ctx;
    const int64_t runs = max64(LEAST_SUBSAMPLE, geo->n / THINNING) / RUN, count = runs * RUN;
    mopla_status status;
    double *at = NULL;
    *part = NULL;
    if (geo->n < LEAST_SITES)
        return MOPLA_OK;
    TRY(context_agree(ctx, HOST_NEW(ctx, count * (4 + geo->terms), &at)));
    double *values = at + 3 * count, *terms = values + count;
    for (int64_t k = 0; k < count; k++) {
        const int64_t i = k / RUN * (geo->n - RUN) / (runs - 1) + k % RUN;
        memcpy(at + 3 * k, geo->places[i].at, sizeof geo->places[i].at);
        values[k] = geo->design[i + geo->terms * geo->n];
        for (int term = 0; term < geo->terms; term++)
            terms[k * geo->terms + term] = geo->design[i + term * geo->n];
    }
    const mopla_sites sites = {sizeof sites, count, 3, false, at, geo->terms, terms};
    TRY(mopla_geo_create(ctx, &sites, values, MOPLA_MEAN_ZERO, &geo->options, part));
    (*part)->automatic = geo->automatic;
done:
    host_release(ctx, at);
    return status == MOPLA_INVALID_INPUT ? MOPLA_OK : status; /* such as a covariate that is constant there */
}
