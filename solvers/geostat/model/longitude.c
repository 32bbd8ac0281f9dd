/* A mean that is linear in the longitude must jump somewhere. The jump goes in the middle of the widest
 * stretch without sites, which depends on where they are and not on how they were written. */
#include <stdlib.h>

#include "core/memory.h"
#include "solvers/geostat/model/sites.h"

/* Sites all round the globe leave only chance gaps, so the date line's is kept unless another is wider by
 * this many degrees. */
static const double date_line_lead = 15;

/* In degrees: far above the rounding of a longitude, and far below any distance between sites. */
static const double rounding = 1e-9;

static bool is_pole(double latitude)
{
    return fabs(latitude) == 90;
}

double mopla_longitude_from(double west, double longitude, double latitude)
{
    return is_pole(latitude) ? west + 180 : longitude - 360 * floor((longitude - west + rounding) / 360);
}

static int compare_numbers(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double middle_of_widest_gap(int64_t count, double *longitudes)
{
    qsort(longitudes, (size_t)count, sizeof *longitudes, compare_numbers);
    const double across_date_line = longitudes[0] + 360 - longitudes[count - 1];
    double widest = across_date_line + date_line_lead, middle = longitudes[0] - across_date_line / 2;
    for (int64_t i = 1; i < count; i++)
        if (longitudes[i] - longitudes[i - 1] > widest + rounding) {
            widest = longitudes[i] - longitudes[i - 1];
            middle = longitudes[i] - widest / 2;
        }
    return middle;
}

mopla_status sites_find_west(mopla_context *ctx, const mopla_sites *sites, double *west)
{
    double *longitudes, first = 0;
    int64_t count = 0;
    PASS(HOST_NEW(ctx, sites->count, &longitudes));
    for (const double *at = sites->coordinates; at < sites->coordinates + 2 * sites->count; at += 2)
        if (!is_pole(at[1])) {
            first = count == 0 ? at[0] : first;
            longitudes[count++] = mopla_longitude_from(-180, at[0], at[1]);
        }
    const double middle = count > 0 ? middle_of_widest_gap(count, longitudes) : -180;
    *west = middle + 360 * floor((first - middle) / 360);
    host_release(ctx, longitudes);
    return MOPLA_OK;
}

mopla_status mopla_sites_find_west(mopla_context *ctx, const mopla_sites *given, double *west)
{
    mopla_sites sites;
    PASS(sites_read(ctx, "site", given, &sites));
    if (!sites.on_sphere || !west)
        return INVALID(ctx, "a western edge needs sites on the sphere, and a place for the result");
    return sites_find_west(ctx, &sites, west);
}
