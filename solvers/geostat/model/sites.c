/* Reading the caller's sites, and sorting them by position or into k-d order. */
#include "solvers/geostat/model/sites.h"

#include <float.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/memory.h"
#include "core/random.h"
#include "dense/cholesky/tile_choice.h"

static const double earth_radius = 6371, farthest = 1e100;

static mopla_status check_site(mopla_context *ctx, const char *what, const mopla_sites *sites, int64_t i)
{
    const double *at = sites->coordinates + i * sites->dimensions;
    for (int axis = 0; axis < sites->dimensions; axis++)
        if (!(fabs(at[axis]) <= farthest))
            return INVALID(ctx, "%s %" PRId64 " has the coordinate %g, which is not a number within %g", what,
                           i + 1, at[axis], farthest);
    for (int64_t k = 0; k < sites->covariate_count; k++)
        if (!(fabs(sites->covariates[i * sites->covariate_count + k]) <= farthest))
            return INVALID(ctx, "covariate %" PRId64 " of %s %" PRId64 " is not a number within %g", k + 1,
                           what, i + 1, farthest);
    if (sites->times && !(fabs(sites->times[i]) <= farthest))
        return INVALID(ctx, "the time of %s %" PRId64 " is not a number within %g", what, i + 1, farthest);
    if (sites->noise && !(sites->noise[i] >= 0 && sites->noise[i] <= farthest))
        return INVALID(ctx, "the noise of %s %" PRId64 " is %g, but a variance must be from 0 to %g", what,
                       i + 1, sites->noise[i], farthest);
    if (sites->on_sphere && (fabs(at[0]) > 720 || fabs(at[1]) > 90))
        return INVALID(ctx,
                       "%s %" PRId64
                       " has longitude %g and latitude %g: they must be degrees, with the longitude first",
                       what, i + 1, at[0], at[1]);
    return MOPLA_OK;
}

mopla_status sites_read(mopla_context *ctx, const char *what, const mopla_sites *given, mopla_sites *sites)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (!given)
        return INVALID(ctx, "the %ss are NULL", what);
    *sites = (mopla_sites){.size = sizeof *sites};
    PASS(sized_read(ctx, "mopla_sites", given, sites));
    if (sites->count < 0 || sites->count > INT32_MAX)
        return INVALID(ctx, "there cannot be %" PRId64 " %ss: the count must be 0 to %d", sites->count, what,
                       INT32_MAX);
    if (sites->dimensions < 1 || sites->dimensions > 3 || (sites->on_sphere && sites->dimensions != 2))
        return INVALID(ctx, "a %s has %d coordinates, but must have 1 to 3, or 2 on the sphere", what,
                       sites->dimensions);
    if (sites->covariate_count < 0 || sites->covariate_count > MOPLA_MAX_COVARIATES)
        return INVALID(ctx, "there are %" PRId64 " covariates, and the limit is %d", sites->covariate_count,
                       MOPLA_MAX_COVARIATES);
    if (sites->count > 0 && (!sites->coordinates || (sites->covariate_count > 0 && !sites->covariates)))
        return INVALID(ctx, "the %ss' coordinates or covariates are NULL", what);
    for (int64_t i = 0; i < sites->count; i++)
        PASS(check_site(ctx, what, sites, i));
    return MOPLA_OK;
}

mopla_status sites_read_together(mopla_context *ctx, const char *what, const mopla_sites *given,
                                 mopla_sites *sites)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    PASS(context_agree(ctx, sites_read(ctx, what, given, sites)));
    PASS(CHECK_SAME(ctx, "kind of coordinates", sites->dimensions, !sites->on_sphere));
    PASS(context_check_same_array(ctx, "coordinates", sites->count * sites->dimensions, sites->coordinates));
    PASS(context_check_same_array(ctx, "times", sites->times ? sites->count : 0, sites->times));
    PASS(context_check_same_array(ctx, "noise", sites->noise ? sites->count : 0, sites->noise));
    return context_check_same_array(ctx, "covariates", sites->count * sites->covariate_count,
                                    sites->covariates);
}

mopla_status sites_check_values(mopla_context *ctx, const mopla_sites *sites, const double *values)
{
    for (int64_t i = 0; i < sites->count; i++)
        if (!(fabs(values[i]) <= 1e70))
            return INVALID(ctx, "value %" PRId64 " is %g, which is not a number within 1e70", i + 1,
                           values[i]);
    return MOPLA_OK;
}

/* From -180 to 180. 190.1 is rounded more coarsely than -169.9, so the decimals that it stands for are
 * restored. */
static double turn_longitude(double longitude)
{
    const double turned = remainder(longitude, 360), decimal = round(turned * 1e12) / 1e12;
    return turned != longitude && fabs(decimal - turned) <= DBL_EPSILON * fabs(longitude) ? decimal : turned;
}

/* One place has one position, whichever way its longitude is written, and at the poles too. */
static void locate_on_sphere(double longitude, double latitude, double at[3])
{
    const double turned = turn_longitude(longitude), east = (turned == -180 ? 180 : turned) * M_PI / 180,
                 north = latitude * M_PI / 180;
    const double from_axis = fabs(latitude) == 90 ? 0 : earth_radius * cos(north);
    at[0] = from_axis * cos(east);
    at[1] = from_axis * sin(east);
    at[2] = earth_radius * sin(north);
}

static site_point site_locate(const mopla_sites *sites, int64_t i)
{
    const double *given = sites->coordinates + i * sites->dimensions;
    site_point place = {.noise = sites->noise ? sites->noise[i] : 0, .index = i};
    if (sites->on_sphere)
        locate_on_sphere(given[0], given[1], place.at);
    else
        memcpy(place.at, given, (size_t)sites->dimensions * sizeof *given);
    if (sites->times)
        place.at[space_of(sites).axes] = sites->times[i];
    return place;
}

void sites_locate(const mopla_sites *sites, site_point *places)
{
    for (int64_t i = 0; i < sites->count; i++)
        places[i] = site_locate(sites, i);
}

/* A total order, so that the result does not depend on how the sites came. */
static int compare_places(const void *left, const void *right, void *first_axis)
{
    const site_point *a = left, *b = right;
    for (int k = 0; k < MOST_AXES; k++) {
        const int axis = (*(const int *)first_axis + k) % MOST_AXES;
        if (a->at[axis] != b->at[axis])
            return a->at[axis] < b->at[axis] ? -1 : 1;
    }
    if (a->noise != b->noise)
        return a->noise < b->noise ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

void sort_by_position(int64_t count, site_point *places)
{
    qsort_r(places, (size_t)count, sizeof *places, compare_places, &(int){0});
}

bool same_position(const site_point *a, const site_point *b)
{
    return a->at[0] == b->at[0] && a->at[1] == b->at[1] && a->at[2] == b->at[2] && a->at[3] == b->at[3];
}

static double spread_along(int64_t count, const site_point *places, int axis)
{
    double lowest = INFINITY, highest = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        lowest = places[i].at[axis] < lowest ? places[i].at[axis] : lowest;
        highest = places[i].at[axis] > highest ? places[i].at[axis] : highest;
    }
    return highest - lowest;
}

double extent_of(int64_t count, const site_point *places, int first, int end)
{
    double extent = 0;
    for (int axis = first; axis < end; axis++)
        extent = hypot(extent, spread_along(count, places, axis));
    return extent;
}

double distance_between(const site_point *a, const site_point *b)
{
    double distance = 0;
    for (int axis = 0; axis < MOST_AXES; axis++)
        distance = hypot(distance, a->at[axis] - b->at[axis]);
    return distance;
}

double log_spacing(int64_t count, const site_point *places)
{
    double sum = 0, steps = 0;
    for (const site_point *p = places + 1; p < places + count; p++)
        if (!same_position(p - 1, p)) {
            sum += log(distance_between(p - 1, p));
            steps++;
        }
    return sum / steps;
}

static void swap_places(site_point *a, site_point *b)
{
    const site_point kept = *a;
    *a = *b;
    *b = kept;
}

/* Bring the `cut` least to the front, by Hoare's selection. */
static void select_least(int64_t count, int64_t cut, int axis, site_point *places)
{
    for (int64_t first = 0, last = count - 1; first < last;) {
        const site_point pivot =
            places[first + (int64_t)(random_uniform(9, first + last) * (double)(last - first))];
        int64_t low = first, high = last;
        while (low <= high) {
            while (compare_places(&places[low], &pivot, &axis) < 0)
                low++;
            while (compare_places(&places[high], &pivot, &axis) > 0)
                high--;
            if (low <= high)
                swap_places(&places[low++], &places[high--]);
        }
        first = high < cut ? low : first;
        last = low > cut ? high : last;
    }
}

void kd_order(int64_t count, int64_t tile_size, site_point *places)
{
    if (count < 2)
        return;
    int longest = 0;
    double widest = 0;
    for (int axis = 0; axis < MOST_AXES; axis++) {
        const double spread = spread_along(count, places, axis);
        longest = spread > widest ? axis : longest;
        widest = fmax(widest, spread);
    }
    const int64_t cut = kd_cut(count, tile_size);
    select_least(count, cut, longest, places);
    kd_order(cut, tile_size, places);
    kd_order(count - cut, tile_size, places + cut);
}

static mopla_status locate_given(mopla_context *ctx, const mopla_sites *given, const int64_t *result,
                                 mopla_sites *sites, site_point **places)
{
    PASS(sites_read(ctx, "site", given, sites));
    if (!result && sites->count > 0)
        return INVALID(ctx, "the place for the result is NULL");
    PASS(HOST_NEW(ctx, sites->count, places));
    sites_locate(sites, *places);
    return MOPLA_OK;
}

mopla_status mopla_sites_order(mopla_context *ctx, const mopla_sites *given, int64_t *order)
{
    mopla_sites sites;
    site_point *places;
    int64_t tile_size = 0;
    PASS(locate_given(ctx, given, order, &sites, &places));
    const mopla_status status =
        likely_tile_size(ctx, sites.count, &(mopla_cholesky_options)MOPLA_CHOLESKY_OPTIONS_INIT, &tile_size);
    if (status == MOPLA_OK)
        kd_order(sites.count, tile_size, places);
    for (int64_t k = 0; k < sites.count; k++)
        order[k] = places[k].index;
    host_release(ctx, places);
    return status;
}

mopla_status mopla_sites_find_duplicates(mopla_context *ctx, const mopla_sites *given, int64_t *first)
{
    mopla_sites sites;
    site_point *places;
    PASS(locate_given(ctx, given, first, &sites, &places));
    sort_by_position(sites.count, places);
    for (int64_t k = 0, head = 0; k < sites.count; k++) {
        head = are_duplicates(&places[head], &places[k]) ? head : k;
        first[places[k].index] = places[head].index;
    }
    host_release(ctx, places);
    return MOPLA_OK;
}

mopla_status mopla_sites_generate(mopla_context *ctx, int64_t count, int dimensions, double jitter,
                                  uint64_t seed, double *coordinates)
{
    if (!context_is_usable(ctx))
        return MOPLA_INVALID_INPUT;
    if (count < 0 || count > INT32_MAX || dimensions < 1 || dimensions > 3 ||
        !(jitter >= 0 && jitter <= 0.5) || (!coordinates && count > 0))
        return INVALID(
            ctx,
            "synthetic sites need a count of 0 to %d, 1 to 3 dimensions, a jitter of 0 to 0.5 and an array",
            INT32_MAX);
    int64_t side = (int64_t)pow((double)count, 1.0 / dimensions);
    while (pow((double)side, dimensions) < (double)count)
        side++;
    const int64_t cells = (int64_t)pow((double)side, dimensions);
    for (int64_t i = 0; i < count; i++)
        for (int64_t axis = 0, cell = i * cells / count; axis < dimensions; axis++, cell /= side) {
            const double moved = jitter * (2 * random_uniform(random_mix(seed), i * dimensions + axis) - 1);
            coordinates[i * dimensions + axis] = ((double)(cell % side) + 0.5 + moved) / (double)side;
        }
    return MOPLA_OK;
}
